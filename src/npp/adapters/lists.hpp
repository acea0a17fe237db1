#pragma once

// What the batch functions share.

#include "core/listed.hpp"
#include "npp/adapters/call.hpp"

namespace opp::npp {

/// Only the field's address is taken, because the list may be on the GPU.
template <class T, class Entry, class Field>
Column<T> column_of(const Entry* list, Field Entry::* field) {
  return {&(list->*field), sizeof(Entry)};
}

/// The steps of a list may be on the GPU, where they cannot refute a size that no memory has.
inline void check_listed_size(NppiSize roi) {
  if (roi.width > 0 && s64{roi.width} * roi.height > s64{1} << 40)
    throw Refusal(NPP_SIZE_ERROR, "the ROI has more than 2^40 pixels");
}

/// With no `sizes`, all have the size `roi`.
inline ListedImages listed_images(const NppiImageDescriptor* list, const NppiImageDescriptor* sizes, NppiSize roi) {
  if (sizes == nullptr) check_listed_size(roi);
  ListedImages images{column_of<u8* const>(list, &NppiImageDescriptor::pData),
                      column_of<const int>(list, &NppiImageDescriptor::nStep)};
  if (sizes != nullptr) images.sizes = column_of<const ListedSize>(sizes, &NppiImageDescriptor::oSize);
  images.size = {roi.width, roi.height};
  return images;
}

/// Where a list is decides where the work runs.
inline Device locate_list(Call& call, const void* list, const char* name, s64 count) {
  require_pointer(list, name);
  if (count < 1) throw Refusal(NPP_BAD_ARGUMENT_ERROR, "nBatchSize must be at least 1");
  const Device device = call.locate(name, list);
  call.require_one_kind_of_memory();
  // Every kind of entry but a region starts with the address of pixels.
  if (!device.is_cuda() && Device::of(*static_cast<const void* const*>(list)).is_cuda())
    throw Refusal(NPP_INVALID_DEVICE_POINTER_ERROR,
                  std::string(name) + " is in host memory, but lists images on a GPU");
  return device;
}

}  // namespace opp::npp
