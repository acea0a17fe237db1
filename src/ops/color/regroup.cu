#include "cuda/for_each.cuh"
#include "ops/color/regroup.hpp"

OPP_FOR_EACH(opp::RegroupedBlock);
