// Tones, noise and boxes.

#include <nanobind/stl/vector.h>

#include "functions.hpp"
#include "opp/detail/standardize.hpp"

namespace opp::python {
namespace {

/// Numbers for each image, from an opp.each() or from a list that serves them all.
Each numbers_for_each(Call& call, H value, const char* name, const Images& images) {
  if (std::optional<Each> each = get_each(call, value, name, images)) return *each;
  const auto one = get<std::vector<double>>(value, name, "numbers, or opp.each()");
  std::vector<double> all;
  for (Index i = 0; i < images.count(); ++i) all.insert(all.end(), one.begin(), one.end());
  return Each(std::move(all), static_cast<int>(one.size()));
}

nb::object adjust_array(H src, H steps, H sigma, H window, H scale, H offset, H dtype, H layout, H out) {
  Call call;
  const Images from = call.input(src, "src", get_layout(layout));
  AdjustOptions options{get_fill(scale, from, "scale"), get_fill(offset, from, "offset")};
  if (sigma.is_none() != window.is_none()) fail(ErrorCode::type, "a blur needs both sigma and window");
  if (!sigma.is_none()) {
    options.blur = {get_window(window), is_each(sigma) ? 0 : get_number(sigma, "sigma"),
                    get_each(call, sigma, "sigma", from)};
  }
  const std::optional<Each> each = get_each(call, steps, "steps", from);
  const auto numbers = each ? std::vector<double>() : get<std::vector<double>>(steps, "steps", "names and numbers");
  std::vector<AdjustmentStep> shared;
  for (std::size_t i = 0; i + 1 < numbers.size(); i += 2)
    shared.push_back({static_cast<Adjustment>(static_cast<int>(numbers[i])), numbers[i + 1]});
  const Images to = call.output_like(out, from, get_type(call, dtype, out, from.type()));
  return call.finish([&] {
    each ? adjust_color(from.batch(), *each, to.batch(), options, call.stream())
         : adjust_color(from.batch(), shared, to.batch(), options, call.stream());
  });
}

std::optional<int> get_bins(H bins) { return bins.is_none() ? std::nullopt : std::optional(get_int(bins, "bins")); }

nb::object equalize_array(H src, H rule, H where, H bins, H layout, H out) {
  Call call;
  const Images from = call.input(src, "src", get_any_layout(layout));
  const EqualizeOptions options{choose<EqualizeRule>(rule, "rule", {"opencv", "pillow"}),
                                get_each(call, where, "where", from), get_bins(bins)};
  if (!where.is_none() && !options.where) fail(ErrorCode::type, "where must be opp.each() of a truth for each image");
  const Images to = call.output_like(out, from, from.type());
  return call.finish([&] { equalize(from.batch(), to.batch(), options, call.stream()); });
}

/// None for images that it does not suit.
nb::object standardize_array(H src, H layout) {
  Call call;
  const Images from = call.input(src, "src", get_layout(layout));
  if (!detail::can_standardize(from.batch())) return nb::none();
  const Images to = call.output_like(nb::none(), from, Type::f32);
  return call.finish([&] { detail::standardize(from.batch(), to.batch(), call.stream()); });
}

Size3 get_tiles(H tiles, const Images& from) {
  if (from.parts().empty()) return {1, 1, 1};
  if (from.layout.is_volume()) {
    const auto [x, y, z] = get_triple<Index>(tiles, "tiles", "a whole number, or three (x, y, z)");
    return {x, y, z};
  }
  const auto [x, y] = get_pair<Index>(tiles, "tiles", "a whole number, or a pair (x, y)");
  return {x, y, 1};
}

nb::object clahe_array(H src, H clip_limit, H tiles, H bins, H layout, H out) {
  Call call;
  const Images from = call.input(src, "src", get_any_layout(layout));
  const ClaheOptions options{get_number(clip_limit, "clip_limit"), get_tiles(tiles, from), get_bins(bins)};
  const Images to = call.output_like(out, from, from.type());
  return call.finish([&] {
    from.layout.is_volume() ? clahe(from.volumes(), to.volumes(), options, call.stream())
                            : clahe(from.batch(), to.batch(), options, call.stream());
  });
}

nb::object add_noise_to_array(H src, H sigma, H seed, H mean, H box, H clip, H truncate, H layout, H out) {
  Call call;
  const Images from = call.input(src, "src", get_layout(layout));
  const Noise noise{is_each(sigma) ? 0 : get_number(sigma, "sigma"), get_number(mean, "mean"),
                    is_each(seed) ? 0 : get<std::uint64_t>(seed, "seed", "a whole number from 0 to 2**53"),
                    get_each(call, sigma, "sigma", from), get_each(call, seed, "seed", from)};
  const NoiseOptions options{box.is_none() ? std::nullopt : std::optional(numbers_for_each(call, box, "box", from)),
                             get_flag(clip, "clip"), get_flag(truncate, "truncate")};
  const Images to = call.output_like(out, from, from.type());
  return call.finish([&] { add_noise(from.batch(), noise, to.batch(), options, call.stream()); });
}

nb::object fill_boxes_of_array(H out, H boxes, H value, H layout) {
  Call call(Bools::kept);
  const Images like = call.input(out, "out", get_layout(layout));
  const Scalar color = get_fill(value, like, "value");
  const Each values = numbers_for_each(call, boxes, "boxes", like);
  const Images to = call.output_like(out, like, like.type());
  call.keep_old_values();
  return call.finish([&] { fill_boxes(to.batch(), values, color, call.stream()); });
}

}  // namespace

void define_augmentation(nb::module_& module) {
  define(module, "adjust_color", adjust_array);
  define(module, "equalize", equalize_array);
  define(module, "standardize", standardize_array);
  define(module, "clahe", clahe_array);
  define(module, "add_noise", add_noise_to_array);
  define(module, "fill_boxes", fill_boxes_of_array);
}

}  // namespace opp::python
