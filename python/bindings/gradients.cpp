// The kernels of the backward passes, for opp's own formulas. Those of the warps are in warps.cpp.

#include "opp/detail/gradients.hpp"

#include "functions.hpp"

namespace opp::python {
namespace {

/// A new array like the gradient, with the source's (width, height).
Images output_of_size(Call& call, const Images& gradient, H size) {
  return call.output_like(nb::none(), gradient, gradient.type(), [&](const Images&, auto) { return get_window(size); });
}

/// `sampling` is None, or the first position and the step of each axis.
nb::object transpose_resize(H gradient, H layout, H size, H keywords, H sampling) {
  ResizeOptions options = get_resize_options(keywords[0], keywords[1], keywords[2], keywords[3], keywords[4]);
  if (!sampling.is_none()) {
    const auto [x, y] = get<std::array<std::array<double, 2>, 2>>(sampling, "sampling", "two pairs");
    options.sampling = {{x[0], x[1]}, {y[0], y[1]}};
  }
  Call call;
  const Images from = call.input(gradient, "gradient", get_layout(layout));
  const Images to = output_of_size(call, from, size);
  return call.finish([&] { detail::resize_transposed(from.batch(), to.batch(), options, call.stream()); });
}

nb::object fold_border(H gradient, H layout, H size, H origin, H border, H factor) {
  const auto [x, y] = get<std::array<Index, 2>>(origin, "origin", "a pair (x, y)");
  Call call;
  const Images from = call.input(gradient, "gradient", get_layout(layout));
  const Images to = output_of_size(call, from, size);
  return call.finish([&, offset = Offset{x, y}, kind = get_border(border), scale = get_number(factor, "factor")] {
    detail::fold(from.batch(), to.batch(), offset, kind, scale, call.stream());
  });
}

/// The images are NCHW, and `keywords` has the peak, the window, k1 and k2. It gives a list of one or two results.
nb::object differentiate_ssim(H gradient, H src, H other, H wants_other, H keywords) {
  const SsimOptions options{get_optional_number(keywords[0], "peak"),
                            choose<SsimWindow>(keywords[1], "window", {"gaussian", "uniform"}), false,
                            get_number(keywords[2], "k1"), get_number(keywords[3], "k2")};
  Call call;
  const Images from = call.input(src, "src", "NCHW");
  const Images others = call.input(other, "other", "NCHW");
  const Images weights = call.input(gradient, "gradient", Layout("NW"), Form::either);
  const ImageBatch of_src = call.output_like(nb::none(), from, from.type()).batch();
  std::optional<ImageBatch> of_other;
  if (get_flag(wants_other, "wants_other")) of_other = call.output_like(nb::none(), others, from.type()).batch();
  call.return_list();
  return call.finish([&] {
    detail::ssim_gradient(weights.batch(), from.batch(), others.batch(), of_src, of_other, options, call.stream());
  });
}

}  // namespace

void define_gradients(nb::module_& module) {
  define(module, "resize_transposed", transpose_resize);
  define(module, "fold", fold_border);
  define(module, "ssim_gradient", differentiate_ssim);
}

}  // namespace opp::python
