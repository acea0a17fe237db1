#include "ops/geometry/warp.hpp"

#include <cmath>

#include "npp/adapters/geometry.hpp"

namespace opp::npp {
namespace {

using Quad = std::array<Point, 4>;

Transform transform_of(Projection projection, Rows coefficients) {
  require_pointer(coefficients, "aCoeffs");
  Transform transform;
  for (int row = 0; row < (projection == Projection::affine ? 2 : 3); ++row)
    std::copy_n(coefficients[row], 3, transform.m[row]);
  return transform;
}

Quad quad_of(Corners corners, const char* name) {
  require_pointer(corners, name);
  Quad quad;
  for (int i = 0; i < 4; ++i) quad[i] = {corners[i][0], corners[i][1]};
  return quad;
}

/// The centres of a rectangle's corner pixels, or with `past` of 1 those a pixel further right and down.
Quad corners_of(NppiRect rect, int past = 0) {
  const auto left = static_cast<double>(rect.x);
  const auto top = static_cast<double>(rect.y);
  const double right = left + rect.width - 1 + past;
  const double bottom = top + rect.height - 1 + past;
  return {{{left, top}, {right, top}, {right, bottom}, {left, bottom}}};
}

Quad transformed(Quad quad, const Transform& transform) {
  std::ranges::transform(quad, quad.begin(), transform);
  return quad;
}

Box<double> bound_of(const Quad& quad) {
  const auto [left, right] = std::minmax({quad[0].x, quad[1].x, quad[2].x, quad[3].x});
  const auto [top, bottom] = std::minmax({quad[0].y, quad[1].y, quad[2].y, quad[3].y});
  return {left, top, right, bottom};
}

/// Calls `make`, whose failure means that the coefficients or the corners are bad.
template <class Make>
Transform checked(NppStatus status, const Make& make) {
  try {
    return make();
  } catch (const Error& error) {
    throw Refusal(status, error.what());
  }
}

Transform fit(Projection projection, const Quad& from, const Quad& to, NppStatus status) {
  return checked(status, [&] {
    return projection == Projection::affine
               ? Transform::from_triangles({from[0], from[1], from[2]}, {to[0], to[1], to[2]})
               : Transform::from_quads(from, to);
  });
}

Transform rotation_of(double degrees, double x_shift, double y_shift) {
  return checked(NPP_COEFFICIENT_ERROR,
                 [&] { return Transform::translation(x_shift, y_shift) * Transform::rotation(degrees); });
}

/// One call of a warp or a remap: its checks, its regions and its planes.
class Warp {
 public:
  Warp(Call& call, const Pixels& src, const Pixels& dst, NppiSize src_size, NppiRect src_roi, NppiRect dst_roi,
       int interpolation)
      : call_(call), planes_(src.planes()) {
    if (dst_roi.width < 0 || dst_roi.height < 0)
      throw Refusal(NPP_SIZE_ERROR, "the destination's ROI has a negative size");
    const Range x = columns(dst_roi).within({0, kMaxWarpLength * 256});
    const Range y = rows(dst_roi).within({0, kMaxWarpLength * 256});
    written_ = x.length() > 0 && y.length() > 0 ? Rect{x.begin, y.begin, x.length(), y.length()} : Rect{};
    for (int i = 0; i < planes_; ++i) {
      from_[i] = call.view(src, src_size, i);
      to_[i] = call.view(dst, {written_.x + written_.width, written_.y + written_.height}, i, dst.channels_per_plane())
                   .crop(written_);
    }
    if (from_[0].empty()) throw Refusal(NPP_SIZE_ERROR, "oSrcSize is empty");
    if (src_roi.width <= 0 || src_roi.height <= 0) throw Refusal(NPP_RECTANGLE_ERROR, "oSrcROI is empty");
    options_ = warp_options_for(interpolation, dst);
    read_ = ListedRect{src_roi.x, src_roi.y, src_roi.width, src_roi.height}.within({src_size.width, src_size.height});
    edges.written = centers_of(read_, edge_slack(src_size.width, src_size.height));
    edges.linear_at_edges = options_.filter == Filter::cubic;
  }

  bool reads_nothing() const { return read_.width <= 0 || read_.height <= 0; }

