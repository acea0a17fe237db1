// Small square windows, in bands. What a row adds to the results below it is carried down in registers.

#include "cuda/band.cuh"
#include "ops/filter/backends.hpp"
#include "ops/filter/key_lanes.cuh"
#include "ops/filter/reals.cuh"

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
    // The sums of the columns' first 1 to K rows.
    Array<Array<float, N>, K> columns{};
    const auto add = [&](const auto& run, const auto& taps, const auto& reals) {
      const auto values = reals(run);
#pragma unroll
      for (int i = 0; i < N; ++i) {
#pragma unroll
        for (int k = K - 1; k > 0; --k) columns[k][i] = std::fma(taps[k], values[i], columns[k - 1][i]);
        columns[0][i] = taps[0] * values[i];
      }
    };
    const auto sum_up = [&](auto channels, const auto& taps, const auto& /*reals*/) {
      // No launch has a margin that is longer than a run.
      constexpr int C = smaller(decltype(channels)::value, N / (K / 2));
      const auto all = with_neighbours<K / 2 * C>(columns[K - 1]);
      Array<float, N> sums;
#pragma unroll
      for (int i = 0; i < N; ++i) {
        sums[i] = taps[K] * all[i];
#pragma unroll
        for (int k = 1; k < K; ++k) sums[i] = std::fma(taps[K + k], all[i + k * C], sums[i]);
      }
      return sums;
    };
    this->template walk<2 * K, K>(job, band, tap_at, add, sum_up);
  }

  Taps across;
  Taps down;
};

/// The order of its sums leaves nothing to carry down, so it keeps the last three rows as they came.
template <class T>
struct SmallDense : SmallLinear<T, 3> {
  using Base = SmallLinear<T, 3>;
  using Base::N;

  SmallDense(const WindowJob& job, const DenseJob& dense) : Base(job, dense.finish), kernel(dense.taps) {}

  OPP_DEVICE void compute(const WindowJob& job, const typename Base::Own& band) const {
    const auto tap_at = [&](int k) { return kernel.at<float>(k / 3, k % 3); };
    Array<typename Base::Run, 3> rows{};
    const auto add = [&](const auto& run, const auto& /*taps*/, const auto& /*reals*/) {
      rows = {rows[1], rows[2], run};
    };
    const auto sum_up = [&]<int C>(std::integral_constant<int, C>, const auto& taps, const auto& reals) {
      constexpr int kPerWord = 4 / sizeof(T);
      constexpr int kReach = divide_up(C, kPerWord);
      Array<Array<float, N + 2 * kReach * kPerWord>, 3> values;
#pragma unroll
      for (int j = 0; j < 3; ++j) values[j] = reals(with_neighbours<kReach>(rows[j]));
      Array<float, N> sums;
#pragma unroll
      for (int i = 0; i < N; ++i) {
        sums[i] = -0.0F;
#pragma unroll
        for (int k = 0; k < 9; ++k) {
          if (!is_skipped(Accumulation::sum_of_products, taps[k], !std::is_integral_v<T>))
            sums[i] = std::fma(taps[k], values[k % 3][kReach * kPerWord + i + (k / 3 - 1) * C], sums[i]);
        }
      }
      return sums;
    };
    this->template walk<9, 9>(job, band, tap_at, add, sum_up);
  }

  Taps kernel;
};

/// The mean of bytes, with two sums in each word. It has the floats' result in under half their instructions.
template <int K>
struct SmallBox {
  using Sample = u8;
  static constexpr int kSide = K;
  static constexpr int kTallest = 6;
  static constexpr int kWarpsAtOnce = K == 3 ? 24 : 16;
  /// For each word of bytes, the sums of its even ones and then of its odd ones.
  using Sums = Array<u32, 8>;

  template <int C>
  static OPP_DEVICE Sums summed_across(const Sums& columns) {
    constexpr int kReach = divide_up(K / 2 * C, 4);
    const auto all = with_neighbours<2 * kReach>(columns);
    Sums sums{};
#pragma unroll
    for (int i = 0; i < 8 * K; ++i) {
      const int element = 4 * (kReach + i / K / 2) + i / K % 2 + (i % K - K / 2) * C;
      const int pair = element / 4 * 2 + element % 2;
      sums[i / K] += element % 4 < 2 ? all[pair] : __funnelshift_r(all[pair], all[pair + 2], 16);
    }
    return sums;
  }

