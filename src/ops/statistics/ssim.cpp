#include "ops/statistics/ssim.hpp"

#include <numeric>

#include "cpu/parallel.hpp"
#include "opp/detail/gradients.hpp"
#include "ops/statistics/channels.hpp"
#include "ops/statistics/listed.hpp"
#include "ops/statistics/ssim_tile.hpp"

namespace opp {
namespace {

SsimJob job_for(Type type, Type dst_type, const SsimOptions& options) {
  const bool is_uniform = options.window == SsimWindow::uniform;
  const double peak = options.peak.value_or(range_of(type));
  const double unit = std::ldexp(1.0, -std::ilogb(peak));
  const bool has_pivots =
      !is_integer(type) || 2 * std::pow(range_of(type), 2) > SsimJob::kMostSquares * std::pow(options.k2 * peak, 2);
  SsimJob job{.type = type,
              .dst_type = dst_type,
              .scales = options.multiscale ? kSsimScales : 1,
              .has_pivots = has_pivots,
              .margin = is_uniform ? 3 : 5,
              .long_taps = taps_of(options.window),
              .unit = unit,
              .correction = is_uniform ? 49.0F / 48 : 1,
              .c1 = static_cast<float>(std::pow(options.k1 * peak * unit, 2)),
              .c2 = static_cast<float>(std::pow(options.k2 * peak * unit, 2))};
  for (int i = 0; i < kSsimTaps; ++i) job.taps[i] = static_cast<float>(job.long_taps[i]);
  return job;
}

SsimJob unsigned_job_for(Size size, bool multiscale) {
  SsimJob job = job_for(Type::u8, Type::f32, {.multiscale = multiscale});
  job.leads = job.drops_sign = true;
  job.raises_windows = multiscale;
  job.margin = 0;
  if (!multiscale) job.first_shrink = static_cast<int>(larger<s64>((smaller(size.width, size.height) + 128) / 256, 1));
  return job;
}

void compare_on_cpu(const SsimJob& job, const SsimImages& images, int channel) {
  const double result = job.result(images.size, [&](int scale) {
    const SsimPlane from = job.plane_at(images, channel, scale - 1);
    const SsimPlane plane = job.plane_at(images, channel, scale);
    if (job.shrink_at(scale) > 1 && plane.size.width > 0) {
      cpu::for_each_segment({plane.size.width, 2 * plane.size.height}, 32, [&](s64 first, s64 y, s64 count) {
        for (s64 x = first; x < first + count; ++x) job.shrink(from, scale, plane.size, x, y, images.shrunk(scale));
      });
    }
    const auto sum = job.type == Type::f64 ? cpu::sum_similarities_in_doubles : cpu::sum_similarities;
    return sum(job, plane, scale, images.sums(scale));
  });
  write_as(images.dst, job.dst_type, result);
}

/// With `pairs`, src and other tell only the format and the largest size. The stream carries the images.
void compare(const SsimJob& job, const ConstImageView& src, const ConstImageView& other, const ListedPairs* pairs,
             const ImageView& dst, Stream stream) {
  stream = with_planes(stream, all_channels(src));
  SsimImages images{{src, src}, {other, src}, pairs != nullptr ? pairs->most : src.size(), {}, {}, {}, {}};
  images.dst = ItemPointer(dst.row<u8>(0), dst.spacing().image_step, size_of(dst.type()));
  s64 doubles = 0;
  for (int scale = 0; scale < job.scales; ++scale) {
    const Size size = job.size_at(images.size, scale);
    const Size tiles = job.tiles_at(images.size, scale);
    images.sums_at[scale] = doubles;
    images.shrunk_at[scale] = doubles += tiles.width * tiles.height;
    if (job.shrink_at(scale) > 1) doubles += 2 * size.width * size.height * job.shrunk_bytes() / s64{sizeof(double)};
  }
  if (dst.device().is_cuda()) {
    const Temporary<double> scratch(doubles, dst.device(), stream);
    images.scratch = scratch.items();
    return on_gpu(dst.device(), [&] { cuda::ssim(job, images, pairs, stream); });
  }
  for_each_plane(stream, 32 * images.size.width * images.size.height, [&](s64 image, int channel) {
    const Temporary<double> scratch(doubles, dst.device(), {});
    SsimImages own = images;
    const ImagesToCompare pair = pairs != nullptr
                                     ? pairs->at(image)
                                     : ImagesToCompare{images.src.rows.item(image, channel),
                                                       images.other.rows.item(image, channel), images.size};
    own.src.rows = pair.src;
    own.other.rows = pair.other;
    own.size = pair.size;
    own.dst = images.dst.at(image, channel);
    own.scratch = scratch.data();
    compare_on_cpu(job, own, channel);
  });
}

struct Ssim {
  void check(const Check& check, const Task& task) const {
    const Argument src{"src", task.src[0]};
    const Argument other{"other", task.src[1]};
    const Argument dst{"dst", task.dst[0]};
    check.type_among(src, SsimTypes::kTypes);
    check.same_type(src, other);
    check_broadcast(check, other, src);
    check_signal(check, dst);
    check_results(check, dst, check_channel_count(check, src), src);
    check.type_among(dst, TypeSet<float, double>::kTypes);
    check.enumerator("options.window", options.window, SsimWindow::uniform);
    check_peak(check, options.peak, src.view.type(), true);
    if (!(options.k1 >= 0 && options.k2 >= 0 && options.k1 + options.k2 < 1e6))
      check.fail(ErrorCode::option, "`options.k1` and `options.k2` are ", options.k1, " and ", options.k2,
                 ", but must be from 0 to 1e6");
    const s64 least =
        ((options.window == SsimWindow::uniform ? 6 : 10) << (options.multiscale ? kSsimScales - 1 : 0)) + 1;
    if (!is_unsigned && smaller(src.view.width(), src.view.height()) < least)
      check.fail(ErrorCode::size, "src is ", src.view.size(), ", but needs ", least, " pixels a side to hold a window",
                 options.multiscale ? " at its last scale" : "");
  }

