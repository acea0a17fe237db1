// Regions, distances and features. Each takes all channels of an image together.

#include <nanobind/stl/vector.h>

#include "volumes.hpp"

namespace opp::python {
namespace {

/// Gives the options of an operation the numbers that read(value, name) makes, or else values for each image.
template <class Options, class Read>
Options with_range(Options options, Call& call, const Images& from, H low, H high, const Read& read) {
  options.each_low = get_each(call, low, "low", from);
  options.each_high = get_each(call, high, "high", from);
  if (!options.each_low) options.low = read(low, "low");
  if (!options.each_high) options.high = read(high, "high");
  return options;
}

bool is_batch(const Images& images) { return images.is_list() || images.layout.has(kImages); }

/// Waits. One that a double may have rounded becomes the highest Index.
Index highest_label(const ConstImageBatch& labels, Stream stream) {
  double highest = 0;
  for (const double own : measure(labels, Statistic::maximum, {.undefined = 0}, stream))
    highest = std::max(highest, own);
  return highest < 0x1p53 ? static_cast<Index>(highest) : std::numeric_limits<Index>::max();
}

/// Calls work(labels, count, stream), and returns the labels and the counts.
template <class Work>
nb::object to_labels(Call& call, const Images& from, H dtype, H out, const Work& work, Type usual = Type::s32) {
  const Images to = call.gray_output(out, from, get_type(call, dtype, out, usual));
  const Images counts =
      call.output(nb::none(), from, Layout("W"), {1, 1, from.count(), 1}, Type::s64, Form::interleaved);
  call.return_list();
  const nb::object both = call.finish([&] { work(to, SignalView(counts.batch().view(0)), call.stream()); });
  return nb::make_tuple(both[0], is_batch(from) ? nb::object(both[1]) : both[1].attr("reshape")(nb::tuple()));
}

nb::object label_array(H src, H connectivity, H background, H dtype, H layout, H out) {
  Call call(Bools::counted);
  const Images from = call.input(src, "src", get_any_layout(layout));
  const LabelOptions options{get_connectivity(connectivity, from),
                             get<std::optional<Index>>(plain(background), "background", "an integer or None")};
  return to_labels(call, from, dtype, out, [&](const Images& to, auto count, Stream stream) {
    from.layout.is_volume() ? label_into(from.volumes(), to.volumes(), count, options, stream)
                            : label_into(from.batch(), to.batch(), count, options, stream);
  });
}

/// Markers or a mask, which have src's axes but for that of its one channel.
std::optional<Images> beside(Call& call, H given, const char* name, const Images& from) {
  if (given.is_none()) return std::nullopt;
  const bool has_all_axes = dimensions_of(given) == from.layout.dimensions();
  Images images = call.input(given, name, has_all_axes ? from.layout : without_channels(from.layout), Form::either);
  for (std::size_t i = 0; i < std::min(images.parts().size(), from.parts().size()); ++i) {
    if (images.parts()[i].depth() != from.parts()[i].depth())
      fail(ErrorCode::size, name, " has ", images.parts()[i].depth(), " slices, but src has ", from.parts()[i].depth());
  }
  return images;
}

nb::object watershed_array(H src, H markers, H mask, H connectivity, H dtype, H layout, H out) {
  Call call(Bools::counted);
  const Images from = call.input(src, "src", get_any_layout(layout));
  WatershedOptions options{get_connectivity(connectivity, from)};
  Type usual = Type::s32;
  if (const std::optional<Images> seeds = beside(call, markers, "markers", from)) {
    options.markers = seeds->batch();
    if (seeds->type() >= Type::u32 && seeds->type() <= Type::s64) usual = seeds->type();
  }
  if (const std::optional<Images> inside = beside(call, mask, "mask", from)) options.mask = inside->batch();
  const auto grow = [&](const Images& to, auto count, Stream stream) {
    from.layout.is_volume() ? watershed_into(from.volumes(), to.volumes(), count, options, stream)
                            : watershed_into(from.batch(), to.batch(), count, options, stream);
  };
  return to_labels(call, from, dtype, out, grow, usual);
}

/// Calls work(src, dst, stream) with volumes or with images, and returns the result.
template <class Work>
nb::object on_any_layout(Call& call, const Images& from, const Images& to, const Work& work) {
  return call.finish([&] {
    from.layout.is_volume() ? work(from.volumes(), to.volumes(), call.stream())
                            : work(from.batch(), to.batch(), call.stream());
  });
}

nb::object fill_holes_of_array(H src, H connectivity, H layout, H out) {
  Call call(Bools::kept);
  const Images from = call.input(src, "src", get_any_layout(layout));
  const HoleOptions options{get_connectivity(connectivity, from, Connectivity::four)};
  return on_any_layout(call, from, call.output_like(out, from, from.type()),
                       [&](const auto& a, const auto& b, Stream stream) { fill_holes(a, b, options, stream); });
}

nb::object remove_small_of_array(H src, H min_area, H connectivity, H layout, H out) {
  Call call(Bools::kept);
  const Images from = call.input(src, "src", get_any_layout(layout));
  const Index least = get_length(min_area, "min_area");
  const SmallRegionOptions options{get_connectivity(connectivity, from)};
  return on_any_layout(
      call, from, call.output_like(out, from, from.type()),
      [&](const auto& a, const auto& b, Stream stream) { remove_small_regions(a, least, b, options, stream); });
}

nb::object maxima_of_array(H src, H threshold, H connectivity, H layout, H out) {
  Call call(Bools::counted);
  const Images from = call.input(src, "src", get_any_layout(layout));
  const MaximaOptions options{get_connectivity(connectivity, from), get_optional_number(threshold, "threshold")};
  return on_any_layout(call, from, call.gray_output(out, from, Type::u8),
                       [&](const auto& a, const auto& b, Stream stream) { local_maxima(a, b, options, stream); });
}

nb::object compress_array(H labels, H highest, H dtype, H layout, H out) {
  const auto most = get<std::optional<Index>>(plain(highest), "highest", "an integer or None");
  Call call(Bools::counted);
  const Images from = call.input(labels, "labels", get_any_layout(layout));
  const auto compress = [&](const Images& to, auto count, Stream stream) {
    compress_labels_into(from.batch(), to.batch(), count, most ? *most : highest_label(from.batch(), stream), stream);
  };
  return to_labels(call, from, dtype, out, compress, from.type() == Type::u32 ? Type::u32 : Type::s32);
}

nb::object tabulate_regions(H labels, H count, H intensity, H spacing, H layout) {
  Call call(Bools::counted);
  const Images from = call.input(labels, "labels", get_any_layout(layout));
  const VoxelSize voxel = get_spacing(spacing, from);
  std::optional<Images> values;
  if (!intensity.is_none()) values = call.input(intensity, "intensity", from.layout, Form::either);
  const Index columns = (names_volume(layout) ? 10 : 7) + (values ? 4 : 0);
  Index rows = count.is_none() ? 0 : get_length(count, "count");
  if (count.is_none()) call.finish([&] { rows = highest_label(from.batch(), call.stream()); });
  if (rows > kMaxRegionPixels / 2)
    fail(ErrorCode::size, "count, by default the highest label, is ", rows, ", but the limit is ", kMaxRegionPixels / 2,
         "; opp.compress_labels(labels) numbers the regions from 1");
  const Images table = call.output(nb::none(), from, Layout(is_batch(from) ? "NHW" : "HW"),
                                   {from.count(), rows, columns, 1}, Type::f64, Form::interleaved);
  const bool is_volume = from.layout.is_volume();
  return call.finish([&] {
    if (is_volume) {
      const VolumeRegionOptions options{values ? std::optional(values->volumes()) : std::nullopt, voxel};
      return measure_regions_into(from.volumes(), options, table.batch(), call.stream());
    }
    const RegionOptions options{values ? std::optional(values->batch()) : std::nullopt, voxel};
    measure_regions_into(from.batch(), options, table.batch(), call.stream());
  });
}

/// find(batch, stream) gives a vector for each image. Python's `make` gets a list of what as_tuple() makes of its
/// elements, and returns the image's result.
template <class Find, class AsTuple>
nb::object to_lists(Call& call, const Images& from, H make, const Find& find, const AsTuple& as_tuple) {
  std::invoke_result_t<Find, ImageBatch, Stream> found;
  call.finish([&] { found = find(from.batch(), call.stream()); });
  nb::list results;
  for (const auto& of_image : found) {
    nb::list tuples;
    for (const auto& element : of_image) tuples.append(as_tuple(element));
    results.append(make(tuples));
  }
  return is_batch(from) ? nb::object(results) : results[0];
}

nb::object trace_array(H labels, H connectivity, H layout, H make) {
  Call call(Bools::counted);
  const Images from = call.input(labels, "labels", get_layout(layout));
  const ContourOptions options{get_connectivity(connectivity, from)};
  return to_lists(
      call, from, make, [&](const auto& batch, Stream stream) { return find_contours_of_each(batch, options, stream); },
      [&](const Contour& contour) {
        const auto& [label, is_hole, points] = contour;
        return nb::make_tuple(from.type() == Type::u64 ? nb::int_(static_cast<std::uint64_t>(label)) : nb::int_(label),
                              is_hole, nb::bytearray(points.data(), points.size() * sizeof(Offset)));
      });
}

/// Reads the arguments of a flood, and returns the work that makes its mask.
auto flood_from(Call& call, const Images& from, H seed, H low, H high, H relative, H connectivity) {
  const std::optional<Each> seeds = get_each(call, seed, "seed", from);
  const auto [x, y] =
      seeds ? std::array<Index, 2>() : get<std::array<Index, 2>>(plain(seed), "seed", "a pair (x, y) of integers");
  const FloodOptions options =
      with_range(FloodOptions{.connectivity = get_connectivity(connectivity, from, Connectivity::four),
                              .relative = get_flag(relative, "relative")},
                 call, from, low, high, [](H value, const char* name) { return Numbers(value, name).scalar(); });
  return [seeds, options, &from, start = Offset{x, y}](const Images& mask, Stream stream) {
    seeds ? flood(from.batch(), *seeds, mask.batch(), options, stream)
          : flood(from.batch(), start, mask.batch(), options, stream);
  };
}

nb::object flood_array(H src, H seed, H low, H high, H relative, H connectivity, H layout, H out) {
  Call call(Bools::counted);
  const Images from = call.input(src, "src", get_layout(layout));
  const auto make_mask = flood_from(call, from, seed, low, high, relative, connectivity);
  const Images to = call.gray_output(out, from, Type::u8);
  return call.finish([&] { make_mask(to, call.stream()); });
}

nb::object flood_fill_array(H src, H seed, H value, H low, H high, H relative, H connectivity, H layout, H out) {
  Call call(Bools::kept);
  const Images from = call.input(src, "src", get_layout(layout));
  const auto make_mask = flood_from(call, from, seed, low, high, relative, connectivity);
  const Operand paint =
      is_each(value) ? Operand(*get_each(call, value, "value", from)) : Numbers(value, "value").scalar();
  const Images mask = call.gray_output(nb::none(), from, Type::u8);
  const Images to = call.output_like(out, from, from.type());
  return call.finish([&] {
    // As one item, the steps check all their arguments before the first writes.
    detail::for_each_item(1, 0, from.array->device, call.stream(), [&](Index /*item*/, Stream stream) {
      make_mask(mask, stream);
      copy(from.batch(), to.batch(), {}, stream);
      fill_where(paint, mask.batch(), to.batch(), {}, stream);
      if (from.array->is_bool) minimum(to.batch(), 1, to.batch(), {}, stream);
    });
  });
}

DistanceOptions get_sites(Call& call, const Images& from, H low, H high, H is_signed) {
  return with_range(DistanceOptions{.is_signed = get_flag(is_signed, "signed")}, call, from, low, high,
                    get_exact_number);
}

nb::object distance_array(H src, H low, H high, H is_signed, H spacing, H dtype, H layout, H out) {
  Call call(Bools::counted);
  const Images from = call.input(src, "src", get_any_layout(layout));
  DistanceOptions options = get_sites(call, from, low, high, is_signed);
  options.spacing = get_spacing(spacing, from);
  const Images to = call.gray_output(out, from, get_type(call, dtype, out, Type::f32));
  return call.finish([&] {
    from.layout.is_volume() ? distance_transform(from.volumes(), to.volumes(), options, call.stream())
                            : distance_transform(from.batch(), {.distance = to.batch()}, options, call.stream());
  });
}

nb::object nearest_array(H src, H low, H high, H is_signed, H layout, H out) {
  Call call(Bools::counted);
  const Images from = call.input(src, "src", get_layout(layout));
  const DistanceOptions options = get_sites(call, from, low, high, is_signed);
  const Images to = call.outputs(out, from, Type::s32, [](const Images& part, auto) {
    return Shape{Layout(part.layout.has(kImages) ? "NHWC" : "HWC"),
                 {part.extents[kImages], part.extents[kRows], part.extents[kColumns], 2}};
  });
  return call.finish([&] { distance_transform(from.batch(), {.nearest = to.batch()}, options, call.stream()); });
}

nb::object canny_array(H src, H low, H high, H norm, H smoothing, H size, H border, H layout, H out) {
  Call call;
  const Images from = call.input(src, "src", get_layout(layout));
  const Canny rule =
      with_range(Canny{.norm = get_norm(norm), .smoothing = get_smoothing(smoothing), .size = get_int(size, "size")},
                 call, from, low, high, get_number);
  const WindowOptions options{.border = get_border(border)};
  const Images to = call.gray_output(out, from, Type::u8);
  return call.finish([&] { canny(from.batch(), rule, to.batch(), options, call.stream()); });
}

/// The features are computed in floats of 32 bits, whatever the source has.
Images without_doubles(Call& call, H src, H layout) {
  const Images from = call.input(src, "src", get_layout(layout));
  return from.type() == Type::f64 ? call.converted(from, Type::f32) : from;
}

nb::object harris_array(H src, H window, H k, H smoothing, H size, H border, H layout, H out) {
  const Harris rule{get_int(window, "window"), get_number(k, "k"), 1, get_smoothing(smoothing), get_int(size, "size")};
  const WindowOptions options{.border = get_border(border)};
  Call call;
  const Images from = without_doubles(call, src, layout);
  const Images to = call.gray_output(out, from, Type::f32);
  return call.finish([&] { harris_response(from.batch(), rule, to.batch(), options, call.stream()); });
}

nb::object hough_array(H src, H threshold, H most, H distance_step, H angle_step, H min_angle, H max_angle, H layout,
                       H make) {
  Call call(Bools::counted);
  const Images from = call.input(src, "src", get_layout(layout));
  const HoughOptions options{is_each(threshold) ? 0 : get_length(threshold, "threshold"),
                             get_number(distance_step, "distance_step"),
                             get_number(angle_step, "angle_step"),
                             get_number(min_angle, "min_angle"),
                             get_number(max_angle, "max_angle"),
                             get_each(call, threshold, "threshold", from)};
  const Index wanted = most.is_none() ? kMaxHoughCells : get_length(most, "most");
  return to_lists(
      call, from, make,
      [&](const auto& batch, Stream stream) { return hough_lines_of_each(batch, wanted, options, stream); },
      [](const Line& line) { return nb::make_tuple(line.distance, line.angle, line.votes); });
}

nb::object hog_array(H src, H corners, H window, H cell, H block, H bins, H border, H layout, H out) {
  Call call;
  const Images from = without_doubles(call, src, layout);
  const Hog rule{get_int(cell, "cell"), get_int(block, "block"), get_int(bins, "bins")};
  const WindowOptions options{.border = get_border(border)};
  const Size size = window.is_none() ? Size() : get_window(window);
  std::vector<Offset> places;
  for (const auto [x, y] :
       get<std::vector<std::array<Index, 2>>>(plain(corners), "corners", "a list of pairs (x, y) of integers"))
    places.push_back({x, y});
  const Images to = call.outputs(out, from, Type::f32, [&](const Images& part, auto) {
    const Index length = hog_length(window.is_none() ? part.size() : size, rule);
    return Shape{Layout(part.layout.has(kImages) ? "NHW" : "HW"),
                 {part.extents[kImages], std::ssize(places), length, 1}};
  });
  return call.finish([&] { hog(from.batch(), places, size, rule, to.batch(), options, call.stream()); });
}

}  // namespace

void define_segmentation(nb::module_& module) {
  define(module, "label", label_array);
  define(module, "watershed", watershed_array);
  define(module, "fill_holes", fill_holes_of_array);
  define(module, "remove_small_regions", remove_small_of_array);
  define(module, "local_maxima", maxima_of_array);
  define(module, "compress_labels", compress_array);
  define(module, "measure_regions", tabulate_regions);
  define(module, "find_contours", trace_array);
  define(module, "flood", flood_array);
  define(module, "flood_fill", flood_fill_array);
  define(module, "distance_transform", distance_array);
  define(module, "nearest_sites", nearest_array);
  define(module, "canny", canny_array);
  define(module, "harris_response", harris_array);
  define(module, "hough_lines", hough_array);
  define(module, "hog", hog_array);
}

}  // namespace opp::python
