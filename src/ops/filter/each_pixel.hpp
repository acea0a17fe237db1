#pragma once

// The last steps of filters that are made of others. They read images of floats or of doubles.

#include "opp/filter.hpp"
#include "ops/filter/linear.hpp"

namespace opp {

struct FloatRows : SourceRows {
  using SourceRows::SourceRows;

  OPP_HD float at(s64 element, s64 y) const { return reinterpret_cast<const float*>(row(y))[element]; }
};

/// An image that may be missing.
struct ResultRows : SinkRows {
  ResultRows(const std::optional<ImageView>& view, const WindowOptions& options)
      : SinkRows(view.value_or(ImageView()), options.keep_alpha),
        type(view ? view->type() : Type::u8),
        truncates(options.truncate && is_integer(type)) {}

  template <class Real>
  OPP_HD void put(s64 element, s64 y, Real value) const {
    if (first == nullptr || (alpha_bytes != 0 && element % 4 == 3)) return;
    const auto put_as = [&]<class T>(T) {
      reinterpret_cast<T*>(row(y))[element] =
          saturate<T>(std::is_integral_v<T> && truncates ? std::trunc(value) : value);
    };
    // The usual ones first.
    type == Type::f32   ? put_as(float{})
    : type == Type::s16 ? put_as(s16{})
                        : visit_anywhere(TypesThrough<Real>{}, type, put_as);
  }

  Type type;
  bool truncates;
};

template <class Real>
struct Slope {
  OPP_HD Real squared() const { return std::fma(x, x, y * y); }

  Real x;
  Real y;
};

template <class Real>
OPP_HD Slope<Real> steeper(Slope<Real> first, Slope<Real> second) {
  return second.squared() > first.squared() ? second : first;
}

struct GradientTaps {
  Array<float, 7> smoothing;
  Array<float, 7> across;
  Array<float, 7> down;
};

struct GradientRows {
  /// Calls work(rows, value_of) for each image that is wanted. value_of() takes a Slope.
  template <class Work>
  OPP_HD void for_each(const Work& work) const {
    if (x.first != nullptr) work(x, [](auto slope) { return slope.x; });
    if (y.first != nullptr) work(y, [](auto slope) { return slope.y; });
    if (magnitude.first != nullptr) {
      work(magnitude, [&](auto slope) {
        const auto a = std::fabs(slope.x);
        const auto b = std::fabs(slope.y);
        return norm == Norm::l2 ? hypotenuse(a, b) : norm == Norm::l1 ? a + b : larger(a, b);
      });
    }
    // Adding 0 takes the sign from a zero, which would turn the angle by half a turn.
    if (angle.first != nullptr) work(angle, [](auto slope) { return angle_of(slope.x + 0, slope.y + 0); });
  }

  Norm norm;
  ResultRows x;
  ResultRows y;
  ResultRows magnitude;
  ResultRows angle;
};

/// Writes a pixel's results from the derivatives of its channels, of which it takes the first of the steepest.
template <class Real>
struct SteepestSlope {
  OPP_HD void operator()(s64 x, s64 y) const {
    Slope<Real> best{};
    OPP_UNROLL_BY(1)
    for (s64 i = x * channels; i < (x + 1) * channels; ++i) {
      const Slope<Real> slope{reinterpret_cast<const Real*>(across.row(y))[i],
                              reinterpret_cast<const Real*>(down.row(y))[i]};
      best = i == x * channels ? slope : steeper(best, slope);
    }
    results.for_each([&](const ResultRows& rows, const auto& value_of) { rows.put(x, y, value_of(best)); });
  }

  SourceRows across;
  SourceRows down;
  int channels;
  GradientRows results;
};

/// Pixel x of row y of a picture that is `rate` times as large as the source. An output's taps fall on the source
/// pixels that `offset` gives for its phase, several on each.
struct EnlargedPixel {
  static constexpr bool kIsReadInPlace = true;
  using Pixel = Array<float, 4>;

  /// A tap's distance from the pixel that the output lies in.
  OPP_HD int offset(float phase, int tap) const { return static_cast<int>(phase + distances[tap]); }

  OPP_HD Pixel pixel_at(s64 column, s64 row) const {
    Pixel pixel{};
    visit_anywhere(TypeSet<u8, u16, float>{}, job.src_type, [&]<class T>(T) {
      const T* from = (column | row) < 0 ? reinterpret_cast<const T*>(job.fill.values)
                                         : reinterpret_cast<const T*>(job.src.row(row)) + column * job.channels;
      OPP_UNROLL_ALL
      for (int c = 0; c < 4; ++c) pixel[c] = c < job.channels ? static_cast<float>(from[c]) : 0;
    });
    return pixel;
  }

  /// The sum of the taps' products with value_at(offset), which is called once for each offset.
  template <class ValueAt>
  OPP_HD Pixel weigh(float phase, const ValueAt& value_at) const {
    Pixel sum{};
    OPP_UNROLL_BY(1)
    for (int tap = 0; tap < count;) {
      const int own = offset(phase, tap);
      const Pixel value = value_at(own);
      OPP_UNROLL_BY(1)
      for (; tap < count && offset(phase, tap) == own; ++tap) {
        OPP_UNROLL_ALL
        for (int c = 0; c < 4; ++c) sum[c] = std::fma(taps[tap], value[c], sum[c]);
      }
    }
    return sum;
  }

  OPP_HD void operator()(s64 x, s64 y) const {
    const auto place = [&](s64 index, float& phase) {
      const double position = static_cast<double>(index) / rate;
      phase = static_cast<float>(position - std::floor(position));
      return static_cast<s64>(position);
    };
    float phase_x = 0;
    float phase_y = 0;
    const s64 left = place(x, phase_x);
    const s64 top = place(y, phase_y);
    const Pixel sum = weigh(phase_x, [&](int i) {
      const s64 column = job.source_column(left + i);
      return weigh(phase_y, [&](int j) { return pixel_at(column, job.source_row(top + j)); });
    });
    visit_anywhere(TypeSet<u8, u16, float>{}, job.dst_type, [&]<class T>(T) {
      T* to = reinterpret_cast<T*>(job.dst.row(y)) + x * job.channels;
      OPP_UNROLL_ALL
      for (int c = 0; c < 4; ++c) {
        if (c < job.channels) to[c] = saturate<T>(std::is_integral_v<T> ? std::trunc(sum[c]) : sum[c]);
      }
    });
  }

  WindowJob job;
  float rate;
  const float* taps;
  int count;
  /// Each tap's places from the centre, divided twice by the rate.
  Array<float, kMaxWindowLength> distances;
};

namespace cuda {
/// It does nothing, and returns false, for an image that is too large for one launch.
bool gradient(const WindowJob& job, const GradientTaps& taps, const GradientRows& results, Stream stream);
}  // namespace cuda

}  // namespace opp
