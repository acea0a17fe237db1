#include "cuda/for_each.cuh"
#include "ops/gradients/resampling.hpp"

OPP_FOR_EACH(opp::FillTables<float>);
OPP_FOR_EACH(opp::FillTables<double>);
OPP_FOR_EACH(opp::InOwnItem<opp::GatherResized<float>>);
OPP_FOR_EACH(opp::InOwnItem<opp::GatherResized<double>>);
OPP_FOR_EACH(opp::InOwnItem<opp::GatherPadded<float>>);
OPP_FOR_EACH(opp::InOwnItem<opp::GatherPadded<double>>);
