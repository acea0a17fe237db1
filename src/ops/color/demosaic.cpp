#include "ops/color/demosaic.hpp"

#include "ops/color/operation.hpp"

namespace opp {
namespace {

/// Its operands are the planes of the two frames, of which only the first are used.
struct Demosaic {
  DemosaicJob check(const Check& check, const Task& task) const {
    const Argument mosaic{"src", task.src[0]};
    const Argument result{"dst", task.dst[0]};
    check_frame(check, "src", frame_of(grid, task.src));
    const Picture to = check_frame(check, "dst", frame_of(format, task.dst));
    if (facts_of(grid).model != ColorModel::mosaic || facts_of(format).model != ColorModel::rgb ||
        to.arrangement.packing != Packing::interleaved) {
      check.fail(ErrorCode::option, "src is ", name_of(grid), " and `dst` is ", name_of(format),
                 ", but they must be a mosaic, and rgb, bgr, rgba or bgra in one plane");
    }
    check.type_among(mosaic, MosaicTypes::kTypes);
    if (!gain) check.same_type(mosaic, result);
    check.enumerator("options.method", options.method, Demosaicing::directional);
    const Size size = mosaic.view.size();
    const Rect region = options.region.value_or(Rect{0, 0, size.width, size.height});
    check.inside("options.region", region, size);
    check.same_size({options.region ? "options.region" : "src", mosaic.view.crop(region)}, result);
    const u32 highest = kHighest<u32> >> (32 - 8 * size_of(mosaic.view.type()));
    if (larger(options.white.value_or(0), options.alpha.value_or(0)) > highest)
      check.fail(ErrorCode::option, "`options.white` or `options.alpha` is over ", highest, ", the highest ",
                 to.type());

    const int blue_first = is_blue_first(format) ? 1 : 0;
    const int red_x = grid == PixelFormat::bayer_bggr || grid == PixelFormat::bayer_grbg ? 1 : 0;
    const int red_y = grid == PixelFormat::bayer_bggr || grid == PixelFormat::bayer_gbrg ? 1 : 0;
    return {{},
            size,
            region.x,
            region.y,
            static_cast<int>((red_x + blue_first + region.x) & 1),
            static_cast<int>((red_y + blue_first + region.y) & 1),
            options.method,
            options.white.value_or(highest),
            options.alpha.value_or(highest),
            halves_twice ? 1 : 0};
  }

  /// The task may be a part of the images that the job is for.
  void run(const Task& task, DemosaicJob job) const {
    job.src = SourceRows(task.src[0]);
    job.src_size = task.src[0].size();
    job.left += task.left - task.src_left;
    job.top += task.top - task.src_top;
    job.first_channel_x ^= static_cast<int>(task.left & 1);
    job.first_channel_y ^= static_cast<int>(task.top & 1);
    if (gain) return on_gpu(task.device, [&] { cuda::demosaic_to_bytes(job, task.dst[0], *gain, task.stream); });
    run_on(
        task.device, [&] { cpu::demosaic(job, task.dst[0]); }, [&] { cuda::demosaic(job, task.dst[0], task.stream); });
  }

  void describe(const Task& /*task*/, const DemosaicJob& job, Stage& stage) const {
    stage.reads.erase(stage.reads.begin() + 1, stage.reads.end());
    stage.writes.resize(1);
    stage.reads[0].reach = {
        .kind = Reach::Kind::window, .window = {job.left - 2, job.top - 2, 5, 5}, .border = Border::mirror};
    stage.run = [job, own = *this](const Task& part) { own.run(part, job); };
    stage.works_in_parts = true;
    stage.period = 2;
    stage.job = job;
  }

  PixelFormat grid;
  PixelFormat format;
  DemosaicOptions options;
  bool halves_twice = false;
  std::optional<float> gain = {};
};

void submit_demosaic(const ConstFrameBatch& src, const FrameBatch& dst, const Demosaic& operation, Stream stream) {
  submit({.name = "demosaic", .channels = Channels::interleaved}, operation, planes_of("src", src),
         planes_of("dst", dst), stream);
}

}  // namespace

void demosaic(const ConstFrameBatch& src, const FrameBatch& dst, const DemosaicOptions& options, Stream stream) {
  submit_demosaic(src, dst, {src.format(), dst.format(), options}, stream);
}

void demosaic_to_bytes(const ConstFrameBatch& src, const FrameBatch& dst, const DemosaicOptions& options, float gain,
                       Stream stream) {
  submit_demosaic(src, dst, {src.format(), dst.format(), options, false, gain}, stream);
}

void detail::demosaic_by_halving(const ConstFrameBatch& src, const FrameBatch& dst, const DemosaicOptions& options,
                                 Stream stream) {
  submit_demosaic(src, dst, {src.format(), dst.format(), options, true}, stream);
}

}  // namespace opp