  OPP_DEVICE void compute(const WindowJob& job, const Band<u8>& band) const {
    // The sums of the last 1 to K rows.
    Array<Sums, K> columns{};
    const auto add = [&](const Words<16>& words) {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const u32 pair = __byte_perm(words[i / 2], 0, i % 2 == 0 ? 0x4240 : 0x4341);
#pragma unroll
        for (int k = K - 1; k > 0; --k) columns[k][i] = columns[k - 1][i] + pair;
        columns[0][i] = pair;
      }
    };
    band.walk<K>(add, [&](int y) {
      Sums sums;
      visit_channels(job.channels, [&](auto channels) { sums = summed_across<channels.value>(columns[K - 1]); });
      // The quotient is the top byte of the product. An odd area leaves no ties.
      constexpr u32 kReciprocal = divide_up(1 << 24, K * K);
      const u32 half = truncates ? 0 : K * K / 2 * kReciprocal;
      Words<16> means;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const auto scaled = [&](int k) { return element_of<u16>(sums, 4 * i + k) * kReciprocal + half; };
        means[i] =
            __byte_perm(__byte_perm(scaled(0), scaled(2), 0x73), __byte_perm(scaled(1), scaled(3), 0x73), 0x5410);
      }
      band.store(job, y, means);
    });
  }

  bool truncates;
};

/// The least of K x K, or the median of 3 x 3.
template <class Key, int K, bool kMedian>
struct SmallRank {
  using Sample = Key;
  using Lanes = KeyLanes<Key, Band<Key>::kRun>;
  using Lane = typename Lanes::Lane;
  static constexpr int kSide = K;
  static constexpr int kTallest = kMedian ? 7 : 6;
  static constexpr int kWarpsAtOnce = kMedian ? 20 : K == 3 ? 24 : 16;
  static constexpr int N = Lanes::kCount;
  static constexpr int kKept = kMedian ? K : 1;

  /// The least of each K keys along a row, in order.
  template <int C>
  static OPP_DEVICE Array<Array<Lane, kKept>, N> lines_of(const Words<Band<Key>::kRunBytes>& words) {
    constexpr int kReach = divide_up<int>(K / 2 * C * sizeof(Key), 4);
    const auto all = with_neighbours<kReach>(words);
    Array<Array<Lane, kKept>, N> lines;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      Array<Lane, K> line;
#pragma unroll
      for (int k = 0; k < K; ++k) line[k] = Lanes::at(all, kReach * 4 / int{sizeof(Key)} + i + (k - K / 2) * C);
      if constexpr (kMedian) {
        lines[i] = sorted(line);
      } else {
#pragma unroll
        for (int k = 0; k < K; ++k) lines[i][0] = k == 0 ? line[0] : smaller(lines[i][0], line[k]);
      }
    }
    return lines;
  }

  OPP_DEVICE void compute(const WindowJob& job, const Band<Key>& band) const {
    // For the least, that of the last 1 to K rows. For the median, the lines of the two rows before.
    Array<Array<Array<Lane, kKept>, N>, K - 1> above{};
    Array<Lane, N> results;
    const auto add = [&](auto words) {
      if (sizeof(Key) > 1 && keying.signs != 0) {
        for (u32& word : words.values) word = keying.key<sizeof(Key)>(word);
      } else if (keying.changes()) {
        for (u32& word : words.values) word ^= static_cast<u32>(keying.flip);
      }
      Array<Array<Lane, kKept>, N> lines;
      visit_channels(job.channels, [&](auto channels) { lines = lines_of<channels.value>(words); });
#pragma unroll
      for (int i = 0; i < N; ++i) {
        if constexpr (kMedian) {
          results[i] = median_of_lines(above[1][i], above[0][i], lines[i]);
          above[1][i] = above[0][i];
        } else {
          results[i] = smaller(above[K - 2][i][0], lines[i][0]);
#pragma unroll
          for (int k = K - 2; k > 0; --k) above[k][i][0] = smaller(above[k - 1][i][0], lines[i][0]);
        }
        above[0][i] = lines[i];
      }
    };
    band.template walk<K>(add, [&](int y) {
      auto words = Lanes::packed(results);
      if (keying.changes()) {
        for (u32& word : words.values) word = keying.bits<sizeof(Key)>(word);
      }
      band.store(job, y, words);
    });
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
