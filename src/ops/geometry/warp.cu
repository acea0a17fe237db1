#include "cuda/listed_items.cuh"
#include "ops/geometry/warp.cuh"

namespace opp::cuda {
namespace {

struct DescribeWarp {
  /// The kernel sees by itself which blocks lie past an image.
  OPP_DEVICE u32 operator()(s64 i, WarpJob& job) const { return take_listed(job, list, i) ? kHighest<u32> : 0; }

  ImageList list;
};

WarpLauncher launcher_for(const PerItem<WarpJob>& item, Stream stream) {
  using enum Type;
  const WarpJob& job = item.value;
  if (const WarpLauncher direct =
          stream.items().merger == nullptr ? direct_warp_launcher(job, is_lone_image(item, stream)) : nullptr)
    return direct;
  if (is_ordinary(job) && job.taps() == 1) {
    // The pixels are only moved, so their size is all that matters.
    const int size = size_of(job.type);
    return fast_warp_launcher<TypeSet<opp::u8, opp::u16, float>, 1>(size == 1 ? u8 : size == 2 ? u16 : f32, job);
  }
  if (is_ordinary(job) && job.taps() <= 4) {
    if (job.type == u8 || job.type == u16 || job.type == s16) return warp_launcher_for_integers(job);
    if (job.type == f16 || job.type == f32) return warp_launcher_for_floats(job);
  }
  if (is_ordinary(job) && job.filter == Filter::lanczos3 && (job.type == u8 || job.type == f32))
    return fast_warp_launcher<TypeSet<opp::u8, float>, 6>(job.type, job);
  WarpLauncher launcher = nullptr;
  ResampleTypes::visit(job.type, [&]<class T>(T) { launcher = launch_general_warp<T>; });
  return launcher;
}

}  // namespace

void warp(const WarpJob& job, const ImageList* list, Stream stream) {
  const auto run = [](const PerItem<WarpJob>& item, Stream own) { launcher_for(item, own)(item, own); };
  list != nullptr ? launch_listed(list->count, job, DescribeWarp{*list}, stream, run) : run(job, stream);
}

}  // namespace opp::cuda
