// Statistics, integral images and measures of similarity.

#include <nanobind/stl/vector.h>

#include <algorithm>

#include "functions.hpp"
#include "sums.hpp"

namespace opp::python {
namespace {

bool has_integers(Type type) { return type <= Type::s64; }

int dimensions_of(Call& call, H object, const char* name) {
  return call
      .array(is_list_of_images(object) && nb::len(object) > 0 ? H(PyList_GetItem(object.ptr(), 0)) : object, name)
      .dimensions;
}

/// A call that makes a few numbers for each channel of each image.
class Summary {
 public:
  /// With `ignores_places`, the result is the same whichever axis has the channels.
  Summary(H src, H layout, bool pools = false, bool ignores_places = false)
      : from(call.input(src, "src", get_any_layout(layout), Form::either,
                        ignores_places && fits_either_way(src) ? Channels::any() : Channels())),
        pools_(pools) {}

  /// As in NumPy, its axes are src's last ones.
  std::optional<ConstImageBatch> other(H given) {
    if (given.is_none()) return std::nullopt;
    return broadcast(given, "other", last_axes(given, "other"));
  }

  /// One with fewer dimensions than src has no axis of channels.
  std::optional<ConstImageBatch> mask(H given) {
    if (given.is_none()) return std::nullopt;
    const int dimensions = is_empty_list(given) ? 2 : dimensions_of(call, given, "mask");
    const bool has_channels = dimensions > 2 && dimensions >= from.layout.dimensions();
    const std::string gray = from.layout.is_volume() ? "NDHW" : "NHW";
    return broadcast(given, "mask", has_channels ? last_axes(given, "mask") : gray.substr(gray.size() - dimensions));
  }

  /// A result in which each channel has an array of this shape. An image's numbers are a row if there is no shape,
  /// and otherwise its channels lie one below another. A second length is that of the pixels.
  ImageBatch add_result(Type type, const std::vector<Index>& shape = {}) {
    const Index channels = pools_ ? 1 : from.channels();
    const bool has_images = from.is_list() || from.layout.has(kImages);
    const bool has_channels = from.layout.has(kChannels) && !pools_;
    const Extents extents = shape.empty()       ? Extents{from.count(), 1, channels, 1}
                            : shape.size() == 1 ? Extents{from.count(), channels, shape[0], 1}
                                                : Extents{from.count(), channels * shape[0], 1, shape[1]};
    std::string letters = has_images ? "N" : "";
    letters += shape.empty() ? (has_channels ? "W" : "") : (has_channels ? "HW" : "W");
    nb::object& final_shape = final_shapes_.emplace_back();
    // Reshaping takes microseconds, so it is left to the results that no layout describes, and to pipelines.
    if (letters.empty() || shape.size() == 2 || from.array->is_recorded) {
      Extents lengths{};
      int dimensions = 0;
      if (has_images) lengths[dimensions++] = from.count();
      if (has_channels) lengths[dimensions++] = channels;
      for (const Index length : shape) lengths[dimensions++] = length;
      final_shape = tuple_of(lengths, dimensions);
      letters = shape.size() == 2 ? "NHWC" : from.array->is_recorded ? "NHW" : "W";
    }
    return call.output(nb::none(), from, Layout(letters), extents, type, Form::interleaved).batch();
  }

  /// Calls work(src, stream), and returns the list of results.
  template <class Work>
  nb::object run(const Work& work) {
    call.return_list();
    nb::object results = call.finish([&] { work(from.batch(), call.stream()); });
    static const H reshape = PyUnicode_InternFromString("reshape");
    for (std::size_t i = 0; i < final_shapes_.size(); ++i) {
      if (final_shapes_[i].is_valid()) results[i] = results[i].attr(reshape)(final_shapes_[i]);
    }
    return results;
  }

  Call call{Bools::counted};
  const Images from;

 private:
  static bool is_empty_list(H object) { return PyList_Check(object.ptr()) && nb::len(object) == 0; }

  bool fits_either_way(H src) {
    if (is_list_of_images(src)) return false;
    const Array& given = call.array(src, "src");
    return fits_two_layouts(given.shape, given.dimensions);
  }

  /// Those of src, or of the batch that a list stands for, as far as the operand has any.
  std::string last_axes(H object, const char* name) {
    const std::string letters = (from.is_list() && !from.layout.has(kImages) ? "N" : "") + from.layout.letters();
    const std::size_t dimensions = is_empty_list(object) ? 1 : dimensions_of(call, object, name);
    return letters.substr(letters.size() - std::min(dimensions, letters.size()));
  }

