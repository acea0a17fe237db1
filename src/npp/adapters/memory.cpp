#include <bit>
#include <limits>

#include "npp/adapters/adapters.hpp"

namespace opp::npp {
namespace {

void* allocate(std::size_t count, std::size_t bytes_each) {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, bytes_each, &bytes)) throw Refusal(NPP_SIZE_ERROR, "the size in bytes overflows");
  return Buffer(bytes, Device::best()).release();
}

/// NPP's step: a multiple of 512, and one more of those for rows of about a power of two, which would otherwise all
/// fall on the same memory channels.
std::size_t step_for(std::size_t row_bytes) {
  const std::size_t rounded = (row_bytes + 31) / 32 * 32;
  return (rounded + (std::has_single_bit(rounded) ? 512 : 511)) / 512 * 512;
}

}  // namespace

void* allocate_image(std::size_t pixel_bytes, int width, int height, int* step) {
  require_pointer(step, "pStepBytes");
  if (width <= 0 || height <= 0) throw Refusal(NPP_SIZE_ERROR, "nWidthPixels and nHeightPixels must be positive");
  const std::size_t step_bytes = step_for(pixel_bytes * width);
  if (step_bytes > std::numeric_limits<int>::max())
    throw Refusal(NPP_SIZE_ERROR, "nWidthPixels needs a step that does not fit an int");
  void* data = allocate(height, step_bytes);
  *step = static_cast<int>(step_bytes);
  return data;
}

void* allocate_signal(std::size_t element_bytes, std::size_t length) { return allocate(length, element_bytes); }

void deallocate(void* data) {
  if (data == nullptr) return;
  // With a GPU the allocators give only its memory, so any other pointer must not reach free().
  const Device device = Device::of(data);
  if (!device.is_cuda() && Device::best().is_cuda()) throw Refusal(NPP_MEMFREE_ERROR, "the pointer is not GPU memory");
  Buffer::adopt(data, device, device.is_cuda() ? Memory::device : Memory::host);
}

}  // namespace opp::npp
