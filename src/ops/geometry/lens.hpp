#pragma once

// Where a lens shows each pixel of a rectified picture. Doubles are needed, because the two polynomials of a rational
// model may have large terms that cancel.

#include "core/elementary.hpp"
#include "core/rows.hpp"

namespace opp {

/// A calibration as kernels read it. It has only doubles, so that it can be the value of an Each.
struct Lens {
  using Position = Array<double, 2>;
  /// What one step leaves for the next.
  using Numbers = Array<double, 4>;

  /// 1 + k[0] x + k[1] x^2 and so on.
  template <int N>
  static OPP_HD double from_one(double x, const Array<double, N>& k) {
    return std::fma(series<N>(x, [&](int n) { return k[n]; }), x, 1.0);
  }

  OPP_HD double ray(int axis, double column, double row) const {
    return std::fma(rays[3 * axis], column, rays[3 * axis + 1] * row + rays[3 * axis + 2]);
  }

  OPP_HD double in_pixels(int axis, double bent) const { return std::fma(focal_length[axis], bent, center[axis]); }

  template <int kStep>
  OPP_HD Numbers through_pinhole(const Numbers& numbers) const {
    const auto& [k1, k2, p1, p2, k3, k4, k5, k6] = distortion.values;
    const auto [x, y, radial, square] = numbers.values;
    if constexpr (kStep == 0) {
      const double share = 1 / ray(2, x, y);
      return {ray(0, x, y) * share, ray(1, x, y) * share, radial, square};
    } else if constexpr (kStep == 1) {
      const double own = std::fma(x, x, y * y);
      return {x, y, from_one<3>(own, {k1, k2, k3}) / from_one<3>(own, {k4, k5, k6}), own};
    } else if constexpr (kStep == 2) {
      return numbers;
    } else {
      const double scale = radial + std::fma(2 * p1, y, 2 * p2 * x);
      return {in_pixels(0, std::fma(x, scale, p2 * square)), in_pixels(1, std::fma(y, scale, p1 * square)), 0, 0};
    }
  }

  /// The ray's angle is found as by arctangent(), but one division serves its slope, its reduction and its direction.
  template <int kStep>
  OPP_HD Numbers through_fisheye(const Numbers& numbers) const {
    constexpr double kEighthTurn = 0.78539816339744830962;
    if constexpr (kStep == 0) {
      const auto [column, row, third, fourth] = numbers.values;
      const double x = ray(0, column, row);
      const double y = ray(1, column, row);
      return {x, y, ray(2, column, row), std::sqrt(std::fma(x, x, std::fma(y, y, 0x1p-600)))};
    } else if constexpr (kStep == 1) {
      const auto [x, y, z, radius] = numbers.values;
      const bool is_steep = radius > 2.414213562373095 * z;
      const bool is_flat = radius <= 0.414213562373095 * z;
      const double divisor = is_flat ? z : is_steep ? radius : radius + z;
      const double share = 1 / (divisor * radius);
      const double tangent = (is_flat ? radius : is_steep ? -z : radius - z) * radius * share;
      const double start = is_flat ? 0 : is_steep ? 2 * kEighthTurn : kEighthTurn;
      return {x * (divisor * share), y * (divisor * share), z <= 0 ? kInfinite<double> : start, tangent};
    } else if constexpr (kStep == 2) {
      // A fit of (atan(t) / t - 1) / t^2 by t^2, with a double's precision up to a sixteenth of a turn.
      constexpr Array<double, 10> kFit{
          -0.3333333333333325, 0.19999999999898324,  -0.1428571426608229,  0.11111109635603796,  -0.09090852527088297,
          0.07691054614825647, -0.06649607953399717, 0.057362969593526145, -0.04483218628995374, 0.022748939747779046};
      const auto [x, y, start, t] = numbers.values;
      return {x, y, std::fma(t, from_one(t * t, kFit), start), t};
    } else {
      const auto [x, y, angle, t] = numbers.values;
      const double bent =
          angle * from_one<4>(angle * angle, {distortion[0], distortion[1], distortion[2], distortion[3]});
      // As in OpenCV, a ray that points backwards has no position.
      const bool is_behind = angle == kInfinite<double>;
      const auto far = [](double along) { return along > 0 ? -kInfinite<double> : kInfinite<double>; };
      return {is_behind ? far(x) : in_pixels(0, x * bent), is_behind ? far(y) : in_pixels(1, y * bent), 0, 0};
    }
  }

  /// The first step takes a column and a row, and the last gives their position. A CPU takes many pixels through each
  /// in turn, because it cannot overlap the long chains of operations that whole pixels are.
  template <bool kIsFisheye, int kStep>
  OPP_HD Numbers step(const Numbers& numbers) const {
    return kIsFisheye ? through_fisheye<kStep>(numbers) : through_pinhole<kStep>(numbers);
  }

  template <bool kIsFisheye>
  OPP_HD Position position_of(double column, double row) const {
    const Numbers last =
        step<kIsFisheye, 3>(step<kIsFisheye, 2>(step<kIsFisheye, 1>(step<kIsFisheye, 0>({column, row}))));
    return {last[0], last[1]};
  }

  /// The matrix from a rectified pixel to the camera's ray.
  Array<double, 9> rays;
  Position focal_length;
  Position center;
  Array<double, 8> distortion;
  double is_fisheye;
};

struct LensJob {
  ItemPointer<const Lens> lens;
  SinkRows map;
  Size size;
  bool has_doubles;
};

namespace cpu {
void undistortion_map(const LensJob& job);
}

namespace cuda {
void undistortion_map(const LensJob& job, Stream stream);
}

}  // namespace opp
