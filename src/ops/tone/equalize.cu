#include "cuda/for_each.cuh"
#include "ops/tone/equalize.hpp"

OPP_FOR_EACH(opp::MakeEqualizingTable);
