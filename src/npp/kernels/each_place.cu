#include "cuda/for_each.cuh"
#include "npp/kernels/circles.hpp"
#include "npp/kernels/contours.hpp"
#include "npp/kernels/distances.hpp"
#include "npp/kernels/fills.hpp"
#include "npp/kernels/medians.hpp"

OPP_FOR_EACH(opp::AverageMiddleTwo);
OPP_FOR_EACH(opp::PaintRegion);
OPP_FOR_EACH(opp::MeasureCircle);
OPP_FOR_EACH(opp::MarkContourPixel);
OPP_FOR_EACH(opp::WriteRegionRecord);
OPP_FOR_EACH(opp::ReadLabel);
OPP_FOR_EACH(opp::ReadStepLabel);
OPP_FOR_EACH(opp::ClaimPixel);
OPP_FOR_EACH(opp::CountFirstVisit);
OPP_FOR_EACH(opp::NoteListStart);
OPP_FOR_EACH(opp::WriteGeometry);
OPP_FOR_EACH(opp::InterpolateContour);
OPP_FOR_EACH(opp::WriteVoronoi);
OPP_FOR_EACH(opp::DistanceToEdge);