  void run(const Task& task) const {
    const ConstImageView& src = task.src[0];
    compare(is_unsigned ? unsigned_job_for(src.size(), options.multiscale)
                        : job_for(src.type(), task.dst[0].type(), options),
            src, task.src[1], nullptr, task.dst[0], task.stream);
  }

  SsimOptions options;
  bool is_unsigned;
};

/// Its sources are the two images, and the gradient with respect to their similarities.
struct SsimGradient {
  void check(const Check& check, const Task& task) const {
    const Argument src{"src", task.src[0]};
    const ImageView similarities = writable(task.src[2]);
    Ssim{options, false}.check(check, {task.src, {&similarities, 1}, task.stream, task.device});
    check.type_among(src, TypeSet<float, double>::kTypes);
    check.type_among({"gradient", similarities}, TypeSet<double>::kTypes);
    check.same_device({"gradient", similarities}, src);
    if (options.multiscale) check.fail(ErrorCode::option, "`options.multiscale` is set, but this is for one scale");
    for (std::size_t k = 0; k < task.dst.size() && task.has_dst(k); ++k) {
      const Argument dst{k == 0 ? "of_src" : "of_other", task.dst[k]};
      check.same_type(src, dst);
      check.same_size(src, dst);
      if (all_channels(dst.view) != all_channels(src.view))
        check.fail(ErrorCode::channels, dst.name, " must have the channels of `src`");
    }
  }

