#include "cuda/for_each.cuh"
#include "ops/features/harris.hpp"
#include "ops/features/hog.hpp"

OPP_FOR_EACH(opp::SumProducts);
OPP_FOR_EACH(opp::HarrisResponse);
OPP_FOR_EACH(opp::VoteInCell);
OPP_FOR_EACH(opp::NormalizeBlock);