  /// Warns, and returns true, if nothing of the source's ROI or of this part of the destination is written.
  bool misses(const Box<double>& bound) {
    const bool apart = !to_[0].empty() && (bound.right < static_cast<double>(written_.x - 1) ||
                                           bound.left > static_cast<double>(written_.x + written_.width) ||
                                           bound.bottom < static_cast<double>(written_.y - 1) ||
                                           bound.top > static_cast<double>(written_.y + written_.height));
    if (apart || reads_nothing()) call_.warn(NPP_WRONG_INTERSECTION_QUAD_WARNING);
    return apart || reads_nothing();
  }

  /// Also writes what lies up to half a pixel before the ROI, with the value at its edge.
  void reach_before() {
    edges.lowest = Point{static_cast<double>(read_.x), static_cast<double>(read_.y)};
    edges.written.left = read_.x - 0.5;
    edges.written.top = read_.y - 0.5;
  }

  /// Also writes what lies less than a pixel past the ROI's last.
  void reach_past() {
    edges.written.right = std::nextafter(read_.x + read_.width, 0.0);
    edges.written.bottom = std::nextafter(read_.y + read_.height, 0.0);
  }

  void run_back(const Transform& back) {
    const Transform from_roi =
        back * Transform::translation(static_cast<double>(written_.x), static_cast<double>(written_.y));
    for (int i = 0; i < planes_; ++i)
      detail::warp_back(call_.apart(from_[i], to_[i]), to_[i], from_roi, options_, edges, call_.stream());
  }

  void run_mapped(ConstImageView xs, ConstImageView ys) {
    for (int i = 0; i < planes_; ++i) {
      xs = call_.apart(xs, to_[i]);
      ys = call_.apart(ys, to_[i]);
    }
    for (int i = 0; i < planes_; ++i)
      detail::remap(call_.apart(from_[i], to_[i]), to_[i], {xs, ys}, options_, edges, call_.stream());
  }

  detail::WarpEdges edges{};

