#pragma once

// A chain with any number of small filters. As in Jangda and Guha's overlapped tiles for each warp (arXiv 1909.07190),
// a warp makes a band of the results alone, and computes the margins that its filters need again, so no warp waits for
// another. It walks down the band. In each step, every stage makes one row, and lags behind the inputs by as many rows
// as the filters before it reach down. A filter's sums stay in registers, and a row that a later step needs waits in a
// ring in shared memory, where each filter also puts its own border around it.

#include "pipeline/kernels/stages.cuh"
#include "pipeline/kernels/stencils.cuh"

namespace opp::cuda {

/// An image whose address in the block's own item stays in registers. The compiler would find it again for each row.
template <class Image>
OPP_DEVICE Image pinned(Image image) {
  const u8* first = image.rows.first;
  asm("" : "+l"(first));
  image.rows.first = first;
  return image;
}

/// A lane's run of a row of a band's results.
struct BandPlace : LanePlace {
  using LanePlace::store;

  template <class T, int C, int N>
  OPP_DEVICE void store(const ImageOutput& output, const Run<T, C, N>& run) const {
    constexpr int kBytes = Run<T, C, N>::kBytes;
    constexpr s64 kPixelBytes = kBytes / N;
    if constexpr (kBytes % kChunkBytes == 0) {
      store_runs<kBytes>(output.sink().row(y) + first * kPixelBytes, pixels * kPixelBytes, 0, run.words(), stage);
    } else {
      LanePlace::store(output, run);
    }
  }

  /// The warp's part of the row.
  int first;
  int pixels;
  uint4* stage;
};

/// A warp's part of the image. Its first lanes have results, the next kMarginLanes are its right margin, and the last
/// are its left one. The results lag kLag rows behind the inputs. The bands of a block lie side by side, so that the
/// compiler knows all lanes to be in one row.
template <int N, int kMarginLanes, int kLag, int kSharedBytes>
class ChainBand {
 public:
  static constexpr int kResultPixels = (kWarp - 2 * kMarginLanes) * N;

  OPP_DEVICE explicit ChainBand(const FusedExtent& extent)
      : width(static_cast<int>(extent.size.width)), height(static_cast<int>(extent.size.height)) {
    extern __shared__ uint4 window_memory[];
    const u32 warp = threadIdx.x / kWarp;
    const u32 row = blockIdx.x / extent.across;
    // As in pinned(), this keeps the address in a register.
    auto own = static_cast<u32>(__cvta_generic_to_shared(window_memory)) + warp * kSharedBytes;
    asm("" : "+r"(own));
    memory = static_cast<u8*>(__cvta_shared_to_generic(own));
    first_ = static_cast<int>((blockIdx.x - row * extent.across) * (blockDim.x / kWarp) + warp) * kResultPixels;
    top_ = static_cast<int>(row) * extent.rows;
    bottom_ = smaller(top_ + extent.rows, height);
    const int x = left() + static_cast<int>((threadIdx.x + kMarginLanes) % kWarp) * N;
    has_results_ = x >= first_ && x < smaller(first_ + kResultPixels, width);
    x_ = clamped(x, 0, (width - 1) / N * N);
    is_aligned_ = extent.is_aligned && x_ + N <= width;
  }

  /// Calls start(runs, y) with each row of the inputs that the band needs, and after it go_on(y), which goes on past
  /// the last row until the results have ended. load() and prefetch() are for the inputs.
  template <class Load, class Prefetch, class Start, class GoOn>
  OPP_DEVICE void walk(const Load& load, const Prefetch& prefetch, const Start& start, const GoOn& go_on) const {
    // The next row is on its way to the registers, and some more to the cache.
    constexpr int kRowsAhead = 3;
    // As an array of small elements, each would take a register across the branches.
    using Runs = decltype(load.template operator()<Access::aligned>(0, 0, N));
    const auto load_row = [&](int y) {
      if (is_aligned_) return bits_as<Words<sizeof(Runs)>>(load.template operator()<Access::aligned>(x_, y, N));
      return bits_as<Words<sizeof(Runs)>>(load.template operator()<Access::careful>(x_, y, smaller(width - x_, N)));
    };
    const int begin = larger(top_ - kLag, 0);
    const int end = smaller(bottom_ + kLag, height);
    auto loaded = load_row(begin);
#pragma unroll 1
    for (int y = begin + 1; y < smaller(begin + kRowsAhead, end); ++y) prefetch(x_, y);
#pragma unroll 1
    for (int y = begin; y < bottom_ + kLag; ++y) {
      if (y < end) start(bits_as<Runs>(loaded), y);
      if (y + 1 < end) loaded = load_row(y + 1);
      prefetch(x_, smaller(y + kRowsAhead, end - 1));
      go_on(y);
    }
  }

  /// Whether the stages with this lag have to make row y, or one up to `earlier` rows below it.
  OPP_DEVICE bool needs(int y, int lag, int earlier = 0) const {
    return y >= larger(top_ - (kLag - lag) - earlier, 0) && y < height;
  }

  OPP_DEVICE BandPlace place(int y) const {
    return {{x_, y, smaller(width - x_, N), has_results_},
            first_,
            smaller(width - first_, kResultPixels),
            reinterpret_cast<uint4*>(memory)};
  }

  OPP_DEVICE bool has_column(int x) const { return x >= left() && x < left() + kWarp * N; }

  /// The lane that has a column, or the nearest one, and the column's place in that lane's run.
  OPP_DEVICE int2 owner_of(int x) const {
    const u32 own = clamped(x - left(), 0, kWarp * N - 1);
    return {static_cast<int>((own / N + kWarp - kMarginLanes) % kWarp), static_cast<int>(own % N)};
  }

