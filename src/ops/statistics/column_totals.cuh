#pragma once

// What a thread keeps of a column of chunks: a total for each place in the chunk, of each of kKinds kinds. These become
// keys, which are merged over places and threads. key() takes a function that gives the place in the image of one of
// the chunks that were added. kSize is that of an element.

#include "ops/statistics/terms.cuh"

namespace opp::cuda {

using Chunk = Words<kChunkBytes>;

/// A thread's chunks of one image.
struct Chunks {
  const u8* first;
  s64 stride;
  const u8* end;
};

/// The chunks of a thread that are in flight together, from both images.
inline constexpr int kChunksAtOnce = 8;

struct Column {
  /// Calls add(chunk, other, index) for each chunk. `other` has kOtherBytes, which are the same elements of the second
  /// image, or zeros if there is none.
  template <int kOtherBytes, class Add>
  OPP_DEVICE void read_pairs(const Add& add) const {
    constexpr u32 kAtOnce = kOtherBytes == 0 ? kChunksAtOnce : kChunksAtOnce / 2;
    const bool has_other = kOtherBytes != 0 && other.first != nullptr;
    const auto last_passes_end = [&](const Chunks& image, int bytes) {
      return count > 0 && image.first + (count - 1) * image.stride + bytes > image.end;
    };
    const u32 whole =
        count - u32{last_passes_end(src, kChunkBytes) || (has_other && last_passes_end(other, kOtherBytes))};
#pragma unroll 1
    for (u32 first = 0; first < whole; first += kAtOnce) {
      Chunk chunks[kAtOnce];
      Chunk others[kAtOnce] = {};
#pragma unroll
      for (u32 i = 0; i < kAtOnce; ++i) {
        if (first + i >= whole) continue;
        chunks[i] = load_aligned<kChunkBytes>(src.first + (first + i) * src.stride);
        if constexpr (kOtherBytes != 0) {
          if (!has_other) continue;
          const auto words = load_aligned<kOtherBytes>(other.first + (first + i) * other.stride);
#pragma unroll
          for (int w = 0; w < kOtherBytes / 4; ++w) others[i][w] = words[w];
        }
      }
#pragma unroll
      for (u32 i = 0; i < kAtOnce; ++i) {
        if (first + i < whole) add(chunks[i], others[i], first + i);
      }
    }
    if (whole == count) return;
    const auto last = [&](const Chunks& image) {
      return bits_as<Chunk>(load_last_chunk(image.first + whole * image.stride, image.end));
    };
    add(last(src), has_other ? last(other) : Chunk{}, whole);
  }

  template <class Add>
  OPP_DEVICE void read(const Add& add) const {
    read_pairs<0>([&](const Chunk& chunk, const Chunk& /*other*/, u32 index) { add(chunk, index); });
  }

  Chunks src;
  Chunks other;
  u32 count;
};

/// The sum, and for integers the sum of the squares.
template <class T>
struct ChunkSums {
  static constexpr int kSize = sizeof(T);
  static constexpr int kPlaces = kChunkBytes / kSize;
  using Key = std::conditional_t<std::is_integral_v<T>, s64, double>;
  static constexpr int kKinds = std::is_integral_v<T> ? 2 : 1;

  static OPP_DEVICE Key none(int /*kind*/) { return 0; }
  static OPP_DEVICE Key merged(int /*kind*/, Key a, Key b) { return a + b; }
  static OPP_DEVICE Total total(int /*kind*/, Key key) { return {Precise::of(key)}; }

  OPP_DEVICE void read(const Column& column, const Pass& pass) {
    column.read([&](const Chunk& chunk, u32 /*index*/) { add(chunk, pass); });
  }

  OPP_DEVICE void add(const Chunk& chunk, const Pass& pass) {
#pragma unroll
    for (int i = 0; i < kPlaces; ++i) {
      if constexpr (std::is_same_v<T, u8>) {
        sums[i] = static_cast<s32>(__dp4a(chunk[i / 4], 1U << (8 * (i % 4)), static_cast<u32>(sums[i])));
      } else {
        sums[i] += element_of<T>(chunk, i);
      }
    }
    if (!pass.has(kSquares)) return;
#pragma unroll
    for (int i = 0; i < kPlaces; ++i) {
      if constexpr (std::is_same_v<T, u8>) {
        squares[i] = __dp4a(chunk[i / 4] & 255U << (8 * (i % 4)), chunk[i / 4], squares[i]);
      } else if constexpr (std::is_integral_v<T>) {
        const s32 value = element_of<T>(chunk, i);
        squares[i] += s64{value} * value;
      }
    }
  }

