#pragma once

// Small windows that slide down a band. A lane has a run of N elements of each row, whose pixels have C channels. It
// adds one row after another, keeps in registers what they give to the results below, and gets its neighbours' elements
// from the lanes beside it. The sides of a window are odd, and it reaches no further than a run.

#include "ops/filter/key_lanes.cuh"
#include "ops/filter/linear.hpp"

namespace opp::cuda {

/// A lane's values, with kReach of each neighbour's.
template <int kReach, class V, int N>
OPP_DEVICE Array<V, N + 2 * kReach> with_neighbours(const Array<V, N>& own) {
  Array<V, N + 2 * kReach> all;
#pragma unroll
  for (int i = 0; i < N; ++i) all[kReach + i] = own[i];
#pragma unroll
  for (int i = 0; i < kReach; ++i) {
    all[i] = __shfl_sync(~0U, own[N - kReach + i], static_cast<int>(threadIdx.x) + kWarp - 1);
    all[kReach + N + i] = __shfl_sync(~0U, own[i], static_cast<int>(threadIdx.x) + 1);
  }
  return all;
}

/// Its taps are those down, and then those across.
template <int kWidth, int kHeight, int N>
struct SeparableWindow {
  template <int kTaps>
  OPP_DEVICE void add(const Array<float, N>& values, const Array<float, kTaps>& taps) {
#pragma unroll
    for (int i = 0; i < N; ++i) {
#pragma unroll
      for (int k = kHeight - 1; k > 0; --k) columns[k][i] = std::fma(taps[k], values[i], columns[k - 1][i]);
      columns[0][i] = taps[0] * values[i];
    }
  }

  template <int C, int kTaps>
  OPP_DEVICE Array<float, N> sums(const Array<float, kTaps>& taps) const {
    const auto all = with_neighbours<kWidth / 2 * C>(columns[kHeight - 1]);
    Array<float, N> sums;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      sums[i] = taps[kHeight] * all[i];
#pragma unroll
      for (int k = 1; k < kWidth; ++k) sums[i] = std::fma(taps[kHeight + k], all[i + k * C], sums[i]);
    }
    return sums;
  }

  /// The sums of the columns' first 1 to kHeight rows.
  Array<Array<float, N>, kHeight> columns{};
};

/// The order of its sums leaves nothing to carry down, so it keeps the last rows as they came. Its taps are those of
/// one column after another.
template <class T, int kWidth, int kHeight, int N>
struct DenseWindow {
  OPP_DEVICE void add(const Words<N * sizeof(T)>& run) {
#pragma unroll
    for (int j = 1; j < kHeight; ++j) rows[j - 1] = rows[j];
    rows[kHeight - 1] = run;
  }

  /// `reals` makes floats of words.
  template <int C, int kTaps, class Reals>
  OPP_DEVICE Array<float, N> sums(const Array<float, kTaps>& taps, const Reals& reals) const {
    constexpr int kPerWord = 4 / sizeof(T);
    constexpr int kReach = divide_up(kWidth / 2 * C, kPerWord);
    Array<Array<float, N + 2 * kReach * kPerWord>, kHeight> values;
#pragma unroll
    for (int j = 0; j < kHeight; ++j) values[j] = reals(with_neighbours<kReach>(rows[j]));
    Array<float, N> sums;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      sums[i] = -0.0F;
#pragma unroll
      for (int k = 0; k < kWidth * kHeight; ++k) {
        const int x = kReach * kPerWord + i + (k / kHeight - kWidth / 2) * C;
        if (!is_skipped(Accumulation::sum_of_products, taps[k], !std::is_integral_v<T>))
          sums[i] = std::fma(taps[k], values[k % kHeight][x], sums[i]);
      }
    }
    return sums;
  }

  Array<Words<N * sizeof(T)>, kHeight> rows{};
};

/// The mean of up to 256 bytes, with two sums in each word. It has the floats' result in under half their instructions.
template <int kWidth, int kHeight, int N>
struct BoxWindow {
  /// For each word of bytes, the sums of its even ones and then of its odd ones.
  using Sums = Array<u32, N / 2>;

  OPP_DEVICE void add(const Words<N>& words) {
#pragma unroll
    for (int i = 0; i < N / 2; ++i) {
      const u32 pair = __byte_perm(words[i / 2], 0, i % 2 == 0 ? 0x4240 : 0x4341);
#pragma unroll
      for (int k = kHeight - 1; k > 0; --k) columns[k][i] = columns[k - 1][i] + pair;
      columns[0][i] = pair;
    }
  }

