#include "cuda/for_each.cuh"
#include "ops/regions/contours.hpp"
#include "ops/regions/flood.hpp"
#include "ops/regions/npp_contours.hpp"
#include "ops/regions/watershed.hpp"

OPP_FOR_EACH(opp::MarkInRange<opp::WideFloodTypes>);
OPP_FOR_EACH(opp::MarkInRange<opp::NarrowFloodTypes>);
OPP_FOR_EACH(opp::KeepSeedsRegion);
OPP_FOR_EACH(opp::FindDrain);
OPP_FOR_EACH(opp::FindWayOut);
OPP_FOR_EACH(opp::FollowDrains);
OPP_FOR_EACH(opp::CountCracks);
OPP_FOR_EACH(opp::LinkCracks);
OPP_FOR_EACH(opp::DoubleTrail);
OPP_FOR_EACH(opp::MeasureCycles);
OPP_FOR_EACH(opp::PlaceCracks);
OPP_FOR_EACH(opp::GatherSteps);
OPP_FOR_EACH(opp::PaintBasin);
OPP_FOR_EACH(opp::MarkContourPixel);
OPP_FOR_EACH(opp::WriteRegionRecord);
OPP_FOR_EACH(opp::ReadLabel);
OPP_FOR_EACH(opp::ClaimPixel);
OPP_FOR_EACH(opp::CountFirstVisit);
OPP_FOR_EACH(opp::NoteListStart);
OPP_FOR_EACH(opp::WriteGeometry);
OPP_FOR_EACH(opp::InterpolateContour);