  template <class PlaceOf>
  OPP_DEVICE Key key(int kind, int i, const PlaceOf& /*place_of*/) const {
    return kind == 0 ? Key{sums[i]} : static_cast<Key>(squares[i]);
  }

  Array<std::conditional_t<std::is_integral_v<T>, s32, double>, kPlaces> sums{};
  Array<std::conditional_t<kSize == 1, u32, s64>, kPlaces> squares{};
};

/// The least key is that of the lowest value, or for the second kind of the highest. They have no places.
template <class T>
struct ChunkExtremes {
  static constexpr int kSize = sizeof(T);
  using Key = s32;
  static constexpr int kKinds = 2;

  static OPP_DEVICE Key none(int /*kind*/) { return kHighest<s32>; }
  static OPP_DEVICE Key merged(int /*kind*/, Key a, Key b) { return smaller(a, b); }
  static OPP_DEVICE Total total(int kind, Key key) { return {Precise::of(kind == 0 ? key : ~key), 0}; }

  OPP_DEVICE ChunkExtremes() {
#pragma unroll
    for (int i = 0; i < kPairs; ++i) {
      lows[i] = std::is_signed_v<T> ? 0x7fff7fff : ~0U;
      highs[i] = ~lows[i];
    }
  }

  OPP_DEVICE void read(const Column& column, const Pass& /*pass*/) {
    column.read([&](const Chunk& chunk, u32 /*index*/) { add(chunk); });
  }

  /// Half words are compared two at a time, and a byte as the upper half of one.
  OPP_DEVICE void add(const Chunk& chunk) {
#pragma unroll
    for (int i = 0; i < kPairs; ++i) {
      const u32 pair = i < 4 ? chunk[i] : chunk[i % 4] << 8;
      lows[i] = std::is_signed_v<T> ? __vmins2(lows[i], pair) : __vminu2(lows[i], pair);
      highs[i] = std::is_signed_v<T> ? __vmaxs2(highs[i], pair) : __vmaxu2(highs[i], pair);
    }
  }

  template <class PlaceOf>
  OPP_DEVICE Key key(int kind, int i, const PlaceOf& /*place_of*/) const {
    const s32 value = element_of<T>(kind == 0 ? lows : highs, sizeof(T) == 1 && i % 2 == 0 ? kChunkBytes + i + 1 : i);
    return kind == 0 ? value : ~value;
  }

  static constexpr int kPairs = 8 / sizeof(T);
  Array<u32, kPairs> lows;
  Array<u32, kPairs> highs;
};

/// Floats have their places. A key has the value in its upper half, where both zeros are equal, and then the place and
/// the sign.
template <>
struct ChunkExtremes<float> {
  static constexpr int kSize = 4;
  using Key = u64;
  static constexpr int kKinds = 2;
  static constexpr Key kNone = kHighest<u64>;
  static constexpr u32 kSign = 1U << 31;

  struct Found {
    /// Nothing loses to NaN.
    float value = kNotANumber<float>;
    u32 index = 0;
  };

  static OPP_DEVICE Key none(int /*kind*/) { return kNone; }
  static OPP_DEVICE Key merged(int /*kind*/, Key a, Key b) { return smaller(a, b); }

  static OPP_DEVICE Total total(int /*kind*/, Key key) {
    if (key == kNone) return {};
    const auto ordered = static_cast<u32>(key >> 32);
    const auto magnitude = bits_as<float>(ordered >= kSign ? ordered - kSign : kSign - ordered);
    return {Precise::of((key & 1) != 0 ? -magnitude : magnitude), static_cast<u32>(key) >> 1};
  }

