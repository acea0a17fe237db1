#include "cuda/for_each.cuh"
#include "ops/gradients/warping.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in parentheses.
#define OPP_WARP_GRADIENTS(Real, K)                          \
  OPP_FOR_EACH(opp::InOwnItem<opp::ScatterWarped<Real, K>>); \
  OPP_FOR_EACH(opp::InOwnItem<opp::PositionGradient<Real, K>>)
// NOLINTEND(bugprone-macro-parentheses)

OPP_WARP_GRADIENTS(float, 2);
OPP_WARP_GRADIENTS(float, 4);
OPP_WARP_GRADIENTS(float, opp::kMostWarpTaps);
OPP_WARP_GRADIENTS(double, opp::kMostWarpTaps);
OPP_FOR_EACH(opp::InOwnItem<opp::CollectSums<float>>);
OPP_FOR_EACH(opp::InOwnItem<opp::CollectSums<double>>);
OPP_FOR_EACH(opp::FindMatrices);
OPP_FOR_EACH(opp::ChainToGivenNumbers);