  void run(const Task& task) const {
    const ConstImageView& src = task.src[0];
    const SsimJob job = job_for(src.type(), Type::f64, options);
    const Stream stream = with_planes(task.stream, all_channels(src));
    SsimGradientImages images{{src, src},
                              {task.src[1], src},
                              {task.dst[0], src},
                              task.has_dst(1) ? ChannelRows(task.dst[1], src) : ChannelRows(),
                              src.size(),
                              ItemPointer(task.src[2].row<double>(0), task.src[2].spacing().image_step, sizeof(double)),
                              {}};
    const Size windows = job.windows_in(src.size());
    const s64 factors = task.has_dst(1) ? kSsimFactors : kConstantOfOther;
    const s64 bytes = factors * windows.width * windows.height * size_of(src.type());
    if (task.device.is_cuda()) {
      const Temporary<u8> memory(bytes, task.device, stream);
      images.factors = memory.items();
      return on_gpu(task.device, [&] { cuda::ssim_gradient(job, images, stream); });
    }
    for_each_plane(stream, 8 * bytes, [&](s64 image, int channel) {
      const Temporary<u8> memory(bytes, task.device, {});
      cpu::ssim_gradient(job,
                         {images.src.item(image, channel), images.other.item(image, channel),
                          images.of_src.item(image, channel), images.of_other.item(image, channel), images.size,
                          ItemPointer(images.gradient.at(image, channel)), memory.items()},
                         channel);
    });
  }

  SsimOptions options;
};

void submit_ssim(const ConstImageBatch& src, const ConstImageBatch& other, const SignalBatch& dst, const Ssim& ssim,
                 Stream stream) {
  Traits traits = statistic_traits("ssim", src);
  // NPP allows its one result anywhere.
  traits.checks_overlap = ssim.is_unsigned;
  submit(traits, ssim, {{"src", src}, {"other", other}}, {{"dst", dst, Role::other}}, stream);
}

}  // namespace

Array<double, kSsimTaps> taps_of(SsimWindow window) {
  Array<double, kSsimTaps> taps{};
  for (int i = 0; i < kSsimTaps; ++i) {
    const int distance = std::abs(i - kSsimTaps / 2);
    taps[i] =
        window == SsimWindow::uniform ? (distance <= 3 ? 1 : 0) : exponential(-distance * distance / (2 * 1.5 * 1.5));
  }
  const double total = std::accumulate(taps.values, taps.values + kSsimTaps, 0.0);
  for (double& tap : taps.values) tap /= total;
  return taps;
}

void ssim_into(const ConstImageBatch& src, const ConstImageBatch& other, const SignalBatch& dst,
               const SsimOptions& options, Stream stream) {
  submit_ssim(src, other, dst, {options, false}, stream);
}

std::vector<double> ssim(const ConstImageBatch& src, const ConstImageBatch& other, const SsimOptions& options,
                         Stream stream) {
  const Size size{clamped<s64>(all_channels(src.stack()), 1, kMostGridDepth), src.count()};
  const Device device = src.stack().device();
  if (size.height == 0) return {};
  return fetched(size.width * size.height, device, stream, [&](double* dst) {
    ssim_into(src, other, ImageView(dst, size, size.width * s64{sizeof(double)}, Type::f64, 1, device), options,
              stream);
  });
}

void detail::ssim_gradient(const ConstImageBatch& gradient, const ConstImageBatch& src, const ConstImageBatch& other,
                           const ImageBatch& of_src, const std::optional<ImageBatch>& of_other,
                           const SsimOptions& options, Stream stream) {
  submit(statistic_traits("ssim_gradient", src), SsimGradient{options},
         {{"src", src}, {"other", other}, {"gradient", gradient, Role::each}},
         {{"of_src", of_src}, {"of_other", of_other}}, stream);
}

void detail::unsigned_ssim(const ConstImageView& src, const ConstImageView& other, const SignalView& dst,
                           bool multiscale, Stream stream) {
  submit_ssim(src, other, dst, {{.multiscale = multiscale}, true}, stream);
}

void detail::unsigned_ssim(const ListedPairs& pairs, const SignalBatch& dst, bool multiscale, Stream stream) {
  Check("ssim").view({"dst", dst.stack()});
  const ConstImageView format(nullptr, {}, 0, Type::u8, pairs.channels);
  compare(unsigned_job_for(pairs.most, multiscale), format, format, &pairs, writable(dst.stack()),
          {stream, {static_cast<u32>(pairs.count)}});
}

}  // namespace opp