 private:
  Call& call_;
  int planes_;
  std::array<ConstImageView, 4> from_;
  std::array<ImageView, 4> to_;
  ListedRect read_;
  Rect written_;
  WarpOptions options_;
};

bool is_convex(const Quad& quad) {
  int left_turns = 0;
  for (int i = 0; i < 4; ++i) {
    const auto [a, b, c] = std::array{quad[i], quad[(i + 1) % 4], quad[(i + 2) % 4]};
    left_turns += (b.x - a.x) * (c.y - b.y) > (b.y - a.y) * (c.x - b.x) ? 1 : 0;
  }
  return left_turns % 4 == 0;
}

void write_outline(Outline outline, NppiRect roi, const Transform& transform, double (*result)[2]) {
  require_pointer(result, outline == Outline::quad ? "aQuad" : "aBound");
  if (roi.width <= 0 || roi.height <= 0) throw Refusal(NPP_SIZE_ERROR, "oSrcROI is empty");
  Quad points = transformed(corners_of(roi), transform);
  const Box<double> bound = bound_of(points);
  if (outline == Outline::bound) points = {{{bound.left, bound.top}, {bound.right, bound.bottom}}};
  for (int i = 0; i < (outline == Outline::quad ? 4 : 2); ++i) {
    result[i][0] = points[i].x;
    result[i][1] = points[i].y;
  }
}

}  // namespace

WarpOptions warp_options_for(int interpolation, const Format& format) {
  const ResizeOptions resize = resize_options_for(interpolation);
  if (resize.filter == Filter::area)
    throw Refusal(NPP_INTERPOLATION_ERROR, "eInterpolation is NPPI_INTER_SUPER, which only resizes");
  return {.filter = resize.filter,
          .cubic = resize.cubic,
          .border = Border::replicate,
          .keep_outside = true,
          .keep_alpha = format.keeps_alpha()};
}

Flip flip_of(int axis) {
  if (axis < NPP_HORIZONTAL_AXIS || axis > NPP_BOTH_AXIS)
    throw Refusal(NPP_MIRROR_FLIP_ERROR, "flip is " + std::to_string(axis));
  return axis == NPP_HORIZONTAL_AXIS ? Flip::top_bottom : axis == NPP_VERTICAL_AXIS ? Flip::left_right : Flip::both;
}

void warp_by_matrix(Call& call, const Pixels& src, const Pixels& dst, Projection projection, Direction direction,
                    NppiSize src_size, NppiRect src_roi, NppiRect dst_roi, Rows coefficients, int interpolation) {
  Warp warp(call, src, dst, src_size, src_roi, dst_roi, interpolation);
  const Transform given = transform_of(projection, coefficients);
  if (warp.reads_nothing()) throw Refusal(NPP_WRONG_INTERSECTION_ROI_ERROR, "oSrcROI lies outside the image");
  warp.run_back(direction == Direction::back ? given : checked(NPP_COEFFICIENT_ERROR, [&] { return given.inverse(); }));
}

void warp_by_quads(Call& call, const Pixels& src, const Pixels& dst, Projection projection, NppiSize src_size,
                   NppiRect src_roi, Corners src_quad, NppiRect dst_roi, Corners dst_quad, int interpolation) {
  Warp warp(call, src, dst, src_size, src_roi, dst_roi, interpolation);
  const Quad from = quad_of(src_quad, "aSrcQuad");
  const Quad to = quad_of(dst_quad, "aDstQuad");
  const Transform back = fit(projection, to, from, NPP_QUADRANGLE_ERROR);
  if (!is_convex(from) || !is_convex(to)) throw Refusal(NPP_QUADRANGLE_ERROR, "aSrcQuad and aDstQuad must be convex");
  if (warp.misses(bound_of(projection == Projection::affine ? transformed(from, back.inverse()) : to))) return;
  warp.edges.quad = from;
  warp.run_back(back);

  const Point fourth = back(to[3]);
  const double size = std::hypot(from[2].x - from[0].x, from[2].y - from[0].y) + std::hypot(from[3].x, from[3].y);
  if (projection == Projection::affine && std::hypot(fourth.x - from[3].x, fourth.y - from[3].y) > size * 1e-10)
    call.warn(NPP_AFFINE_QUAD_INCORRECT_WARNING);
}

void rotate_about_origin(Call& call, const Pixels& src, const Pixels& dst, NppiSize src_size, NppiRect src_roi,
                         NppiRect dst_roi, double degrees, double x_shift, double y_shift, int interpolation) {
  Warp warp(call, src, dst, src_size, src_roi, dst_roi, interpolation);
  const Transform forward = rotation_of(degrees, x_shift, y_shift);
  const Transform back = checked(NPP_COEFFICIENT_ERROR, [&] { return forward.inverse(); });
  if (warp.misses(bound_of(transformed(corners_of(src_roi), forward)))) return;
  warp.reach_before();
  warp.run_back(back);
}

void remap_pixels(Call& call, const Pixels& src, const Pixels& x_map, const Pixels& y_map, const Pixels& dst,
                  NppiSize src_size, NppiRect src_roi, NppiSize dst_size, int interpolation) {
  const ImageView xs = call.view(x_map, dst_size);
  const ImageView ys = call.view(y_map, dst_size);
  // NPP checks the mode even where there is nothing to do.
  warp_options_for(interpolation, dst);
  if (call.view(src, src_size).empty()) return;
  Warp warp(call, src, dst, src_size, src_roi, {0, 0, dst_size.width, dst_size.height}, interpolation);
  if (warp.reads_nothing()) return call.warn(NPP_WRONG_INTERSECTION_ROI_WARNING);
  warp.reach_before();
  warp.reach_past();
  if (!xs.empty()) warp.run_mapped(xs, ys);
}

void mirror_pixels(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, int axis) {
  const ImageView from = call.view(src, roi);
  const ImageView to = call.view(dst, roi);
  const Flip flip = flip_of(axis);
  mirror(call.apart_or_in_place(from, to), to, flip, {.keep_alpha = dst.keeps_alpha()}, call.stream());
}

void transformed_outline(Projection projection, Outline outline, NppiRect roi, double (*result)[2], Rows coefficients) {
  write_outline(outline, roi, transform_of(projection, coefficients), result);
}

void rotated_outline(Outline outline, NppiRect roi, double (*result)[2], double degrees, double x_shift,
                     double y_shift) {
  write_outline(outline, roi, rotation_of(degrees, x_shift, y_shift), result);
}

void transform_to_quad(Projection projection, NppiRect roi, Corners quad, double (*coefficients)[3]) {
  require_pointer(coefficients, "aCoeffs");
  const Quad to = quad_of(quad, "aQuad");
  if (roi.width <= 0 || roi.height <= 0) throw Refusal(NPP_RECTANGLE_ERROR, "oSrcROI is empty");
  const Transform transform = fit(projection, corners_of(roi, 1), to, NPP_COEFFICIENT_ERROR);
  for (int row = 0; row < (projection == Projection::affine ? 2 : 3); ++row)
    std::copy_n(transform.m[row], 3, coefficients[row]);
}

}  // namespace opp::npp
