#include "ops/geometry/mirror.hpp"

#include "core/check.hpp"
#include "core/gpu.hpp"
#include "core/recorder.hpp"
#include "ops/geometry/warp.hpp"

namespace opp {
namespace {

void run(const MirrorJob& job, Device device, Stream stream) {
  run_on(device, [&] { cpu::mirror(job); }, [&] { cuda::mirror(job, stream); });
}

}  // namespace

void mirror(const ConstImageView& src, const ImageView& dst, Flip flip, const MirrorOptions& options, Stream stream) {
  constexpr Check check("mirror");
  check.pointwise({"src", src}, {"dst", dst}, options.keep_alpha);
  check.same_type({"src", src}, {"dst", dst});
  check.type_among({"src", src}, RealTypes::kTypes);
  check.channels_within({"src", src}, 1, 4);
  check.enumerator("flip", flip, Flip::both);
  if (dst.empty()) return;
  if (is_recorded(dst)) {
    const auto again = [=](const StageCall& call) { mirror(call.src[0], call.dst[0], flip, options, call.stream); };
    return record_whole({check.operation(), {src}, {dst}, again, options.keep_alpha});
  }
  run({SourceRows(src),
       SinkRows(dst, options.keep_alpha),
       {},
       dst.size(),
       size_of(dst.type()),
       static_cast<int>(dst.pixel_bytes()),
       flip},
      dst.device(), stream);
}

void detail::mirror_list(const ImageList& list, const ListFormat& format, Flip flip, const MirrorOptions& options,
                         Stream stream) {
  const int element_bytes = size_of(format.type);
  MirrorJob job{{}, {}, list, format.most, element_bytes, element_bytes * format.channels, flip};
  job.dst.alpha_bytes = options.keep_alpha ? element_bytes : 0;
  run(job, format.device, stream);
}

}  // namespace opp
