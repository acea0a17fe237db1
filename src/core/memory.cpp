#include "opp/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "core/check.hpp"
#include "core/gpu.hpp"
#include "core/items.hpp"
#include "core/recorder.hpp"
#include "core/scratch.hpp"

namespace opp {
namespace {

constexpr std::size_t kHostAlignment = 512;
constexpr s64 kCacheLine = 64;
/// The pitch that textures accept on every GPU.
constexpr s64 kGpuPitch = 512;

Memory own_memory(Device device) { return device.is_cuda() ? Memory::device : Memory::host; }

void check_bytes(std::size_t bytes) {
  if (bytes > kMaxBytes)
    Check("Buffer").fail(ErrorCode::size, "bytes is ", bytes, ", which is more than the limit of 2^48");
}

/// A large buffer is often new to the process, and its first touch then costs a fault for every page.
void prefer_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kLeastBytes = 4 << 20;
  if (bytes < kLeastBytes) return;
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(data) % sysconf(_SC_PAGESIZE);
  // It is only advice, which a system may refuse.
  madvise(static_cast<u8*>(data) + skipped, bytes - skipped, MADV_HUGEPAGE);
#endif
}

s64 step_for(const ConstImageView& shape, const ImageOptions& options) {
  Check("Image").shape({"the image", shape});
  const bool on_host = options.memory.value_or(own_memory(shape.device())) == Memory::host;
  return options.packed || is_recorded(shape) ? shape.row_bytes()
                                              : round_up(shape.row_bytes(), on_host ? kCacheLine : kGpuPitch);
}

}  // namespace

Buffer::Buffer(std::size_t bytes, Device device, std::optional<Memory> memory) {
  constexpr Check check("Buffer");
  const Memory kind = memory.value_or(own_memory(device));
  check.enumerator("memory", kind, Memory::managed);
  check_bytes(bytes);
  if (kind == (device.is_cuda() ? Memory::host : Memory::device)) {
    check.fail(ErrorCode::device, device, " cannot reach ", device.is_cuda() ? "host" : "device",
               " memory; ask for pinned or managed memory");
  }
  if (bytes == 0) return;
  void* data = nullptr;
  if (device == kRecordingDevice) {
    data = Recorder::current().allocate(bytes);
  } else if (kind == Memory::host) {
    data = std::aligned_alloc(kHostAlignment, round_up(bytes, kHostAlignment));
    if (data == nullptr) check.fail(ErrorCode::out_of_memory, "there is no room for ", bytes, " bytes of host memory");
    prefer_huge_pages(data, bytes);
  } else {
    if (!device.is_cuda()) device = Device::best();
    if (!device.is_cuda()) check.fail(ErrorCode::device, "pinned and managed memory need a GPU, and there is none");
    on_gpu(device, [&] { data = gpu::allocate(bytes, kind); });
  }
  *this = adopt(data, device, kind);
}

Buffer Buffer::temporary(std::size_t bytes, Device device, Stream stream) {
  if (!device.is_cuda() || bytes == 0 || device == kRecordingDevice) return {bytes, device};
  check_bytes(bytes);
  Buffer buffer;
  detail::LaunchMerger* merger = stream.items().merger;
  void* data = merger != nullptr ? merger->allocate(bytes) : detail::ScratchScope::take(bytes, device, stream);
  if (data == nullptr) on_gpu(device, [&] { data = gpu::allocate_pooled(bytes, stream); });
  buffer.data_ = {data, Free{device, Memory::device, stream}};
  return buffer;
}

Buffer Buffer::adopt(void* data, Device device, Memory memory) noexcept {
  Buffer buffer;
  buffer.data_ = {data, Free{device, memory, std::nullopt}};
  return buffer;
}

void Buffer::Free::operator()(void* data) const noexcept {
  if (device == kRecordingDevice) return;
  if (pooled_on && (pooled_on->items().merger != nullptr || detail::ScratchScope::give_back(data))) return;
  if (memory == Memory::host) {
    std::free(data);
    return;
  }
  try {
    on_gpu(device.is_cuda() ? device : Device::best(),
           [&] { pooled_on ? gpu::deallocate_pooled(data, *pooled_on) : gpu::deallocate(data, memory); });
  } catch (const Error&) {
    // CUDA has shut down or failed for good, and the memory has gone with it.
    return;
  }
}

Image::Image(Size size, Type type, int channels, Device device, const ImageOptions& options) {
  const s64 step = step_for({nullptr, size, 0, type, channels, device}, options);
  buffer_ = Buffer(step * size.height, device, options.memory);
  ImageView::operator=({buffer_.data(), size, step, type, channels, device});
}

Image Image::temporary(Size size, Type type, int channels, Device device, Stream stream) {
  const ConstImageView shape(nullptr, size, 0, type, channels, device);
  s64 step = step_for(shape, {});
  // No texture lies over the items of a batch, which may be many and narrow.
  if (item_count(stream) > 1 || stream.items().merger != nullptr) step = round_up(shape.row_bytes(), kCacheLine);
  Image image;
  image.buffer_ = Buffer::temporary(bytes_of_items(step * size.height, stream), device, stream);
  const ImageView first(image.buffer_.data(), size, step, type, channels, device);
  image.ImageView::operator=(first.with_spacing(spacing_for(stream, step * size.height)));
  return image;
}

Signal::Signal(s64 length, Type type, Device device, std::optional<Memory> memory) {
  const SignalView shape(nullptr, length, type);
  Check("Signal").shape({"the signal", shape});
  buffer_ = Buffer(shape.row_bytes(), device, memory);
  SignalView::operator=({buffer_.data(), length, type, device});
}

}  // namespace opp
