#include "cuda/for_each.cuh"
#include "ops/filter/each_pixel.hpp"

OPP_FOR_EACH(opp::WienerElement);
OPP_FOR_EACH(opp::EnlargedElement);