  ConstImageBatch broadcast(H object, const char* name, const std::string& letters) {
    Layout layout(letters);
    if (is_list_of_images(object)) {
      const Images list = call.input(object, name, layout, Form::either);
      if (list.count() != from.count())
        fail(ErrorCode::size, name, " is a list of ", list.count(), " images, but src has ", from.count());
      return list.batch();
    }
    const Array& given = call.across_slices(call.array(object, name), name, layout, from.layout);
    Images images(given, layout);
    bool fits = given.dimensions == layout.dimensions() && (images.count() == 1 || images.count() == from.count());
    for (const Axis axis : {kRows, kColumns, kChannels}) {
      fits = fits && (images.extents[axis] == 1 || images.extents[axis] == from.extents[axis]);
      // An array that is broadcast already would otherwise be copied, and so expanded.
      if (images.strides[axis] == 0 && images.extents[axis] > 1) images.extents[axis] = 1;
    }
    if (!fits) {
      fail(ErrorCode::size, name, " has shape ", shape_text(given.shape, given.dimensions), ", which as '", letters,
           "' does not broadcast to ",
           from.is_list() ? "a list of " + std::to_string(from.count()) + " like " : "src's ",
           shape_text(from.origin->shape, from.origin->dimensions));
    }
    return (images.is_interleaved() || images.is_planar() ? images
                                                          : call.input(given.object, name, layout, Form::either))
        .batch();
  }

