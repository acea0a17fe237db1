// Small square windows, in bands.

#include "cuda/band.cuh"
#include "ops/filter/backends.hpp"
#include "ops/filter/reals.cuh"
#include "ops/filter/sliding.cuh"

namespace opp::cuda {
namespace {

/// Rounds to shorts as unsigned_levels() does to bytes. The levels count from the lowest short.
template <int N>
OPP_DEVICE Words<2 * N> packed_shorts(const Array<float, N>& values, float factor) {
  const auto level = [&](int i) { return bits_as<s32>(__saturatef(std::fma(values[i], factor, 0x8000p-149F))); };
  Words<2 * N> pairs;
#pragma unroll
  for (int i = 0; i < N / 2; ++i) {
    asm("cvt.pack.sat.u16.s32 %0, %1, %2;" : "=r"(pairs[i]) : "r"(level(2 * i + 1)), "r"(level(2 * i)));
    pairs[i] ^= 0x80008000;
  }
  return pairs;
}

/// What the sums of products share.
template <class T, int K>
struct SmallLinear : OnReals<T> {
  using Own = Band<typename SmallLinear::Sample>;
  using OnReals<T>::OnReals;
  static constexpr int kSide = K;
  static constexpr int kTallest = K == 3 ? 6 : K == 5 ? 9 : 14;
  static constexpr int kWarpsAtOnce = K == 3 ? 24 : K < 9 ? 16 : 12;
  static constexpr int N = Own::kRun;
  using Run = Words<Own::kRunBytes>;
  using Sums = Array<float, N>;

  /// Calls add(run, taps, reals) for each row of the source, and sum_up(channels, taps, reals) for each row of results.
  /// `reals` makes floats of words. The first kFirstTaps multiply those, and the others multiply their sums.
  template <int kTaps, int kFirstTaps, class TapAt, class Add, class SumUp>
  OPP_DEVICE void walk(const WindowJob& job, const Own& band, const TapAt& tap_at, const Add& add,
                       const SumUp& sum_up) const {
    const int lane = smaller(static_cast<int>(threadIdx.x), kTaps - 1);
    const float own_tap = tap_at(lane);
    const auto of_all_lanes = [](float tap) {
      Array<float, kTaps> taps;
#pragma unroll
      for (int k = 0; k < kTaps; ++k) taps[k] = __shfl_sync(~0U, tap, k);
      return taps;
    };
    if constexpr (sizeof(T) == 1) {
      // Bytes leave so few instructions for each element that the loop cannot afford to choose among the cases, nor
      // to convert. It reads a byte as a denormal float, and with such taps that scale changes no rounding.
      const bool is_moderate = own_tap == 0 || (std::fabs(own_tap) >= 0x1p-24F && std::fabs(own_tap) <= 0x1p24F);
      // Derivatives go to shorts. Their sums are whole numbers, so it does not matter how they would be rounded.
      const bool is_derivative =
          job.dst_type == Type::s16 && this->finish.float_divisor == 1 && own_tap == std::trunc(own_tap);
      if (job.src_type == Type::u8 && __all_sync(~0U, is_moderate && (job.dst_type == Type::u8 || is_derivative))) {
        constexpr float kScale = 0x1p100F;
        const auto taps = of_all_lanes(lane < kFirstTaps ? own_tap * kScale : own_tap);
        const auto reals = []<int M>(const Array<u32, M>& words) {
          Array<float, 4 * M> values;
#pragma unroll
          for (int i = 0; i < 4 * M; ++i) values[i] = bits_as<float>(__byte_perm(words[i / 4], 0, 0x4440 + i % 4));
          return values;
        };
        const auto run_storing = [&](const auto& store) {
          visit_channels(job.channels, [&](auto channels) {
            band.template walk<K>([&](const Run& run) { add(run, taps, reals); },
                                  [&](int y) { store(y, sum_up(channels, taps, reals)); });
          });
        };
        if (job.dst_type == Type::s16)
          return run_storing([&](int y, const Sums& sums) { band.store(job, y, packed_shorts(sums, 1 / kScale)); });
        const auto bytes_of = [&](Sums sums) {
          this->divide(sums);
          return packed_bytes(unsigned_levels(sums, this->finish.truncates, 1 / kScale));
        };
        // A loop that could take the other stores is a tenth slower.
        return band.has_whole_chunks
                   ? run_storing([&](int y, const Sums& sums) { band.store_chunk(job, y, bytes_of(sums)); })
                   : run_storing([&](int y, const Sums& sums) { band.store(job, y, bytes_of(sums)); });
      }
    }
    const auto taps = of_all_lanes(own_tap);
    const auto reals = [&]<int M>(const Array<u32, M>& words) {
      return this->template reals<4 * M / sizeof(T)>(words);
    };
    const auto add_keys = [&](Run run) {
      if constexpr (std::is_integral_v<T>) {
        for (u32& word : run.values) word ^= static_cast<u32>(this->keying.flip);
      }
      add(run, taps, reals);
    };
    band.template walk<K>(add_keys, [&](int y) {
      Sums sums;
      visit_channels(job.channels, [&](auto channels) { sums = sum_up(channels, taps, reals); });
      this->divide(sums);
      this->narrow(job, sums, [&](auto /*bits*/, const auto& results) { band.store(job, y, results); });
    });
  }
};

template <class T, int K>
struct SmallSeparable : SmallLinear<T, K> {
  using Base = SmallLinear<T, K>;
  using Base::N;

  SmallSeparable(const WindowJob& job, const SeparableJob& taps)
      : Base(job, taps.finish), across(taps.across), down(taps.down) {}

