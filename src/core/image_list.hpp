#pragma once

// Batches whose images are listed in the memory of the device that does the work, as the drop-in gets them. The host
// cannot read such a list without waiting, so the kernels do, and they skip an entry that makes no sense.

#include "core/warp_job.hpp"

namespace opp {

/// One field of an array of structures.
template <class T>
struct Column {
  OPP_HD T& operator[](s64 i) const {
    return *reinterpret_cast<T*>(const_cast<u8*>(static_cast<const u8*>(first)) + i * stride);
  }
  OPP_HD explicit operator bool() const { return first != nullptr; }

  const void* first = nullptr;
  s64 stride = 0;
};

struct ListedSize {
  int width;
  int height;
};

struct ListedRect {
  /// The part that lies in an image.
  OPP_HD ListedRect within(ListedSize size) const {
    const auto end = [](s64 start, int length, int limit) {
      return static_cast<int>(clamped<s64>(start + length, 0, larger(limit, 0)));
    };
    const int left = larger(x, 0);
    const int top = larger(y, 0);
    return {left, top, end(x, width, size.width) - left, end(y, height, size.height) - top};
  }

  int x;
  int y;
  int width;
  int height;
};

/// The sources or the destinations of a batch. A size or a region with no column is the same for all.
struct ListedImages {
  OPP_HD ListedSize size_of(s64 i) const { return sizes ? sizes[i] : size; }
  OPP_HD ListedRect region_of(s64 i) const { return regions ? regions[i] : region; }

  /// Whether entry i is an image of this width.
  OPP_HD bool is_sound(s64 i, s64 width, int pixel_bytes, int element_bytes) const {
    const s64 step = steps[i];
    return data[i] != nullptr && larger(step, -step) >= width * pixel_bytes &&
           ((reinterpret_cast<std::uintptr_t>(data[i]) | step) & (element_bytes - 1)) == 0;
  }

  Column<u8* const> data;
  Column<const int> steps;
  Column<const ListedSize> sizes = {};
  Column<const ListedRect> regions = {};
  ListedSize size = {};
  ListedRect region = {};
};

struct ImageList {
  ListedImages src;
  ListedImages dst;
  s64 count = 0;
  /// For a warp, the first two or all three rows of the matrix from dst's region to src. Without them, a resize from
  /// region to region, which samples at `resize_offset` from where the pixel starts.
  Column<const double> matrices = {};
  double resize_offset = 0;
};

/// Positions that should land on the edge of a region may miss it by this much, in a source of this size.
OPP_HD double edge_slack(s64 width, s64 height) { return static_cast<double>(width + height) * 0x1p-22; }

/// The centres of a region's pixels.
OPP_HD Box<double> centers_of(ListedRect region, double slack) {
  return {region.x - slack, region.y - slack, region.x + (region.width - 1 + slack),
          region.y + (region.height - 1 + slack)};
}

/// Entry i for a job. Its size is 0 if there is nothing to do.
OPP_HD WarpImage listed_image(const ImageList& list, s64 i, const WarpJob& job) {
  const ListedSize size = list.src.size_of(i);
  const ListedRect from = list.src.region_of(i);
  const ListedRect to = list.dst.region_of(i);
  const ListedRect read = from.within(size);
  const ListedRect written = to.within(list.dst.size_of(i));
  const int element_bytes = job.pixel_bytes / job.channels;
  WarpImage image{};
  if (read.width <= 0 || read.height <= 0 || written.width <= 0 || written.height <= 0 ||
      larger(larger(size.width, size.height), larger(from.width, from.height)) > kMaxResizeLength ||
      !list.src.is_sound(i, size.width, job.pixel_bytes, element_bytes) ||
      !list.dst.is_sound(i, written.x + written.width, job.pixel_bytes, element_bytes))
    return image;

  image.src.first = list.src.data[i];
  image.src.step = list.src.steps[i];
  image.src.end = image.src.row(image.src.step < 0 ? 0 : size.height - 1) + s64{size.width} * job.pixel_bytes;
  image.src_width = size.width;
  image.src_height = size.height;
  image.dst.step = list.dst.steps[i];
  image.dst.first = list.dst.data[i] + written.y * image.dst.step + s64{written.x} * job.pixel_bytes;
  image.dst.alpha_bytes = job.image.dst.alpha_bytes;
  image.width = written.width;
  image.height = written.height;
  image.matrix[8] = 1;
  if (list.matrices) {
    for (int k = 0; k < (job.positions == Positions::affine ? 6 : 9); ++k) image.matrix[k] = (&list.matrices[i])[k];
    image.written = centers_of(read, edge_slack(size.width, size.height));
    return image;
  }
  const auto place = [&](int row, int src_start, double src_length, s64 skipped, int dst_length) {
    const double step = src_length / dst_length;
    // The nearest pixel must not depend on which side of a tie rounding falls.
    const double offset = job.filter == Filter::area
                              ? (step - 1) / 2
                              : list.resize_offset + (job.filter == Filter::nearest ? 0.125 / dst_length : 0);
    image.matrix[4 * row] = step;
    image.matrix[3 * row + 2] = src_start + static_cast<double>(skipped) * step + offset;
  };
  place(0, from.x, from.width, s64{written.x} - to.x, to.width);
  place(1, from.y, from.height, s64{written.y} - to.y, to.height);
  image.written = {-1, -1, size.width - 0.5, size.height - 0.5};
  return image;
}

/// The inverse of a matrix times its determinant, and the determinant.
OPP_HD double adjugate(const Array<double, 9>& m, Array<double, 9>& result) {
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) {
      const auto at = [&](int r, int c) { return m[(column + r) % 3 * 3 + (row + c) % 3]; };
      result[3 * row + column] = at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
    }
  }
  return m[0] * result[0] + m[1] * result[3] + m[2] * result[6];
}

/// Matrices of 6 or 9 numbers to invert, each given by a pointer.
struct MatrixList {
  /// A null or singular matrix gives numbers that are not finite, with which a warp writes nothing.
  OPP_HD void invert(s64 i) const {
    Array<double, 9> matrix{};
    matrix[8] = 1;
    for (int k = 0; k < numbers && matrices[i] != nullptr; ++k) matrix[k] = matrices[i][k];
    Array<double, 9> inverse;
    const double determinant = adjugate(matrix, inverse);
    for (int k = 0; k < numbers; ++k) (&inverses[i])[k] = inverse[k] / determinant;
  }

  Column<const double* const> matrices;
  Column<double> inverses;
  int numbers;
  s64 count;
};

}  // namespace opp
