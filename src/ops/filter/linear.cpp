#include <numbers>
#include <numeric>

#include "ops/filter/call.hpp"
#include "ops/filter/variants.hpp"
#include "ops/filter/weighing.hpp"

namespace opp {
namespace {

constexpr Type kTapTypes[] = {Type::s32, Type::f32, Type::f64};

FilterPlan plan_box(WindowCall& call, const Task& task, Size window, bool averages,
                    Finish::Kind kind = Finish::Kind::plain, Array<double, 3> numbers = {}) {
  const Offset anchor = call.anchor_in("window", window, kMaxRectangleLength);
  const Finish finish =
      call.finish(averages ? static_cast<double>(window.width * window.height) : 1, anchor, kind, numbers);
  FilterPlan plan = call.plan(window, anchor, BoxJob{finish, task.src_left, task.src_top});
  // Short boxes are quickest as taps, unless they are sums of small integers, or of those that doubles would round.
  const WindowJob& job = plan.work.job;
  const bool has_long_integers = !averages && (job.src_type == Type::s64 || job.src_type == Type::u64);
  if (!is_long(job) && !has_word_sums(job, finish) && !has_long_integers)
    plan.work.filter = SeparableJob{Taps::ones(), Taps::ones(), finish};
  return plan;
}

std::vector<double> bell_taps(double sigma, s64 length, double total) {
  std::vector<double> weights(length);
  const s64 middle = length / 2;
  for (int i = 0; i <= middle; ++i) weights[middle - i] = weights[middle + i] = bell_height(sigma, i);
  const double scale = total / std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight *= scale;
  return weights;
}

/// The largest sigmas along x and y of those that an Each may have.
Array<double, 2> largest_sigmas(const Each& each) {
  const ConstImageView& values = each.values().stack();
  if (values.device().is_cuda()) return {kMaxSigma, kMaxSigma};
  Array<double, 2> largest{};
  const auto count = static_cast<int>(values.width() * values.channels());
  // The checks come later, so this passes over what they will refuse.
  for (s64 i = 0; values.data() != nullptr && count > 0 && i < each.values().count(); ++i) {
    const ItemValue value(values.item(i, 0));
    for (int axis = 0; axis < 2; ++axis)
      largest[axis] = smaller(larger(largest[axis], value[smaller(axis, count - 1)]), kMaxSigma);
  }
  return largest;
}

/// Plans a Gaussian filter, whose second source has its sigmas if there is one for each image.
struct Blur {
  FilterPlan operator()(WindowCall& call, const Task& task) const {
    Array<double, 2> sigmas{sigma, sigma_y.value_or(sigma)};
    const ConstImageView& each = task.src[1];
    const bool has_pairs = each.width() * each.channels() == 2;
    const bool is_read_on_gpu = task.has_src(1) && task.device.is_cuda();
    if (task.has_src(1)) {
      call.refuse_anchor();
      check_each(
          call.check(), {"sigma", each}, has_pairs ? 2 : 1,
          window ? "finite numbers from 0 up" : "numbers from 0 to 1000, unless a window is given",
          window ? +[](double number) { return number >= 0 && std::isfinite(number); }
                 : +[](double number) { return number >= 0 && number <= kMaxSigma; });
      const ItemValue own(each);
      sigmas = is_read_on_gpu ? largest : Array<double, 2>{own[0], own[has_pairs ? 1 : 0]};
      if (!has_pairs && sigma_y) sigmas[1] = *sigma_y;
    }
    const auto length_for = [&](double own) {
      if (!(own >= 0 && (window ? std::isfinite(own) : own <= kMaxSigma)))
        call.check().fail(ErrorCode::option, "sigma is ", own, ", but must be from 0 to ", kMaxSigma,
                          " unless a window is given");
      return 2 * s64{bell_reach(smaller(own, kMaxSigma))} + 1;
    };
    Size size = window.value_or(Size{length_for(sigmas[0]), length_for(sigmas[1])});
    Offset anchor = call.anchor_in("the window", size, kMaxSeparableLength);
    if (size.width % 2 == 0 || size.height % 2 == 0)
      call.check().fail(ErrorCode::size, "the window is ", size, ", but must be odd");
    // Taps of 0 would spread a NaN along an axis that is to stay as it is.
    if (sigmas[0] == 0 && anchor.x == size.width / 2) {
      size.width = 1;
      anchor.x = 0;
    }
    if (sigmas[1] == 0 && anchor.y == size.height / 2) {
      size.height = 1;
      anchor.y = 0;
    }
    // A flat area must not lose a level when it is truncated.
    const double excess = call.computes_in_floats() ? 0x1p-21 : 0x1p-48;
    const double total = call.truncates() && kind == Finish::Kind::plain ? 1 + excess : 1;
    const Finish finish = call.finish(1, anchor, kind, numbers);
    if (!is_read_on_gpu) {
      const Taps across = call.taps(bell_taps(sigmas[0], size.width, total));
      const bool are_alike = sigmas[0] == sigmas[1] && size.width == size.height && total == 1;
      return call.plan(
          size, anchor,
          SeparableJob{across, are_alike ? across : call.taps(bell_taps(sigmas[1], size.height, 1)), finish});
    }
    FilterPlan plan = call.plan(size, anchor, SeparableJob{Taps::ones(), Taps::ones(), finish});
    plan.sigmas = {{},
                   has_pairs,
                   sigma_y.value_or(-1),
                   window.has_value(),
                   window || !each.device().is_cuda(),
                   window ? kInfinite<double> : kMaxSigma,
                   total};
    return plan;
  }