  OPP_DEVICE void compute(const WindowJob& job, const typename Base::Own& band) const {
    const auto tap_at = [&](int k) { return (k < K ? down : across).template at<float>(k % K, 0); };
    SeparableWindow<K, K, N> window;
    const auto add = [&](const auto& run, const auto& taps, const auto& reals) { window.add(reals(run), taps); };
    const auto sum_up = [&](auto channels, const auto& taps, const auto& /*reals*/) {
      // No launch has a margin that is longer than a run.
      return window.template sums<smaller(decltype(channels)::value, N / (K / 2))>(taps);
    };
    this->template walk<2 * K, K>(job, band, tap_at, add, sum_up);
  }

  Taps across;
  Taps down;
};

template <class T>
struct SmallDense : SmallLinear<T, 3> {
  using Base = SmallLinear<T, 3>;
  using Base::N;

  SmallDense(const WindowJob& job, const DenseJob& dense) : Base(job, dense.finish), kernel(dense.taps) {}

  OPP_DEVICE void compute(const WindowJob& job, const typename Base::Own& band) const {
    const auto tap_at = [&](int k) { return kernel.at<float>(k / 3, k % 3); };
    DenseWindow<T, 3, 3, N> window;
    const auto add = [&](const auto& run, const auto& /*taps*/, const auto& /*reals*/) { window.add(run); };
    const auto sum_up = [&]<int C>(std::integral_constant<int, C>, const auto& taps, const auto& reals) {
      return window.template sums<C>(taps, reals);
    };
    this->template walk<9, 9>(job, band, tap_at, add, sum_up);
  }

  Taps kernel;
};

/// The mean of bytes.
template <int K>
struct SmallBox {
  using Sample = u8;
  static constexpr int kSide = K;
  static constexpr int kTallest = 6;
  static constexpr int kWarpsAtOnce = K == 3 ? 24 : 16;
  using Window = BoxWindow<K, K, Band<u8>::kRun>;

  OPP_DEVICE void compute(const WindowJob& job, const Band<u8>& band) const {
    Window window;
    const auto put = [&](int y) {
      typename Window::Sums sums;
      visit_channels(job.channels, [&](auto channels) { sums = window.template sums<channels.value>(); });
      band.store(job, y, Window::means(sums, truncates));
    };
    band.walk<K>([&](const Words<16>& words) { window.add(words); }, put);
  }

  bool truncates;
};

/// The least of K x K, or the median of 3 x 3.
template <class Key, int K, bool kMedian>
struct SmallRank {
  using Sample = Key;
  using Window = RankWindow<Key, K, K, kMedian, Band<Key>::kRun>;
  static constexpr int kSide = K;
  static constexpr int kTallest = kMedian ? 7 : 6;
  static constexpr int kWarpsAtOnce = kMedian ? 20 : K == 3 ? 24 : 16;

  OPP_DEVICE void compute(const WindowJob& job, const Band<Key>& band) const {
    Window window;
    const auto add = [&](const auto& words) {
      const auto keys = Window::keys_of(words, keying);
      typename Window::Lines lines;
      visit_channels(job.channels, [&](auto channels) { lines = Window::template lines_of<channels.value>(keys); });
      window.add(lines);
    };
    band.template walk<K>(add, [&](int y) { band.store(job, y, window.results(keying)); });
  }

  Keying keying;
};

}  // namespace

bool filter_in_bands(const WindowJob& job, const SeparableJob& separable, Stream stream) {
  if (job.width != job.height || !computes_in_floats(job) || separable.finish.kind != Finish::Kind::plain) return false;
  return visit_reals(job.src_type, [&]<class T>(T) {
    const auto run = [&](auto side) { run_bands(job, SmallSeparable<T, side.value>(job, separable), stream); };
    // Planes of floats, as tensors have them, are twice as quick as in tiles. The longer runs of bytes leave no
    // registers for so many rows of sums.
    if constexpr (!std::is_integral_v<T>) {
      if ((job.width == 7 || job.width == 9) && job.channels <= 2) {
        visit_int<7, 9>(job.width, run);
        return true;
      }
    }
    if (is_small_square(job)) visit_int<3, 5>(job.width, run);
    return is_small_square(job);
  });
}

void filter_in_bands(const WindowJob& job, const DenseJob& dense, Stream stream) {
  visit_reals(job.src_type, [&]<class T>(T) {
    run_bands(job, SmallDense<T>(job, dense), stream);
    return true;
  });
}

bool filter_line_in_bands(const WindowJob& job, const Taps& taps, const Finish& finish, Stream stream) {
  const int side = job.area();
  // A tile splits the channels into planes. Taps of 0 make the line a square, and change no sum of integers.
  if ((side != 3 && side != 5) || job.channels == 1 || !is_integer(job.src_type) || !computes_in_floats(job) ||
      finish.kind != Finish::Kind::plain)
    return false;
  Taps middle{nullptr, 0, 0, 1, Type::u8, false, {}};
  middle.carried[side / 2] = 1;
  const bool is_row = job.height == 1;
  WindowJob square = job;
  square.width = square.height = side;
  (is_row ? square.top : square.left) -= side / 2;
  return filter_in_bands(square, SeparableJob{is_row ? taps : middle, is_row ? middle : taps, finish}, stream);
}

void average_in_bands(const WindowJob& job, bool truncates, Stream stream) {
  visit_int<3, 5>(job.width, [&](auto side) { run_bands(job, SmallBox<side.value>{truncates}, stream); });
}

void select_in_bands(const WindowJob& job, const Keying& keying, bool median, Stream stream) {
  visit_keys(job.src_type, [&]<class Key>(Key) {
    if (median) return run_bands(job, SmallRank<Key, 3, true>{keying}, stream);
    visit_int<3, 5>(job.width, [&](auto side) { run_bands(job, SmallRank<Key, side.value, false>{keying}, stream); });
  });
}

}  // namespace opp::cuda
