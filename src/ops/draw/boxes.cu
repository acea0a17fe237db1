#include "cuda/for_each.cuh"
#include "ops/draw/boxes.hpp"

OPP_FOR_EACH(opp::FillBox);
