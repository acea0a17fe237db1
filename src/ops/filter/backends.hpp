#pragma once

// The filters of each back end. Those that return a bool do nothing, and return false, unless one pass can do the job;
// run_filter() then does it in several.

#include <optional>

#include "ops/device_copy.hpp"
#include "ops/filter/bell.hpp"
#include "ops/filter/rank.hpp"
#include "ops/filter/wiener.hpp"

namespace opp {

/// Up to this side, rows of a window stay in a cache, and sums of 16-bit integers fit 32 bits.
inline constexpr int kShortWindow = 255;

inline bool is_long(const WindowJob& job) { return larger(job.width, job.height) > kShortWindow; }
inline bool is_line(const WindowJob& job) { return job.width == 1 || job.height == 1; }

/// Whether the window is 3 x 3 or 5 x 5.
inline bool is_small_square(const WindowJob& job) {
  return job.width == job.height && (job.width == 3 || job.width == 5);
}

/// A Gaussian filter whose sigmas are read on the GPU. The job's window is the largest that they may call for.
struct ItemSigmas {
  ItemValue values;
  /// Whether a value has a sigma for each axis. Otherwise that for y is `sigma_y`, unless this is negative.
  bool has_pairs;
  double sigma_y;
  /// Whether the job's window is that of every item, and whether some item needs all of it.
  bool has_window;
  bool is_tight;
  double most_sigma;
  /// What the taps across add up to.
  double total;
};

namespace cpu {

struct WindowStack;

bool filter(const WindowStack& job, const SeparableJob& separable);
bool filter(const WindowStack& job, const DenseJob& dense);
bool filter(const WindowStack& job, const BoxJob& box);
bool filter(const WindowStack& job, const BilateralJob& bilateral);
bool filter(const WindowStack& job, const WienerJob& wiener);
bool filter(const WindowStack& job, const ExtremeJob& extreme);
bool filter(const WindowStack& job, const RankJob& selection);

/// For a short window, from floats to floats, or from bytes if the sums are small.
bool filter_with_few_taps(const WindowStack& job, const SeparableJob& separable);

/// One of the two passes of a box of integers. The first writes u32 sums of keys.
void sum_lines(const WindowStack& pass, const WindowJob& whole, const Finish& finish);

}  // namespace cpu

namespace cuda {

bool filter(const WindowJob& job, const SeparableJob& separable, Stream stream);
bool filter(const WindowJob& job, const DenseJob& dense, Stream stream);
bool filter(const WindowJob& job, const BoxJob& box, Stream stream);
bool filter(const WindowJob& job, const BilateralJob& bilateral, Stream stream);
bool filter(const WindowJob& job, const WienerJob& wiener, Stream stream);
bool filter(const WindowJob& job, const ExtremeJob& extreme, Stream stream);
bool filter(const WindowJob& job, const RankJob& selection, Stream stream);

void sum_lines(const WindowJob& pass, const WindowJob& whole, const Finish& finish, Stream stream);

/// The finish is plain.
void blur(const WindowJob& job, const ItemSigmas& sigmas, const Finish& finish, Stream stream);

// These take a short window if they are the quickest way for it. With a first term for the sums, any of
// 16-bit integers is taken.
bool filter_directly(const WindowJob& job, const SeparableJob& separable, Stream stream);
bool filter_directly(WindowJob job, DenseJob dense, Stream stream, std::optional<float> first_term = {});
bool filter_directly(const WindowJob& job, const ExtremeJob& extreme, Stream stream);
bool filter_directly(const WindowJob& job, const BilateralJob& bilateral, Stream stream);
/// With `taps` along both axes. The windows of neighbouring results lie two pixels apart.
bool filter_and_halve(const WindowJob& job, const Taps& taps, const Finish& finish, Stream stream);

// The same for squares of up to 17 and of up to 7 a side.
bool filter_in_strips(const WindowJob& job, const SeparableJob& separable, Stream stream);
bool filter_in_strips(const WindowJob& job, const ExtremeJob& extreme, Stream stream);

/// A plain finish in floats, for a square window that bands take.
bool filter_in_bands(const WindowJob& job, const SeparableJob& separable, Stream stream);
/// A sum of products over 3 x 3, in floats.
void filter_in_bands(const WindowJob& job, const DenseJob& dense, Stream stream);
/// A row or a column of `taps`, if bands are quicker than tiles for that.
bool filter_line_in_bands(const WindowJob& job, const Taps& taps, const Finish& finish, Stream stream);
/// The mean of 3 x 3 or 5 x 5, from u8 to u8.
void average_in_bands(const WindowJob& job, bool truncates, Stream stream);
/// The least of 3 x 3 or 5 x 5, or the median of 3 x 3, for keys of up to 32 bits.
void select_in_bands(const WindowJob& job, const Keying& keying, bool median, Stream stream);

/// For keys of up to 32 bits, if the window is small or is that of a median of up to 11 x 11.
bool select_by_network(const WindowJob& job, const Keying& keying, int rank, Stream stream);

// These compute in doubles, if the window fits a patch.
bool filter_in_patches(const WindowJob& job, const SeparableJob& separable, Stream stream);
bool filter_in_patches(const WindowJob& job, const DenseJob& dense, Stream stream);

}  // namespace cuda

}  // namespace opp
