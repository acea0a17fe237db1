#include "ops/noise/noise.hpp"

#include "opp/noise.hpp"
#include "ops/submit.hpp"

namespace opp {
namespace {

bool is_sigma(double number) { return number >= 0 && number <= kHighest<float>; }
bool is_seed(double number) { return number >= 0 && number <= 0x1p53 && number == std::floor(number); }

/// Its sources are the images, and the seeds, the sigmas and the boxes if there is one for each.
struct AddNoise {
  void check(const Check& check, const Task& task) const {
    const Argument src{"src", task.src[0]};
    check.pointwise(src, {"dst", task.dst[0]}, false);
    check.same_type(src, {"dst", task.dst[0]});
    check.type_among(src, NoiseTypes::kTypes);
    if (!is_sigma(sigma)) check.fail(ErrorCode::option, "`sigma` is ", sigma, ", but must be finite and not negative");
    if (!is_sigma(std::fabs(mean))) check.fail(ErrorCode::option, "`mean` is ", mean, ", but must be finite");
    if (seed > u64{1} << 53) check.fail(ErrorCode::option, "`seed` is ", seed, ", but the limit is 2^53");
    if (task.has_src(1)) check_each(check, {"seed", task.src[1]}, 1, "whole numbers from 0 to 2^53", is_seed);
    if (task.has_src(2)) check_each(check, {"sigma", task.src[2]}, 1, "finite numbers from 0 up", is_sigma);
    if (task.has_src(3)) check_each(check, {"options.box", task.src[3]}, 4);
  }

  void run(const Task& task) const {
    const ImageView& dst = task.dst[0];
    const DeviceCopy seeds(task.src[1], task.device, task.stream);
    const DeviceCopy sigmas(task.src[2], task.device, task.stream);
    const DeviceCopy boxes(task.src[3], task.device, task.stream);
    const NoiseJob job{SourceRows(task.src[0]),
                       SinkRows(dst),
                       dst.size(),
                       dst.type(),
                       dst.channels(),
                       static_cast<int>(task.first_plane),
                       static_cast<float>(mean),
                       clips,
                       truncates,
                       {seed, static_cast<float>(sigma), {0, 0, dst.width(), dst.height()}},
                       ItemValue(seeds.view()),
                       ItemValue(sigmas.view()),
                       ItemValue(boxes.view())};
    run_on(task.device, [&] { cpu::add_noise(job); }, [&] { cuda::add_noise(job, task.stream); });
  }

  double sigma;
  double mean;
  u64 seed;
  bool clips;
  bool truncates;
};

}  // namespace

void add_noise(const ConstImageBatch& src, const Noise& noise, const ImageBatch& dst, const NoiseOptions& options,
               Stream stream) {
  submit({.name = "add_noise", .by_plane = Variation::in_stack, .works_in_place = true},
         AddNoise{noise.sigma, noise.mean, noise.seed, options.clip, options.truncate},
         {{"src", src}, {"seed", noise.seeds}, {"sigma", noise.sigmas}, {"options.box", options.box}}, {{"dst", dst}},
         stream);
}

}  // namespace opp
