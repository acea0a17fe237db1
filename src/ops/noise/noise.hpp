#pragma once

#include "core/elementary.hpp"
#include "ops/boxes.hpp"

namespace opp {

using NoiseTypes = TypeSet<u8, u16, Half, BFloat16, float, double>;

/// Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
OPP_HD Array<u32, 4> philox(Array<u32, 4> counter, u64 key) {
  auto low = static_cast<u32>(key);
  auto high = static_cast<u32>(key >> 32);
  OPP_UNROLL_ALL
  for (int round = 0; round < 10; ++round, low += 0x9e3779b9U, high += 0xbb67ae85U) {
    const u64 first = u64{0xd2511f53U} * counter[0];
    const u64 second = u64{0xcd9e8d57U} * counter[2];
    counter[0] = static_cast<u32>(second >> 32) ^ counter[1] ^ low;
    counter[1] = static_cast<u32>(second);
    counter[2] = static_cast<u32>(first >> 32) ^ counter[3] ^ high;
    counter[3] = static_cast<u32>(first);
  }
  return counter;
}

/// Box and Muller's transform. The second word's top 24 bits give an angle within a quarter of a turn of 0, where a
/// short series is exact enough, and its lowest bit turns that round.
OPP_HD Array<float, 2> normal_pair(u32 for_radius, u32 for_angle) {
  const float uniform = static_cast<float>(static_cast<s32>(for_radius >> 8) + 1) * 0x1p-24F;
  const float length = std::sqrt(-2 * logarithm_of(Split<float, true>(uniform)));
  const float radius = (for_angle & 1) != 0 ? -length : length;
  const float angle = static_cast<float>(static_cast<s32>(for_angle) >> 8) * (1.57079633F * 0x1p-23F);
  constexpr Array<double, 7> kCosine{1, -2, 24, -720, 40320, -3628800, 479001600};
  constexpr Array<double, 6> kSine{1, -6, 120, -5040, 362880, -39916800};
  return {radius * series<7>(angle * angle, [&](int n) { return 1 / kCosine[n]; }),
          radius * angle * series<6>(angle * angle, [&](int n) { return 1 / kSine[n]; })};
}

struct NoiseJob {
  /// One counter gives the noise of so many neighbours in a row of one channel.
  static constexpr int kRun = 4;

  /// What each image may have of its own.
  struct Own {
    u64 seed;
    float sigma;
    Rect box;
  };

  OPP_HD Own own() const {
    return {seeds.is_given() ? saturate<u64>(seeds[0]) : common.seed,
            sigmas.is_given() ? static_cast<float>(sigmas[0]) : common.sigma,
            boxes.is_given() ? own_box(boxes) : common.box};
  }

  template <class T>
  OPP_HD T noisy(T value, float noise) const {
    if constexpr (std::is_integral_v<T>) {
      // The order of these takes a NaN to the lower limit.
      const float limited = smaller(larger(-0x1p30F, noise), 0x1p30F);
      const s32 sum = value + static_cast<s32>(truncates ? std::trunc(limited) : std::nearbyint(limited));
      return static_cast<T>(clamped(sum, clips ? 0 : kLowest<s32>, clips ? kHighest<T> : kHighest<s32>));
    } else {
      const auto sum = saturate<RealFor<T>>(value) + noise;
      return saturate<T>(clips ? clamped<RealFor<T>>(sum, 0, 1) : sum);
    }
  }

  /// Makes kRuns runs of one channel, from x on. `plane` counts from the task's first.
  template <int kRuns>
  OPP_HD void add(const Own& own, int plane, int channel, s64 x, s64 y) const {
    constexpr int kCount = kRuns * kRun;
    const auto count = static_cast<int>(smaller<s64>(kCount, size.width - x));
    const auto begin = static_cast<int>(clamped<s64>(own.box.x - x, 0, count));
    const bool meets_box = y >= own.box.y && y < own.box.y + own.box.height;
    const int end = meets_box ? static_cast<int>(clamped<s64>(own.box.x + own.box.width - x, begin, count)) : begin;
    if (begin == end && src.row(y) == dst.row(y)) return;
    Array<float, kCount> noises{};
    if (begin < end) {
      const auto place = static_cast<u32>(first_plane + plane + channel);
      // Two loops, because a CPU's compiler vectorises neither if they are one.
      const auto first_run = static_cast<u32>(x / kRun);
      const auto high_bits = static_cast<u32>((x / kRun | y) >> 32);
      Array<u32, kCount> bits;
      for (int run = 0; run < kRuns; ++run) {
        const Array<u32, 4> words = philox({first_run + run, static_cast<u32>(y), place, high_bits}, own.seed);
        OPP_UNROLL_ALL
        for (int i = 0; i < kRun; ++i) bits[run * kRun + i] = words[i];
      }
      const float sigma = own.sigma;
      OPP_UNROLL
      for (int i = 0; i < kCount; i += 2) {
        const Array<float, 2> pair = normal_pair(bits[i], bits[i + 1]);
        noises[i] = std::fma(pair[0], sigma, mean);
        noises[i + 1] = std::fma(pair[1], sigma, mean);
      }
    }
    visit_anywhere(NoiseTypes(), type, [&]<class T>(T) {
      const T* from = reinterpret_cast<const T*>(src.row(y)) + x * channels + channel;
      T* to = reinterpret_cast<T*>(dst.row(y)) + x * channels + channel;
      Array<T, kCount> values{};
      OPP_UNROLL
      for (int i = 0; i < kCount && i < count; ++i) values[i] = from[i * channels];
      Array<T, kCount> changed;
      OPP_UNROLL
      for (int i = 0; i < kCount; ++i) changed[i] = noisy(values[i], noises[i]);
      OPP_UNROLL
      for (int i = 0; i < kCount && i < count; ++i) to[i * channels] = i >= begin && i < end ? changed[i] : values[i];
    });
  }

  SourceRows src;
  SinkRows dst;
  Size size;
  Type type;
  int channels;
  int first_plane;
  float mean;
  bool clips;
  bool truncates;
  Own common;
  ItemValue seeds;
  ItemValue sigmas;
  ItemValue boxes;
};

namespace cpu {
void add_noise(const NoiseJob& job);
}

namespace cuda {
void add_noise(const NoiseJob& job, Stream stream);
}

}  // namespace opp
