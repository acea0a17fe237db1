#pragma once

// Listed images as the jobs of a warp.

#include "core/adjugate.hpp"
#include "core/listed.hpp"
#include "opp/warp.hpp"
#include "ops/geometry/warp/job.hpp"

namespace opp {

struct ImageList {
  ListedImages src;
  ListedImages dst;
  s64 count = 0;
  /// For a warp, the first two or all three rows of the matrix from dst's region to src. Without them, a resize from
  /// region to region, which samples so far from where the pixel starts: `resize_offset` pixels of src, and
  /// `resize_offset_in_steps` of dst.
  Column<const double> matrices = {};
  double resize_offset = 0;
  double resize_offset_in_steps = 0;
};

/// Positions that should land on the edge of a region may miss it by this much, in a source of this size.
OPP_HD double edge_slack(s64 width, s64 height) { return static_cast<double>(width + height) * 0x1p-22; }

/// The centres of a region's pixels.
OPP_HD Box<double> centers_of(ListedRect region, double slack) {
  return {region.x - slack, region.y - slack, region.x + (region.width - 1 + slack),
          region.y + (region.height - 1 + slack)};
}

/// Gives a job entry i, or returns false if that is no image or there is nothing to do.
OPP_HD bool take_listed(WarpJob& job, const ImageList& list, s64 i) {
  const ListedSize size = list.src.size_of(i);
  const ListedRect from = list.src.region_of(i);
  const ListedRect to = list.dst.region_of(i);
  const ListedRect read = from.within(size);
  const ListedRect written = to.within(list.dst.size_of(i));
  const int element_bytes = job.pixel_bytes / job.channels;
  if (read.width <= 0 || read.height <= 0 || written.width <= 0 || written.height <= 0 ||
      larger(larger(size.width, size.height), larger(from.width, from.height)) > kMaxWarpLength ||
      !list.src.is_sound(i, size.width, job.pixel_bytes, element_bytes) ||
      !list.dst.is_sound(i, written.x + written.width, job.pixel_bytes, element_bytes))
    return false;

  WarpImage image{};
  image.src = {list.src.data[i], list.src.steps[i], s64{size.width} * job.pixel_bytes, size.height};
  image.src_width = size.width;
  image.src_height = size.height;
  image.dst.step = list.dst.steps[i];
  image.dst.first = list.dst.data[i] + written.y * image.dst.step + s64{written.x} * job.pixel_bytes;
  image.dst.alpha_bytes = job.image.dst.alpha_bytes;
  image.width = written.width;
  image.height = written.height;
  image.written = list.matrices ? centers_of(read, edge_slack(size.width, size.height))
                                : Box<double>{-1, -1, size.width - 0.5, size.height - 0.5};
  job.set_image(image);
  if (list.matrices) {
    job.set_matrix(matrix_of(&list.matrices[i], job.positions == Positions::affine ? 6 : 9));
    return true;
  }
  Matrix3 matrix{};
  matrix[8] = 1;
  const auto place = [&](int row, int src_start, double src_length, s64 skipped, int dst_length) {
    const double step = src_length / dst_length;
    // The nearest pixel must not depend on which side of a tie rounding falls.
    const double offset = job.filter == Filter::area ? (step - 1) / 2
                                                     : list.resize_offset + list.resize_offset_in_steps * step +
                                                           (job.filter == Filter::nearest ? 0.125 / dst_length : 0);
    matrix[4 * row] = step;
    matrix[3 * row + 2] = src_start + static_cast<double>(skipped) * step + offset;
  };
  place(0, from.x, from.width, s64{written.x} - to.x, to.width);
  place(1, from.y, from.height, s64{written.y} - to.y, to.height);
  job.set_matrix(matrix);
  return true;
}

/// Matrices of 6 or 9 numbers to invert, each given by a pointer.
struct MatrixList {
  /// A null or singular matrix gives numbers that are not finite, with which a warp writes nothing.
  OPP_HD void operator()(s64 i, s64 /*y*/) const {
    const Matrix3 matrix = matrices[i] != nullptr ? matrix_of(matrices[i], numbers) : Matrix3{};
    Matrix3 inverse;
    const double determinant = adjugate(matrix, inverse);
    for (int k = 0; k < numbers; ++k) (&inverses[i])[k] = inverse[k] / determinant;
  }

  Column<const double* const> matrices;
  Column<double> inverses;
  int numbers;
  s64 count;
};

}  // namespace opp