  int width;
  int height;
  /// It starts with the stage for stores.
  u8* memory;

 private:
  OPP_DEVICE int left() const { return first_ - kMarginLanes * N; }

  /// The first column of results.
  int first_;
  int top_;
  int bottom_;
  /// A lane outside the image loads the nearest run.
  int x_;
  bool has_results_;
  bool is_aligned_;
};

/// The last kRows rows of an image. The same piece of all lanes' runs lies side by side, so no two lanes share a bank.
template <class T, int C, int N, int kRows>
struct Ring {
  using Element = T;
  using Own = Run<T, C, N>;
  static constexpr int kPieceBytes = alignof(AlignedWords<Own::kBytes>);
  using Piece = Words<kPieceBytes>;
  static constexpr int kPieces = Own::kBytes / kPieceBytes;

  OPP_DEVICE u8* row(int y) const { return first + static_cast<u32>(y) % kRows * (kWarp * Own::kBytes); }

  static OPP_DEVICE int offset_of(int lane, int byte) {
    return (byte / kPieceBytes * kWarp + lane) * kPieceBytes + byte % kPieceBytes;
  }

  OPP_DEVICE u8* own_piece(int y, int i) const {
    return row(y) + offset_of(static_cast<int>(threadIdx.x % kWarp), i * kPieceBytes);
  }

  OPP_DEVICE void put(int y, const Own& run) const {
    const auto pieces = bits_as<Array<Piece, kPieces>>(run);
#pragma unroll
    for (int i = 0; i < kPieces; ++i) *reinterpret_cast<AlignedWords<kPieceBytes>*>(own_piece(y, i)) = {pieces[i]};
  }

  OPP_DEVICE Own get(int y) const {
    Array<Piece, kPieces> pieces;
#pragma unroll
    for (int i = 0; i < kPieces; ++i) pieces[i] = load_aligned<kPieceBytes>(own_piece(y, i));
    return bits_as<Own>(pieces);
  }

  u8* first;
};

/// A stencil on its way down the rows of a ring, which lags at least kReachY rows behind them.
template <int kReachX, int kReachY, class Stencil, class Source>
class Sliding;

template <int kReachX, int kReachY, class Stencil, class T, int C, int N, int kRows>
class Sliding<kReachX, kReachY, Stencil, Ring<T, C, N, kRows>> {
 public:
  using Source = Ring<T, C, N, kRows>;

  template <class Band>
  OPP_DEVICE Sliding(const Band& band, const Stencil& stencil, const StencilBorder& border, const Source& source)
      : stencil_(stencil), border_(border), source_(source), height_(band.height) {
    // Each element that a window reaches beside the image is the job of one lane.
    static_assert(2 * kReachX * C <= kWarp);
    const auto lane = static_cast<int>(threadIdx.x % kWarp);
    const int x = lane / C < kReachX ? lane / C - kReachX : band.width + lane / C - kReachX;
    const auto offset_of = [&](int column) {
      const auto [owner, pixel] = band.owner_of(column);
      return Source::offset_of(owner, (pixel * C + lane % C) * int{sizeof(T)});
    };
    const int mirrored = border_index(x, band.width, border.border);
    to_ = lane / C < 2 * kReachX && band.has_column(x) ? offset_of(x) : -1;
    from_ = to_ >= 0 && mirrored >= 0 ? offset_of(mirrored) : -1;
    fill_ = fill()[lane % C];
  }

  /// Moves the window to row y. The rows above the image can only be had once its first rows are in the ring.
  OPP_DEVICE void advance(int y) {
    if (y > 0 && y + kReachY < height_) return stencil_.add(window_, with_border(y + kReachY));
#pragma unroll 1
    for (int next = y == 0 ? -kReachY : y + kReachY;; ++next) {
      const int row = border_index(next, height_, border_.border);
      stencil_.add(window_, row >= 0 ? with_border(row) : repeated<C, N>(fill()));
      if (next == y + kReachY) break;
    }
  }

  OPP_DEVICE auto results(int y) const {
    return stencil_.template results<N>(window_, y, [&] { return source_.get(y); });
  }

 private:
  OPP_DEVICE const Array<T, C>& fill() const { return *reinterpret_cast<const Array<T, C>*>(border_.fill.values); }

  OPP_DEVICE Run<T, C, N> with_border(int row) const {
    if constexpr (kReachX > 0) {
      u8* elements = source_.row(row);
      __syncwarp();
      const T element = from_ >= 0 ? *reinterpret_cast<const T*>(elements + from_) : fill_;
      if (to_ >= 0) *reinterpret_cast<T*>(elements + to_) = element;
      __syncwarp();
    }
    return source_.get(row);
  }

  const Stencil& stencil_;
  const StencilBorder& border_;
  Source source_;
  int height_;
  /// The lane's element of the border in a row of the ring, and the one that it repeats; or -1.
  int to_;
  int from_;
  T fill_;
  typename Stencil::template Window<N> window_{};
};

template <int kReachX, int kReachY, class Band, class Stencil, class Source>
OPP_DEVICE auto slide_down(const Band& band, const Stencil& stencil, const StencilBorder& border,
                           const Source& source) {
  return Sliding<kReachX, kReachY, Stencil, Source>(band, stencil, border, source);
}

template <class Chain>
OPP_DEVICE void run_bands(const Chain& chain) {
  const typename Chain::Band band(chain.extent);
  await_earlier_work();
  chain.prepare();
  auto totals = chain.measuring.start();
  chain.template walk<Chain::kRun>(band, totals);
  totals.template leave<kFusedThreads>();
}

}  // namespace opp::cuda
