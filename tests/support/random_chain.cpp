#include "support/random_chain.hpp"

#include <algorithm>

namespace opp::test {
namespace {

using enum Type;

class Steps {
 public:
  Steps(const Random& random, const std::vector<ConstImageView>& inputs, const MakeImage& make)
      : random_(random), make_(make), images_(inputs) {}

  std::vector<ConstImageView> run(ChainKind kind) {
    constexpr void (Steps::* kAroundStencils[])() = {&Steps::arithmetic, &Steps::arithmetic, &Steps::selection,
                                                     &Steps::conversion, &Steps::channels,   &Steps::table};
    constexpr void (Steps::* kKinds[])() = {
        &Steps::arithmetic, &Steps::arithmetic, &Steps::function, &Steps::selection,     &Steps::conversion,
        &Steps::channels,   &Steps::color,      &Steps::table,    &Steps::linear_filter, &Steps::rank,
        &Steps::geometry,   &Steps::mosaic,     &Steps::rarity};
    for (int steps = random_.count(2, 7); steps > 0; --steps) {
      last_ = random_.chance(8) ? random_.pick(images_) : images_.back();
      if (kind == ChainKind::any) {
        (this->*kKinds[random_.count(0, std::size(kKinds) - 1)])();
      } else {
        random_.chance(3) ? (this->*kAroundStencils[random_.count(0, std::size(kAroundStencils) - 1)])() : stencil();
      }
      if (random_.chance(8)) outputs_.push_back(images_.back());
    }
    random_.chance(4) ? statistic() : outputs_.push_back(images_.back());
    return outputs_;
  }

 private:
  Type any_type() { return random_.pick<Type>({u8, u8, u8, u16, s16, f32, f32, f16, s8, s32, f64, bf16}); }
  bool is_among(const std::vector<Type>& types) const { return std::ranges::count(types, last_.type()) != 0; }
  bool fits_floats() const { return is_among({u8, s8, u16, s16, f16, bf16, f32}); }
  Border any_border() { return static_cast<Border>(random_.count(0, 4)); }
  double number() { return random_.chance(2) ? random_.count(-3, 40) : random_.real(-2, 9); }

  ImageView next(const ImageFormat& format) {
    const ImageView image = make_(format);
    images_.emplace_back(image);
    return image;
  }
  ImageView next(std::optional<Type> type = {}, std::optional<int> channels = {}) {
    return next({last_.size(), type.value_or(last_.type()), channels.value_or(last_.channels())});
  }

  /// Makes the last image one of these types, with so many channels.
  void require(const std::vector<Type>& types, int channels = 0) {
    if (!is_among(types)) {
      convert(last_, next(random_.pick(types)));
      last_ = images_.back();
    }
    if (channels == 0 || channels == last_.channels()) return;
    std::vector<int> order(channels);
    for (int& channel : order) channel = random_.count(0, last_.channels() - 1);
    shuffle_channels(last_, next({}, channels), order);
    last_ = images_.back();
  }

  /// An earlier image that goes with the last one.
  ConstImageView partner(bool of_same_type) {
    std::vector<ConstImageView> fitting;
    for (const ConstImageView& image : images_) {
      if (image.size() == last_.size() && image.channels() == last_.channels() &&
          (!of_same_type || image.type() == last_.type()))
        fitting.push_back(image);
    }
    return random_.pick(fitting);
  }

  Scalar scalar() {
    std::vector<double> values(random_.chance(2) ? 1 : last_.channels());
    for (double& value : values) value = number();
    return Scalar(values);
  }

  Operand operand(bool of_same_type = false) {
    return random_.chance(2) ? Operand(partner(of_same_type)) : Operand(scalar());
  }

  void arithmetic() {
    using Binary = void (*)(const Operand&, const Operand&, const ImageBatch&, const ArithmeticOptions&, Stream);
    const Operand value = operand();
    const ArithmeticOptions options{random_.chance(4) ? random_.count(-1, 3) : 0,
                                    static_cast<Rounding>(random_.chance(4) ? random_.count(0, 3) : 0)};
    const ImageView dst = next(random_.chance(2) ? last_.type() : any_type());
    const int kind = random_.count(0, 9);
    if (kind == 0) return normalize(last_, value, 2.5, dst, options);
    if (kind == 1) return weighted_sum(last_, 0.75, value, -0.5, dst, options);
    if (kind == 2) return multiply_add(last_, 0.5, value, dst, options);
    random_.pick<Binary>({add, subtract, multiply, divide, absolute_difference, minimum, maximum})(last_, value, dst,
                                                                                                   options, {});
  }

