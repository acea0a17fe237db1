#pragma once

#include "core/elementary.hpp"
#include "core/window_job.hpp"
#include "opp/features.hpp"

namespace opp {

enum class HogOrder {
  by_blocks,
  /// A row of blocks gives the first row of cells of each, and then the next.
  by_rows_of_cells,
};

struct HogCells {
  OPP_HD float* histogram(s64 window, s64 x, s64 y) const {
    return histograms + ((window * cells.height + y) * cells.width + x) * hog.bins;
  }

  Hog hog;
  /// In a window.
  Size cells;
  ItemPointer<float> histograms;
};

/// What a pixel adds to two bins.
struct alignas(16) HogVote {
  Array<int, 2> bins;
  Array<float, 2> weights;
};

/// Takes a cell's number, and its window.
struct VoteInCell : HogCells {
  template <class T>
  OPP_HD const T* pixel(s64 column, s64 row) const {
    return row < 0 || column < 0 ? reinterpret_cast<const T*>(job.fill.values)
                                 : reinterpret_cast<const T*>(job.src.row(row)) + column * job.channels;
  }

  template <class T>
  OPP_HD HogVote vote_at(s64 x, s64 y) const {
    const s64 column = job.source_column(x);
    const s64 row = job.source_row(y);
    const T* left = pixel<T>(job.source_column(x - 1), row);
    const T* right = pixel<T>(job.source_column(x + 1), row);
    const T* above = pixel<T>(column, job.source_row(y - 1));
    const T* below = pixel<T>(column, job.source_row(y + 1));
    float dx = 0;
    float dy = 0;
    for (int c = 0; c < job.channels; ++c) {
      const float across = saturate<float>(right[c]) - saturate<float>(left[c]);
      const float down = saturate<float>(below[c]) - saturate<float>(above[c]);
      if (c > 0 && !(across * across + down * down > dx * dx + dy * dy)) continue;
      dx = across;
      dy = down;
    }
    const float length = hypotenuse(dx, dy);
    const float place = (angle_of(dx, dy) * std::numbers::inv_pi_v<float> + 1) * static_cast<float>(hog.bins);
    const int lower = saturate<int>(std::floor(place));
    const float share = place - static_cast<float>(lower);
    return {{larger(lower, 0) % hog.bins, (lower + 1) % hog.bins}, {length * (1 - share), length * share}};
  }

  OPP_HD Offset corner_of(s64 cell, s64 window) const {
    return {corners[window].x + cell % cells.width * hog.cell, corners[window].y + cell / cells.width * hog.cell};
  }

  void operator()(s64 cell, s64 window) const {
    float bins[kMostBins];
    for (int i = 0; i < hog.bins; ++i) bins[i] = 0;
    const auto [left, top] = corner_of(cell, window);
    FloatSizedTypes::visit(job.src_type, [&]<class T>(T) {
      for (int i = 0; i < hog.cell * hog.cell; ++i) {
        const HogVote vote = vote_at<T>(left + i % hog.cell, top + i / hog.cell);
        for (int k = 0; k < 2; ++k) bins[vote.bins[k]] += vote.weights[k];
      }
    });
    for (int i = 0; i < hog.bins; ++i) histogram(window, cell, 0)[i] = bins[i];
  }

  static constexpr int kMostBins = 64;

  WindowJob job;
  const Offset* corners;
};

/// Takes a block's number, and its window.
struct NormalizeBlock : HogCells {
  OPP_HD void operator()(s64 block, s64 window) const {
    const s64 across = cells.width - hog.block + 1;
    const int in_row = hog.block * hog.bins;
    const float* first = histogram(window, block % across, block / across);
    const s64 pitch = cells.width * hog.bins;
    double squares = 0;
    for (int row = 0; row < hog.block; ++row) {
      OPP_UNROLL_BY(8)
      for (int i = 0; i < in_row; ++i) squares += double{first[row * pitch + i]} * first[row * pitch + i];
    }
    const double scale = squares == 0 ? 0 : 1 / std::sqrt(squares);
    float* to = reinterpret_cast<float*>(dst.row(window));
    for (int row = 0; row < hog.block; ++row) {
      const s64 place = order == HogOrder::by_rows_of_cells
                            ? (block / across * hog.block + row) * across + block % across
                            : block * hog.block + row;
      for (int i = 0; i < in_row; ++i) to[place * in_row + i] = static_cast<float>(first[row * pitch + i] * scale);
    }
  }

  SinkRows dst;
  HogOrder order;
};

namespace cuda {
void vote(const VoteInCell& job, s64 windows, Stream stream);
}

namespace detail {
OPP_API void hog(const ConstImageBatch& src, const std::vector<Offset>& corners, Size window, const Hog& hog,
                 HogOrder order, const ImageBatch& dst, const WindowOptions& options, Stream stream);
}  // namespace detail

}  // namespace opp
