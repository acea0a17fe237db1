#include "cuda/for_each.cuh"
#include "ops/statistics/recentre.hpp"

OPP_FOR_EACH(opp::Recentre);
