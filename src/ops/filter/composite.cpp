// The filters that are made of others.

#include "opp/exchange.hpp"
#include "opp/geometry.hpp"
#include "ops/each_place.hpp"
#include "ops/filter/call.hpp"
#include "ops/filter/each_pixel.hpp"
#include "ops/filter/variants.hpp"

namespace opp {
namespace {

/// The options for a step that writes a temporary.
WindowOptions for_temporary(WindowOptions options) {
  if (options.keep_alpha) options.fill = {options.fill[0].real(), options.fill[1].real(), options.fill[2].real(), 0};
  options.keep_alpha = options.truncate = false;
  return options;
}

GradientTaps taps_of(const GradientKernel& kernel) {
  const Derivative derivative{1, 0, kernel.smoothing, kernel.size};
  GradientTaps taps{};
  std::ranges::copy(derivative_taps(0, derivative), taps.smoothing.values);
  std::ranges::copy(derivative_taps(1, derivative), taps.down.values);
  for (int i = 0; i < kernel.size; ++i) taps.across[i] = kernel.negate_x ? -taps.down[i] : taps.down[i];
  return taps;
}

constexpr const char* kGradientNames[] = {"dst.x", "dst.y", "dst.magnitude", "dst.angle"};

/// Its destinations are those of a Gradient, in their order.
struct GradientOperation {
  WindowOptions check(const Check& check, const Task& task) const {
    const Argument first{kGradientNames[first_wanted(task)], task.dst[first_wanted(task)]};
    for (std::size_t k = 0; k < task.dst.size(); ++k) {
      if (!task.has_dst(k)) continue;
      const Argument result{kGradientNames[k], task.dst[k]};
      check.view(result);
      check.type_among(result, RealTypes::kTypes);
      check.channels_within(result, 1, 1);
      check.same_size(first, result);
    }
    check.enumerator("kernel.norm", kernel.norm, Norm::infinity);
    check_derivative(check, {1, 0, kernel.smoothing, kernel.size});
    const WindowCall call = call_for(task, options_of_task(check, task, options));
    call.anchor_in("the window", window());
    return call.options();
  }

  void run(const Task& task, const WindowOptions& own) const {
    WindowCall call = call_for(task, own);
    const auto derive = [&](int axis, const ImageView& to) {
      detail::differentiate(kName, call.source(), {1 - axis, axis, kernel.smoothing, kernel.size},
                            axis == 0 && kernel.negate_x ? -1 : 1, to, own, task.stream);
    };
    const auto rows_of = [&](int k) { return ResultRows(task.optional_dst(k), own); };
    const GradientRows rows{kernel.norm, rows_of(0), rows_of(1), rows_of(2), rows_of(3)};
    const bool in_floats = fits_float(call.src().type()) &&
                           std::ranges::all_of(task.dst, [](const ImageView& dst) { return fits_float(dst.type()); });
    // One derivative is quicker as a filter, and so are two of a larger window.
    const bool needs_own_kernel =
        !has_only_derivatives(task) || (task.has_dst(0) && task.has_dst(1) && kernel.size == 3);
    if (in_floats && needs_own_kernel && task.device.is_cuda() && !is_recorded(task.src[0])) {
      const WindowJob job = call.job_for(window(), call.anchor_in("the window", window()));
      bool is_done = false;
      on_gpu(task.device, [&] { is_done = cuda::gradient(job, taps_of(kernel), rows, task.stream); });
      if (is_done) return;
    }
    if (has_only_derivatives(task)) {
      if (task.has_dst(0)) derive(0, task.dst[0]);
      if (task.has_dst(1)) derive(1, task.dst[1]);
      return;
    }
    const Size size = call.dst().size();
    const int channels = call.src().channels();
    TypeSet<float, double>::visit(in_floats ? Type::f32 : Type::f64, [&]<class Real>(Real) {
      const Image across = Image::temporary(size, kTypeOf<Real>, channels, task.device, task.stream);
      const Image down = Image::temporary(size, kTypeOf<Real>, channels, task.device, task.stream);
      derive(0, across);
      derive(1, down);
      for_each_place(task.device, size, task.stream,
                     SteepestSlope<Real>{SourceRows(across), SourceRows(down), channels, rows});
    });
  }

