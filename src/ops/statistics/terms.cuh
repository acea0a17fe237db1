#pragma once

// The terms of a pass in doubles, from a few elements at a time of any types. The types and the term are chosen once
// for all of those elements.

#include "cuda/access.cuh"
#include "ops/statistics/pass.hpp"

namespace opp::cuda {

/// Whether doubles lose nothing that a pass must keep. Sums of integers must be exact.
inline bool suits_doubles(const Pass& pass) {
  const Type a = pass.a.type;
  const Type b = pass.b.image == Reading::none ? a : pass.b.type;
  const auto is_long = [](Type type) { return type == Type::u64 || type == Type::s64; };
  const bool is_rounded = pass.term == Term::relative_error || pass.term == Term::logarithm ||
                          (pass.term == Term::distance && (pass.a.is_complex || pass.b.is_complex));
  const bool multiplies = pass.term == Term::product || pass.has(kSquares);
  return !is_long(a) && !is_long(b) &&
         (is_rounded || !multiplies || !is_integer(a) || !is_integer(b) || larger(size_of(a), size_of(b)) <= 2);
}

class TermsInDoubles {
 public:
  static constexpr int kCount = 4;

  /// Those of `count` pixels from (x, y) on, which lie `stride` apart. The last repeats.
  static OPP_DEVICE Array<double, kCount> of(const MeasureJob& job, const Pass& pass, const ImagesToCompare& images,
                                             s64 x, s64 y, int lane, int stride, int count) {
    const Loaded first = load(pass.a, pass.a.element(images, x, y, lane), stride, count);
    const Loaded second = load(pass.b, pass.b.element(images, x, y, lane), stride, count);
    const Numbers a = widen(pass.a, first);
    const Numbers b = widen(pass.b, second);
    const auto each = [&](const auto& term) {
      Array<double, kCount> terms;
#pragma unroll
      for (int i = 0; i < kCount; ++i) terms[i] = term(a[i], b[i]);
      return terms;
    };
    const auto differences = [&](const auto& magnitude) {
      return each([&](Number p, Number q) {
        const double distance = magnitude({p.re - q.re, p.im - q.im});
        return pass.term == Term::distance || distance == 0 ? distance : distance / larger(magnitude(p), magnitude(q));
      });
    };
    switch (pass.term) {
      case Term::value:
        return each([](Number p, Number /*q*/) { return p.re; });
      case Term::logarithm:
        return each([](Number p, Number /*q*/) { return logarithm(p.re); });
      case Term::crossing:
        return each([&](Number p, Number q) { return AnyTotals::crossings(p.re, q.re, job.crossing); });
      case Term::product:
        return each(
            [&](Number p, Number q) { return pass.imaginary ? p.re * q.im + p.im * q.re : p.re * q.re - p.im * q.im; });
      default:
        return pass.a.is_complex || pass.b.is_complex
                   ? differences([](Number p) { return p.im == 0 ? std::fabs(p.re) : hypotenuse(p.re, p.im); })
                   : differences([](Number p) { return std::fabs(p.re); });
    }
  }

 private:
  using Types = TypeSet<float, u8, s16, u16, s32, double, s8, u32, Half, BFloat16>;
  using Number = Complex<double>;
  using Numbers = Array<Number, kCount>;
  using Loaded = Array<u64, 2 * kCount>;

  /// Nothing here uses what it loads, so the loads of both images are in flight together.
  static OPP_DEVICE Loaded load(const Reading& reading, const u8* first, int stride, int count) {
    Loaded loaded{};
    const auto as = [&]<class Bits>(Bits) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        const auto* parts = reinterpret_cast<const Bits*>(first + smaller(i, count - 1) * stride * reading.pixel_bytes);
        loaded[2 * i] = parts[0];
        if (reading.is_complex) loaded[2 * i + 1] = parts[1];
      }
    };
    const Type type = reading.type;
    if (reading.image == Reading::none) return loaded;
    type <= Type::s8                                              ? as(u8{})
    : type == Type::f64                                           ? as(u64{})
    : type == Type::f32 || type == Type::u32 || type == Type::s32 ? as(u32{})
                                                                  : as(u16{});
    return loaded;
  }

  static OPP_DEVICE Numbers widen(const Reading& reading, const Loaded& loaded) {
    Numbers numbers{};
    if (reading.image == Reading::none) return numbers;
    visit_anywhere(Types{}, reading.type, [&]<class T>(T) {
      const auto part = [&](int i) { return saturate<double>(element_of<T>(bits_as<Words<8>>(loaded[i]), 0)); };
#pragma unroll
      for (int i = 0; i < kCount; ++i) numbers[i].re = part(2 * i);
      if (!reading.is_complex) return;
#pragma unroll
      for (int i = 0; i < kCount; ++i) numbers[i].im = part(2 * i + 1);
    });
    return numbers;
  }
};

}  // namespace opp::cuda