  OPP_DEVICE void read(const Column& column, const Pass& /*pass*/) {
    column.read([&](const Chunk& chunk, u32 index) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const float value = element_of<float>(chunk, i);
        if (!(value >= found[0][i].value) && !std::isnan(value)) found[0][i] = {value, index};
        if (!(value <= found[1][i].value) && !std::isnan(value)) found[1][i] = {value, index};
      }
    });
  }

  template <class PlaceOf>
  OPP_DEVICE Key key(int kind, int i, const PlaceOf& place_of) const {
    const auto [value, index] = found[kind][i];
    const u32 sign = bits_as<u32>(value) >> 31;
    const u32 magnitude = bits_as<u32>(value) & ~kSign;
    const u32 ordered = sign == static_cast<u32>(kind) ? kSign + magnitude : kSign - magnitude;
    return std::isnan(value) ? kNone : u64{ordered} << 32 | place_of(index) << 1 | sign;
  }

  Found found[2][4];
};

/// The sum, the sum of the squares and the highest of the distances between integers of the size of Bits.
template <class Bits>
struct ChunkDistances {
  static constexpr int kSize = sizeof(Bits);
  using Key = s64;
  static constexpr int kKinds = 3;

  static OPP_DEVICE Key none(int /*kind*/) { return 0; }
  static OPP_DEVICE Key merged(int kind, Key a, Key b) { return kind == 2 ? larger(a, b) : a + b; }
  static OPP_DEVICE Total total(int /*kind*/, Key key) { return {Precise::of(key), 0}; }

  OPP_DEVICE void read(const Column& column, const Pass& pass) {
    // Flipping the sign bits makes them unsigned, as far apart as they were.
    const u32 signs = pass.a.type == Type::s8 ? 0x80808080 : pass.a.type == Type::s16 ? 0x80008000 : 0;
    column.read_pairs<kChunkBytes>([&](const Chunk& chunk, const Chunk& other, u32 /*index*/) {
      Chunk distances;
#pragma unroll
      for (int w = 0; w < 4; ++w) {
        const u32 a = chunk[w] ^ signs;
        const u32 b = other[w] ^ signs;
        distances[w] = kSize == 1 ? __vabsdiffu4(a, b) : __vmaxu2(a, b) - __vminu2(a, b);
      }
      sums.add(distances, pass);
      if (pass.has(kHigh)) extremes.add(distances);
    });
  }

  template <class PlaceOf>
  OPP_DEVICE Key key(int kind, int i, const PlaceOf& place_of) const {
    return kind == 2 ? ~extremes.key(1, i, place_of) : sums.key(kind, i, place_of);
  }

  ChunkSums<Bits> sums;
  ChunkExtremes<Bits> extremes;
};

/// The root of a number that is not subnormal. std::sqrt() has a branch, so that each would wait for the one before.
OPP_DEVICE double root_of(double square) {
  double inverse = 0;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(square));
  const double first = square * inverse;
  const double error = std::fma(-first, inverse / 2, 0.5);
  const double second = std::fma(first, error, first);
  const double root = std::fma(std::fma(-second, second, square), std::fma(inverse / 2, error, inverse / 2), second);
  // That is NaN for 0 and for infinity too.
  return std::isnan(root) ? square : root;
}

/// The same three for floats and complex numbers of this size, in doubles. For products, the first two kinds are the
/// real and the imaginary sum instead. The second image of a product may have real numbers.
template <int kBytes>
struct ChunkTerms {
  static constexpr int kSize = kBytes;
  static constexpr int kPlaces = kChunkBytes / kSize;
  using Key = double;
  static constexpr int kKinds = 3;
  /// With these parts, a complex number has that size.
  using Part = std::conditional_t<kSize == 4, s16, std::conditional_t<kSize == 8, float, double>>;
  using Number = Complex<double>;

  static OPP_DEVICE Key none(int kind) { return kind == 2 ? -1 : 0; }
  /// The highest passes over NaN.
  static OPP_DEVICE Key merged(int kind, Key a, Key b) { return kind == 2 ? std::fmax(a, b) : a + b; }
  static OPP_DEVICE Total total(int kind, Key key) { return kind == 2 && key < 0 ? Total{} : Total{{key, 0}, 0}; }

