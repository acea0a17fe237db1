#pragma once

/// @file
/// Sums from the start of an image or a signal up to each place.
///
/// Integers are summed exactly, and wrap around in an integer dst, where the difference of two sums is still right if
/// it fits. Floats are summed in doubles, in an order that depends only on the size and the kind of device.

#include "opp/signal_batch.hpp"

namespace opp {

/// The options of integral().
struct IntegralOptions {
  /// Sums the squares of the pixels.
  bool squares = false;
  /// A number that is added to every sum.
  double start = 0;
};

/// Makes an integral image, from which the sum of any rectangle takes four reads.
/// @param dst It is one pixel wider and higher than src, and dst(x, y) gets the sum of the pixels left of x and above
///   y. Its type has 32 or 64 bits, and is a float if src's is.
///
/// @code
/// const Image sums({641, 481}, Type::s32, 1, device);
/// integral(gray, sums);
/// @endcode
OPP_API void integral(const ConstImageBatch& src, const ImageBatch& dst, const IntegralOptions& options = {},
                      Stream stream = {});

/// The options of running_sum().
struct RunningSumOptions {
  /// Leaves each element out of its own sum, so that the first is 0.
  bool exclusive = false;
};

/// Makes the cumulative sums of signals: `dst[i]` is the sum of src up to i.
/// @param dst Its type is as for integral(), and it may be src.
///
/// @code
/// running_sum(values, values);  // along each row
/// @endcode
OPP_API void running_sum(const ConstSignalBatch& src, const SignalBatch& dst, const RunningSumOptions& options = {},
                         Stream stream = {});

/// The options of window_deviation().
struct WindowDeviationOptions {
  /// For an integer dst the deviation is truncated, and then divided by 2 to this power, with ties to even.
  int shift = 0;
};

/// Computes the standard deviation of each window inside an image. It comes from that window's pixels alone, and keeps
/// its precision at any offset.
/// @param window Its size in pixels.
/// @param dst Its size is src's less the window's, plus 1. dst(x, y) belongs to the window that starts there.
///
/// @code window_deviation(gray, {9, 9}, values.crop({0, 0, 632, 472})); @endcode
OPP_API void window_deviation(const ConstImageBatch& src, Size window, const ImageBatch& dst,
                              const WindowDeviationOptions& options = {}, Stream stream = {});

/// Computes the standard deviation of each window from two integral images. It is only as good as they are: exact for
/// integers, while an integral of floats has rounded away a deviation that is small beside its sums.
/// @param sums The integral of the image.
/// @param squares The integral of its squares.
/// @param window The window of dst's first pixel, in pixels. That of dst(x, y) is moved by x and y.
///
/// @code
/// const Image sums({641, 481}, Type::s64, 1, device), squares({641, 481}, Type::s64, 1, device);
/// integral(gray, sums);
/// integral(gray, squares, {.squares = true});
/// window_deviation(sums, squares, {0, 0, 9, 9}, values.crop({0, 0, 632, 472}));
/// @endcode
OPP_API void window_deviation(const ConstImageBatch& sums, const ConstImageBatch& squares, Rect window,
                              const ImageBatch& dst, const WindowDeviationOptions& options = {}, Stream stream = {});

}  // namespace opp