  void describe(const Task& task, const WindowOptions& own, Stage& stage) const {
    WindowCall call = call_for(task, own);
    if (!has_only_derivatives(task))
      return describe_windows(call.job_for(window(), call.anchor_in("the window", window())), stage);
    // As stages of their own, they can be fused.
    run(task, own);
    stage.writes.clear();
  }

  static std::size_t first_wanted(const Task& task) {
    return task.has_dst(0) ? 0 : task.has_dst(1) ? 1 : task.has_dst(2) ? 2 : 3;
  }
  static bool has_only_derivatives(const Task& task) {
    return task.src[0].channels() == 1 && !task.has_dst(2) && !task.has_dst(3);
  }
  static WindowCall call_for(const Task& task, const WindowOptions& own) {
    return {kName, task.src[0], task.dst[first_wanted(task)], own, task.stream, WindowCall::Channels::joined};
  }
  Size window() const { return {kernel.size, kernel.size}; }

  static constexpr const char* kName = "gradient";
  GradientKernel kernel;
  WindowOptions options;
};

using PyramidTypes = TypeSet<u8, s8, u16, s16, u32, s32, Half, BFloat16, float, double>;

bool halve_on_gpu(WindowCall& call, const Kernel& kernel, Stream stream) {
  const Device device = call.dst().device();
  if (!device.is_cuda() || is_recorded(call.dst()) || call.dst().empty()) return false;
  constexpr Type kTapTypes[] = {Type::f32};
  const Size window{kernel.taps.width(), kernel.taps.width()};
  const WindowJob job = call.job_for(window, call.anchor_in("the taps", window, kMaxSeparableLength));
  const Taps taps = call.taps({"taps", kernel.taps}, kTapTypes);
  bool is_done = false;
  on_gpu(device,
         [&] { is_done = cuda::filter_and_halve(job, taps, call.finish(kernel.divisor * kernel.divisor), stream); });
  return is_done;
}

struct PyramidDown {
  static void check(const WindowCall& call, const Task& /*task*/) {
    call.refuse_anchor();
    call.check().type_among({"dst", call.dst()}, PyramidTypes::kTypes);
  }

  static void run(WindowCall& call, const Task& task) {
    constexpr float kTaps[] = {1, 4, 6, 4, 1};
    const ImageView& dst = call.dst();
    const Kernel taps{ConstSignalView(kTaps, 5, Type::f32), 16};
    if (halve_on_gpu(call, taps, task.stream)) return;
    const Image smooth = call.temporary({2 * dst.width() - 1, 2 * dst.height() - 1}, dst.type());
    separable_filter(call.source(), taps, taps, smooth, call.options(), task.stream);
    resize(smooth, dst,
           {.filter = Filter::nearest, .sampling = Sampling{{0, 2}, {0, 2}}, .keep_alpha = call.options().keep_alpha},
           task.stream);
  }
};

struct PyramidUp {
  static void check(const WindowCall& call, const Task& /*task*/) {
    call.refuse_anchor();
    call.check().type_among({"src", call.src()}, PyramidTypes::kTypes);
  }

