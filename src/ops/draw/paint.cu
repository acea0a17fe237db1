#include "cuda/for_each.cuh"
#include "ops/alpha/weighed_bytes.cuh"
#include "ops/draw/paint.hpp"

namespace opp::cuda {
namespace {

/// A thread has a sample in each of so many rows.
constexpr int kRows = 8;
constexpr int kBoxThreads = 256;
constexpr int kTileWidth = 64;
constexpr int kTileHeight = kBoxThreads / kTileWidth * kRows;

/// A thread's samples, which stay in registers while they are painted. Only those that got some paint are stored.
template <class T, int C>
class Column {
 public:
  OPP_DEVICE Column(const Canvas& canvas, int x, int y)
      : canvas_(canvas),
        first_(canvas.rows.row(y) + x * int{sizeof(Sample)}),
        rows_(x < canvas.width ? canvas.height - y : 0) {}

  OPP_DEVICE void load() {
    each_sample([&](int row, const Sample& sample) { samples_[row] = sample; });
  }

  OPP_DEVICE void paint(int row, const Paint& paint) {
    if (paint[3] == 0) return;
    painted_ |= 1 << row;
#pragma unroll
    for (int c = 0; c < C; ++c)
      samples_[row][c] = canvas_.blended(samples_[row][c], 1 - paint[3], canvas_.added(c, paint));
  }

  /// Opaque paint on all rows.
  OPP_DEVICE void cover(const Paint& opaque) {
    paint(0, opaque);
    painted_ = ~0;
#pragma unroll
    for (int row = 1; row < kRows; ++row) samples_[row] = samples_[0];
  }

  OPP_DEVICE void store() const {
    if (painted_ == 0) return;
    each_sample([&](int row, Sample& sample) {
      if ((painted_ >> row & 1) != 0) sample = samples_[row];
    });
  }

 private:
  using Sample = Array<T, C>;

  template <class Work>
  OPP_DEVICE void each_sample(const Work& work) const {
    u8* sample = first_;
#pragma unroll
    for (int row = 0; row < kRows; ++row, sample += canvas_.rows.step) {
      if (row < rows_) work(row, *reinterpret_cast<Sample*>(sample));
    }
  }

  const Canvas& canvas_;
  u8* first_;
  int rows_;
  int painted_ = 0;
  Array<Sample, kRows> samples_{};
};

OPP_DEVICE bool covers(const PlacedBox& box, const Edges& tile) {
  const Edges outer = box.outer;
  return box.inner.is_empty() && outer.left <= tile.left && outer.right >= tile.right && outer.top <= tile.top &&
         outer.bottom >= tile.bottom;
}

OPP_DEVICE bool touches(const PlacedBox& box, const Edges& tile) {
  const Edges outer = box.outer;
  if (outer.left >= tile.right || outer.right <= tile.left || outer.top >= tile.bottom || outer.bottom <= tile.top)
    return false;
  const Edges inner = box.inner;
  return inner.left > tile.left || inner.right < tile.right || inner.top > tile.top || inner.bottom < tile.bottom;
}

/// A block has a tile. Its threads test a box each, and then each warp paints those that touch its own part, in their
/// order. `common` is the canvas less its rows and its size, which as a parameter takes no registers.
template <class T, int C>
__global__ void __launch_bounds__(kBoxThreads, blocks_that_fit(kBoxThreads, C == 1   ? 5
                                                                            : C == 2 ? 4
                                                                                     : 3))
    boxes_kernel(const __grid_constant__ PerItem<BoxesJob> item, const __grid_constant__ Canvas common) {
  __shared__ u32 hits[kBoxThreads / kWarp];
  const BoxesJob job = item.own();
  Canvas canvas = common;
  canvas.rows = job.canvas.rows;
  canvas.width = job.canvas.width;
  canvas.height = job.canvas.height;
  const auto thread = static_cast<int>(threadIdx.x);
  const u32 across = divide_up(canvas.width, kTileWidth);
  const auto left = static_cast<int>(blockIdx.x % across * kTileWidth);
  const auto top = static_cast<int>(blockIdx.x / across * kTileHeight);
  const int x = left + thread % kTileWidth;
  const int y = top + thread / kTileWidth * kRows;
  const auto in_pixels = [&](int first_x, int first_y, int width, int height) {
    return Edges{first_x << canvas.shift_x, first_y << canvas.shift_y, (first_x + width) << canvas.shift_x,
                 (first_y + height) << canvas.shift_y};
  };
  const Edges tile = in_pixels(left, top, kTileWidth, kTileHeight);
  const Edges part = in_pixels(x & -kWarp, y, kWarp, kRows);
  Column<T, C> column(canvas, x, y);
  bool has_samples = false;
  await_earlier_work();
  for (int first = 0; first < job.count; first += kBoxThreads) {
    const PlacedBox* boxes = job.boxes.get() + first;
    const bool is_hit = first + thread < job.count && touches(boxes[thread], tile);
    const u32 own_hits = __ballot_sync(~0U, is_hit);
    if (thread % kWarp == 0) hits[thread / kWarp] = own_hits;
    if (__syncthreads_or(is_hit) == 0) continue;
#pragma unroll 1
    for (u32 words = __ballot_sync(~0U, hits[thread % (kBoxThreads / kWarp)] != 0) % (1U << kBoxThreads / kWarp);
         words != 0; words &= words - 1) {
      const int word = lowest_bit(words);
      for (u32 bits = hits[word]; bits != 0; bits &= bits - 1) {
        const PlacedBox box = boxes[word * kWarp + lowest_bit(bits)];
        if (!touches(box, part)) continue;
        const bool is_covered = covers(box, part);
        const bool is_hidden = is_covered && box.color[3] == 1;
        if (!has_samples && !is_hidden) column.load();
        has_samples = true;
        if (is_hidden) {
          column.cover(box.color);
        } else if (is_covered) {
          const Paint paint = box.paint_at(canvas, x, y);
#pragma unroll
          for (int row = 0; row < kRows; ++row) column.paint(row, paint);
        } else {
#pragma unroll
          for (int row = 0; row < kRows; ++row) column.paint(row, box.paint_at(canvas, x, y + row));
        }
      }
    }
    if (first + kBoxThreads < job.count) __syncthreads();
  }
  column.store();
}

/// Its places start at the first sample of the frame that the overlay touches.
template <class T, int C>
struct OverlayColumn {
  /// The overlay's pixels in column x of the frame, for the rows that row_of() gives. Outside it they are transparent.
  template <class RowOf>
  OPP_DEVICE Array<u32, kRows> pixels_at(const Edges& place, int x, const RowOf& row_of) const {
    const u32 column = smaller(x, job.frame_width - 1) - place.left;
    const u32 height = column < static_cast<u32>(job.width) ? job.height : 0;
    const u8* first = job.overlay.first + s64{4} * column;
    Array<u32, kRows> pixels;
    const auto load = [&](const auto& pixel_at) {
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        const u32 row = smaller(row_of(i), job.frame_height - 1) - place.top;
        pixels[i] = row < height ? pixel_at(first + row * job.overlay.step) : 0;
      }
    };
    if (job.overlay.alignment_bits() % 4 == 0) {
      load([](const u8* pixel) { return *reinterpret_cast<const u32*>(pixel); });
    } else {
      load([](const u8* pixel) { return load_window<4, 1, false>(pixel)[0]; });
    }
    return pixels;
  }

