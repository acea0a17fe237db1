#include "cuda/for_each.cuh"
#include "ops/geometry/warp.cuh"

namespace opp::cuda {
namespace {

struct MakeJobs {
  OPP_DEVICE void operator()(s64 i, s64 /*y*/) const {
    WarpJob job = common;
    take_image(job, batch, batch.first + i);
    jobs[i] = job;
  }

  WarpJob common;
  WarpBatch batch;
  WarpJob* jobs;
};

/// Each block would otherwise wait while one thread makes its job, which outweighs another launch from here on.
bool suits_making_jobs_first(const WarpJob& job, const WarpWork& work) {
  const s64 pixels = work.most.width * work.most.height;
  return work.images.size() != 1 && pixels >= 1 << 12 && pixels * job.pixel_bytes >= (s64{1} << 21) / work.count();
}

WarpLauncher launcher_for(const WarpJob& job, bool is_single) {
  using enum Type;
  const bool is_in_memory = is_single && !job.image.src_texels && !job.image.dst_texels;
  if (is_in_memory && job.in_double && job.filter != Filter::area && job.taps() <= 4 &&
      (job.type == s32 || job.type == f64))
    return warp_launcher_for_doubles(job);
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

void warp(WarpJob job, const WarpWork& work, Stream stream) {
  // A window is loaded in whole words.
  job.spare_bytes = size_of(job.type) < 4 ? 3 : 0;
  WarpBatch batch{nullptr, work.list, 0};
  Buffer images;
  if (work.images.size() == 1) {
    job.set_image(work.images[0]);
  } else if (!work.images.empty()) {
    images =
        Buffer::temporary(round_up(work.images.size_bytes(), kChunkBytes), Device::cuda(gpu::current_device()), stream);
    upload(work.images.data(), static_cast<s64>(work.images.size_bytes()), images.data(), stream);
    batch.images = static_cast<const WarpImage*>(images.data());
  }
  const WarpLauncher launcher = launcher_for(job, work.images.size() == 1);
  for (; batch.first < work.count(); batch.first += kMostGridDepth) {
    const s64 count = smaller(work.count() - batch.first, kMostGridDepth);
    Buffer jobs;
    if (suits_making_jobs_first(job, work)) {
      jobs = Buffer::temporary(count * sizeof(WarpJob), Device::best(), stream);
      for_each({count, 1}, stream, MakeJobs{job, batch, static_cast<WarpJob*>(jobs.data())});
    }
    batch.jobs = static_cast<const WarpJob*>(jobs.data());
    launcher(job, batch, work.most, grid_size(count), stream);
  }
}

}  // namespace opp::cuda