  void function() {
    if (is_among({u8, u16, s16, s32}) && random_.chance(2)) {
      const ConstImageView other = partner(true);
      const ImageView dst = next();
      return random_.chance(2) ? bitwise_xor(last_, other, dst) : shift_right(last_, 2, dst);
    }
    const auto apply = random_.pick<decltype(&absolute)>({absolute, square, opp::sqrt, opp::log, arctan});
    apply(last_, next(random_.pick<Type>({last_.type(), f32})), {}, {});
  }

  void selection() {
    const int kind = random_.count(0, 3);
    const ConstImageView other = partner(true);
    const ThresholdOptions limits{Limit{scalar(), 1}, Limit{90.5}};
    if (kind == 0) return threshold(last_, next(), limits);
    if (kind == 1) return threshold_difference(last_, other, next(), limits);
    const Operand value = operand(true);
    const ImageView dst = next(u8, random_.chance(2) ? 1 : last_.channels());
    kind == 2 ? compare(last_, static_cast<Comparison>(random_.count(0, 5)), value, dst)
              : in_range(last_, 7.5, 99, dst);
  }

  void conversion() {
    const ConvertOptions options{random_.chance(2) ? 1 : 0.37, random_.chance(2) ? 0.0 : 3,
                                 static_cast<Rounding>(random_.chance(3) ? random_.count(0, 3) : 0)};
    convert(last_, next(any_type()), options);
  }

  void channels() {
    if (random_.chance(2)) {
      std::vector<int> order(random_.count(1, 4));
      for (int& channel : order) channel = random_.count(kFillChannel, last_.channels() - 1);
      return shuffle_channels(last_, next({}, static_cast<int>(order.size())), order, {7});
    }
    std::vector<ImageView> planes(last_.channels());
    for (ImageView& plane : planes) plane = next({}, 1);
    split_channels(last_, planes);
    add(planes[0], 3, planes[0]);
    if (random_.chance(2)) merge_channels(std::vector<ConstImageView>(planes.rbegin(), planes.rend()), next());
  }

  void color() {
    using enum PixelFormat;
    require({u8, u16, f32}, 3);
    const Type type = random_.pick<Type>({last_.type(), last_.type(), u8, f32});
    const int kind = random_.count(0, 3);
    if (kind == 0)
      return twist_color(last_, next(type), {{{{0.9, 0.2, -0.1}, {-0.3, 1.2, 0.1}, {0, 0.5, 0.5}}}, {1, 2, 3}});
    if (kind == 1) return from_linear(last_, next(type));
    if (kind == 2) {
      const auto format = random_.pick<PixelFormat>({gray, bgra, hsv, lab, yuv});
      return convert_color({rgb, last_}, {format, next(type, plane_shape(format, {}, 0).channels)});
    }
    const auto format = random_.pick<PixelFormat>({nv12, yv12, i411, i444});
    ImageView planes[3];
    for (int p = 0; p < 3; ++p) {
      const auto [size, count] = plane_shape(format, last_.size(), p);
      if (count > 0) planes[p] = make_({size, last_.type(), count});
    }
    const Frame frame(format, planes[0], planes[1], planes[2]);
    convert_color({rgb, last_}, frame);
    convert_color(frame, {bgr, next(type)});
  }

  /// An image in the workspace, with values from the host.
  template <class T>
  ImageView brought(const std::vector<T>& values, Type type) {
    const ImageView image = make_({{std::ssize(values), 1}, type});
    copy(ConstSignalView(values.data(), std::ssize(values), type), image);
    return image;
  }

  void table() {
    require({u8, u16});
    if (random_.chance(2)) {
      const auto as_signal = [](const ImageView& row) {
        return ConstSignalView(row.data(), row.width(), f32, row.device());
      };
      const Curve curve{as_signal(brought<float>({0, 50, 300}, f32)), as_signal(brought<float>({200, 3, 90}, f32))};
      return apply_curves(last_, {&curve, 1}, next());
    }
    std::vector<std::uint8_t> entries(random_.count(100, 256));
    for (std::uint8_t& entry : entries) entry = static_cast<std::uint8_t>(random_.count(0, 255));
    const ImageView stored = brought(entries, u8);
    lookup(last_, stored, next(u8));
  }

