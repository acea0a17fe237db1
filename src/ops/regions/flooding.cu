#include "cuda/for_each.cuh"
#include "ops/regions/flooding.hpp"
#include "ops/regions/pixel_set.cuh"

OPP_FOR_EACH(opp::SurveyGround);
OPP_KEEP_PIXELS(opp::DrainToLowest);
OPP_KEEP_PIXELS(opp::FindBasin);
OPP_KEEP_PIXELS(opp::OfferPass);
OPP_KEEP_PIXELS(opp::Spill);
OPP_FOR_EACH(opp::PaintBasins);
