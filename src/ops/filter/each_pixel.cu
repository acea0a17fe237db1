#include "cuda/for_each.cuh"
#include "ops/filter/each_pixel.hpp"
#include "ops/filter/rank.hpp"

OPP_FOR_EACH(opp::LeastOfTwo<opp::u8>);
OPP_FOR_EACH(opp::LeastOfTwo<opp::u16>);
OPP_FOR_EACH(opp::LeastOfTwo<opp::u32>);
OPP_FOR_EACH(opp::LeastOfTwo<opp::u64>);
OPP_FOR_EACH(opp::EnlargedElement);
