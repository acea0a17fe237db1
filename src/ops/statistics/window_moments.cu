#include "cuda/for_each.cuh"
#include "ops/statistics/deviation.hpp"

OPP_FOR_EACH(opp::SweepColumns);
OPP_FOR_EACH(opp::SweepRows);
OPP_FOR_EACH(opp::DeviationOfMoments);
OPP_FOR_EACH(opp::DeviationOfIntegrals);
