#include <algorithm>
#include <cmath>
#include <limits>

#include "npp/adapters/geometry.hpp"
#include "npp/adapters/scratch.hpp"
#include "ops/geometry/resize_plan.hpp"

namespace opp::npp {
namespace {

/// What one axis of a resize reads and writes. The first pixel written is centred at `first` in the whole source.
struct AxisPlan {
  Range read;
  Range written;
  double first;
  double step;
};

/// No filter reads further than this past the position that it samples.
constexpr Index kReach = 4;

/// Arithmetic that should land on a whole or half pixel may miss it by this much.
constexpr double kSlack = 1e-7;

Index ceil_index(double value) { return static_cast<Index>(std::ceil(std::clamp(value - kSlack, -0x1p40, 0x1p40))); }

void run_resize(Call& call, const Pixels& src, const Pixels& dst, NppiSize src_size, const AxisPlan& x,
                const AxisPlan& y, ResizeOptions options) {
  if (x.written.length() <= 0 || y.written.length() <= 0) return;
  const auto sampling = [&](const AxisPlan& axis) {
    return AxisSampling{
        axis.first - static_cast<double>(axis.read.begin) + (options.filter == Filter::nearest ? kSlack : 0),
        axis.step};
  };
  options.sampling = {sampling(x), sampling(y)};
  // NPP antialiases only in the functions that ask for it.
  options.antialias = options.antialias.value_or(false);
  options.keep_alpha = dst.keeps_alpha();
  std::array<ConstImageView, 4> from;
  std::array<ImageView, 4> to;
  for (int i = 0; i < src.planes(); ++i) {
    from[i] = call.view(src, src_size, i).crop({x.read.begin, y.read.begin, x.read.length(), y.read.length()});
    to[i] = call.view(dst, {x.written.end, y.written.end}, i, dst.channels_per_plane())
                .crop({x.written.begin, y.written.begin, x.written.length(), y.written.length()});
  }
  for (int i = 0; i < src.planes(); ++i)
    detail::resize_with_ties_away(call.apart(from[i], to[i]), to[i], options, call.stream());
}

/// How much earlier than a pixel's start NPP samples along an axis.
double lead_for(Range src_roi, Range dst_roi) {
  if (!resizes_by_centres()) return dst_roi.length() > src_roi.length() ? 0.25 : 0;
  return (1 - static_cast<double>(src_roi.length()) / static_cast<double>(std::max<Index>(dst_roi.length(), 1))) / 2;
}

/// nppiResize repeats the ROI's first pixel before it, but reads the image's real pixels after it.
AxisPlan plan_to_rect(int src_length, Range src_roi, int dst_length, Range dst_roi, Filter filter) {
  const Range src_visible = src_roi.within({0, src_length});
  const Range dst_visible = dst_roi.within({0, dst_length});
  if (src_visible.length() <= 0 || dst_visible.length() <= 0)
    throw Refusal(NPP_RESIZE_NO_OPERATION_ERROR, "a ROI is empty, or lies outside its image");
  const double step = static_cast<double>(src_roi.length()) / static_cast<double>(dst_roi.length());
  const double lead = lead_for(src_visible, dst_visible);
  const double offset = filter == Filter::area ? (step - 1) / 2 : -lead;
  const Range written = dst_visible.within(
      {0, dst_roi.begin + ceil_index((static_cast<double>(src_length - src_roi.begin) + lead) / step)});
  const double first =
      static_cast<double>(src_roi.begin) + static_cast<double>(written.begin - dst_roi.begin) * step + offset;
  return {{src_visible.begin, std::min<Index>(src_roi.end + kReach, src_length)}, written, first, step};
}

/// nppiResizeSqrPixel writes the pixels that sample from half a pixel and the lead before the ROI up to its end. It
/// reads the image around the ROI. When it averages areas, it samples at an area's start and reads nothing after the
/// ROI.
AxisPlan plan_by_factor(int src_length, Range src_roi, Range dst_roi, double factor, double shift, Filter filter) {
  const Range visible = src_roi.within({0, src_length});
  const bool area = filter == Filter::area;
  const auto first_sampling_from = [&](double position) {
    return ceil_index(area ? position * factor + shift : (position + 0.5) * factor + shift - 0.5);
  };
  const double lowest = static_cast<double>(visible.begin) - 0.5 - lead_for(visible, dst_roi);
  const Range written =
      dst_roi.within({first_sampling_from(lowest), first_sampling_from(static_cast<double>(visible.end))});
  const Range read = Range{visible.begin - kReach, visible.end + (area ? 0 : kReach)}.within({0, src_length});
  return {read, written, (static_cast<double>(written.begin) + 0.5 - shift) / factor - 0.5, 1 / factor};
}

void check_factors(double x_factor, double y_factor, double x_shift, double y_shift) {
  const auto usable = [](double factor) { return factor >= 1.0 / kMaxResizeLength && factor <= kMaxResizeLength; };
  if (!usable(x_factor) || !usable(y_factor))
    throw Refusal(NPP_RESIZE_FACTOR_ERROR, "nXFactor and nYFactor must be from 2^-24 to 2^24");
  if (!std::isfinite(x_shift) || !std::isfinite(y_shift))
    throw Refusal(NPP_BAD_ARGUMENT_ERROR, "nXShift and nYShift must be finite");
}

/// The checks of the nppiResizeSqrPixel functions. Returns whether there is anything to do.
bool check_regions(Call& call, const Pixels& src, const Pixels& dst, NppiSize src_size, NppiRect src_roi,
                   NppiRect dst_roi) {
  if (dst_roi.x < 0 || dst_roi.y < 0) throw Refusal(NPP_SIZE_ERROR, "oDstROI starts before the image");
  call.view(dst, NppiSize{dst_roi.width, dst_roi.height});
  if (call.view(src, src_size).empty()) return false;
  if (src_roi.width <= 0 || src_roi.height <= 0) throw Refusal(NPP_RECTANGLE_ERROR, "oSrcROI is empty");
  const bool meets = columns(src_roi).within({0, src_size.width}).length() > 0 &&
                     rows(src_roi).within({0, src_size.height}).length() > 0;
  if (!meets) call.warn(NPP_WRONG_INTERSECTION_ROI_WARNING);
  return meets;
}

void require_advanced_lanczos(int interpolation) {
  if (interpolation != NPPI_INTER_LANCZOS3_ADVANCED)
    throw Refusal(NPP_NOT_IMPLEMENTED_ERROR, "eInterpolationMode must be NPPI_INTER_LANCZOS3_ADVANCED");
}

int to_int(double whole) {
  if (!(std::fabs(whole) <= std::numeric_limits<int>::max()))
    throw Refusal(NPP_SIZE_ERROR, "the result does not fit an int");
  return static_cast<int>(whole);
}

/// The result of the horizontal pass, and the weights of both axes, of which a source or a result pixel has up to 7.
int scratch_for_antialiasing(NppiSize src, NppiSize dst) {
  const double lengths = 0.0 + src.width + src.height + dst.width + dst.height;
  return scratch_bytes((dst.width + 32.0) * src.height + 48 * lengths);
}

}  // namespace

ResizeOptions resize_options_for(int interpolation) {
  switch (interpolation) {
    case NPPI_INTER_NN:
      return {.filter = Filter::nearest};
    case NPPI_INTER_LINEAR:
      return {.filter = Filter::linear};
    case NPPI_INTER_CUBIC:
      return {.filter = Filter::lagrange};
    case NPPI_INTER_CUBIC2P_BSPLINE:
      return {.filter = Filter::cubic, .cubic = {1, 0}};
    case NPPI_INTER_CUBIC2P_CATMULLROM:
      return {.filter = Filter::cubic, .cubic = {0, 0.5}};
    case NPPI_INTER_CUBIC2P_B05C03:
      return {.filter = Filter::cubic, .cubic = {0.5, 0.3}};
    case NPPI_INTER_SUPER:
      return {.filter = Filter::area};
    case NPPI_INTER_LANCZOS:
      return {.filter = Filter::lanczos3};
    default:
      throw Refusal(NPP_INTERPOLATION_ERROR, "eInterpolation is " + std::to_string(interpolation));
  }
}

void resize_to_rect(Call& call, const Pixels& src, const Pixels& dst, NppiSize src_size, NppiRect src_roi,
                    NppiSize dst_size, NppiRect dst_roi, int interpolation) {
  const auto not_negative = [](NppiSize size) { return NppiSize{std::max(size.width, 0), std::max(size.height, 0)}; };
  call.view(src, not_negative(src_size));
  call.view(dst, not_negative(dst_size));
  const ResizeOptions options = resize_options_for(interpolation);
  run_resize(call, src, dst, src_size,
             plan_to_rect(src_size.width, columns(src_roi), dst_size.width, columns(dst_roi), options.filter),
             plan_to_rect(src_size.height, rows(src_roi), dst_size.height, rows(dst_roi), options.filter), options);
}

void resize_by_factors(Call& call, const Pixels& src, const Pixels& dst, NppiSize src_size, NppiRect src_roi,
                       NppiRect dst_roi, double x_factor, double y_factor, double x_shift, double y_shift,
                       int interpolation) {
  if (!check_regions(call, src, dst, src_size, src_roi, dst_roi)) return;
  check_factors(x_factor, y_factor, x_shift, y_shift);
  ResizeOptions options = resize_options_for(interpolation);
  options.zero_outside = options.filter == Filter::area;
  run_resize(call, src, dst, src_size,
             plan_by_factor(src_size.width, columns(src_roi), columns(dst_roi), x_factor, x_shift, options.filter),
             plan_by_factor(src_size.height, rows(src_roi), rows(dst_roi), y_factor, y_shift, options.filter), options);
}

void resize_antialiased(Call& call, const Pixels& src, const Pixels& dst, NppiSize src_size, NppiRect src_roi,
                        NppiRect dst_roi, double x_factor, double y_factor, Npp8u* scratch, int interpolation) {
  require_advanced_lanczos(interpolation);
  if (!check_regions(call, src, dst, src_size, src_roi, dst_roi)) return;
  check_factors(x_factor, y_factor, 0, 0);
  if (scratch != nullptr) {
    // The caller may have asked with the size of the scaled source, where the destination's ROI is larger.
    const NppiSize least{to_int(std::min<double>(dst_roi.width, std::floor(src_roi.width * x_factor))),
                         to_int(std::min<double>(dst_roi.height, std::floor(src_roi.height * y_factor)))};
    call.use_scratch("pBuffer", scratch, scratch_for_antialiasing({src_roi.width, src_roi.height}, least));
  }
  const auto plan = [](Range read, Range dst_range, double factor) {
    const Range written =
        dst_range.within({0, dst_range.begin + ceil_index(static_cast<double>(read.length()) * factor)});
    return AxisPlan{read, written, static_cast<double>(read.begin) + 0.5 / factor - 0.5, 1 / factor};
  };
  run_resize(call, src, dst, src_size, plan(columns(src_roi).within({0, src_size.width}), columns(dst_roi), x_factor),
             plan(rows(src_roi).within({0, src_size.height}), rows(dst_roi), y_factor),
             {.filter = Filter::lanczos3, .antialias = true, .pass_order = PassOrder::horizontal_first});
}

void antialiased_scratch_size(NppiSize src_size, NppiSize dst_size, int* bytes, int interpolation) {
  require_advanced_lanczos(interpolation);
  require_pointer(bytes, "hpBufferSize");
  if (std::min({src_size.width, src_size.height, dst_size.width, dst_size.height}) < 0)
    throw Refusal(NPP_SIZE_ERROR, "a size is negative");
  *bytes = scratch_for_antialiasing(src_size, dst_size);
}

void resized_rect(NppiRect src_roi, NppiRect* result, double x_factor, double y_factor, double x_shift, double y_shift,
                  int interpolation) {
  require_pointer(result, "pDstRect");
  if (src_roi.width < 0 || src_roi.height < 0) throw Refusal(NPP_SIZE_ERROR, "oSrcROI has a negative size");
  check_factors(x_factor, y_factor, x_shift, y_shift);
  resize_options_for(interpolation);
  const auto nearest = [](double value) { return to_int(std::floor(value + 0.5)); };
  *result = {nearest(src_roi.x * x_factor + x_shift), nearest(src_roi.y * y_factor + y_shift),
             nearest(src_roi.width * x_factor), nearest(src_roi.height * y_factor)};
}

void tile_source_offset(NppiRect src_roi, NppiRect dst_roi, NppiPoint* result) {
  require_pointer(result, "pNewSrcRectOffset");
  if (std::min({src_roi.width, src_roi.height, dst_roi.width, dst_roi.height}) <= 0)
    throw Refusal(NPP_RESIZE_NO_OPERATION_ERROR, "a ROI is empty");
  const auto offset = [](double position, int src_length, int dst_length) {
    return to_int(std::trunc(position * src_length / dst_length));
  };
  *result = {offset(dst_roi.x, src_roi.width, dst_roi.width), offset(dst_roi.y, src_roi.height, dst_roi.height)};
}

}  // namespace opp::npp
