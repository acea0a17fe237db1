// A volume's depth and its slices are resized one after the other, in the order that has less between them.

#include "ops/volume/resize.hpp"

#include "ops/volume/packed.hpp"
#include "ops/volume/resampling.hpp"

namespace opp {
namespace {

/// A task's source at an address.
PackedVolumes in_memory(const ConstImageView& src, Size3 size, Stream stream) {
  if (!src.is_opaque()) return PackedVolumes::to_read(src, size.depth, stream);
  PackedVolumes copy(size, src.type(), src, stream);
  warp_back(ConstVolumeBatch::of_array(src.with_spacing({})), VolumeBatch(copy.stacked(), size.depth), Transform3(),
            {.filter = Filter::nearest}, stream);
  return copy;
}

/// Does both passes in one launch, or returns false.
bool shrink_at_once(const PackedVolumes& src, const PackedVolumes& dst, const ResizeOptions& options, bool depth_first,
                    Stream stream) {
  const Size3 from = src.size();
  const Size3 to = dst.size();
  const ImageView& view = dst.stacked();
  if (!view.device().is_cuda() || stream.items().merger != nullptr || options.antialias == true) return false;
  const ResizePlanner planner(options);
  const ResizePlan slices = planner.plan({from.width, from.height}, {to.width, to.height}, view.type());
  const ResizePlan sheets = planner.plan({1, from.depth}, {1, to.depth}, view.type());
  const VolumeResizeJob job{
      SourceRows(src.stacked()), SinkRows(view), {slices.x, slices.y, sheets.y}, view.channels(), depth_first};
  bool is_done = false;
  if (slices.route == ResizePlan::Route::direct)
    on_gpu(view.device(), [&] { is_done = cuda::shrink_volume(job, view.type(), stream); });
  return is_done;
}

struct ResizeVolume {
  void check(const Check& check, const Task& task) const {
    volumes.check(check, task, options.filter, options.keep_alpha, options.alpha);
    if (options.sampling || options.zero_outside)
      check.fail(ErrorCode::option, "`options.sampling` and `options.zero_outside` are only for images; use warp_back");
    check_resize_options(check, options, {}, {});
    // Such a filter blurs an axis that keeps its length, and the pass along the depth would so mix rows.
    if (options.filter == Filter::cubic && options.cubic.b != 0)
      check.fail(ErrorCode::option, "`options.cubic` has a b of ", options.cubic.b, ", but for a volume it must be 0");
  }

  void run(const Task& task) const {
    const Size3 from = volumes.src_size(task);
    const Size3 to = volumes.dst_size(task);
    const Stream stream = task.stream;
    ResizeOptions own = options;
    const bool shrinks = to.width < from.width || to.height < from.height || to.depth < from.depth;
    own.antialias = options.antialias.value_or(shrinks && own.filter != Filter::nearest && own.filter != Filter::area);
    const PackedVolumes src = in_memory(task.src[0], from, stream);
    const PackedVolumes dst = PackedVolumes::to_write(task.dst[0], to.depth, stream);
    const bool depth_first = 1.0L * to.depth * from.width * from.height < 1.0L * from.depth * to.width * to.height;
    if (shrink_at_once(src, dst, own, depth_first, stream)) return dst.write_back();
    if (to.depth == from.depth) {
      resize(src.slices(), dst.slices(), own, stream);
    } else if (to.width == from.width && to.height == from.height) {
      resize(src.sheets(), dst.sheets(), own, stream);
    } else if (depth_first) {
      const PackedVolumes between({from.width, from.height, to.depth}, task.dst[0].type(), task.dst[0], stream);
      resize(src.sheets(), between.sheets(), own, stream);
      resize(between.slices(), dst.slices(), own, stream);
    } else {
      const PackedVolumes between({to.width, to.height, from.depth}, task.dst[0].type(), task.dst[0], stream);
      resize(src.slices(), between.slices(), own, stream);
      resize(between.sheets(), dst.sheets(), own, stream);
    }
    dst.write_back();
  }

  ResampledVolumes volumes;
  ResizeOptions options;
};

}  // namespace

void resize(const ConstVolumeBatch& src, const VolumeBatch& dst, const ResizeOptions& options, Stream stream) {
  submit(resampling_traits("resize", src), ResizeVolume{{src, dst}, options}, {{"src", src.stacked()}},
         {{"dst", dst.stacked()}}, stream);
}

}  // namespace opp
