// Filters and morphology.

#include <nanobind/stl/array.h>

#include "functions.hpp"
#include "sums.hpp"
#include "volumes.hpp"

namespace opp::python {
namespace {

using Work = std::function<void(const ConstImageBatch&, const ImageBatch&, const WindowOptions&, Stream)>;

/// The work of a function that takes src, `what`, dst, the options and a stream.
template <class... Parameters, class... What>
Work with(void (*function)(const ConstImageBatch&, Parameters...), const What&... what) {
  return [=](const ConstImageBatch& src, const ImageBatch& dst, const WindowOptions& options, Stream stream) {
    function(src, what..., dst, options, stream);
  };
}

/// A call whose options are a tuple of the border, the fill, the anchor, the region, the dtype, the layout, out and
/// alpha. The members that read an argument take an opp.each() too.
class Filtering {
 public:
  /// Bools::kept is for a filter that only picks among the values.
  Filtering(H src, H given, Bools bools = Bools::refused)
      : call_(bools),
        only_picks_(bools == Bools::kept),
        given_(given),
        dtype_(given[4]),
        out_(given[6]),
        from_(call_.input(src, "src", get_layout(given[5]))) {
    if (const nb::object region = given[3]; !region.is_none()) {
      const auto [x, y, width, height] =
          get<std::array<Index, 4>>(plain(region), "region", "four integers (x, y, width, height)");
      if (width < 0 || height < 0) fail(ErrorCode::size, "region has a negative size");
      region_ = {x, y, width, height};
    }
  }

  /// A signal is one row, with nothing above it or below. So one number gives only a window's width.
  bool is_signal() const { return !from_.layout.has(kRows); }

  nb::object value(H argument, const char* name) const {
    return item_ != nullptr ? item_->value(argument, name) : nb::borrow(argument);
  }
  double number(H argument, const char* name) const { return get_number(value(argument, name), name); }

  Scalar per_channel(H argument, const char* name) const {
    const Numbers numbers(value(argument, name), name);
    numbers.check_count(from_.channels());
    return numbers.scalar();
  }

  Size window(H argument, const char* name = "window") const {
    const nb::object own = value(argument, name);
    const Size size = get_window(own, name);
    return {size.width, is_for_one_row(own) ? 1 : size.height};
  }

  Gaussian gaussian(H sigma, H extent, H spacing = nb::none()) {
    Gaussian gaussian;
    const VoxelSize pixel = get_spacing(spacing, from_);
    if (!value(extent, "window").is_none()) gaussian.window = window(extent);
    if (!sigmas_ && spacing.is_none()) sigmas_ = get_each(call_, sigma, "sigma", from_);
    if (sigmas_) {
      gaussian.sigmas = item_->of(*sigmas_);
    } else {
      const auto [x, y] = get_pair<double>(value(sigma, "sigma"), "sigma", "a number, or a pair (x, y)");
      gaussian.sigma = x / pixel.x;
      gaussian.sigma_y = y / pixel.y;
    }
    if (is_for_one_row(sigma)) gaussian.sigma_y = 0;
    return gaussian;
  }

  Smoothing smoothing(H argument) const {
    const Smoothing chosen = get_smoothing(value(argument, "smoothing"));
    return is_signal() ? Smoothing::none : chosen;
  }

  /// A dense array of one or of two dimensions. For a signal, a row will do for two.
  ConstImageView numbers(H argument, const char* name, int dimensions) {
    const Array& given = call_.array(value(argument, name), name);
    if (is_signal() && given.dimensions == 1) dimensions = 1;
    if (given.dimensions != dimensions)
      fail(ErrorCode::size, name, " has shape ", shape_text(given.shape, given.dimensions), ", but must be ",
           dimensions == 1 ? "one row" : "rows", " of numbers");
    return Images(given, Layout(dimensions == 1 ? "W" : "HW")).batch().view(0);
  }

  /// Makes the result's default type one with a sign, in which derivatives of the source fit.
  void widen(bool is_large = false) {
    type_ = size_of(type_) == 1 && !is_large            ? Type::s16
            : size_of(type_) <= 2 || type_ == Type::f32 ? Type::f32
                                                        : Type::f64;
  }

