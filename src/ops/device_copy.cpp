#include "ops/device_copy.hpp"

#include <cstring>

#include "core/gpu.hpp"
#include "cuda/merging.hpp"
#include "cuda/upload.hpp"

namespace opp {

DeviceCopy::DeviceCopy(const ConstImageView& view, Device device, Stream stream) : view_(view) {
  if (view.empty() || !device.is_cuda() || view.device().is_cuda()) return;
  detail::Spacing spacing = view.spacing();
  const s64 images = spacing.image_step != 0 ? spacing.images : 1;
  const s64 planes = spacing.plane_step != 0 ? spacing.planes : 1;
  const s64 item_bytes = view.row_bytes() * view.height();
  std::vector<u8> bytes(images * planes * item_bytes);
  // The values of an Each are usually one array, in which each is too short to be worth a copy of its own.
  const bool is_dense = planes == 1 && view.height() == 1 && spacing.image_step == item_bytes;
  if (is_dense) std::memcpy(bytes.data(), view.data(), bytes.size());
  for (s64 i = 0; !is_dense && i < images * planes; ++i) {
    const ConstImageView item = view.item(i / planes, i % planes);
    for (s64 y = 0; y < view.height(); ++y)
      std::memcpy(&bytes[i * item_bytes + y * view.row_bytes()], item.row(y), view.row_bytes());
  }
  spacing.image_step = images > 1 ? planes * item_bytes : 0;
  spacing.plane_step = planes > 1 ? item_bytes : 0;
  const void* stored = nullptr;
  on_gpu(device, [&] {
    if constexpr (kHasCuda) {
      if (auto* merger = static_cast<cuda::Merger*>(stream.items().merger)) {
        stored = merger->upload(bytes.data(), bytes.size());
        return;
      }
      buffer_ = Buffer::temporary(round_up<std::size_t>(bytes.size(), 16), device, stream);
      cuda::upload(bytes.data(), std::ssize(bytes), buffer_.data(), stream);
      stored = buffer_.data();
    }
  });
  view_ =
      ConstImageView(stored, view.size(), view.row_bytes(), view.type(), view.channels(), device).with_spacing(spacing);
}

}  // namespace opp
