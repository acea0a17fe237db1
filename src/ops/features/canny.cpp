#include "ops/features/canny.hpp"

#include "ops/filter/call.hpp"
#include "ops/regions/arguments.hpp"

namespace opp {
namespace {

/// Its sources are the images, and the thresholds for each.
struct FindEdges {
  void check(const Check& check, const Task& task) const {
    WindowCall(check, task, options, WindowCall::Channels::joined).refuse_anchor();
    check.type_among({"src", task.src[0]}, TypeSet<u8>::kTypes);
    check_plane(check, {"dst", task.dst[0]}, TypeSet<u8>::kTypes);
    check.enumerator("canny.norm", canny.norm, Norm::infinity);
    check.enumerator("canny.smoothing", canny.smoothing, Smoothing::prewitt);
    if (canny.size != 3 && (canny.size != 5 || canny.smoothing != Smoothing::sobel))
      check.fail(ErrorCode::option, "`canny.size` is ", canny.size, ", but must be 3, or for Sobel's smoothing 5");
    check_range(check, {"canny.low", canny.low, task.src[1]}, {"canny.high", canny.high, task.src[2]}, 1, 0);
  }

  void run(const Task& task) const {
    WindowCall call(Check("canny"), task, options, WindowCall::Channels::joined);
    const DeviceCopy low(task.src[1], task.device, task.stream);
    const DeviceCopy high(task.src[2], task.device, task.stream);
    const EachThreshold each{ItemValue(low.view()), ItemValue(high.view())};
    CannyRule rule{conventions, canny.norm, canny.size};
    rule.set_low(canny.low);
    rule.set_high(canny.high);
    std::ranges::copy(derivative_taps(0, {0, 0, canny.smoothing, canny.size}), rule.smoothing.values);
    std::ranges::copy(derivative_taps(1, {0, 0, canny.smoothing, canny.size}), rule.derivative.values);
    const s64 side = canny.size + 2;
    const WindowJob job = call.job_for({side, side}, {side / 2, side / 2});
    run_on(
        task.device, [&] { cpu::canny(job, rule, each, task.stream); },
        [&] { cuda::canny(job, rule, each, task.stream); });
  }

  Canny canny;
  CannyConventions conventions;
  WindowOptions options;
};

}  // namespace

void detail::canny(const ConstImageBatch& src, const Canny& canny, const CannyConventions& conventions,
                   const ImageBatch& dst, const WindowOptions& options, Stream stream) {
  Traits traits = on_whole_pixels("canny", true);
  // On the CPU, small images are put side by side, and so must have the same thresholds. A large one is better
  // finished while it is in the cache.
  constexpr s64 kSmallImageSide = 128;
  if (!canny.each_low && !canny.each_high && larger(src.stack().width(), src.stack().height()) <= kSmallImageSide)
    traits.stacks = Stacks::everywhere;
  submit(traits, FindEdges{canny, conventions, options},
         {{"src", src}, {"canny.low", canny.each_low}, {"canny.high", canny.each_high}}, {{"dst", dst}}, stream);
}

void canny(const ConstImageBatch& src, const Canny& canny, const ImageBatch& dst, const WindowOptions& options,
           Stream stream) {
  detail::canny(src, canny, {}, dst, options, stream);
}

}  // namespace opp