  /// prepare() reads the filter's own arguments, once or for each image.
  nb::object run(const std::function<Work()>& prepare) {
    const Type type = only_picks_ ? get_unchanged_type(dtype_, from_) : get_type(call_, dtype_, out_, type_);
    const Images to = call_.output_like(out_, from_, type, [&](const Images& part, auto) { return size_for(part); });
    const ImageBatch dst = to.batch();
    return finish([&](const ConstImageBatch& src, const WindowOptions& options) -> Item::Work {
      return [=, work = prepare(), own = item_->of(dst)](Stream stream) { work(src, own, options, stream); };
    });
  }

  nb::object run_sums(H extent) {
    const bool may_overflow = is_long_integer(type_) && dtype_.is_none() && out_.is_none();
    // The default type holds the sums of the largest window.
    Size largest{1, 1};
    for (const H each : is_each(extent) ? plain(values_in(extent)) : nb::make_tuple(extent)) {
      const Size size = window(each);
      if (1.0L * size.width * size.height > 1.0L * largest.width * largest.height) largest = size;
    }
    type_ = type_of_window_sums(type_, largest);
    return run([&]() -> Work {
      return [=, size = window(extent)](const auto& src, const ImageBatch& dst, const auto& options, Stream stream) {
        sum_with_care(may_overflow && !stream.items().checks_only, dst, stream,
                      [&](const ImageBatch& to) { window_sum(src, size, to, options, stream); });
      };
    });
  }

  nb::object run_gradient(H smoothed, H size, H norm) {
    if (!out_.is_none()) fail(ErrorCode::option, "out is given, but there are four results");
    const auto result = [&](Type type) {
      const auto shape_for = [&](const Images& part, auto) {
        const auto [width, height] = size_for(part);
        return Shape{without_channels(part.layout), {part.extents[kImages], height, width, 1}};
      };
      return call_.outputs(out_, from_, type, shape_for).batch();
    };
    widen(true);
    const Type type = get_type(call_, dtype_, out_, type_);
    const ImageBatch parts[] = {result(type), result(type), result(type), result(type_)};
    call_.return_list();
    return finish([&](const ConstImageBatch& src, const WindowOptions& options) -> Item::Work {
      const GradientKernel kernel{smoothing(smoothed), get_int(value(size, "size"), "size"),
                                  get_norm(value(norm, "norm"))};
      const std::array own{item_->of(parts[0]), item_->of(parts[1]), item_->of(parts[2]), item_->of(parts[3])};
      return [=, this](Stream stream) {
        on_repeated_rows(src, options, stream, [&](const auto& from, const auto& part, const auto& moved, Stream at) {
          gradient(from, kernel, {part(own[0]), part(own[1]), part(own[2]), part(own[3])}, moved, at);
        });
      };
    });
  }

  nb::object run_pyramid(bool doubles) {
    scale_ = doubles ? Scale::twice : Scale::half;
    return run([&]() -> Work {
      return [=, this](const auto& src, const ImageBatch& dst, const auto& options, Stream stream) {
        on_repeated_rows(src, options, stream, [&](const auto& from, const auto& part, const auto& moved, Stream at) {
          (doubles ? pyramid_up : pyramid_down)(from, part(dst), moved, at);
        });
      };
    });
  }

 private:
  /// Of the result. The region is of the source.
  enum class Scale { unchanged, half, twice };

  bool is_for_one_row(H argument) const { return is_signal() && !nb::isinstance<nb::sequence>(plain(argument)); }

  /// The places of the origin that a pixel of src has.
  Index places_per_pixel() const { return scale_ == Scale::twice ? 2 : 1; }

  Size size_for(const Images& part) const {
    const auto scaled = [&](Index length) {
      return scale_ == Scale::half ? (length + 1) / 2 : length * places_per_pixel();
    };
    const Size size = region_ ? region_->size() : part.size();
    return {scaled(size.width), part.layout.has(kRows) ? scaled(size.height) : size.height};
  }

  WindowOptions options() const {
    WindowOptions options{get_border(value(given_[0], "border")), get_fill(value(given_[1], "fill"), from_)};
    options.alpha = get_alpha(given_[7]);
    if (const nb::object anchor = value(given_[2], "anchor"); !anchor.is_none()) {
      const auto [x, y] = get<std::array<Index, 2>>(plain(anchor), "anchor", "a pair (x, y) of integers");
      options.anchor = Offset{x, y};
    }
    if (region_) options.origin = {region_->x * places_per_pixel(), region_->y * places_per_pixel()};
    return options;
  }