  OPP_DEVICE ChunkTerms() {
#pragma unroll
    for (int i = 0; i < kKinds * kPlaces; ++i) totals[i / kPlaces][i % kPlaces] = none(i / kPlaces);
  }

  OPP_DEVICE void read(const Column& column, const Pass& pass) {
    if (pass.term == Term::product)
      return pass.a.is_complex == pass.b.is_complex ? multiply<true>(column) : multiply<false>(column);
    if constexpr (kSize < 16) {
      if (!pass.a.is_complex) return read_reals<std::conditional_t<kSize == 4, float, double>>(column, pass);
    }
    if constexpr (kSize == 8) {
      if (pass.a.type == Type::s32) return read_complex<s32>(column, pass);
    }
    read_complex<Part>(column, pass);
  }

  template <class PlaceOf>
  OPP_DEVICE Key key(int kind, int i, const PlaceOf& /*place_of*/) const {
    return totals[kind][i];
  }

 private:
  template <class T>
  static OPP_DEVICE Number complex_of(const Chunk& chunk, int i) {
    return {static_cast<double>(element_of<T>(chunk, 2 * i)), static_cast<double>(element_of<T>(chunk, 2 * i + 1))};
  }

  OPP_DEVICE void add_distance(int i, double distance) {
    totals[0][i] += distance;
    totals[2][i] = distance > totals[2][i] ? distance : totals[2][i];
  }

  template <class T>
  OPP_DEVICE void read_reals(const Column& column, const Pass& pass) {
    if (pass.term == Term::logarithm) {
      return column.read_pairs<kChunkBytes>([&](const Chunk& chunk, const Chunk& /*other*/, u32 /*index*/) {
#pragma unroll
        for (int i = 0; i < kPlaces; ++i) totals[0][i] += logarithm<double>(element_of<T>(chunk, i));
      });
    }
    column.read_pairs<kChunkBytes>([&](const Chunk& chunk, const Chunk& other, u32 /*index*/) {
#pragma unroll
      for (int i = 0; i < kPlaces; ++i) {
        const double distance = std::fabs(double{element_of<T>(chunk, i)} - element_of<T>(other, i));
        add_distance(i, distance);
        totals[1][i] += distance * distance;
      }
    });
  }

  template <class T>
  OPP_DEVICE void read_complex(const Column& column, const Pass& pass) {
    column.read_pairs<kChunkBytes>([&](const Chunk& chunk, const Chunk& other, u32 /*index*/) {
#pragma unroll
      for (int i = 0; i < kPlaces; ++i) {
        const Number a = complex_of<T>(chunk, i);
        const Number b = complex_of<T>(other, i);
        const Number apart{a.re - b.re, a.im - b.im};
        const double square = std::fma(apart.re, apart.re, apart.im * apart.im);
        totals[1][i] += square;
        // Only the squares of doubles can leave a double's range.
        if constexpr (kSize == 16) {
          if (pass.parts != 1 << kSquares) add_distance(i, hypotenuse(apart.re, apart.im));
        } else {
          if (pass.has(kSum) || pass.has(kMagnitudes)) totals[0][i] += root_of(square);
          totals[2][i] = square > totals[2][i] ? square : totals[2][i];
        }
      }
    });
#pragma unroll
    for (double& highest : totals[2]) highest = kSize < 16 && highest > 0 ? std::sqrt(highest) : highest;
  }

  template <bool kBothComplex>
  OPP_DEVICE void multiply(const Column& column) {
    column.read_pairs<kBothComplex ? kChunkBytes : kChunkBytes / 2>(
        [&](const Chunk& chunk, const Chunk& other, u32 /*index*/) {
#pragma unroll
          for (int i = 0; i < kPlaces; ++i) {
            const Number a = complex_of<Part>(chunk, i);
            const Number b =
                kBothComplex ? complex_of<Part>(other, i) : Number{static_cast<double>(element_of<Part>(other, i)), 0};
            totals[0][i] += a.re * b.re - a.im * b.im;
            totals[1][i] += a.re * b.im + a.im * b.re;
          }
        });
  }

  double totals[kKinds][kPlaces];
};

}  // namespace opp::cuda
