#pragma once

// The adapters of the distance transforms, and of edges, corners, lines and descriptors.

#include "npp/adapters/filters.hpp"
#include "npp/adapters/scratch.hpp"

namespace opp::npp {

// distances.cpp. Offsets of u16 are magnitudes. An antialiasing buffer changes nothing.
void distances_to_sites(Call& call, const Pixels& src, const Pixels& voronoi, const Pixels& indices,
                        const Pixels& offsets, const Pixels& dst, double low, double high, NppiSize roi, Npp8u* scratch,
                        Npp8u* antialiasing);
void distances_to_edge(Call& call, const Pixels& src, const Pixels& voronoi, const Pixels& indices,
                       const Pixels& offsets, const Pixels& dst, double cutoff, double shift_x, double shift_y,
                       NppiSize roi, Npp8u* scratch, Npp8u* antialiasing);

// features.cpp
void find_edges(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, int kernel, int mask_size, int low,
                int high, int norm, const Edges& edges, Npp8u* scratch);
void find_corners(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, int kernel, int mask_size,
                  int window_size, float k, float scale, const Edges& edges, Npp8u* scratch);
void lines_scratch_size(NppiSize roi, NppPointPolar steps, int most, int* bytes);
void find_lines(Call& call, const Pixels& src, NppiSize roi, NppPointPolar steps, int threshold, NppPointPolar* lines,
                std::optional<const NppPointPolar*> range, int most, int* count, Npp8u* scratch);
void descriptors_scratch_size(NppiHOGConfig config, const NppiPoint* corners, int count, NppiSize roi, int* bytes);
void descriptors_size(NppiHOGConfig config, int count, int* bytes);
void describe_windows(Call& call, const Pixels& src, const NppiPoint* corners, int count, float* dst, NppiSize roi,
                      NppiHOGConfig config, const Edges& edges, Npp8u* scratch);

}  // namespace opp::npp