  nb::object finish(const std::function<Item::Work(const ConstImageBatch&, const WindowOptions&)>& prepare) {
    const ConstImageBatch src = from_.batch();
    return Item::finish(call_, from_, [&](const Item& item) {
      item_ = &item;
      return prepare(item.of(src), options());
    });
  }

  /// For a filter that cannot do with one row, and whose weights down add up to 1. Every border but a constant one
  /// repeats a signal above and below, which changes nothing; so that one is put only at its ends. It calls
  /// work(src, part, options, stream), where part(results) gives those that go with src.
  template <class Filter>
  void on_repeated_rows(const ConstImageBatch& src, const WindowOptions& options, Stream stream,
                        const Filter& work) const {
    if (!is_signal() || options.border != Border::constant) return work(src, std::identity(), options, stream);
    detail::for_each_item(src.count(), 0, from_.array->device, stream, [&](Index i, Stream own) {
      const auto part = [i](const ImageBatch& results) { return results[i]; };
      const ConstImageView signal = src.view(i);
      if (signal.empty()) return work(signal, part, options, own);
      const Image ended = Image::temporary({signal.width() + 2, 1}, signal.type(), 1, signal.device(), own);
      pad(signal, ended, {1, 0, Border::constant, options.fill}, own);
      WindowOptions moved = options;
      moved.border = Border::replicate;
      moved.origin.x += places_per_pixel();
      work(ended, part, moved, own);
    });
  }