  WindowOptions window_options() {
    WindowOptions options{any_border(), 9};
    if (random_.chance(6)) options.origin = {random_.between(-4, 4), random_.between(-4, 4)};
    return options;
  }

  void linear_filter() {
    const WindowOptions options = window_options();
    const Size window{random_.between(1, 9), random_.between(1, 9)};
    const int kind = random_.count(0, fits_floats() ? 6 : 3);
    const ImageView dst = next(kind < 4 && random_.chance(3) ? f32 : last_.type());
    if (kind == 0) return gaussian_blur(last_, {random_.real(0.3, 1.6)}, dst, options);
    if (kind == 1) return box_filter(last_, window, dst, options);
    if (kind == 2) return differentiate(last_, {1, 0}, dst, options);
    if (kind == 4) return unsharp_mask(last_, {{0.6}, 1.5}, dst, options);
    if (kind == 5) return bilateral_filter(last_, {1}, dst, options);
    if (kind == 6) return wiener_filter(last_, {3, 3}, 20, dst, options);
    std::vector<float> taps(window.width * window.height);
    for (float& tap : taps) tap = static_cast<float>(random_.real(-0.1, 0.2));
    convolve(last_, {{taps.data(), window, window.width * 4, f32, 1}}, dst, options);
  }

  void rank() {
    require({u8, u16, s16, f32});
    const WindowOptions options = window_options();
    const Index side = random_.pick<Index>({3, 3, 5, 4});
    if (random_.chance(2)) return median_filter(last_, {side, side}, next(), options);
    const auto operation = static_cast<Morphology>(random_.count(0, 6));
    morphology(last_, operation, {side, random_.between(1, 7)}, next(), options);
  }

  /// A small, centred window. A GPU has several of those in one kernel.
  void stencil() {
    if (!fits_floats()) require({u8, f32, f16});
    const WindowOptions options{
        random_.pick<Border>({Border::constant, Border::replicate, Border::mirror, Border::symmetric}), 9};
    const Size window{2 * random_.between(0, 2) + 1, 2 * random_.between(0, random_.chance(4) ? 4 : 2) + 1};
    const int kind = random_.count(0, 8);
    if (kind == 8) return mosaic();
    const ImageView dst = next(kind < 4 && random_.chance(3) ? random_.pick<Type>({u8, s16, f32, bf16}) : last_.type());
    if (kind == 0) return gaussian_blur(last_, {.sigma = random_.real(0.3, 1.6), .window = window}, dst, options);
    if (kind == 1) return box_filter(last_, window, dst, options);
    if (kind == 2) return differentiate(last_, {0, 1}, dst, options);
    if (kind == 4) return unsharp_mask(last_, {{0.6}, 1.5}, dst, options);
    if (kind == 5) return adaptive_threshold(last_, {window, 2, 100, 3}, dst, options);
    if (kind == 6) return median_filter(last_, {3, 3}, dst, options);
    if (kind == 7) return random_.chance(2) ? erode(last_, window, dst, options) : dilate(last_, window, dst, options);
    std::vector<float> taps(window.width * window.height);
    for (float& tap : taps) tap = random_.chance(5) ? 0 : static_cast<float>(random_.real(-0.1, 0.2));
    convolve(last_, {{taps.data(), window, window.width * 4, f32, 1}}, dst, options);
  }

  void geometry() {
    const auto filter =
        random_.pick<Filter>({Filter::nearest, Filter::linear, Filter::linear, Filter::cubic, Filter::lanczos3});
    const WarpOptions options{.filter = filter, .border = any_border(), .fill = 5};
    const Size size{random_.between(last_.width() / 3 + 1, last_.width() * 5 / 4 + 1),
                    random_.between(last_.height() / 3 + 1, last_.height() * 5 / 4 + 1)};
    const int kind = random_.count(0, 2);
    if (kind == 0) return resize(last_, next({size, last_.type(), last_.channels()}), {filter, random_.chance(4)});
    if (kind == 1) return rotate(last_, next({size, last_.type(), last_.channels()}), random_.real(-40, 40), options);
    // What follows must not depend on the size.
    Random jitter = random_;
    std::vector<float> positions;
    for (Index i = 0; i < size.width * size.height; ++i) {
      const Index row = i / size.width;
      for (const Index along : {i % size.width, row})
        positions.push_back(static_cast<float>(static_cast<double>(along) * 0.9 + jitter.real(-2, 2)));
    }
    const ImageView map = make_({size, f32, 2});
    copy(ConstImageView(positions.data(), size, size.width * 8, f32, 2), map);
    remap(last_, next({size, last_.type(), last_.channels()}), {map}, options);
  }