  bool pools_;
  std::vector<nb::object> final_shapes_;
};

// clang-format off
constexpr std::string_view kStatistics[] = {
      "count", "sum", "mean", "variance", "deviation", "minimum", "minimum_x", "minimum_y", "maximum", "maximum_x",
      "maximum_y", "norm_l1", "norm_l2", "norm_inf", "sum_of_squares", "sum_of_logarithms", "count_in_range",
      "zero_crossings", "dot", "distance_l1", "distance_l2", "distance_inf", "squared_distance",
      "relative_distance_l1", "relative_distance_l2", "relative_distance_inf", "mean_absolute_error",
      "mean_squared_error", "psnr", "mean_relative_error", "max_relative_error", "quality_index"};
// clang-format on

Statistic get_statistic(H name) { return static_cast<Statistic>(position_among(name, "statistic", kStatistics)); }

/// The library knows a statistic by its place in a list.
Error with_statistics_named(Error error, const std::vector<Measurement>& measurements) {
  for (int i = 0; const Measurement& one : measurements) {
    const std::string term = "`measurements`[" + std::to_string(i++) + "]";
    error = with_term(error, term + "`.dst`", "`dtype`");
    error = with_term(error, term, "statistic '" + std::string(kStatistics[static_cast<int>(one.statistic)]) + "'");
  }
  return with_term(error, "`options.other` is not given", "no second one is given; pass it as other=");
}

Type usual_type(Statistic statistic, Type src, Type other, bool absolute) {
  using enum Statistic;
  for (const Statistic whole : {count, minimum_x, minimum_y, maximum_x, maximum_y, count_in_range}) {
    if (statistic == whole) return Type::s64;
  }
  if (statistic == sum && has_integers(src)) return widest_of_kind(src);
  const bool has_parts = statistic == dot ? is_complex(src) || is_complex(other)
                                          : (statistic == sum || statistic == mean) && is_complex(src) && !absolute;
  return has_parts ? Type::f64c : Type::f64;
}

nb::object measure_arrays(H src, H names, H other, H mask, H pool_channels, H absolute, H ddof, H low, H high,
                          H crossing, H peak, H undefined, H dtype, H layout) {
  MeasureOptions options{
      .pool_channels = get_flag(pool_channels, "pool_channels"),
      .absolute = get_flag(absolute, "absolute"),
      .ddof = get_int(ddof, "ddof"),
      .crossing = choose<Crossing>(crossing, "crossing", {"opposite_signs", "sign_bits", "halves_at_zero"}),
      .peak = get_optional_number(peak, "peak"),
      .undefined = get_optional_number(undefined, "undefined")};
  const nb::int_ unused(0);
  const Numbers lows(is_each(low) ? H(unused) : low, "low");
  const Numbers highs(is_each(high) ? H(unused) : high, "high");
  bool has_places = false;
  std::vector<Measurement> measurements;
  measurements.reserve(nb::len(names));
  for (const H name : names) {
    using enum Statistic;
    measurements.push_back({get_statistic(name), ImageView()});
    for (const Statistic by_place : {minimum_x, minimum_y, maximum_x, maximum_y, zero_crossings})
      has_places = has_places || measurements.back().statistic == by_place;
  }
  Summary summary(src, layout, options.pool_channels,
                  !has_places && options.pool_channels && mask.is_none() && lows.is_single() && highs.is_single());
  if (has_places && summary.from.layout.is_volume())
    fail(ErrorCode::option, "src is a volume, but the places of extremes and zero crossings are only for images");
  const Type type = summary.from.type();
  if (summary.from.array->is_bool && !options.peak) options.peak = 1;
  options.other = summary.other(other);
  options.mask = summary.mask(mask);
  lows.check_count(summary.from.channels());
  highs.check_count(summary.from.channels());
  options.low = lows.scalar();
  options.high = highs.scalar();
  options.each_low = get_each(summary.call, low, "low", summary.from);
  options.each_high = get_each(summary.call, high, "high", summary.from);
  for (Measurement& one : measurements) {
    const Type usual =
        usual_type(one.statistic, type, options.other ? options.other->stack().type() : type, options.absolute);
    one.dst = summary.add_result(get_type(summary.call, dtype, nb::none(), usual));
  }
  const bool may_overflow = is_long_integer(type) && dtype.is_none();
  return summary.run([&](const ConstImageBatch& images, Stream stream) {
    try {
      measure_into(images, measurements, options, stream);
    } catch (const Error& error) {
      throw with_statistics_named(error, measurements);
    }
    for (const Measurement& one : measurements) {
      if (may_overflow && one.statistic == Statistic::sum) refuse_saturated_sums(images, options, one.dst, stream);
    }
  });
}

Index get_bin_count(H value, const char* name) {
  const Index count = get_length(value, name);
  if (count < 1 || count > kMaxBins) fail(ErrorCode::size, name, " is ", count, ", but must be from 1 to 2^24");
  return count;
}

/// `edges` is None, a dense NumPy row, or an opp.each() of rows.
nb::object count_bins(H src, H bins, H edges, H range, H mask, H include_high, H layout) {
  Summary summary(src, layout);
  const HistogramOptions options{summary.mask(mask), include_high.is_none() ? range.is_none() && edges.is_none()
                                                                            : get_flag(include_high, "include_high")};
  const Type type = summary.from.type();
  const double span = has_integers(type) && !summary.from.array->is_bool ? std::ldexp(1.0, 8 * size_of(type)) : 1;
  const bool is_signed = type == Type::s8 || type == Type::s16 || type == Type::s32 || type == Type::s64;
  std::array<double, 2> ends{is_signed ? -span / 2 : 0, is_signed ? span / 2 : span};
  if (!range.is_none() && !is_each(range))
    ends = get<std::array<double, 2>>(plain(range), "range", "a pair (low, high)");
  const Index count = get_bin_count(bins, "bins");
  Histogram all{{}, ends[0], ends[1], {}, get_each(summary.call, range, "range", summary.from)};
  if (const std::optional<Each> rows = get_each(summary.call, edges, "bins", summary.from)) {
    all.edges = rows->values();
  } else if (!edges.is_none()) {
    all.edges = ConstSignalView(summary.call.array(edges, "bins").data, count + 1, Type::f64);
  }
  all.counts = summary.add_result(Type::s64, {count});
  return summary.run([&](const ConstImageBatch& images, Stream stream) { histogram(images, {all}, options, stream); });
}

nb::object find_percentiles(H src, H percent, H method, H mask, H pool_channels, H dtype, H layout) {
  const bool pools = get_flag(pool_channels, "pool_channels");
  Summary summary(src, layout, pools, pools && mask.is_none());
  const PercentileOptions options{choose<PercentileMethod>(method, "method", {"linear", "lower", "higher", "nearest"}),
                                  summary.mask(mask), pools};
  const nb::object given = plain(percent);
  const bool is_list = nb::isinstance<nb::sequence>(given);
  const auto percents = is_list ? get<std::vector<double>>(given, "percent", "a number, or a sequence of them")
                                : std::vector{get_number(given, "percent")};
  const ImageBatch dst = summary.add_result(get_type(summary.call, dtype, nb::none(), Type::f64),
                                            is_list ? std::vector{std::ssize(percents)} : std::vector<Index>());
  return summary.run(
      [&](const ConstImageBatch& images, Stream stream) { percentile_into(images, percents, dst, options, stream); });
}

nb::object find_otsu_threshold(H src, H bins, H mask, H pool_channels, H dtype, H layout) {
  const bool pools = get_flag(pool_channels, "pool_channels");
  Summary summary(src, layout, pools, pools && mask.is_none());
  const OtsuOptions options{bins.is_none() ? std::nullopt : std::optional(get_int(bins, "bins")), summary.mask(mask),
                            pools};
  const ImageBatch dst = summary.add_result(get_type(summary.call, dtype, nb::none(), Type::f64));
  return summary.run(
      [&](const ConstImageBatch& images, Stream stream) { otsu_threshold_into(images, dst, options, stream); });
}

nb::object profile_rings(H src, H center, H rings, H stretch, H angle, H layout) {
  get_layout(layout);
  Summary summary(src, layout);
  const std::optional<Each> centers = get_each(summary.call, center, "center", summary.from);
  using Point = std::array<double, 2>;
  const Point middle = centers ? Point() : get<Point>(plain(center), "center", "a pair (x, y)");
  const RadialOptions options{get_number(stretch, "stretch"), get_number(angle, "angle")};
  const ImageBatch dst = summary.add_result(Type::f64, {get_bin_count(rings, "rings"), 3});
  return summary.run([&](const ConstImageBatch& images, Stream stream) {
    centers ? radial_profile(images, *centers, dst, options, stream)
            : radial_profile(images, middle[0], middle[1], dst, options, stream);
  });
}

nb::object similarity(H src, H other, H peak, H window, H multiscale, H k1, H k2, H layout) {
  get_layout(layout);
  Summary summary(src, layout);
  const std::optional<ConstImageBatch> others = summary.other(other);
  if (!others) fail(ErrorCode::type, "other is None, but must be an array");
  const SsimOptions options{peak.is_none() && summary.from.array->is_bool ? 1 : get_optional_number(peak, "peak"),
                            choose<SsimWindow>(window, "window", {"gaussian", "uniform"}),
                            get_flag(multiscale, "multiscale"), get_number(k1, "k1"), get_number(k2, "k2")};
  const ImageBatch dst = summary.add_result(Type::f64);
  return summary.run(
      [&](const ConstImageBatch& images, Stream stream) { ssim_into(images, *others, dst, options, stream); });
}

nb::object integrate(H src, H squares, H dtype, H layout, H out) {
  Call call(Bools::counted);
  const Images from = call.input(src, "src", get_layout(layout));
  const IntegralOptions options{get_flag(squares, "squares")};
  const Type type = from.type();
  const Images to = call.output_like(out, from, get_type(call, dtype, out, widest_of_kind(type)),
                                     [](const Images& part, std::optional<Size> /*of_out*/) {
                                       if (!part.layout.has(kRows))
                                         fail(ErrorCode::size, "src has one dimension; use running_sum");
                                       return Size{part.size().width + 1, part.size().height + 1};
                                     });
  const bool may_overflow =
      has_integers(type) && size_of(type) >= (options.squares ? 4 : 8) && dtype.is_none() && out.is_none();
  return call.finish([&] {
    sum_with_care(may_overflow, to.batch(), call.stream(),
                  [&](const ImageBatch& sums) { integral(from.batch(), sums, options, call.stream()); });
  });
}

nb::object sum_along(H src, H exclusive, H dtype, H out) {
  Call call(Bools::counted);
  const Array* given = is_list_of_images(src) ? nullptr : &call.array(src, "src");
  const bool has_rows = given != nullptr && given->dimensions > 1;
  if (has_rows && given->dimensions > 2) {
    fail(ErrorCode::size, "src has shape ", shape_text(given->shape, given->dimensions),
         ", but must be a signal, or have one in each row; reshape it to (-1, ", given->shape[given->dimensions - 1],
         ") to sum along its last axis, or see integral for images");
  }
  const Images from = call.input(src, "src", Layout(has_rows ? "NW" : "W"), Form::either);
  const RunningSumOptions options{get_flag(exclusive, "exclusive")};
  const Images to = call.output_like(out, from, get_type(call, dtype, out, widest_of_kind(from.type())));
  const bool may_overflow = is_long_integer(from.type()) && dtype.is_none() && out.is_none();
  return call.finish([&] {
    sum_with_care(may_overflow, to.batch(), call.stream(),
                  [&](const ImageBatch& sums) { running_sum(from.batch(), sums, options, call.stream()); });
  });
}

nb::object deviate(H src, H window, H dtype, H layout, H out) {
  Call call(Bools::counted);
  const Images from = call.input(src, "src", get_layout(layout));
  Size extent = get_window(window);
  if (!from.layout.has(kRows) && !nb::isinstance<nb::sequence>(plain(window))) extent.height = 1;
  const auto size_for = [&](const Images& part, std::optional<Size> /*of_out*/) {
    const Size size = part.size();
    if (std::min(extent.width, extent.height) < 1 || extent.width > size.width || extent.height > size.height)
      fail(ErrorCode::size, "window is ", extent.width, " x ", extent.height, ", but must fit in src and not be empty");
    return Size{size.width - extent.width + 1, size.height - extent.height + 1};
  };
  const Images to = call.output_like(out, from, get_type(call, dtype, out, Type::f32), size_for);
  return call.finish([&] { window_deviation(from.batch(), extent, to.batch(), {}, call.stream()); });
}

/// One pattern with the axes of an image of src, or an opp.each() of them.
Images get_patterns(Call& call, H pattern, const Images& from) {
  const std::string image = from.layout.letters().substr(from.layout.has(kImages) ? 1 : 0);
  if (!is_each(pattern)) {
    if (is_list_of_images(pattern))
      fail(ErrorCode::type, "pattern is a list; say opp.each(patterns) for one for each image");
    return call.input(pattern, "pattern", Layout(image), Form::either);
  }
  const nb::object values = values_in(pattern);
  const Images patterns =
      call.input(values, "pattern", Layout(is_list_of_images(values) ? image : "N" + image), Form::either);
  if (patterns.count() != from.count())
    fail(ErrorCode::size, "pattern is opp.each() of ", patterns.count(), " values, but there are ", from.count(),
         " images");
  return patterns;
}

nb::object match(H src, H pattern, H method, H extent, H pool_channels, H undefined, H dtype, H layout, H out) {
  Call call(Bools::counted);
  const Images from = call.input(src, "src", get_layout(layout));
  const bool is_of_nothing = from.parts().empty();
  const Images patterns = is_of_nothing ? from : get_patterns(call, pattern, from);
  const MatchOptions options{
      .method = choose<MatchMethod>(method, "method",
                                    {"correlation", "normalized_correlation", "covariance", "normalized_covariance",
                                     "squared_distance", "normalized_squared_distance"}),
      .extent = choose<MatchExtent>(extent, "extent", {"valid", "same", "full"}),
      .undefined = get_optional_number(undefined, "undefined")};
  const bool pools = get_flag(pool_channels, "pool_channels");
  const auto shape_for = [&](const Images& part, std::optional<Size> /*of_out*/) {
    const bool has_own = &part != &from && patterns.parts().size() == from.parts().size();
    const Images& own = has_own ? patterns.parts()[&part - from.parts().data()] : patterns;
    const auto length = [&](Axis axis) {
      return std::max<Index>(part.extents[axis] + (static_cast<int>(options.extent) - 1) * (own.extents[axis] - 1), 0);
    };
    return Shape{pools ? without_channels(part.layout) : part.layout,
                 {part.extents[kImages], length(kRows), length(kColumns), pools ? 1 : part.channels()}};
  };
  const Type usual = from.type() == Type::f64 ? Type::f64 : Type::f32;
  const Images to = call.outputs(out, from, get_type(call, dtype, out, usual), shape_for);
  return call.finish([&] { match_template(from.batch(), patterns.batch(), to.batch(), options, call.stream()); });
}

}  // namespace

void define_statistics(nb::module_& module) {
  define(module, "measure", measure_arrays);
  define(module, "histogram", count_bins);
  define(module, "percentile", find_percentiles);
  define(module, "otsu_threshold", find_otsu_threshold);
  define(module, "radial_profile", profile_rings);
  define(module, "ssim", similarity);
  define(module, "integral", integrate);
  define(module, "running_sum", sum_along);
  define(module, "window_deviation", deviate);
  define(module, "match_template", match);
}

}  // namespace opp::python
