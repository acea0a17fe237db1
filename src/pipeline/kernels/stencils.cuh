#pragma once

// The filters that a chain can have in a band. Each gives a sliding window its types, and has
//
//     template <int N> using Window                    what a lane keeps of the rows, for runs of N pixels
//     add(window, run)                                 for the next row
//     Run results(window, y, centre)                   those of row y, where centre() gives that row of the source

#include "ops/color/demosaic.cuh"
#include "ops/filter/sliding.cuh"
#include "pipeline/kernels/filter_members.cuh"
#include "pipeline/kernels/runs.cuh"

namespace opp::cuda {

/// T is that of OnReals.
template <class T, class In, class Out, int C, int kWidth, int kHeight, bool kIsDense, bool kCompares>
struct LinearStencil : LinearMembers<T> {
  template <int N>
  using Window =
      std::conditional_t<kIsDense, DenseWindow<T, kWidth, kHeight, N * C>, SeparableWindow<kWidth, kHeight, N * C>>;

  template <int M>
  OPP_DEVICE Array<float, 4 * M / sizeof(T)> reals(Array<u32, M> words) const {
    OnReals<T> known = this->arithmetic;
    known.is_bfloat = std::is_same_v<In, BFloat16>;
    if constexpr (std::is_integral_v<In> && std::is_signed_v<In>) {
      for (u32& word : words.values) word ^= static_cast<u32>(known.keying.flip);
    }
    return known.template reals<4 * M / sizeof(T)>(words);
  }

  template <int N>
  OPP_DEVICE void add(Window<N>& window, const Run<In, C, N>& run) const {
    if constexpr (kIsDense) {
      window.add(run.words());
    } else {
      window.add(reals(run.words()), this->taps);
    }
  }

  template <int N, class Centre>
  OPP_DEVICE Run<Out, C, N> results(const Window<N>& window, int /*y*/, const Centre& centre) const {
    Array<float, N * C> sums;
    if constexpr (kIsDense) {
      sums = window.template sums<C>(this->taps, [&](const auto& words) { return reals(words); });
    } else {
      sums = window.template sums<C>(this->taps);
    }
    this->arithmetic.divide(sums);
    if constexpr (kCompares) {
      const auto pixels = reals(centre().words());
#pragma unroll
      for (int i = 0; i < N * C; ++i) sums[i] = this->arithmetic.finish.compared(sums[i], pixels[i]);
    }
    WindowJob job;
    job.dst_type = kTypeOf<Out>;
    Words<N * C * sizeof(Out)> narrowed;
    this->arithmetic.narrow(job, sums, [&]<class Bits>(Bits, const auto& words) {
      if constexpr (sizeof(Bits) == sizeof(Out)) narrowed = words;
    });
    return Run<Out, C, N>::of(narrowed);
  }
};

template <int C, int kWidth, int kHeight>
struct BoxStencil {
  template <int N>
  using Window = BoxWindow<kWidth, kHeight, N * C>;

  template <int N>
  OPP_DEVICE void add(Window<N>& window, const Run<u8, C, N>& run) const {
    window.add(run.words());
  }

  template <int N, class Centre>
  OPP_DEVICE Run<u8, C, N> results(const Window<N>& window, int /*y*/, const Centre& /*centre*/) const {
    return Run<u8, C, N>::of(window.means(window.template sums<C>(), truncates));
  }

  bool truncates;
};

template <class Key, class T, int C, int kWidth, int kHeight, bool kMedian>
struct RankStencil {
  template <int N>
  using Window = RankWindow<Key, kWidth, kHeight, kMedian, N * C>;

  /// With a constant in this copy, integers lose the code for floats.
  OPP_DEVICE Keying known_keying() const {
    Keying known = keying;
    if constexpr (std::is_integral_v<T>) known.signs = 0;
    return known;
  }

  template <int N>
  OPP_DEVICE void add(Window<N>& window, const Run<T, C, N>& run) const {
    window.add(window.template lines_of<C>(window.keys_of(run.words(), known_keying())));
  }

  template <int N, class Centre>
  OPP_DEVICE Run<T, C, N> results(const Window<N>& window, int /*y*/, const Centre& /*centre*/) const {
    return Run<T, C, N>::of(window.results(known_keying()));
  }

  Keying keying;
};

/// Its run is a chunk of the mosaic.
template <class T, int C, Demosaicing kMethod, int kFirstChannelX>
struct MosaicStencil : MosaicSource<T, C, kMethod> {
  template <int N>
  using Window = Array<typename MosaicSource<T, C, kMethod>::Row, 5>;

  template <int N>
  OPP_DEVICE void add(Window<N>& rows, const Run<T, 1, N>& run) const {
    constexpr int kReach = divide_up<int>(2 * sizeof(T), 4);
    constexpr int kFirst = 4 * kReach / sizeof(T);
    const auto all = with_neighbours<kReach>(run.words());
    const auto at = [&](int x) { return element_of<T>(all, kFirst + x); };
    rows = {rows[1], rows[2], rows[3], rows[4], {run.words(), {at(-2), at(-1), at(N), at(N + 1)}}};
  }

  template <int N, class Centre>
  OPP_DEVICE Run<T, C, N> results(const Window<N>& rows, int y, const Centre& /*centre*/) const {
    // In a copy, the constants let the compiler drop half of the code.
    MosaicSource<T, C, kMethod> known = *this;
    known.job.first_channel_x = kFirstChannelX;
    known.job.halves_twice = 0;
    return bits_as<Run<T, C, N>>(known.pixels_of_rows(rows, y));
  }
};

}  // namespace opp::cuda