  void mosaic() {
    using enum PixelFormat;
    require({u8, u16}, 1);
    const auto pattern = random_.pick<PixelFormat>({bayer_rggb, bayer_grbg, bayer_bggr});
    const DemosaicOptions options{static_cast<Demosaicing>(random_.count(0, 1))};
    const bool has_alpha = random_.chance(3);
    demosaic({pattern, last_}, {has_alpha ? bgra : rgb, next({}, has_alpha ? 4 : 3)}, options);
  }

  /// What is a pass of its own, or works on parts of images.
  void rarity() {
    const int kind = random_.count(0, 5);
    const Rect part{last_.width() / 3, last_.height() / 4, (last_.width() + 1) / 2, (last_.height() + 1) / 2};
    if (kind == 0) return mirror(last_, next(), Flip::both);
    if (kind == 1) return add(last_.crop(part).upside_down(), 1, next({part.size(), last_.type(), last_.channels()}));
    if (kind == 2)
      return pad(last_, next({{last_.width() + 5, last_.height() + 3}, last_.type(), last_.channels()}),
                 {2, 1, any_border()});
    if (kind == 3) {
      const ImageView dst = next();
      copy(last_, dst);
      return fill(3, dst.crop(part));
    }
    require({u8, u16, f32}, 4);
    const ConstImageView other = partner(true);
    if (kind == 4) return composite(last_, other, next());
    const ImageView dst = next();
    fill(1, dst);
    add(last_, other, dst, {.keep_alpha = true});
  }

  void statistic() {
    using enum Statistic;
    last_ = images_.back();
    MeasureOptions options{.low = 3, .high = 120};
    if (random_.chance(3)) {
      const ImageView mask = next(u8, 1);
      compare(last_, Comparison::greater, 5, mask);
      options.mask = mask;
    }
    // Sums of floats depend on the steps of the images, in their last bits.
    auto wanted = random_.pick<std::vector<Statistic>>({{count_in_range}, {minimum, maximum_x, maximum_y}});
    if (is_among({u8, s8, u16, s16}) && random_.chance(2)) {
      wanted = random_.pick<std::vector<Statistic>>({{mean, deviation}, {sum, minimum_x}, {mean_squared_error}});
      options.other = partner(true);
    }
    std::vector<Measurement> measurements;
    for (const Statistic one : wanted) {
      const ImageView result = make_({{last_.channels(), 1}, f64});
      measurements.push_back({one, {result.data(), result.width(), f64, result.device()}});
      outputs_.emplace_back(result);
    }
    measure_into(last_, measurements, options);
  }

  Random random_;
  const MakeImage& make_;
  std::vector<ConstImageView> images_;
  std::vector<ConstImageView> outputs_;
  ConstImageView last_;
};

}  // namespace

RandomChain::RandomChain(Random& random, Size most, ChainKind kind) : kind_(kind) {
  const ImageFormat format{random.size(most.width, most.height), random.pick<Type>({u8, u8, u16, s16, f32}),
                           random.pick<int>({1, 1, 2, 3, 3, 4})};
  inputs.assign(random.count(1, 2), format);
  random_ = random;
  // The next chain must not go on where this one starts.
  for (int skipped = 0; skipped < 997; ++skipped) random.count(0, 1);
}

std::vector<ConstImageView> RandomChain::apply(const std::vector<ConstImageView>& images, const MakeImage& make) const {
  return Steps(random_, images, make).run(kind_);
}

Pipeline RandomChain::pipeline() const {
  return {inputs, [chain = *this](Stages& stages) {
            std::vector<ConstImageView> images(chain.inputs.size());
            for (int i = 0; ConstImageView & image : images) image = stages.input(i++);
            // The code for constants that may change is another.
            if (images[0].width() % 2 == 0) stages.constant("unused", 0);
            for (const ConstImageView& output :
                 chain.apply(images, [&](const ImageFormat& format) { return stages.image(format); }))
              stages.output(output);
          }};
}

}  // namespace opp::test