  Call call_;
  bool only_picks_;
  H given_;
  nb::object dtype_;
  nb::object out_;
  Images from_;
  Type type_ = from_.type();
  std::optional<Rect> region_;
  Scale scale_ = Scale::unchanged;
  std::optional<Each> sigmas_;
  /// The one whose arguments are being read.
  const Item* item_ = nullptr;
};

template <auto kFunction>
nb::object kernel_array(H src, H options, H kernel, H divisor) {
  Filtering call(src, options);
  return call.run(
      [&] { return with(kFunction, Kernel{call.numbers(kernel, "kernel", 2), call.number(divisor, "divisor")}); });
}

nb::object separable_array(H src, H options, H across, H down) {
  Filtering call(src, options);
  return call.run([&] {
    return with(separable_filter, Kernel{call.numbers(across, "across", 1)}, Kernel{call.numbers(down, "down", 1)});
  });
}

nb::object box_array(H src, H options, H window) {
  if (names_volume(options[5])) return box_volume(src, options, window);
  Filtering call(src, options);
  return call.run([&] { return with(box_filter, call.window(window)); });
}

nb::object sum_array(H src, H options, H window) { return Filtering(src, options, Bools::counted).run_sums(window); }

nb::object blur_array(H src, H options, H sigma, H window, H spacing) {
  if (names_volume(options[5])) return blur_volume(src, options, sigma, window, spacing);
  Filtering call(src, options);
  return call.run([&] { return with(gaussian_blur, call.gaussian(sigma, window, spacing)); });
}

nb::object unsharp_array(H src, H options, H sigma, H window, H amount, H threshold) {
  Filtering call(src, options);
  return call.run([&] {
    return with(unsharp_mask, Unsharp{call.gaussian(sigma, window), call.number(amount, "amount"),
                                      call.number(threshold, "threshold")});
  });
}

nb::object derivative_array(H src, H options, H x, H y, H smoothing, H size) {
  Filtering call(src, options);
  Derivative derivative{.x = get_int(x, "x"), .y = get_int(y, "y"), .size = get_int(size, "size")};
  if (call.is_signal() && derivative.y != 0)
    fail(ErrorCode::option, "y is ", derivative.y, ", but src is a signal, whose only axis is x");
  call.widen(derivative.size > 5 || (derivative.size == 5 && derivative.x + derivative.y == 0));
  return call.run([&] {
    derivative.smoothing = call.smoothing(smoothing);
    return with(differentiate, derivative);
  });
}

nb::object fixed_array(H src, H options, H kernel) {
  const auto name = choose<FixedKernel>(
      kernel, "kernel", {"laplace", "high_pass3", "high_pass5", "laplace5", "sharpen", "roberts_down", "roberts_up"});
  Filtering call(src, options);
  if (name != FixedKernel::sharpen) call.widen();
  const Kernel square = fixed_kernel(name);
  std::vector<float> columns(square.taps.width());
  for (Index y = 0; y < square.taps.height(); ++y) {
    for (Index x = 0; x < square.taps.width(); ++x) columns[x] += square.taps.row<float>(y)[x];
  }
  const Kernel row{ConstSignalView(columns.data(), std::ssize(columns), Type::f32)};
  return call.run([&] { return with(correlate, call.is_signal() ? row : square); });
}

nb::object gradient_array(H src, H options, H smoothing, H size, H norm) {
  return Filtering(src, options).run_gradient(smoothing, size, norm);
}

nb::object adaptive_array(H src, H options, H window, H delta, H above, H otherwise) {
  Filtering call(src, options);
  return call.run([&] {
    return with(adaptive_threshold,
                AdaptiveThreshold{call.window(window), call.number(delta, "delta"), call.number(above, "above"),
                                  call.number(otherwise, "otherwise")});
  });
}

nb::object bilateral_array(H src, H options, H radius, H value_sigma, H space_sigma, H disc) {
  Filtering call(src, options);
  return call.run([&] {
    Bilateral bilateral{get_int(call.value(radius, "radius"), "radius"), call.number(value_sigma, "value_sigma"),
                        call.number(space_sigma, "space_sigma"), get_flag(call.value(disc, "disc"), "disc")};
    if (!(bilateral.value_sigma > 0 && bilateral.space_sigma > 0)) {
      fail(ErrorCode::option, "value_sigma and space_sigma are ", bilateral.value_sigma, " and ", bilateral.space_sigma,
           ", but must be positive");
    }
    if (call.is_signal()) bilateral.radius_y = 0;
    return with(bilateral_filter, bilateral);
  });
}

nb::object wiener_array(H src, H options, H window, H noise) {
  Filtering call(src, options);
  return call.run([&] { return with(wiener_filter, call.window(window), call.per_channel(noise, "noise")); });
}

template <bool kDoubles>
nb::object pyramid_array(H src, H options) {
  return Filtering(src, options).run_pyramid(kDoubles);
}

nb::object rank_array(H src, H options, H window, H rank) {
  if (names_volume(options[5])) return rank_volume(src, options, window, rank);
  Filtering call(src, options, Bools::kept);
  return call.run([&] { return with(rank_filter, call.window(window), get_length(call.value(rank, "rank"), "rank")); });
}

nb::object median_array(H src, H options, H window) {
  if (names_volume(options[5])) return rank_volume(src, options, window, H());
  Filtering call(src, options, Bools::kept);
  return call.run([&] { return with(median_filter, call.window(window)); });
}

/// `element` is None, a window, or a mask of uint8 with two dimensions. Without it, `heights` are floats.
nb::object morphology_array(H src, H options, H operation, H element, H heights) {
  if (names_volume(options[5])) return morphology_volume(src, options, operation, element, heights);
  Filtering call(src, options, heights.is_none() ? Bools::kept : Bools::refused);
  return call.run([&] {
    const Morphology chosen = get_morphology(call.value(operation, "operation"));
    if (!heights.is_none())
      return with(morphology, chosen, StructuringElement::heights(call.numbers(heights, "heights", 2)));
    const bool is_mask = nb::getattr(call.value(element, "element"), "ndim", nb::int_(0)) > nb::int_(1);
    return with(morphology, chosen,
                is_mask ? StructuringElement::mask(call.numbers(element, "element", 2))
                        : StructuringElement(call.window(element, "element")));
  });
}

}  // namespace

void define_filters(nb::module_& module) {
  define(module, "correlate", kernel_array<correlate>);
  define(module, "convolve", kernel_array<convolve>);
  define(module, "separable_filter", separable_array);
  define(module, "box_filter", box_array);
  define(module, "window_sum", sum_array);
  define(module, "gaussian_blur", blur_array);
  define(module, "unsharp_mask", unsharp_array);
  define(module, "differentiate", derivative_array);
  define(module, "fixed_filter", fixed_array);
  define(module, "gradient", gradient_array);
  define(module, "adaptive_threshold", adaptive_array);
  define(module, "bilateral_filter", bilateral_array);
  define(module, "wiener_filter", wiener_array);
  define(module, "pyramid_down", pyramid_array<false>);
  define(module, "pyramid_up", pyramid_array<true>);
  define(module, "rank_filter", rank_array);
  define(module, "median_filter", median_array);
  for (const char* name : {"morphology", "erode", "dilate"}) define(module, name, morphology_array);
}

}  // namespace opp::python