  OPP_DEVICE void operator()(s64 across, s64 band) const {
    const Canvas& canvas = job.canvas;
    // Only a plane of one or two channels can be subsampled.
    const int shift_x = C > 2 ? 0 : canvas.shift_x;
    const int shift_y = C > 2 ? 0 : canvas.shift_y;
    const Edges place = job.place();
    const int x = (larger(place.left, 0) >> shift_x) + static_cast<int>(across);
    const int y = (larger(place.top, 0) >> shift_y) + static_cast<int>(band) * kRows;
    if (x >= canvas.width) return;
    Column<T, C> column(canvas, x, y);
    column.load();
    Array<Array<s32, 4>, kRows> sums{};
#pragma unroll 1
    for (int i = 0; i < 1 << (shift_x + shift_y); ++i) {
      const auto pixels = pixels_at(place, (x << shift_x) + (i >> shift_y),
                                    [&](int row) { return ((y + row) << shift_y) + (i & ((1 << shift_y) - 1)); });
#pragma unroll
      for (int row = 0; row < kRows; ++row) {
        const Array<u32, 4> own = weighed_levels(pixels[row]);
#pragma unroll
        for (int c = 0; c < 4; ++c) sums[row][c] += static_cast<s32>(own[c]);
      }
    }
#pragma unroll
    for (int row = 0; row < kRows; ++row) column.paint(row, job.paint_of(sums[row]));
    column.store();
  }

  OverlayJob job;
};

}  // namespace

void paint_boxes(const BoxesJob& job, Stream stream) {
  const s64 tiles = s64{divide_up(job.canvas.width, kTileWidth)} * divide_up(job.canvas.height, kTileHeight);
  Canvas common = job.canvas;
  common.rows = {};
  common.width = common.height = 0;
  visit_canvas(job.canvas, [&]<class T>(T, auto channels) {
    launch(boxes_kernel<T, channels.value>, {grid_size(tiles), kBoxThreads}, stream, job, common);
  });
}

void paint_overlay(const OverlayJob& job, Stream stream) {
  const Canvas& canvas = job.canvas;
  // Wherever the overlay starts, it touches no more samples than this.
  const auto samples = [](int pixels, int shift, int most) {
    return smaller(divide_up(pixels - 1, 1 << shift) + 1, most);
  };
  const Size places{samples(job.width, canvas.shift_x, canvas.width),
                    divide_up(samples(job.height, canvas.shift_y, canvas.height), kRows)};
  visit_canvas(canvas,
               [&]<class T>(T, auto channels) { for_each(places, stream, OverlayColumn<T, channels.value>{job}); });
}

}  // namespace opp::cuda

OPP_FOR_EACH(opp::PlaceBox);
