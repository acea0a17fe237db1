#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "npp/adapters/filters.hpp"
#include "ops/filter/variants.hpp"

namespace opp::npp {
namespace {

NppiSize size_of_mask(int mask_size) {
  constexpr std::pair<int, NppiSize> kSizes[] = {
      {NPP_MASK_SIZE_1_X_3, {1, 3}},     {NPP_MASK_SIZE_1_X_5, {1, 5}},    {NPP_MASK_SIZE_3_X_1, {3, 1}},
      {NPP_MASK_SIZE_5_X_1, {5, 1}},     {NPP_MASK_SIZE_3_X_3, {3, 3}},    {NPP_MASK_SIZE_5_X_5, {5, 5}},
      {NPP_MASK_SIZE_7_X_7, {7, 7}},     {NPP_MASK_SIZE_9_X_9, {9, 9}},    {NPP_MASK_SIZE_11_X_11, {11, 11}},
      {NPP_MASK_SIZE_13_X_13, {13, 13}}, {NPP_MASK_SIZE_15_X_15, {15, 15}}};
  for (const auto& [name, size] : kSizes) {
    if (name == mask_size) return size;
  }
  return {};
}

template <class Pair>
Pair along(Axis axis, int value, int other) {
  return axis == Axis::row ? Pair{value, other} : Pair{other, value};
}

/// NPP rounds signed results as it does unsigned ones: it adds just under a half, and truncates. The taps are whole.
void round_as_if_unsigned(Call& call, const Windowed& window, const float* taps, int divisor) {
  const ImageView& to = window.to;
  const ConstImageView numbers(taps, window.size, window.size.width * std::int64_t{sizeof(float)}, Type::f32, 1);
  const int bias = (divisor - 1) / 2;
  WindowOptions options = window.options;
  options.truncate = true;
  if (detail::correlate_with_bias(window.from, {numbers, static_cast<double>(divisor)}, bias, to, options,
                                  call.stream()))
    return;
  const Image sums = Image::temporary(to.size(), Type::f32, to.channels(), to.device(), call.stream());
  options.keep_alpha = false;
  correlate(window.from, {numbers}, sums, options, call.stream());
  // The excess keeps a whole quotient from falling short.
  const double scale = (1 + 0x1p-21) / divisor;
  convert(sums, to, {scale, bias * scale, Rounding::toward_zero, window.options.keep_alpha}, call.stream());
}

/// NPP's Gaussian taps of 3 to 15 pixels, from the centre outward, as its response to an impulse shows them. They are a
/// few units in the last place from the exact ones, which is enough to move a truncated result of 16 bits.
constexpr float kGaussianTaps[][8] = {
    {0.45186275F, 0.27406862F},
    {0.30575705F, 0.23691201F, 0.11020948F},
    {0.23301804F, 0.19969574F, 0.12569168F, 0.058103576F},
    {0.18871394F, 0.17019188F, 0.12483704F, 0.07447625F, 0.036137816F},
    {0.15872389F, 0.14740762F, 0.1180736F, 0.081571974F, 0.048605375F, 0.024979454F},
    {0.13702282F, 0.12961803F, 0.1097193F, 0.083108544F, 0.05633177F, 0.034166947F, 0.018544026F},
    {0.12057188F, 0.115468F, 0.10141649F, 0.081693366F, 0.06035263F, 0.040891867F, 0.025410257F, 0.014481457F},
};

void check_rate(float rate) {
  if (!(rate > 1 && rate <= 10)) throw Refusal(NPP_BAD_ARGUMENT_ERROR, "nRate must be over 1, and at most 10");
}

int whole_length(double length) {
  if (!(length >= 0 && length <= std::numeric_limits<int>::max()))
    throw Refusal(NPP_SIZE_ERROR, "the size is not positive, or does not fit an int");
  return static_cast<int>(length);
}

void check_level(int width, int height, float rate) {
  if (width < 0 || height < 0) throw Refusal(NPP_SIZE_ERROR, "nSrcROIWidth or nSrcROIHeight is negative");
  check_rate(rate);
}

}  // namespace

void convolve_pixels(Call& call, const Pixels& src, const Pixels& dst, Type taps_type, NppiSize roi, const void* taps,
                     NppiSize size, NppiPoint anchor, int divisor, const Edges& edges) {
  const Offset lead{std::int64_t{size.width} - 1 - anchor.x, std::int64_t{size.height} - 1 - anchor.y};
  Windowed window(call, src, call.view(dst, roi), edges, Extent(size), lead, dst.keeps_alpha());
  if (divisor == 0) throw Refusal(NPP_DIVISOR_ERROR, "nDivisor is 0");
  window.options.anchor = Offset{size.width - 1 - window.options.anchor->x, size.height - 1 - window.options.anchor->y};
  convolve(window.from, {window_numbers(call, "pKernel", taps, window.size, taps_type), static_cast<double>(divisor)},
           window.to, window.options, call.stream());
}

void convolve_line(Call& call, const Pixels& src, const Pixels& dst, Axis axis, Type taps_type, NppiSize roi,
                   const void* taps, int length, int anchor, int divisor, const Edges& edges) {
  const auto size = along<NppiSize>(axis, length, 1);
  if (length <= kMaxWindowLength)
    return convolve_pixels(call, src, dst, taps_type, roi, taps, size, along<NppiPoint>(axis, anchor, 0), divisor,
                           edges);
  // Only a separable filter takes so many taps. It wants them as real numbers, and not turned.
  const Windowed window(
      call, src, call.view(dst, roi), edges, Extent(size),
      axis == Axis::row ? Offset{length - std::int64_t{1} - anchor, 0} : Offset{0, length - std::int64_t{1} - anchor},
      dst.keeps_alpha());
  if (divisor == 0) throw Refusal(NPP_DIVISOR_ERROR, "nDivisor is 0");
  const ConstSignalView given = call.table("pKernel", taps, length, taps_type);
  const Image turned = Image::temporary({length, 1}, Type::f64, 1, given.device(), call.stream());
  convert(given, turned, {}, call.stream());
  mirror(turned, turned, Flip::left_right, {}, call.stream());
  constexpr double kOne = 1;
  const Kernel line{turned, static_cast<double>(divisor)};
  const Kernel across_line{ConstSignalView(&kOne, 1, Type::f64)};
  separable_filter(window.from, axis == Axis::row ? line : across_line, axis == Axis::row ? across_line : line,
                   window.to, window.options, call.stream());
}

void sum_line(Call& call, const Pixels& src, const Pixels& dst, Axis axis, NppiSize roi, int length, int anchor,
              const Edges& edges) {
  const auto [from, to, size, options] =
      Windowed(call, src, dst, roi, edges, along<NppiSize>(axis, length, 1), along<NppiPoint>(axis, anchor, 0));
  window_sum(from, size, to, options, call.stream());
}

void average_box(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, NppiSize size, NppiPoint anchor,
                 const Edges& edges, void* /*scratch*/) {
  const Windowed window(call, src, dst, roi, edges, size, anchor);
  box_filter(window.from, window.size, window.to, window.options, call.stream());
}

void blur_by_size(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, int mask_size, const Edges& edges) {
  const auto [from, to, size, options] = Windowed(call, src, dst, roi, edges, size_of_mask(mask_size));
  if (dst.type() == Type::u16 && size.width == size.height) {
    std::array<float, 15> taps{};
    for (int i = 0; i < size.width; ++i) taps.at(i) = kGaussianTaps[size.width / 2 - 1][std::abs(i - size.width / 2)];
    const Kernel kernel{ConstSignalView(taps.data(), size.width, Type::f32)};
    return separable_filter(from, kernel, kernel, to, options, call.stream());
  }
  gaussian_blur(from, {.sigma = 0.4 + 0.2 * static_cast<double>(std::max(size.width, size.height)), .window = size}, to,
                options, call.stream());
}

void blur_by_taps(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, int count, const float* taps,
                  const Edges& edges) {
  const auto [from, to, size, options] = Windowed(call, src, dst, roi, edges, {count, count});
  const Kernel kernel{call.table("pKernel", taps, count, Type::f32)};
  separable_filter(from, kernel, kernel, to, options, call.stream());
}

void pass_low(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, int mask_size, const Edges& edges) {
  Windowed window(call, src, dst, roi, edges, size_of_mask(mask_size));
  window.options.truncate = false;
  if (dst.type() != Type::s16) return box_filter(window.from, window.size, window.to, window.options, call.stream());
  const std::vector<float> ones(window.size.width * window.size.height, 1);
  round_as_if_unsigned(call, window, ones.data(), static_cast<int>(ones.size()));
}

void sharpen_pixels(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, const Edges& edges) {
  Windowed window(call, src, dst, roi, edges, {3, 3});
  window.options.truncate = false;
  const auto taps_of = [](float centre, float around) {
    return std::array{around, around, around, around, centre, around, around, around, around};
  };
  if (dst.type() == Type::s16) return round_as_if_unsigned(call, window, taps_of(16, -1).data(), 8);
  // NPP's integers are (16 centre - neighbours + 3) / 8, so ties go down. A centre that weighs a little less tips them:
  // it takes more from a positive sum than floats can lose in it, and less than an eighth.
  const auto taps = taps_of(dst.type() == Type::f32 ? 2 : 2 - 0x1p-20F, -0.125F);
  correlate(window.from, {{taps.data(), {3, 3}, 3 * sizeof(float), Type::f32, 1}}, window.to, window.options,
            call.stream());
}

void apply_fixed(Call& call, const Pixels& src, const Pixels& dst, FixedKernel small, FixedKernel large, NppiSize roi,
                 int mask_size, const Edges& edges) {
  const auto [from, to, size, options] = Windowed(call, src, dst, roi, edges, small_square(mask_size));
  correlate(from, fixed_kernel(size.width == 3 ? small : large), to, options, call.stream());
}

void derive(Call& call, const Pixels& src, const Pixels& dst, Derivative derivative, NppiSize roi, int mask_size,
            const Edges& edges) {
  const auto [from, to, size, options] = Windowed(call, src, dst, roi, edges, small_square(mask_size));
  derivative.size = static_cast<int>(size.width);
  // NPP's cross derivative takes y upward.
  detail::differentiate("differentiate", from, derivative, derivative.x * derivative.y != 0 ? -1 : 1, to, options,
                        call.stream());
}

void gradient_vectors(Call& call, const Pixels& src, const Pixels& x, const Pixels& y, const Pixels& magnitude,
                      const Pixels& angle, Smoothing smoothing, NppiSize roi, int mask_size, int norm,
                      const Edges& edges) {
  const auto wanted = [&](const Pixels& pixels) { return call.view_if_given(pixels, roi); };
  const std::optional<ImageView> views[] = {wanted(x), wanted(y), wanted(magnitude), wanted(angle)};
  const Gradient results{views[0], views[1], views[2], views[3]};
  const ImageView any = views[0] ? *views[0] : views[1] ? *views[1] : views[2] ? *views[2] : call.view(angle, roi);
  const NppiSize size = small_square(mask_size, smoothing == Smoothing::sobel);
  const Windowed window(call, src, any, edges, Extent(size), {size.width / 2, size.height / 2}, false);
  gradient(window.from, {smoothing, size.width, norm_of(norm), smoothing != Smoothing::scharr}, results, window.options,
           call.stream());
}

void descend_pyramid(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, float rate, int count,
                     const float* taps, const Edges& edges) {
  const ImageView to = call.view(dst, roi);
  call.view(src, edges.image);
  check_rate(rate);
  if (to.empty()) return;
  // Without a border, the pixels that may be read depend on the size of the smooth image.
  if (rate == 2 && edges.type != NPP_BORDER_NONE) {
    const Windowed window(call, src, to, edges, {count, count}, {count / 2, count / 2}, false);
    if (detail::filter_and_halve(window.from, {call.table("pKernel", taps, count, Type::f32)}, to, window.options,
                                 call.stream()))
      return;
  }
  const auto covered = [&](std::int64_t length) {
    return static_cast<std::int64_t>(std::ceil(static_cast<double>(length - 1) * rate)) + 1;
  };
  const Image smooth = Image::temporary({covered(to.width()), covered(to.height())}, Type::f32, to.channels(),
                                        to.device(), call.stream());
  const Image picked = Image::temporary(to.size(), Type::f32, to.channels(), to.device(), call.stream());
  const Windowed window(call, src, smooth, edges, {count, count}, {count / 2, count / 2}, false);
  const Kernel kernel{call.table("pKernel", taps, count, Type::f32)};
  separable_filter(window.from, kernel, kernel, smooth, window.options, call.stream());
  resize(smooth, picked, {.antialias = false, .sampling = Sampling{{0, rate}, {0, rate}}}, call.stream());
  convert(picked, to, {.rounding = Rounding::toward_zero}, call.stream());
}

void ascend_pyramid(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, float rate, int count,
                    const float* taps, const Edges& edges) {
  const auto [from, to, size, options] = Windowed(call, src, dst, roi, edges, {count, count});
  check_rate(rate);
  if (edges.type == NPP_BORDER_NONE) throw Refusal(NPP_NOT_SUPPORTED_MODE_ERROR, "eBorderType must name a border");
  detail::enlarge_by_repetition(from, rate, call.table("pKernel", taps, count, Type::f32), to,
                                {.border = options.border, .origin = options.origin, .truncate = true}, call.stream());
}

void descended_size(int width, int height, NppiSize* size, float rate) {
  require_pointer(size, "pDstSizeROI");
  check_level(width, height, rate);
  *size = {whole_length(std::floor((width - 1.0) / rate) + 1), whole_length(std::floor((height - 1.0) / rate) + 1)};
}

void ascended_sizes(int width, int height, NppiSize* least, NppiSize* most, float rate) {
  require_pointer(least, "pDstSizeROIMin");
  require_pointer(most, "pDstSizeROIMax");
  check_level(width, height, rate);
  const NppiSize largest{whole_length(width * double{rate}), whole_length(height * double{rate})};
  *least = {whole_length((width - 1.0) * rate), whole_length((height - 1.0) * rate)};
  *most = largest;
}

}  // namespace opp::npp
