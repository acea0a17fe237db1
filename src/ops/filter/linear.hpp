#pragma once

// The filters that compute in floats or in doubles. Every back end adds in one order: each column of a window from the
// top down, and then the columns from left to right. So a result depends on neither the device nor the tiling.

#include <vector>

#include "core/elementary.hpp"
#include "core/window_job.hpp"
#include "opp/filter.hpp"
#include "ops/filter/taps.hpp"

namespace opp {

/// What turns a window's sum into a result.
struct Finish {
  enum class Kind { plain, unsharp, threshold };

  /// Sums of integers are divided as if exactly, so that a whole quotient is whole.
  OPP_HD float divided(float sum) const {
    const float quotient = sum * reciprocal;
    return divides_exactly ? std::fma(std::fma(-quotient, float_divisor, sum), reciprocal, quotient) : quotient;
  }
  OPP_HD double divided(double sum) const { return sum / divisor; }

  /// For the kinds that compare a mean with the pixel itself.
  OPP_HD float compared(float mean, float pixel) const {
    if (kind == Kind::threshold) return pixel > mean - numbers[0] ? numbers[1] : numbers[2];
    return std::fabs(pixel - mean) >= numbers[1] ? std::fma(pixel - mean, numbers[0], pixel) : pixel;
  }

  double divisor = 1;
  bool truncates = false;
  bool divides_exactly = false;
  Kind kind = Kind::plain;
  /// The amount and the threshold; or delta and the two results.
  Array<float, 3> numbers = {};
  int anchor_x = 0;
  int anchor_y = 0;
  float float_divisor = static_cast<float>(divisor);
  float reciprocal = 1 / float_divisor;
};

/// Where a float holds every whole number.
inline constexpr double kExactInFloat = 0x1p24;

/// The largest magnitude of an integer type of up to 16 bits.
OPP_HD constexpr double magnitude_of(Type type) { return type == Type::u8 || type == Type::s8 ? 255 : 65535; }

struct SeparableJob {
  Taps across;
  Taps down;
  Finish finish;
};

/// src is an integer of up to 16 bits, and the job computes in floats.
struct BoxJob {
  Finish finish;
};

/// How the pixels and the taps of a window that is not separable are put together.
enum class Joining { sum_of_products, greatest_sum, least_difference };

template <Joining kJoining, class Real>
inline constexpr Real kNothingJoined = kJoining == Joining::sum_of_products ? Real{-0.0}
                                       : kJoining == Joining::greatest_sum  ? -kInfinite<Real>
                                                                            : kInfinite<Real>;

template <Joining kJoining, class Real>
OPP_HD Real joined(Real so_far, Real tap, Real pixel) {
  if constexpr (kJoining == Joining::sum_of_products) return std::fma(tap, pixel, so_far);
  return kJoining == Joining::greatest_sum ? larger(so_far, pixel + tap) : smaller(so_far, pixel - tap);
}

OPP_HD bool has_floats(const WindowJob& job) { return job.src_type >= Type::f16; }

/// A tap of 0 is no part of a kernel: its product with a NaN or an infinity would spoil the sum.
template <class Real>
OPP_HD bool is_left_out(Joining joining, Real tap, bool of_floats) {
  return of_floats && joining == Joining::sum_of_products && tap == 0;
}

template <class Visitor>
OPP_HD void visit_joining(Joining joining, const Visitor& visitor) {
  if (joining == Joining::sum_of_products) return visitor(std::integral_constant<Joining, Joining::sum_of_products>{});
  joining == Joining::greatest_sum ? visitor(std::integral_constant<Joining, Joining::greatest_sum>{})
                                   : visitor(std::integral_constant<Joining, Joining::least_difference>{});
}

struct DenseJob {
  /// Whether the sums are to be exact, and so need doubles if the taps are large.
  OPP_HD bool is_of_integers(Type src) const {
    return taps.type == Type::s32 && joining == Joining::sum_of_products && src <= Type::s16;
  }

  Taps taps;
  Joining joining;
  Finish finish;
};

inline constexpr float kLeastExponent = -60;

/// 2^x within 4e-6, for x from kLeastExponent to 0.
OPP_HD float rough_exp2(float x) {
  const float sum = x + 0x1.8p23F;
  const float rest = x - (sum - 0x1.8p23F);
  constexpr Array<double, 5> kFit{1, 0.693124193, 0.240240986, 0.0559064247, 0.00958285286};
  return bits_as<float>(bits_as<u32>(series<5>(rest, [&](int n) { return kFit[n]; })) + (bits_as<u32>(sum) << 23));
}

/// The same for any x of at most 0. It is never 0, nor a denormal number.
OPP_HD float falloff(float x) { return rough_exp2(x > kLeastExponent ? x : kLeastExponent); }

/// kFloats says whether src has floats. Those may be huge, infinite or NaN, so their differences from the centre are
/// averaged, and one that is far off or no number has no weight at all.
struct BilateralJob {
  template <bool kFloats>
  OPP_HD float value_weight(float difference) const {
    if constexpr (!kFloats) return falloff(difference * difference * value_rate);
    const float scaled = difference * value_scale;
    const float exponent = -scaled * scaled;
    const float weight = rough_exp2(exponent);
    return exponent > kLeastExponent ? weight : 0;
  }

