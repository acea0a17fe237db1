#include "opp/detail/resize_part.hpp"
#include "volumes.hpp"

namespace opp::python {
namespace {

/// The size that the keywords ask for. A missing one comes from `out`, or else keeps the proportions.
Size target_size(const Images& from, std::optional<Index> width, std::optional<Index> height,
                 std::optional<Size> of_out) {
  if (!from.layout.has(kRows) && height.value_or(1) != 1)
    fail(ErrorCode::size, "src has one dimension, so give only width=");
  if (!from.layout.has(kRows)) height = 1;
  if (of_out) return {width.value_or(of_out->width), height.value_or(of_out->height)};
  if (width && height) return {*width, *height};
  if (!width && !height) fail(ErrorCode::type, "give width=, height= or out=");
  if (!from.layout.has(kRows)) fail(ErrorCode::type, "give width= or out=");
  return placement(from.size(), {width.value_or(kMaxResizeLength), height.value_or(kMaxResizeLength)}).size();
}

nb::object resize_array(H src, H out, H layout, H width, H height, H depth, H filter, H antialias, H centers, H cubic,
                        H pass_order, H alpha) {
  ResizeOptions options = get_resize_options(filter, antialias, centers, cubic, pass_order);
  options.alpha = get_alpha(alpha);
  if (names_volume(layout)) return resize_volume(src, out, layout, {width, height, depth}, options);
  if (!depth.is_none()) fail(ErrorCode::type, "depth is given, so layout must be that of a volume, such as 'DHW'");
  const auto length = [](H value, const char* name) {
    return value.is_none() ? std::nullopt : std::optional(get_length(value, name));
  };
  const std::optional<Index> columns = length(width, "width");
  const std::optional<Index> rows = length(height, "height");
  Call call;
  call.resample_with(options.filter);
  const Images from = call.input(src, "src", get_layout(layout));
  const Images to = call.output_like(out, from, from.type(), [&](const Images& part, std::optional<Size> of_out) {
    // An `out` with other axes than the source's is refused for its shape.
    const Size size = target_size(part, columns, rows, out.is_none() ? of_out : of_out.value_or(part.size()));
    if (size.width != part.size().width && size.height != part.size().height) check_resize_limit(size);
    return size;
  });
  return call.finish([&] { resize(from.batch(), to.batch(), options, call.stream()); });
}

/// Each axis is the whole's length and the part's start in the source, the same two in the result, and its length.
nb::object resize_part_of_array(H src, H layout, H x, H y, H filter, H antialias, H centers, H cubic, H pass_order) {
  const ResizeOptions options = get_resize_options(filter, antialias, centers, cubic, pass_order);
  const auto across = get<std::array<Index, 5>>(x, "x", "five numbers");
  const auto down = get<std::array<Index, 5>>(y, "y", "five numbers");
  const detail::ResizePart part{{across[0], down[0]}, {across[2], down[2]}, {across[1], down[1]}, {across[3], down[3]}};
  Call call;
  call.resample_with(options.filter);
  const Images from = call.input(src, "src", get_layout(layout));
  const Images to =
      call.output_like(nb::none(), from, from.type(), [&](const Images&, auto) { return Size{across[4], down[4]}; });
  return call.finish([&] { detail::resize_part(from.batch(), to.batch(), part, options, call.stream()); });
}

}  // namespace

void define_geometry(nb::module_& module) {
  define(module, "resize", resize_array);
  define(module, "resize_part", resize_part_of_array, "resize");
}

}  // namespace opp::python
