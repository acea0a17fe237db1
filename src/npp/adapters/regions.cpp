#include "npp/adapters/regions.hpp"

#include "npp/adapters/lists.hpp"
#include "npp/kernels/basins.hpp"
#include "npp/kernels/fills.hpp"
#include "ops/regions/labels.hpp"

namespace opp::npp {
namespace {

Connectivity connectivity_of(int norm) {
  if (norm != nppiNormInf && norm != nppiNormL1)
    throw Refusal(NPP_BAD_ARGUMENT_ERROR,
                  "eNorm is " + std::to_string(norm) + ", but must be nppiNormInf or nppiNormL1");
  return norm == nppiNormInf ? Connectivity::eight : Connectivity::four;
}

void require_area(NppiSize roi) {
  if (roi.width < 1 || roi.height < 1 || s64{roi.width} * roi.height > kMaxRegionPixels)
    throw Refusal(NPP_SIZE_ERROR, "oSizeROI must have from 1 to 2^32 - 2 pixels");
}

/// What no entry of a list may exceed.
Plane largest_plane(NppiSize roi, Type type) {
  require_area(roi);
  return Plane({nullptr, Extent(roi), 0, type, 1});
}

}  // namespace

void fill_from_seed(Call& call, const Pixels& image, const Pixels& /*same*/, NppiPoint seed, bool relative,
                    const Constants& low, const Constants& high, const Constants& value, const Constants& boundary,
                    int norm, NppiSize roi, NppiConnectedRegion* region, Npp8u* scratch) {
  const ImageView to = call.view(image, roi);
  const Scalar inner = value.scalar();
  const Scalar outer = boundary.is_given() ? boundary.scalar() : inner;
  const Scalar given_low = low.scalar();
  std::array<double, 3> lows{};
  for (int c = 0; c < to.channels(); ++c) lows.at(c) = (relative ? -1 : 1) * given_low[c].real();
  const FloodOptions options{connectivity_of(norm), Scalar(std::span<const double>(lows.data(), to.channels())),
                             high.scalar(), relative};
  call.use_scratch("pBuffer", scratch, scratch_bytes(PerPixel::flood, roi));
  require_area(roi);
  if (seed.x < 0 || seed.y < 0 || seed.x >= roi.width || seed.y >= roi.height)
    throw Refusal(NPP_OUT_OFF_RANGE_ERROR, "oSeed is outside the ROI");
  const Stream stream = call.stream();
  const Image mask = Image::temporary(to.size(), Type::u8, 1, to.device(), stream);
  flood(to, {seed.x, seed.y}, mask, options, stream);
  const auto painted = detail::paint_region(mask, {seed.x, seed.y}, inner, outer, to, region != nullptr, stream);
  if (!painted) return;
  const auto [first, last, area, seed_value] = *painted;
  // The box's width and height are the last column and row.
  *region = {{static_cast<int>(first.x), static_cast<int>(first.y), static_cast<int>(last.x), static_cast<int>(last.y)},
             area,
             {seed_value[0], seed_value[1], seed_value[2]}};
}

void label_markers(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, int norm, Npp8u* scratch) {
  const ImageView to = call.view(dst, roi);
  const ConstImageView from = call.view(src, roi);
  const bool joins_corners = connectivity_of(norm) == Connectivity::eight;
  call.require_scratch("pBuffer", scratch);
  if (to.empty()) return;
  require_area(roi);
  find_roots({Plane(call.apart(from, to)), Plane(to), joins_corners}, to.device(), call.stream());
}

void label_listed_markers(Call& call, Type type, bool own_sizes, const NppiImageDescriptor* sources,
                          NppiImageDescriptor* destinations, int count, NppiSize roi, int norm) {
  const Device device = locate_list(call, sources, "pSrcBatchList", count);
  locate_list(call, destinations, "pDstBatchList", count);
  const NppiImageDescriptor* sizes = own_sizes ? destinations : nullptr;
  const LabelJob job{largest_plane(roi, type), largest_plane(roi, Type::u32),
                     connectivity_of(norm) == Connectivity::eight};
  const ListedLabels list{listed_images(sources, sizes, roi), listed_images(destinations, sizes, roi), count};
  find_roots(job, device, call.stream(), &list);
}

void compression_scratch_size(int limit, int* bytes) { scratch_size(PerPixel::labels, NppiSize{limit, 1}, bytes); }

// Label 0 stays. For one image, NPP returns one more than the highest label, and for a batch the highest itself.

void compress_markers(Call& call, const Pixels& labels, const Pixels& /*same*/, NppiSize roi, int limit, int* count,
                      Npp8u* scratch) {
  const ImageView to = call.view(labels, roi);
  require_pointer(count, "pNewNumber");
  call.use_scratch("pBuffer", scratch, scratch_bytes(PerPixel::labels, NppiSize{limit, 1}));
  *count = saturate<int>(compress_labels(to, limit, call.stream()) + 1);
}

void compress_listed_markers(Call& call, bool own_sizes, NppiImageDescriptor* list, NppiBufferDescriptor* scratch,
                             unsigned* counts, int count, NppiSize roi, int /*scratch_bytes*/) {
  const Device device = locate_list(call, list, "pSrcDstBatchList", count);
  call.require_scratch("pBufferList", scratch);
  call.require_reachable("pNewMaxLabelIDList", counts);
  const Plane largest = largest_plane(roi, Type::u32);
  const ListedImages images = listed_images(list, own_sizes ? list : nullptr, roi);
  compress_listed(largest, {images, images, count}, {counts, count, Type::u32, device}, call.stream());
}

void segment_basins(Call& call, const Pixels& image, const Pixels& /*same*/, const Pixels& labels, int norm,
                    int boundaries, NppiSize roi, Npp8u* scratch) {
  const ImageView to = call.view(image, roi);
  const std::optional<ImageView> given = call.view_if_given(labels, roi);
  const Connectivity connectivity = connectivity_of(norm);
  call.use_scratch("pDeviceMemoryBuffer", scratch, scratch_bytes(PerPixel::watershed, roi));
  if (boundaries < NPP_WATERSHED_SEGMENT_BOUNDARIES_NONE || boundaries > NPP_WATERSHED_SEGMENT_BOUNDARIES_ONLY)
    throw Refusal(NPP_BAD_ARGUMENT_ERROR, "eSegmentBoundaryType is " + std::to_string(boundaries));
  detail::segment_basins(to, given, connectivity, static_cast<BasinEdges>(boundaries), call.stream());
}

}  // namespace opp::npp
