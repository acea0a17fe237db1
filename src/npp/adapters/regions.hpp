#pragma once

// The adapters of labels, flood fills, watersheds and contours. A function that works in place gets its image twice.

#include "npp/adapters/scratch.hpp"

namespace opp::npp {

// regions.cpp
/// With `relative`, low and high are how far under and over the seed a pixel may be.
void fill_from_seed(Call& call, const Pixels& image, const Pixels& same, NppiPoint seed, bool relative,
                    const Constants& low, const Constants& high, const Constants& value, const Constants& boundary,
                    int norm, NppiSize roi, NppiConnectedRegion* region, Npp8u* scratch);
void label_markers(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, int norm, Npp8u* scratch);
void label_listed_markers(Call& call, Type type, bool own_sizes, const NppiImageDescriptor* sources,
                          NppiImageDescriptor* destinations, int count, NppiSize roi, int norm);
void compression_scratch_size(int limit, int* bytes);
void compress_markers(Call& call, const Pixels& labels, const Pixels& same, NppiSize roi, int limit, int* count,
                      Npp8u* scratch);
void compress_listed_markers(Call& call, bool own_sizes, NppiImageDescriptor* list, NppiBufferDescriptor* scratch,
                             unsigned* counts, int count, NppiSize roi, int scratch_bytes);
void segment_basins(Call& call, const Pixels& image, const Pixels& same, const Pixels& labels, int norm, int boundaries,
                    NppiSize roi, Npp8u* scratch);

// contours.cpp. The block segments are NPP's own bookkeeping, and stay as they are.
void region_records_size(unsigned count, unsigned* bytes);
void geometry_records_size(Npp32u count, Npp32u* bytes);
void segments_size(Npp32u* lengths, Npp32u total, Npp32u count, Npp32u first, Npp32u end, Npp32u* bytes);
void describe_markers(Call& call, const Pixels& labels, const Pixels& picture, NppiSize roi, unsigned count,
                      NppiCompressedMarkerLabelsInfo* records, NppiContourPixelDirectionInfo* directions,
                      int directions_step, NppiContourTotalsInfo* host_totals, Npp32u* lengths, Npp32u* host_lengths,
                      Npp32u* starts, Npp32u* host_starts);
void list_geometry(Call& call, NppiCompressedMarkerLabelsInfo* regions, NppiCompressedMarkerLabelsInfo* host_regions,
                   NppiContourPixelDirectionInfo* directions, int directions_step,
                   NppiContourPixelGeometryInfo* records, NppiContourPixelGeometryInfo* host_records,
                   Npp8u* host_picture, int picture_step, Npp32u* lengths, Npp32u* found, Npp32u* host_found,
                   Npp32u* starts, Npp32u* host_starts, Npp32u total, Npp32u count, Npp32u first, Npp32u end,
                   NppiContourBlockSegment* segments, NppiContourBlockSegment* host_segments, Npp32u counterclockwise,
                   NppiSize roi);
void interpolate_geometry(Call& call, const Pixels& picture, Type type, void* image, int image_step,
                          NppiContourPixelDirectionInfo* directions, int directions_step,
                          NppiContourPixelGeometryInfo* records, NppiContourPixelGeometryInfo* host_records, void* list,
                          Npp32u* host_found, Npp32u* starts, Npp32u* host_starts, Npp32u total, Npp32u count,
                          Npp32u first, Npp32u end, NppiContourBlockSegment* segments,
                          NppiContourBlockSegment* host_segments, NppiSize roi);

}  // namespace opp::npp
