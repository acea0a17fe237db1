#pragma once

/// @file
/// Random noise that is the same on every device.

#include <cstdint>
#include <optional>

#include "opp/batch.hpp"

namespace opp {

/// The distribution and the seed of add_noise().
struct Noise {
  /// The standard deviation, in the image's own levels.
  double sigma = 1;
  /// The mean, in the image's own levels.
  double mean = 0;
  /// Chooses the noise, and is from 0 to 2^53. Images with equal seeds get equal noise.
  std::uint64_t seed = 0;
  /// If given, a `sigma` for each image.
  std::optional<Each> sigmas = {};
  /// If given, a `seed` for each image. On a GPU, it is rounded and limited to the range of u64.
  std::optional<Each> seeds = {};
};

/// The options of add_noise().
struct NoiseOptions {
  /// If given, the x, y, width and height of the part of each image that gets noise, in pixels, as in fill_boxes(). The
  /// rest is copied.
  std::optional<Each> box = {};
  /// Limits integers to their range, and floats to between 0 and 1. Otherwise integers wrap around.
  bool clip = true;
  /// Rounds the noise of an integer image toward 0, as torchvision does, and not to the nearest.
  bool truncate = false;
};

/// Adds Gaussian noise to images of u8, u16 or floats. dst may be src. An element's noise depends only on the seed, its
/// position and its channel: it is Box and Muller's transform of Philox4x32-10, in f32, and so within 5.8 sigmas.
/// @param noise Its sigma, its mean and its seed.
///
/// @code add_noise(photo, {.sigma = 10, .seed = 7}, picture); @endcode
OPP_API void add_noise(const ConstImageBatch& src, const Noise& noise, const ImageBatch& dst,
                       const NoiseOptions& options = {}, Stream stream = {});

}  // namespace opp
