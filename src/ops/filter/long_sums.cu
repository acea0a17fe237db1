#include "cuda/for_each.cuh"
#include "ops/filter/long_sums.hpp"

OPP_FOR_EACH(opp::SumLongColumns);
OPP_FOR_EACH(opp::SumLongRows);