  /// For the place (x, y) in the window. A pixel of weight 0 is left out.
  OPP_HD float space_weight(int x, int y) const {
    const int square = (x - radius) * (x - radius) + (y - radius_y) * (y - radius_y);
    const bool counts =
        (x - radius) % stride == 0 && (y - radius_y) % stride == 0 && (!disc || square <= radius * radius);
    return counts ? falloff(static_cast<float>(square) * space_rate) : 0;
  }

  /// `sum` with one more pixel.
  template <bool kFloats>
  static OPP_HD float summed(float sum, float weight, float value, float centre) {
    if constexpr (!kFloats) return std::fma(weight, value, sum);
    const float more = std::fma(weight, value - centre, sum);
    return weight > 0 ? more : sum;
  }

  template <bool kFloats>
  OPP_HD float result(float sum, float weights, float centre) const {
    // A centre that is not finite gives even itself no weight.
    if constexpr (kFloats) return weights > 0 ? centre + sum / weights : centre;
    // A flat area must not lose a level when it is truncated.
    return sum / weights * (finish.truncates ? 1 + 0x1p-20F : 1);
  }

  int radius;
  int radius_y;
  int stride;
  bool disc;
  float value_rate;
  /// The root of -value_rate, with which a difference of any size can be squared.
  float value_scale;
  float space_rate;
  Finish finish;
};

/// Whether the sums of a box of integers may be too large for a float.
OPP_HD bool box_needs_doubles(Type type, int area) { return magnitude_of(type) * area >= kExactInFloat; }

/// The quotient of a sum of integers that a float may not hold, rounded already if it goes to an integer.
OPP_HD float rounded_quotient(double sum, const Finish& finish, bool to_integer) {
  const double quotient = finish.divided(sum);
  return static_cast<float>(!to_integer || finish.kind != Finish::Kind::plain ? quotient
                            : finish.truncates                                ? std::trunc(quotient)
                                                                              : std::nearbyint(quotient));
}

OPP_HD bool computes_in_floats(const WindowJob& job) {
  const auto fits = [](Type type) { return type <= Type::s16 || (type >= Type::f16 && type <= Type::f32); };
  return fits(job.src_type) && fits(job.dst_type);
}

class Check;

void check_derivative(const Check& check, const Derivative& derivative);
std::vector<double> derivative_taps(int order, const Derivative& derivative);

namespace detail {
/// opp::differentiate(), times 1 or -1, for another operation.
OPP_API void differentiate(const char* operation, const ConstImageView& src, const Derivative& derivative, double sign,
                           const ImageView& dst, const WindowOptions& options, Stream stream);
}  // namespace detail

namespace cpu {
void filter(const WindowJob& job, const SeparableJob& separable);
void filter(const WindowJob& job, const DenseJob& dense);
void filter(const WindowJob& job, const BilateralJob& bilateral);
void filter(const WindowJob& job, const BoxJob& box);
/// Does nothing, and returns false, unless src has bytes, the window is short and the sums are small.
bool filter_bytes(const WindowJob& job, const SeparableJob& separable);
}  // namespace cpu

namespace cuda {
void filter(const WindowJob& job, const SeparableJob& separable, Stream stream);
void filter(const WindowJob& job, const DenseJob& dense, Stream stream);
void filter(const WindowJob& job, const BilateralJob& bilateral, Stream stream);
void filter(const WindowJob& job, const BoxJob& box, Stream stream);
/// A window of 3 x 3 or 5 x 5 with a plain finish, in floats.
void filter_in_bands(const WindowJob& job, const SeparableJob& separable, Stream stream);
/// A sum of products over 3 x 3, in floats.
void filter_in_bands(const WindowJob& job, const DenseJob& dense, Stream stream);
/// A row or a column of `taps`. It does nothing, and returns false, unless bands are quicker than tiles for that.
bool filter_line_in_bands(const WindowJob& job, const Taps& taps, const Finish& finish, Stream stream);
/// The mean of 3 x 3 or 5 x 5, from u8 to u8.
void average_in_bands(const WindowJob& job, bool truncates, Stream stream);
// These compute in doubles. They do nothing, and return false, if the window is too large for a patch.
bool filter_in_patches(const WindowJob& job, const SeparableJob& separable, Stream stream);
bool filter_in_patches(const WindowJob& job, const DenseJob& dense, Stream stream);
}  // namespace cuda

}  // namespace opp
