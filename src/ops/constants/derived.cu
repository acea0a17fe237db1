#include "cuda/for_each.cuh"
#include "ops/constants/rules.hpp"

OPP_FOR_EACH(opp::StoreDerived<opp::ThresholdLevels>);
OPP_FOR_EACH(opp::StoreDerived<opp::RangeBounds>);
OPP_FOR_EACH(opp::StoreDerived<opp::ComparisonBounds>);
OPP_FOR_EACH(opp::StoreDerived<opp::Saturated>);
OPP_FOR_EACH(opp::StoreDerived<opp::BitOperand>);