  static void run(WindowCall& call, const Task& task) {
    // The filter on an image with zeros between its pixels is 1 3 3 1 on one whose pixels are doubled.
    constexpr float kTaps[] = {1, 3, 3, 1};
    const ImageView& dst = call.dst();
    const WindowOptions& options = call.options();
    const Offset corner{(options.origin.x >> 1) - 1, (options.origin.y >> 1) - 1};
    const Image part = call.temporary({dst.width() / 2 + 4, dst.height() / 2 + 4}, call.src().type());
    const Image doubled = call.temporary({2 * part.width(), 2 * part.height()}, part.type());
    pad(call.source(), part, {-corner.x, -corner.y, options.border, for_temporary(options).fill}, task.stream);
    resize(part, doubled, {.filter = Filter::nearest}, task.stream);
    const Kernel taps{ConstSignalView(kTaps, 4, Type::f32), 8};
    separable_filter(doubled, taps, taps, dst,
                     {.origin = {options.origin.x - 2 * corner.x, options.origin.y - 2 * corner.y},
                      .anchor = Offset{1, 1},
                      .truncate = options.truncate,
                      .keep_alpha = options.keep_alpha},
                     task.stream);
  }
};

}  // namespace

void gradient(const ConstImageBatch& src, const GradientKernel& kernel, const Gradient& dst,
              const WindowOptions& options, Stream stream) {
  constexpr const char* kName = GradientOperation::kName;
  if (!dst.x && !dst.y && !dst.magnitude && !dst.angle)
    Check(kName).fail(ErrorCode::null_pointer, "`dst` has none of x, y, magnitude and angle");
  submit({.name = kName, .channels = Channels::interleaved, .reaches_texels = true}, GradientOperation{kernel, options},
         {{"src", src}},
         {{kGradientNames[0], dst.x},
          {kGradientNames[1], dst.y},
          {kGradientNames[2], dst.magnitude},
          {kGradientNames[3], dst.angle}},
         stream);
}

void pyramid_down(const ConstImageBatch& src, const ImageBatch& dst, const WindowOptions& options, Stream stream) {
  submit_mixing(composite_traits("pyramid_down", src, options), Composite<PyramidDown>{options, {}}, {{"src", src}},
                dst, stream);
}

void pyramid_up(const ConstImageBatch& src, const ImageBatch& dst, const WindowOptions& options, Stream stream) {
  submit_mixing(composite_traits("pyramid_up", src, options), Composite<PyramidUp>{options, {}}, {{"src", src}}, dst,
                stream);
}

bool detail::correlate_with_bias(const ConstImageView& src, const Kernel& kernel, int bias, const ImageView& dst,
                                 const WindowOptions& options, Stream stream) {
  if (!dst.device().is_cuda() || dst.empty()) return false;
  constexpr Type kTapTypes[] = {Type::f32};
  WindowCall call("correlate", src, dst, options, stream);
  const Size window = kernel.taps.size();
  const WindowJob job = call.job_for(window, call.anchor_in("kernel", window));
  const DenseJob dense{call.taps({"kernel", kernel.taps}, kTapTypes), Accumulation::sum_of_products,
                       call.finish(kernel.divisor)};
  bool is_done = false;
  on_gpu(dst.device(), [&] { is_done = cuda::filter_directly(job, dense, stream, static_cast<float>(bias)); });
  return is_done;
}

bool detail::filter_and_halve(const ConstImageView& src, const Kernel& taps, const ImageView& dst,
                              const WindowOptions& options, Stream stream) {
  WindowCall call("pyramid", src, dst, options, stream);
  return halve_on_gpu(call, taps, stream);
}

void detail::enlarge_by_repetition(const ConstImageView& src, float rate, const ConstSignalView& taps,
                                   const ImageView& dst, const WindowOptions& options, Stream stream) {
  WindowCall call("pyramid", src, dst, options, stream);
  call.anchor_in("the taps", taps.size());
  if (dst.empty()) return;
  const auto count = static_cast<int>(taps.length());
  EnlargedPixel pixel{call.job_for({1, 1}, {}), rate, taps.row<float>(0), count, {}};
  for (int tap = 0, from_centre = -count / 2; tap < count; ++tap, ++from_centre)
    pixel.distances[tap] = static_cast<float>(from_centre) / rate / rate;
  for_each_place(dst.device(), dst.size(), stream, pixel, 128);
}

}  // namespace opp
