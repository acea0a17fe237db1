#include <atomic>

#include "cpu/parallel.hpp"
#include "ops/tone/adjust.hpp"

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int kBlock = 192;
using Block = Array<Array<float, kBlock>, 3>;

template <class T>
T* element_at(const ToneImage& image, s64 x, s64 y, int channel) {
  return reinterpret_cast<T*>(image.first + y * image.row_step + channel * image.channel_step) +
         x * image.pixel_elements;
}

// For planes of bytes, these two take half the time of the compiler's own loops. They return how far they got.

int load_levels(const u8* from, int count, float* to) {
  const hn::ScalableTag<float> floats;
  const hn::RebindToSigned<decltype(floats)> words;
  const auto lanes = static_cast<int>(hn::Lanes(floats));
  int i = 0;
  for (; i + lanes <= count; i += lanes) {
    const auto bytes = hn::LoadU(hn::Rebind<u8, decltype(floats)>(), from + i);
    hn::Store(hn::ConvertTo(floats, hn::PromoteTo(words, bytes)), floats, to + i);
  }
  return i;
}

/// The values are whole, and from 0 to 255.
int store_levels(const float* from, int count, u8* to) {
  const hn::ScalableTag<float> floats;
  const hn::RebindToUnsigned<decltype(floats)> words;
  const auto lanes = static_cast<int>(hn::Lanes(floats));
  int i = 0;
  for (; i + lanes <= count; i += lanes) {
    const auto in_low_bits = hn::BitCast(words, hn::Add(hn::Load(floats, from + i), hn::Set(floats, 0x1p23F)));
    const hn::Rebind<u8, decltype(floats)> bytes;
    hn::StoreU(hn::TruncateTo(bytes, in_low_bits), bytes, to + i);
  }
  return i;
}

HWY_NOINLINE void load(const ToneImage& image, s64 x, s64 y, int count, Block& __restrict block) {
  ToneTypes::visit(image.type, [&]<class T>(T) {
    if (image.is_interleaved()) {
      const T* __restrict from = element_at<T>(image, x, y, 0);
      for (s64 i = 0; i < count; ++i) {
        for (int c = 0; c < 3; ++c) block[c].values[i] = saturate<float>(from[3 * i + c]);
      }
      return;
    }
    for (int c = 0; c < 3; ++c) {
      const T* __restrict from = element_at<T>(image, x, y, c);
      int i = 0;
      if constexpr (std::is_same_v<T, u8>) i = load_levels(from, count, block[c].values);
      for (; i < count; ++i) block[c][i] = saturate<float>(from[i]);
    }
  });
}

HWY_NOINLINE void store(const Block& __restrict block, int channels, bool are_levels, const ToneImage& image, s64 x,
                        s64 y, int count) {
  ToneTypes::visit(image.type, [&, count]<class T>(T) {
    if (image.is_interleaved()) {
      T* __restrict to = element_at<T>(image, x, y, 0);
      for (s64 i = 0; i < count; ++i) {
        for (int c = 0; c < 3; ++c) to[3 * i + c] = saturate<T>(block[c].values[i]);
      }
      return;
    }
    for (int c = 0; c < channels; ++c) {
      T* __restrict to = element_at<T>(image, x, y, c);
      const float* __restrict from = block[c].values;
      int i = 0;
      if constexpr (std::is_same_v<T, u8>) i = are_levels ? store_levels(from, count, to) : 0;
      for (; i < count; ++i) to[i] = saturate<T>(from[i]);
    }
  });
}

/// Takes the image through some steps. If it `measures`, it returns the sum of the results' gray.
template <class Level>
s64 run_pass(const ToneImages& job, const Tones& tones, std::span<const ToneStep> steps, float mean, bool measures) {
  constexpr s64 kCostPerStep = 8;
  const bool stores = !measures || (tones.resumes && !steps.empty());
  std::atomic<s64> total = 0;
  for_each_segment(job.size, kCostPerStep * (std::ssize(steps) + 1), [&](s64 first, s64 y, s64 length) {
    const Tones own = tones;
    alignas(64) TonePixels<kBlock, Level> pixels{};
    s64 sum = 0;
    for (s64 x = first; x < first + length; x += kBlock) {
      const auto count = static_cast<int>(smaller<s64>(kBlock, first + length - x));
      load(job.src, x, y, count, pixels.values);
      for (const ToneStep& step : steps) pixels.apply(step, own, mean);
      if (measures) {
        sum += pixels.sum_of_gray(count, own.channels);
      } else {
        pixels.scale(own);
      }
      if (stores)
        store(pixels.values, own.channels, std::is_same_v<Level, u8> && (measures || !own.is_scaled), job.dst, x, y,
              count);
    }
    total += sum;
  });
  return total;
}

}  // namespace

void adjust_image(const AdjustJob& job, const Tones& tones) {
  ToneStep all[kMaxAdjustmentSteps];
  for (int i = 0; i < tones.steps; ++i) all[i] = tones.step(job.steps, i);
  const std::span<const ToneStep> steps(all, tones.steps);
  auto* pass = run_pass<float>;
  visit_level(job.src.type, [&]<class Level>(Level) { pass = run_pass<Level>; });
  const int contrast = tones.find_contrast(all);
  const bool measures = contrast < tones.steps;
  const float mean = measures ? tones.mean(pass(job, tones, steps.first(contrast), 0, true), job.size) : 0;
  const int done = measures && tones.resumes ? contrast : 0;
  pass({done > 0 ? job.dst : job.src, job.dst, job.size}, tones, steps.subspan(done), mean, false);
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(adjust_image);

void adjust_color(const AdjustJob& job, const Tones& tones) { HWY_DYNAMIC_DISPATCH(adjust_image)(job, tones); }

}  // namespace opp::cpu
#endif