  template <int C>
  OPP_DEVICE Sums sums() const {
    constexpr int kReach = divide_up(kWidth / 2 * C, 4);
    const auto all = with_neighbours<2 * kReach>(columns[kHeight - 1]);
    Sums sums{};
#pragma unroll
    for (int i = 0; i < N / 2 * kWidth; ++i) {
      const int element = 4 * (kReach + i / kWidth / 2) + i / kWidth % 2 + (i % kWidth - kWidth / 2) * C;
      const int pair = element / 4 * 2 + element % 2;
      sums[i / kWidth] += element % 4 < 2 ? all[pair] : __funnelshift_r(all[pair], all[pair + 2], 16);
    }
    return sums;
  }

  static OPP_DEVICE Words<N> means(const Sums& sums, bool truncates) {
    // The quotient is the top byte of the product. An odd area leaves no ties.
    constexpr u32 kReciprocal = divide_up(1 << 24, kWidth * kHeight);
    const u32 half = truncates ? 0 : kWidth * kHeight / 2 * kReciprocal;
    Words<N> means;
#pragma unroll
    for (int i = 0; i < N / 4; ++i) {
      const auto scaled = [&](int k) { return element_of<u16>(sums, 4 * i + k) * kReciprocal + half; };
      means[i] = __byte_perm(__byte_perm(scaled(0), scaled(2), 0x73), __byte_perm(scaled(1), scaled(3), 0x73), 0x5410);
    }
    return means;
  }

  /// The sums of the last 1 to kHeight rows.
  Array<Sums, kHeight> columns{};
};

/// The least key, or the median of 3 x 3. A run of bytes has a multiple of 8.
template <class Key, int kWidth, int kHeight, bool kMedian, int N>
struct RankWindow {
  using Run = Words<N * sizeof(Key)>;
  using Lanes = KeyLanes<Key, N>;
  using Lane = typename Lanes::Lane;
  /// The least of each kWidth keys along a row, or for the median all of them in order.
  using Lines = Array<Array<Lane, kMedian ? kWidth : 1>, Lanes::kCount>;

  static OPP_DEVICE Run keys_of(Run words, const Keying& keying) {
    if (sizeof(Key) > 1 && keying.signs != 0) {
      for (u32& word : words.values) word = keying.key<sizeof(Key)>(word);
    } else if (keying.changes()) {
      for (u32& word : words.values) word ^= static_cast<u32>(keying.flip);
    }
    return words;
  }

  template <int C>
  static OPP_DEVICE Lines lines_of(const Run& keys) {
    constexpr int kReach = divide_up<int>(kWidth / 2 * C * sizeof(Key), 4);
    const auto all = with_neighbours<kReach>(keys);
    Lines lines;
#pragma unroll
    for (int i = 0; i < Lanes::kCount; ++i) {
      Array<Lane, kWidth> line;
#pragma unroll
      for (int k = 0; k < kWidth; ++k)
        line[k] = Lanes::at(all, kReach * 4 / int{sizeof(Key)} + i + (k - kWidth / 2) * C);
      if constexpr (kMedian) {
        lines[i] = sorted(line);
      } else {
#pragma unroll
        for (int k = 0; k < kWidth; ++k) lines[i][0] = k == 0 ? line[0] : smaller(lines[i][0], line[k]);
      }
    }
    return lines;
  }

  OPP_DEVICE void add(const Lines& lines) {
#pragma unroll
    for (int i = 0; i < Lanes::kCount; ++i) {
      if constexpr (kMedian) {
        picked[i] = median_of_lines(above[1][i], above[0][i], lines[i]);
        above[1][i] = above[0][i];
      } else if constexpr (kHeight == 1) {
        picked[i] = lines[i][0];
      } else {
        picked[i] = smaller(above[kHeight - 2][i][0], lines[i][0]);
#pragma unroll
        for (int k = kHeight - 2; k > 0; --k) above[k][i][0] = smaller(above[k - 1][i][0], lines[i][0]);
      }
      above[0][i] = lines[i];
    }
  }

  OPP_DEVICE Run results(const Keying& keying) const {
    auto words = Lanes::packed(picked);
    if (keying.changes()) {
      for (u32& word : words.values) word = keying.bits<sizeof(Key)>(word);
    }
    return words;
  }

  /// For the least, that of the last 1 to kHeight - 1 rows. For the median, the lines of the two rows before.
  Array<Lines, larger(kHeight - 1, 1)> above{};
  Array<Lane, Lanes::kCount> picked;
};

}  // namespace opp::cuda
