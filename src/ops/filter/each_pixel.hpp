#pragma once

// The last steps of filters that are made of others. They read images of floats, and write any type that fits a float.

#include "core/elementary.hpp"
#include "core/rows.hpp"
#include "opp/filter.hpp"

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

  OPP_HD void put(s64 element, s64 y, float value) const {
    if (first == nullptr || (alpha_bytes != 0 && element % 4 == 3)) return;
    if (type == Type::f32) {
      reinterpret_cast<float*>(row(y))[element] = value;
      return;
    }
    visit_anywhere(FloatSizedTypes{}, type, [&]<class T>(T) {
      reinterpret_cast<T*>(row(y))[element] = saturate<T>(truncates ? std::trunc(value) : value);
    });
  }

  Type type;
  bool truncates;
};

/// Takes a pixel's column and row.
struct GradientPixel {
  OPP_HD void operator()(s64 column, s64 row) const {
    float dx = across.at(column * channels, row);
    float dy = down.at(column * channels, row);
    for (int c = 1; c < channels; ++c) {
      const float other_dx = across.at(column * channels + c, row);
      const float other_dy = down.at(column * channels + c, row);
      if (!(std::fma(other_dx, other_dx, other_dy * other_dy) > std::fma(dx, dx, dy * dy))) continue;
      dx = other_dx;
      dy = other_dy;
    }
    x.put(column, row, dx);
    y.put(column, row, dy);
    const float a = std::fabs(dx);
    const float b = std::fabs(dy);
    if (magnitude.first != nullptr)
      magnitude.put(column, row, norm == Norm::l2 ? hypotenuse(a, b) : norm == Norm::l1 ? a + b : larger(a, b));
    // Adding 0 takes the sign from a zero, which would turn the angle by half a turn.
    if (angle.first != nullptr) angle.put(column, row, angle_of(dx + 0.0F, dy + 0.0F));
  }

  FloatRows across;
  FloatRows down;
  int channels;
  Norm norm;
  ResultRows x;
  ResultRows y;
  ResultRows magnitude;
  ResultRows angle;
};

/// Takes an element's place in its row, and the row.
struct WienerElement {
  OPP_HD void operator()(s64 x, s64 y) const {
    const float mean = means.at(x, y);
    const float variance = larger(std::fma(-mean, mean, mean_squares.at(x, y)), 0.0F);
    const float excess = variance - noise[static_cast<int>(x % channels)];
    dst.put(x, y, excess > 0 ? std::fma(excess / variance, pixels.at(x, y) - mean, mean) : mean);
  }

  FloatRows pixels;
  FloatRows means;
  FloatRows mean_squares;
  int channels;
  Array<float, 4> noise;
  ResultRows dst;
};

/// Element x of row y of a picture that is `rate` times as large as `pixels`, whose first pixel lies `margin` before.
/// An output's taps fall on the source pixels that `offset` gives for its phase.
struct EnlargedElement {
  /// A tap's distance from the pixel that the output lies in.
  OPP_HD int offset(float phase, int tap) const {
    const auto places_from_centre = tap - count / 2;
    const float from_centre = static_cast<float>(places_from_centre) / rate;
    return static_cast<int>(phase + from_centre / rate);
  }

  OPP_HD void operator()(s64 x, s64 y) const {
    const s64 column = x / channels;
    const auto place = [&](s64 index, float& phase) {
      const double position = static_cast<double>(index) / rate;
      phase = static_cast<float>(position - std::floor(position));
      return static_cast<s64>(position) + margin;
    };
    float phase_x = 0;
    float phase_y = 0;
    const s64 left = place(column, phase_x);
    const s64 top = place(y, phase_y);
    float sum = 0;
    for (int i = 0; i < count; ++i) {
      float of_column = 0;
      for (int j = 0; j < count; ++j)
        of_column = std::fma(taps[j],
                             pixels.at((left + offset(phase_x, i)) * channels + x % channels, top + offset(phase_y, j)),
                             of_column);
      sum = std::fma(taps[i], of_column, sum);
    }
    dst.put(x, y, sum);
  }

  FloatRows pixels;
  int channels;
  int margin;
  float rate;
  const float* taps;
  int count;
  ResultRows dst;
};

namespace detail {
/// NPP's way up a pyramid, which weighs pixels that are repeated and not interpolated. `taps` lies where the images do.
OPP_API void enlarge_as_npp(const ConstImageView& src, float rate, const ConstSignalView& taps, const ImageView& dst,
                            const WindowOptions& options, Stream stream);
}  // namespace detail

}  // namespace opp