  double sigma;
  std::optional<double> sigma_y;
  std::optional<Size> window;
  /// Of the whole batch, so that all its images get one plan, and share their launches.
  Array<double, 2> largest;
  Finish::Kind kind;
  Array<double, 3> numbers;
};

void submit_blur(const char* name, const ConstImageBatch& src, const Gaussian& gaussian, const ImageBatch& dst,
                 const WindowOptions& options, Stream stream, Finish::Kind kind = Finish::Kind::plain,
                 Array<double, 3> numbers = {}) {
  const auto& [sigma, sigma_y, window, sigmas] = gaussian;
  Traits traits = window_traits(name, options);
  if (sigmas) traits.stacks = Stacks::on_gpu;
  const Blur blur{sigma, sigma_y, window, sigmas ? largest_sigmas(*sigmas) : Array<double, 2>(), kind, numbers};
  if (kind != Finish::Kind::plain) refuse_straight_alpha(Check(name), options.alpha);
  submit_mixing(traits, LinearFiltering{{options, blur}}, {{"src", src}, {"sigma", sigmas}}, dst, stream);
}

/// Whether the host can see that a row of taps has no 0 in the type that they are used in.
bool is_known_to_be_full(const ConstImageView& given, bool as_floats) {
  if (given.device().is_cuda()) return false;
  const Taps taps = Taps::of(given);
  for (int i = 0; i < given.width(); ++i) {
    if ((as_floats ? taps.at<float>(i, 0) : taps.at<double>(i, 0)) == 0) return false;
  }
  return true;
}

void apply_kernel(const char* name, bool reflects, const ConstImageBatch& src, const Kernel& kernel,
                  const ImageBatch& dst, const WindowOptions& options, Stream stream) {
  const auto choose = [reflects, divisor = kernel.divisor](WindowCall& call, const Task& task) {
    const ConstImageView& given = task.src[1];
    const Size window = given.size();
    Offset anchor = call.anchor_in("kernel", window);
    const Finish finish = call.finish(divisor);
    Taps taps = call.taps({"kernel", given}, kTapTypes);
    if (reflects) {
      taps = taps.reflected(static_cast<int>(window.width), static_cast<int>(window.height));
      anchor = {window.width - 1 - anchor.x, window.height - 1 - anchor.y};
    }
    // A row of taps gives the same sums either way, and a GPU shares more loads as a separable filter. That does not
    // skip taps of 0, which matters for floats.
    if (window.height == 1 && taps.type != Type::s32 &&
        (is_integer(call.src().type()) || is_known_to_be_full(given, call.computes_in_floats())))
      return call.plan(window, anchor, SeparableJob{taps, Taps::ones(), finish});
    return call.plan(window, anchor, DenseJob{taps, Accumulation::sum_of_products, finish});
  };
  submit_mixing(window_traits(name, options), LinearFiltering{{options, choose}},
                {{"src", src}, {"kernel", ConstImageBatch(kernel.taps), Role::other}}, dst, stream);
}

void apply_wiener(bool measures_noise, const ConstImageBatch& src, Size window, const Scalar& noise,
                  const ImageBatch& dst, const WindowOptions& options, Stream stream) {
  const auto choose = [=](WindowCall& call, const Task& task) {
    const Offset anchor = call.anchor_in("window", window);
    check_scalar(call.check(), "noise", noise, task, {"dst", call.dst()}, call.options().keep_alpha);
    const Scalar own = scalar_of_task(noise, task);
    Array<double, 4> variances{};
    for (int c = 0; c < call.dst().channels(); ++c) {
      variances[c] = own[c].real();
      if (!(variances[c] >= 0)) call.check().fail(ErrorCode::option, "noise has ", variances[c], ", but is a variance");
    }
    return call.plan(window, anchor,
                     WienerJob{variances, measures_noise, 1 / static_cast<double>(window.height),
                               1 / static_cast<double>(window.width), call.finish(1, anchor)});
  };
  Traits traits = window_traits("wiener_filter", options);
  if (noise.count() > 1) traits.by_plane = Variation::by_task;
  submit(traits, Filtering{options, choose}, {{"src", src}}, {{"dst", dst}}, stream);
}

/// With `is_square`, an axis that is neither smoothed nor derived has its taps of 0, and the anchor counts them.
void apply_derivative(const char* name, const ConstImageBatch& src, const Derivative& derivative, double sign,
                      bool is_square, const ImageBatch& dst, const WindowOptions& options, Stream stream) {
  submit_filter(name, src, dst, options, stream, [=](WindowCall& call, const Task& /*task*/) {
    check_derivative(call.check(), derivative);
    const auto taps_of = [&](int order) {
      return order == 0 && !is_square ? std::vector{1.0} : derivative_taps(order, derivative);
    };
    std::vector<double> across = taps_of(derivative.x);
    std::vector<double> down = taps_of(derivative.y);
    for (double& tap : across) tap *= sign;
    const Size window{std::ssize(across), std::ssize(down)};
    return call.plan(window, call.anchor_in("the window", window),
                     SeparableJob{call.taps(std::move(across)), call.taps(std::move(down)), call.finish(1)});
  });
}

}  // namespace

void check_derivative(const Check& check, const Derivative& derivative) {
  const auto [x, y, smoothing, size] = derivative;
  check.enumerator("the smoothing", smoothing, Smoothing::none);
  if (smaller(x, y) < 0 || larger(x, y) > 2)
    check.fail(ErrorCode::option, "the orders x and y are ", x, " and ", y, ", but must be from 0 to 2");
  if (size != 3 && ((smoothing != Smoothing::sobel && smoothing != Smoothing::none) || (size != 5 && size != 7)))
    check.fail(ErrorCode::option, "size is ", size, ", but must be 3, or for Sobel's smoothing or none 5 or 7");
}

/// A binomial filter with `order` of its factors 1 + z replaced by z - 1.
std::vector<double> derivative_taps(int order, const Derivative& derivative) {
  if (order == 0 && derivative.smoothing == Smoothing::scharr) return {3, 10, 3};
  if (order == 0 && derivative.smoothing == Smoothing::prewitt) return {1, 1, 1};
  std::vector<double> taps(derivative.size);
  if (order == 0 && derivative.smoothing == Smoothing::none) {
    taps[derivative.size / 2] = 1;
    return taps;
  }
  taps[0] = 1;
  for (int factor = 1; factor < derivative.size; ++factor) {
    for (int i = factor; i >= 0; --i) taps[i] = (i > 0 ? taps[i - 1] : 0) + (factor <= order ? -taps[i] : taps[i]);
  }
  return taps;
}

void correlate(const ConstImageBatch& src, const Kernel& kernel, const ImageBatch& dst, const WindowOptions& options,
               Stream stream) {
  apply_kernel("correlate", false, src, kernel, dst, options, stream);
}

void convolve(const ConstImageBatch& src, const Kernel& kernel, const ImageBatch& dst, const WindowOptions& options,
              Stream stream) {
  apply_kernel("convolve", true, src, kernel, dst, options, stream);
}

void separable_filter(const ConstImageBatch& src, const Kernel& across, const Kernel& down, const ImageBatch& dst,
                      const WindowOptions& options, Stream stream) {
  const auto choose = [divisor = across.divisor * down.divisor](WindowCall& call, const Task& task) {
    const Argument rows[] = {{"across", task.src[1]}, {"down", task.src[2]}};
    const Size window{rows[0].view.width(), rows[1].view.width()};
    const Offset anchor = call.anchor_in("the window of across and down", window, kMaxSeparableLength);
    if (rows[0].view.height() != 1 || rows[1].view.height() != 1)
      call.check().fail(ErrorCode::size, "across is ", rows[0].view.size(), " and down is ", rows[1].view.size(),
                        ", but each must be one row");
    const auto reals = std::span(kTapTypes).subspan(1);
    return call.plan(window, anchor,
                     SeparableJob{call.taps(rows[0], reals), call.taps(rows[1], reals), call.finish(divisor)});
  };
  submit_mixing(window_traits("separable_filter", options), LinearFiltering{{options, choose}},
                {{"src", src},
                 {"across", ConstImageBatch(across.taps), Role::other},
                 {"down", ConstImageBatch(down.taps), Role::other}},
                dst, stream);
}

void box_filter(const ConstImageBatch& src, Size window, const ImageBatch& dst, const WindowOptions& options,
                Stream stream) {
  const auto choose = [=](WindowCall& call, const Task& task) { return plan_box(call, task, window, true); };
  submit_mixing(window_traits("box_filter", options), LinearFiltering{{options, choose}}, {{"src", src}}, dst, stream);
}

void window_sum(const ConstImageBatch& src, Size window, const ImageBatch& dst, const WindowOptions& options,
                Stream stream) {
  submit_filter("window_sum", src, dst, options, stream,
                [=](WindowCall& call, const Task& task) { return plan_box(call, task, window, false); });
}

void gaussian_blur(const ConstImageBatch& src, const Gaussian& gaussian, const ImageBatch& dst,
                   const WindowOptions& options, Stream stream) {
  submit_blur("gaussian_blur", src, gaussian, dst, options, stream);
}

void unsharp_mask(const ConstImageBatch& src, const Unsharp& unsharp, const ImageBatch& dst,
                  const WindowOptions& options, Stream stream) {
  submit_blur("unsharp_mask", src, unsharp.blur, dst, options, stream, Finish::Kind::unsharp,
              {unsharp.amount, unsharp.threshold});
}

void adaptive_threshold(const ConstImageBatch& src, const AdaptiveThreshold& threshold, const ImageBatch& dst,
                        const WindowOptions& options, Stream stream) {
  submit_filter("adaptive_threshold", src, dst, options, stream, [=](WindowCall& call, const Task& task) {
    const auto& [window, delta, above, otherwise] = threshold;
    return plan_box(call, task, window, true, Finish::Kind::threshold, {delta, above, otherwise});
  });
}

void differentiate(const ConstImageBatch& src, const Derivative& derivative, const ImageBatch& dst,
                   const WindowOptions& options, Stream stream) {
  apply_derivative("differentiate", src, derivative, 1, derivative.smoothing != Smoothing::none, dst, options, stream);
}

void detail::differentiate(const char* operation, const ConstImageBatch& src, const Derivative& derivative, double sign,
                           const ImageBatch& dst, const WindowOptions& options, Stream stream) {
  apply_derivative(operation, src, derivative, sign, true, dst, options, stream);
}

Kernel fixed_kernel(FixedKernel name) {
  Check("fixed_kernel").enumerator("name", name, FixedKernel::roberts_up);
  static constexpr float kTaps[][25] = {
      {0, 1, 0, 1, -4, 1, 0, 1, 0},
      {-1, -1, -1, -1, 8, -1, -1, -1, -1},
      {-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, 24, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1},
      {-1, -3, -4, -3, -1, -3, 0, 6, 0, -3, -4, 6, 20, 6, -4, -3, 0, 6, 0, -3, -1, -3, -4, -3, -1},
      {-0.125, -0.125, -0.125, -0.125, 2, -0.125, -0.125, -0.125, -0.125},
      {-1, 0, 0, 0, 1},
      {0, 0, -1, 0, 1}};
  const s64 side = name == FixedKernel::high_pass5 || name == FixedKernel::laplace5 ? 5 : 3;
  return {{kTaps[static_cast<int>(name)], {side, side}, side * s64{sizeof(float)}, Type::f32, 1}};
}

void bilateral_filter(const ConstImageBatch& src, const Bilateral& bilateral, const ImageBatch& dst,
                      const WindowOptions& options, Stream stream) {
  submit_filter("bilateral_filter", src, dst, options, stream, [=](WindowCall& call, const Task& /*task*/) {
    const auto [radius, value_sigma, space_sigma, disc, stride, given_radius_y] = bilateral;
    const int radius_y = given_radius_y.value_or(radius);
    const auto rate = [](double sigma) { return static_cast<float>(-std::numbers::log2e / (2 * sigma * sigma)); };
    const auto value_scale = static_cast<float>(std::sqrt(std::numbers::log2e / 2) / value_sigma);
    const float value_factor = is_integer(call.src().type()) ? rate(value_sigma) : value_scale;
    const bool overflows = call.computes_in_floats() && !std::isfinite(value_factor + rate(space_sigma));
    if (!(value_sigma > 0 && space_sigma > 0) || overflows || stride < 1) {
      call.check().fail(ErrorCode::option, "value_sigma, space_sigma and stride are ", value_sigma, ", ", space_sigma,
                        " and ", stride, ", but must be positive");
    }
    call.refuse_anchor();
    const Size window{2 * s64{radius} + 1, 2 * s64{radius_y} + 1};
    return call.plan(window, call.anchor_in("the window of this radius", window),
                     BilateralJob{radius, radius_y, stride, disc, value_sigma, space_sigma, rate(value_sigma),
                                  value_scale, rate(space_sigma), call.finish(1)});
  });
}

void wiener_filter(const ConstImageBatch& src, Size window, const Scalar& noise, const ImageBatch& dst,
                   const WindowOptions& options, Stream stream) {
  apply_wiener(false, src, window, noise, dst, options, stream);
}

void detail::wiener_or_variance(const ConstImageBatch& src, Size window, const Scalar& noise, const ImageBatch& dst,
                                const WindowOptions& options, Stream stream) {
  apply_wiener(true, src, window, noise, dst, options, stream);
}

}  // namespace opp
