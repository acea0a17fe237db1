#include "cuda/for_each.cuh"
#include "ops/regions/maxima.hpp"
#include "ops/regions/pixel_set.cuh"

OPP_FOR_EACH(opp::SearchColumn<opp::u8>);
OPP_FOR_EACH(opp::SearchColumn<opp::u16>);
OPP_FOR_EACH(opp::SearchColumn<opp::u32>);
OPP_FOR_EACH(opp::SearchColumn<opp::u64>);
OPP_FOR_EACH(opp::SearchColumn<float>);
OPP_FOR_EACH(opp::SearchColumn<double>);
OPP_KEEP_PIXELS(opp::JoinSummits);
OPP_KEEP_PIXELS(opp::MarkMaxima);
