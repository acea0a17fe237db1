#include "cuda/for_each.cuh"
#include "ops/filter/blocks.hpp"
#include "ops/filter/each_pixel.hpp"
#include "ops/filter/rank.hpp"

#define OPP_FOR_BLOCKS(...)                    \
  OPP_FOR_EACH(opp::TotalBlocks<__VA_ARGS__>); \
  OPP_FOR_EACH(opp::ReduceWindows<__VA_ARGS__>)

OPP_FOR_BLOCKS(opp::SumOfDoubles);
OPP_FOR_BLOCKS(opp::SumOfIntegers);
OPP_FOR_BLOCKS(opp::LeastKey<opp::u8>);
OPP_FOR_BLOCKS(opp::LeastKey<opp::u16>);
OPP_FOR_BLOCKS(opp::LeastKey<opp::u32>);
OPP_FOR_BLOCKS(opp::LeastKey<opp::u64>);
OPP_FOR_EACH(opp::LeastOfTwo<opp::u8>);
OPP_FOR_EACH(opp::LeastOfTwo<opp::u16>);
OPP_FOR_EACH(opp::LeastOfTwo<opp::u32>);
OPP_FOR_EACH(opp::LeastOfTwo<opp::u64>);
OPP_FOR_EACH(opp::CompareWithMean<float>);
OPP_FOR_EACH(opp::CompareWithMean<double>);
OPP_FOR_EACH(opp::MeasureColumns<float>);
OPP_FOR_EACH(opp::MeasureColumns<double>);
OPP_FOR_EACH(opp::PoolColumns<float>);
OPP_FOR_EACH(opp::PoolColumns<double>);
OPP_FOR_EACH(opp::BilateralInDoubles);
OPP_FOR_EACH(opp::SteepestSlope<float>);
OPP_FOR_EACH(opp::SteepestSlope<double>);
OPP_FOR_EACH(opp::EnlargedPixel);
