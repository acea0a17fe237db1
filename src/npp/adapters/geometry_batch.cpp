#include <cstddef>

#include "npp/adapters/geometry.hpp"
#include "npp/adapters/lists.hpp"
#include "ops/geometry/warp.hpp"

namespace opp::npp {
namespace {

/// Before 13.2, the batch resizes sample this far from where a pixel starts, whether they shrink or enlarge.
constexpr double kResizeOffset = -0.25;

template <class Entry>
ImageList images_of(const Entry* list, Index count) {
  return {{column_of<u8* const>(list, &Entry::pSrc), column_of<const int>(list, &Entry::nSrcStep)},
          {column_of<u8* const>(list, &Entry::pDst), column_of<const int>(list, &Entry::nDstStep)},
          count};
}

ListedRect listed(NppiRect rect) { return {rect.x, rect.y, rect.width, rect.height}; }
ListedSize listed(NppiSize size) { return {size.width, size.height}; }

detail::ListFormat list_format(const Format& format, Size most, Device device) {
  return {format.type(), format.channels_per_plane(), most, device};
}

void run_resizes(Call& call, const Format& format, ImageList list, Size most, Device device, int interpolation) {
  const ResizeOptions resize = resize_options_for(interpolation);
  list.resize_offset = resizes_by_centres() ? -0.5 : kResizeOffset;
  list.resize_offset_in_steps = resizes_by_centres() ? 0.5 : 0;
  detail::warp_list(list, list_format(format, most, device), false,
                    {.filter = resize.filter, .cubic = resize.cubic, .keep_alpha = format.keeps_alpha()},
                    call.stream());
}

bool is_empty(ListedRect rect) { return rect.width <= 0 || rect.height <= 0; }

}  // namespace

void resize_listed(Call& call, Format format, NppiSize src_size, NppiRect src_roi, NppiSize dst_size, NppiRect dst_roi,
                   int interpolation, NppiResizeBatchCXR* list, unsigned count) {
  const Device device = locate_list(call, list, "pBatchList", count);
  ImageList images = images_of(list, count);
  images.src.size = listed(src_size);
  images.src.region = listed(src_roi);
  images.dst.size = listed(dst_size);
  images.dst.region = listed(dst_roi);
  const ListedRect written = images.dst.region.within(images.dst.size);
  if (is_empty(written) || is_empty(images.src.region.within(images.src.size)))
    throw Refusal(NPP_RESIZE_NO_OPERATION_ERROR, "a ROI is empty, or lies outside its image");
  run_resizes(call, format, images, {written.width, written.height}, device, interpolation);
}

void resize_described(Call& call, Format format, int most_width, int most_height, NppiImageDescriptor* src,
                      NppiImageDescriptor* dst, NppiResizeBatchROI_Advanced* rois, unsigned count, int interpolation) {
  using Image = NppiImageDescriptor;
  using Regions = NppiResizeBatchROI_Advanced;
  const Device device = locate_list(call, src, "pBatchSrc", count);
  call.require_reachable("pBatchROI", rois);
  locate_list(call, dst, "pBatchDst", count);
  if (most_width <= 0 || most_height <= 0) throw Refusal(NPP_SIZE_ERROR, "nMaxWidth and nMaxHeight must be positive");
  const auto described = [&](const Image* images, NppiRect Regions::* region) {
    return ListedImages{column_of<u8* const>(images, &Image::pData), column_of<const int>(images, &Image::nStep),
                        column_of<const ListedSize>(images, &Image::oSize), column_of<const ListedRect>(rois, region)};
  };
  run_resizes(call, format, {described(src, &Regions::oSrcRectROI), described(dst, &Regions::oDstRectROI), count},
              {most_width, most_height}, device, interpolation);
}

void mirror_listed(Call& call, Format format, bool in_place, NppiSize roi, int axis, NppiMirrorBatchCXR* list,
                   int count) {
  const Device device = locate_list(call, list, "pBatchList", count);
  if (roi.width < 0 || roi.height < 0) throw Refusal(NPP_SIZE_ERROR, "oSizeROI is negative");
  check_listed_size(roi);
  const Flip flip = flip_of(axis);
  if (roi.width == 0 || roi.height == 0) return;
  ImageList images = images_of(list, count);
  // In place, NPP mirrors the image at pDst, and never looks at pSrc.
  if (in_place) images.src = images.dst;
  detail::mirror_list(images, list_format(format, {roi.width, roi.height}, device), flip, {format.keeps_alpha()},
                      call.stream());
}

template <class Entry>
void warp_listed(Call& call, Format format, NppiSize src_size, NppiRect src_roi, NppiRect dst_roi, int interpolation,
                 Entry* list, unsigned count) {
  const Device device = locate_list(call, list, "pBatchList", count);
  if (dst_roi.x < 0 || dst_roi.y < 0) throw Refusal(NPP_SIZE_ERROR, "oDstRectROI starts before the image");
  ImageList images = images_of(list, count);
  images.src.size = listed(src_size);
  images.src.region = listed(src_roi);
  images.dst.size = {kHighest<int>, kHighest<int>};
  images.dst.region = listed(dst_roi);
  images.matrices = column_of<const double>(list, &Entry::aTransformedCoeffs);
  if (is_empty(images.dst.region) || is_empty(images.src.region.within(images.src.size)))
    throw Refusal(NPP_RECTANGLE_ERROR, "a ROI is empty, or lies outside its image");
  detail::warp_list(images, list_format(format, {dst_roi.width, dst_roi.height}, device),
                    std::is_same_v<Entry, NppiWarpPerspectiveBatchCXR>, warp_options_for(interpolation, format),
                    call.stream());
}

template <class Entry>
void invert_listed(Call& call, Entry* list, unsigned count) {
  const Device device = locate_list(call, list, "pBatchList", count);
  detail::invert_list(
      {column_of<const double* const>(list, &Entry::pCoeffs), column_of<double>(list, &Entry::aTransformedCoeffs),
       sizeof(Entry::aTransformedCoeffs) / sizeof(double), count},
      device, call.stream());
}

template void warp_listed(Call&, Format, NppiSize, NppiRect, NppiRect, int, NppiWarpAffineBatchCXR*, unsigned);
template void warp_listed(Call&, Format, NppiSize, NppiRect, NppiRect, int, NppiWarpPerspectiveBatchCXR*, unsigned);
template void invert_listed(Call&, NppiWarpAffineBatchCXR*, unsigned);
template void invert_listed(Call&, NppiWarpPerspectiveBatchCXR*, unsigned);

}  // namespace opp::npp
