#pragma once

/// @file
/// Filters, which make each pixel from a window of the source. docs/filters.md has their formulas, and WindowOptions
/// their borders. Unless a function says otherwise, dst may have another type than src.

#include <optional>

#include "opp/batch.hpp"
#include "opp/window.hpp"

namespace opp {

/// The weights of a linear filter.
struct Kernel {
  /// The weights: one channel of s32, f32 or f64, in host memory or on the device that does the work.
  ConstImageView taps;
  /// The number that the sum of their products with the pixels is divided by.
  double divisor = 1;
};

/// Filters with any kernel: each result is the sum of a window's pixels, each times the tap that lies over it.
/// @param kernel The weights. A tap of 0 is left out, even over a NaN.
///
/// @code
/// const float taps[3][3] = {{1, 2, 1}, {2, 4, 2}, {1, 2, 1}};
/// correlate(photo, {.taps = {taps, {3, 3}, sizeof(taps[0]), Type::f32, 1}, .divisor = 16}, picture);
/// @endcode
OPP_API void correlate(const ConstImageBatch& src, const Kernel& kernel, const ImageBatch& dst,
                       const WindowOptions& options = {}, Stream stream = {});

/// Convolves with any kernel, which is correlate() with the kernel turned by half a turn.
/// @param kernel The weights. The anchor counts in the kernel as it is given.
///
/// @code convolve(gray, fixed_kernel(FixedKernel::roberts_down), values); @endcode
OPP_API void convolve(const ConstImageBatch& src, const Kernel& kernel, const ImageBatch& dst,
                      const WindowOptions& options = {}, Stream stream = {});

/// Correlates with the outer product of two rows of taps, at a cost that grows with the sum of their lengths.
/// @param across One row of f32 or f64, for the horizontal pass.
/// @param down One row of f32 or f64, for the vertical pass.
///
/// @code
/// const float taps[] = {1, 4, 6, 4, 1};
/// const Kernel binomial{.taps = ConstSignalView(taps, 5, Type::f32), .divisor = 16};
/// separable_filter(photo, binomial, binomial, picture);
/// @endcode
OPP_API void separable_filter(const ConstImageBatch& src, const Kernel& across, const Kernel& down,
                              const ImageBatch& dst, const WindowOptions& options = {}, Stream stream = {});

/// Blurs images by taking the mean of each window.
/// @param window Its size in pixels, up to kMaxRectangleLength a side.
///
/// @code box_filter(photo, {5, 5}, picture); @endcode
OPP_API void box_filter(const ConstImageBatch& src, Size window, const ImageBatch& dst,
                        const WindowOptions& options = {}, Stream stream = {});

/// Sums the pixels of each window. A sum of integers is exact wherever dst holds it.
/// @param window Its size in pixels, up to kMaxRectangleLength a side.
///
/// @code window_sum(gray, {15, 15}, values); @endcode
OPP_API void window_sum(const ConstImageBatch& src, Size window, const ImageBatch& dst,
                        const WindowOptions& options = {}, Stream stream = {});

/// The largest sigma, in pixels, that needs no window to be given.
inline constexpr double kMaxSigma = 1000;

/// The longest side of a separable filter's window, in pixels, which is that of the largest sigma.
inline constexpr std::int64_t kMaxSeparableLength = 8001;

/// The width of a Gaussian blur.
struct Gaussian {
  /// The standard deviation, in pixels. A sigma of 0 leaves its axis as it is.
  double sigma = 1;
  /// The vertical standard deviation, in pixels; by default `sigma`.
  std::optional<double> sigma_y = {};
  /// The window's size in pixels, which is odd. By default it reaches 4 sigmas to each side, rounded to the nearest
  /// pixel, as in SciPy.
  std::optional<Size> window = {};
  /// If given, a value for each image: one number in place of `sigma`, or two in place of `sigma` and `sigma_y`. The
  /// window is then centred, and takes no anchor. In GPU memory, a number that is negative or NaN counts as 0, and
  /// without a window one above kMaxSigma counts as that.
  std::optional<Each> sigmas = {};
};

/// Blurs images with a Gaussian.
/// @param gaussian Its sigma, and perhaps its window.
///
/// @code gaussian_blur(photo, {.sigma = 2}, picture, {.border = Border::mirror}); @endcode
OPP_API void gaussian_blur(const ConstImageBatch& src, const Gaussian& gaussian, const ImageBatch& dst,
                           const WindowOptions& options = {}, Stream stream = {});

/// How a derivative is smoothed across its direction.
enum class Smoothing {
  sobel,    ///< By 1 2 1, or a longer row of binomial coefficients.
  scharr,   ///< By 3 10 3, which treats all directions most nearly alike.
  prewitt,  ///< By 1 1 1.
  none      ///< Not at all, so that a derivative along x reads one row.
};

/// Which derivative differentiate() takes. It is positive where the image grows to the right or downward, and is not
/// normalised.
struct Derivative {
  /// The order along x, from 0 to 2.
  int x = 0;
  /// The order along y, from 0 to 2.
  int y = 0;
  /// Whose kernel it is.
  Smoothing smoothing = Smoothing::sobel;
  /// The side of the kernel in pixels: 3, or for Sobel's smoothing and for none also 5 or 7.
  int size = 3;
};

/// Takes a derivative of each channel, with the kernel of Sobel, Scharr or Prewitt.
/// @param derivative Its orders and its kernel.
/// @param dst Give it a signed type to keep the negative slopes.
///
/// @code differentiate(gray, {.x = 1}, values); @endcode
OPP_API void differentiate(const ConstImageBatch& src, const Derivative& derivative, const ImageBatch& dst,
                           const WindowOptions& options = {}, Stream stream = {});

/// The kernels that fixed_kernel() has.
enum class FixedKernel {
  laplace,       ///< The four neighbours, less four times the pixel.
  high_pass3,    ///< Eight times the pixel, less its eight neighbours.
  high_pass5,    ///< NPP's high pass of 5 x 5.
  laplace5,      ///< NPP's Laplacian of 5 x 5, which is positive on a peak.
  sharpen,       ///< The pixel, and an eighth of high_pass3.
  roberts_down,  ///< The pixel, less its neighbour above on the left.
  roberts_up,    ///< The pixel, less its neighbour above on the right.
};

/// Gives a well-known kernel, for correlate().
/// @param name Which kernel.
///
/// @code correlate(photo, fixed_kernel(FixedKernel::sharpen), picture); @endcode
OPP_API Kernel fixed_kernel(FixedKernel name);

/// How the length of a gradient (x, y) is measured.
enum class Norm {
  l2,       ///< `sqrt(x^2 + y^2)`
  l1,       ///< `|x| + |y|`
  infinity  ///< `max(|x|, |y|)`
};

/// Where gradient() writes its results. Give those that you want, each of one channel and all of one size.
struct Gradient {
  /// If given, it gets the derivative along x.
  std::optional<ImageBatch> x = {};
  /// If given, it gets the derivative along y.
  std::optional<ImageBatch> y = {};
  /// If given, it gets the gradient's length.
  std::optional<ImageBatch> magnitude = {};
  /// If given, it gets the gradient's direction, in radians from x toward y, from -pi to pi.
  std::optional<ImageBatch> angle = {};
};

/// How gradient() takes its derivatives.
struct GradientKernel {
  /// Whose kernel they use.
  Smoothing smoothing = Smoothing::sobel;
  /// The side of that kernel, in pixels.
  int size = 3;
  /// How the gradient's length is measured.
  Norm norm = Norm::l2;
  /// Makes x positive where the image grows to the left.
  bool negate_x = false;
};

/// Computes both derivatives, their length and their direction in one pass.
/// @param src 1 to 4 channels, of which each pixel takes the first with the longest gradient.
/// @param kernel The derivatives' kernel, and the norm.
///
/// @code gradient(photo, {.smoothing = Smoothing::scharr}, {.magnitude = values}); @endcode
OPP_API void gradient(const ConstImageBatch& src, const GradientKernel& kernel, const Gradient& dst,
                      const WindowOptions& options = {}, Stream stream = {});

/// The parameters of unsharp_mask().
struct Unsharp {
  /// The blur, whose sigma sets how large the sharpened details are.
  Gaussian blur = {};
  /// The factor by which the details are added again.
  double amount = 1;
  /// A pixel that is fewer than this many levels from the blurred one stays as it is.
  double threshold = 0;
};

/// Sharpens images by adding what a blur takes away: `src + amount * (src - blurred)`.
/// @param unsharp The blur, the amount and the threshold.
///
/// @code unsharp_mask(photo, {.blur = {.sigma = 2}, .amount = 0.8}, picture); @endcode
OPP_API void unsharp_mask(const ConstImageBatch& src, const Unsharp& unsharp, const ImageBatch& dst,
                          const WindowOptions& options = {}, Stream stream = {});

/// The parameters of adaptive_threshold().
struct AdaptiveThreshold {
  /// The size of the neighbourhood whose mean is taken, in pixels.
  Size window = {3, 3};
  /// How many levels below that mean the threshold lies.
  double delta = 0;
  /// The level that a pixel above the threshold gets.
  double above = 255;
  /// The level that any other pixel gets.
  double otherwise = 0;
};

/// Thresholds each pixel against the mean around it, which copes with uneven lighting.
/// @param threshold The window, the offset from its mean, and the two results.
///
/// @code adaptive_threshold(gray, {.window = {31, 31}, .delta = 5}, mask); @endcode
OPP_API void adaptive_threshold(const ConstImageBatch& src, const AdaptiveThreshold& threshold, const ImageBatch& dst,
                                const WindowOptions& options = {}, Stream stream = {});

/// The parameters of bilateral_filter().
struct Bilateral {
  /// How far the window reaches to each side, in pixels. Its side is twice that, plus 1.
  int radius = 2;
  /// The sigma of the weight by difference, in levels. Edges that are much higher than this stay sharp.
  double value_sigma = 30;
  /// The sigma of the weight by distance, in pixels.
  double space_sigma = 2;
  /// Leaves out the pixels beyond the radius, as OpenCV does.
  bool disc = false;
  /// Takes only the pixels whose offsets are multiples of this.
  int stride = 1;
  /// How far the window reaches up and down, in pixels; by default `radius`.
  std::optional<int> radius_y = {};
};

/// Smooths images and keeps their edges, by weighting each neighbour by its distance and by its difference. A neighbour
/// that is NaN or infinite has no weight, and such a pixel stays as it is.
/// @param bilateral The window and the two sigmas.
///
/// @code bilateral_filter(photo, {.radius = 3, .value_sigma = 20}, picture); @endcode
OPP_API void bilateral_filter(const ConstImageBatch& src, const Bilateral& bilateral, const ImageBatch& dst,
                              const WindowOptions& options = {}, Stream stream = {});

/// Removes noise where an image is flat, and less where it has detail. With the mean and the variance of each window,
/// the result is `mean + (src - mean) * max(variance - noise, 0) / variance`.
/// @param window Its size in pixels.
/// @param noise The variance of the noise, in levels squared.
///
/// @code wiener_filter(photo, {5, 5}, 100, picture); @endcode
OPP_API void wiener_filter(const ConstImageBatch& src, Size window, const Scalar& noise, const ImageBatch& dst,
                           const WindowOptions& options = {}, Stream stream = {});

/// Sorts each window and takes the value at one place. src and dst have one type. NaN sorts above infinity, whatever
/// its sign and payload.
/// @param window Its size in pixels.
/// @param rank The index of the value in the sorted window, so 0 gives the minimum.
///
/// @code
/// rank_filter(photo, {5, 5}, 6, picture);  // the lower quartile
/// @endcode
OPP_API void rank_filter(const ConstImageBatch& src, Size window, std::int64_t rank, const ImageBatch& dst,
                         const WindowOptions& options = {}, Stream stream = {});

/// Takes the median of each window, which removes specks and keeps edges. Of an even number of pixels, it takes the
/// upper of the middle two. src and dst have one type.
/// @param window Its size in pixels.
///
/// @code median_filter(photo, {3, 3}, picture); @endcode
OPP_API void median_filter(const ConstImageBatch& src, Size window, const ImageBatch& dst,
                           const WindowOptions& options = {}, Stream stream = {});

/// Halves the resolution after a blur by the filter 1 4 6 4 1. Pixel i of dst lies on pixel 2 i of src.
/// @param options It takes no anchor.
///
/// @code pyramid_down(photo.crop({0, 0, 320, 240}), thumbnail); @endcode
OPP_API void pyramid_down(const ConstImageBatch& src, const ImageBatch& dst, const WindowOptions& options = {},
                          Stream stream = {});

/// Doubles the resolution by the filter 1 4 6 4 1. Pixel i of src lies on pixel 2 i of dst.
/// @param options It takes no anchor, and its origin counts in pixels of twice src's resolution.
///
/// @code pyramid_up(thumbnail, picture.crop({0, 0, 320, 240})); @endcode
OPP_API void pyramid_up(const ConstImageBatch& src, const ImageBatch& dst, const WindowOptions& options = {},
                        Stream stream = {});

}  // namespace opp
