#include <algorithm>

#include "ops/geometry/resample/resample_cpu.hpp"
#include "ops/preprocess/job.hpp"

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/channels-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {
namespace {

/// Stored frames are resampled as they are, alpha and all. NV12 is converted a row at a time, and only the rows needed.
class FrameSource final : public RowSource {
 public:
  explicit FrameSource(const PreprocessJob& job) : RowSource(job.frame.rows), job_(job), frame_(job.frame) {}

  const u8* first_row(Item item) const override {
    if (frame_.is_nv12) return nullptr;
    return RowSource::first_row(item) + job_.crop_top * step + s64{job_.crop_left} * frame_.pixel_bytes;
  }

  void make_row(Item item, int y, u8* pixels) const override {
    const int row = job_.crop_top + y;
    nv12_row_to_rgb(frame_.matrix, RowSource::first_row(item) + row * step,
                    frame_.chroma.item(item.image, 0).row(row / 2), job_.crop_left, job_.plan.x.src_length, 3, pixels);
  }

 private:
  const PreprocessJob& job_;
  const FramePixels& frame_;
};

/// `channels` is the number that are interleaved in the rows that it gets.
template <class T>
class TensorSink final : public RowSink {
 public:
  TensorSink(const PreprocessJob& job, const Normalization& normalization, int channels)
      : job_(job),
        tensor_(job.tensor),
        normalization_(normalization),
        channels_(channels),
        width_(job.plan.x.dst_length) {
    for (int c = 0; c < 3; ++c) fill_[c] = saturate<T>(normalization(c, normalization.fill[c]));
  }

  void put(Item item, int y, const u8* pixels, u8* scratch) const override {
    if (job_.frame.type == Type::u8) {
      visit_int<1, 3, 4>(channels_, [&]<int C>(std::integral_constant<int, C>) {
        Array<u8*, C> planes;
        for (int c = 0; c < C; ++c) planes[c] = scratch + c * width_;
        split_row<u8, C>(pixels, planes, width_);
      });
      for (int c = 0; c < smaller(channels_, 3); ++c) put_channel(item, c, y, scratch + c * width_);
      return;
    }
    auto* levels = reinterpret_cast<float*>(scratch);
    for (int c = 0; c < smaller(channels_, 3); ++c) {
      LevelTypes::visit(job_.frame.type, [&]<class Level>(Level) {
        const Level* from = reinterpret_cast<const Level*>(pixels) + c;
        for (s64 x = 0; x < width_; ++x) levels[x] = saturate<float>(from[x * channels_]);
      });
      put_channel(item, c, y, levels);
    }
  }

 private:
  template <class Level>
  void put_channel(Item item, int channel, int y, Level* levels) const {
    const Flips flips = job_.flips(item.image);
    if (flips.left_right) std::reverse(levels, levels + width_);
    const s64 height = job_.plan.y.dst_length;
    const s64 bar_rows = tensor_.height - height;
    const bool is_gray = job_.frame.channel_step == 0 && !job_.frame.is_nv12;
    const int first = channel + static_cast<int>(item.plane);
    for (int c = first; c < (is_gray ? tensor_.channels : first + 1); ++c) {
      const auto row = [&](s64 index) {
        return reinterpret_cast<T*>(tensor_.rows.item(item.image, 0).row(index) + c * tensor_.channel_step);
      };
      T* out = row(job_.top + (flips.top_bottom ? height - 1 - y : y));
      std::fill(out, out + job_.left, fill_[c]);
      normalize(c, levels, out + job_.left);
      std::fill(out + job_.left + width_, out + tensor_.width, fill_[c]);
      // Each row of the picture takes its share of the bars above and below, which spreads them over the threads.
      for (s64 bar = divide_up(bar_rows * y, height); bar * height < bar_rows * (y + 1); ++bar)
        std::fill_n(row(bar < job_.top ? bar : bar + height), tensor_.width, fill_[c]);
    }
  }

  template <class Level>
  void normalize(int channel, const Level* __restrict levels, T* __restrict out) const {
    if constexpr (std::is_same_v<Level, T>) {
      if (std::is_integral_v<T> && keeps_levels_) return static_cast<void>(std::copy_n(levels, width_, out));
    }
    const Normalization normalization = normalization_;
    constexpr int kBlock = 32;
    const s64 width = width_;
    s64 x = 0;
    for (; x + kBlock <= width; x += kBlock) {
      prefetch_ahead<kBlock * sizeof(T)>(out + x);
      for (int i = 0; i < kBlock; ++i) out[x + i] = saturate<T>(normalization(channel, levels[x + i]));
    }
    for (; x < width; ++x) out[x] = saturate<T>(normalization(channel, levels[x]));
  }

  const PreprocessJob& job_;
  const TensorImage& tensor_;
  const Normalization& normalization_;
  int channels_;
  s64 width_;
  bool keeps_levels_ = normalization_.keeps_levels();
  Array<T, 3> fill_;
};

}  // namespace

void preprocess_stack(const PreprocessJob& job, const Normalization& normalization, s64 images) {
  const FramePixels& frame = job.frame;
  const int channels = frame.is_nv12 ? 3 : frame.pixel_bytes / size_of(frame.type);
  const int planes = channels == 1 && frame.channel_step != 0 ? 3 : 1;
  TensorTypes::visit(job.tensor.type, [&]<class T>(T) {
    resample(FrameSource(job), TensorSink<T>(job, normalization, channels),
             {frame.type, channels, job.plan.x, job.plan.y, images, planes});
  });
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(preprocess_stack);

void preprocess(const PreprocessJob& job, const Normalization& normalization, s64 images) {
  HWY_DYNAMIC_DISPATCH(preprocess_stack)(job, normalization, images);
}

}  // namespace opp::cpu
#endif
