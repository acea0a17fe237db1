#pragma once

// The adapters of the statistics.

#include <initializer_list>

#include "npp/adapters/adapters.hpp"
#include "npp/adapters/scratch.hpp"

namespace opp::npp {

/// Where a statistic goes.
struct Result {
  const char* name;
  void* pointer;
  Type type;
  Statistic statistic;
  /// The statistic is an x, and its y follows it.
  bool is_point;
  bool may_be_null;
};

using Results = std::initializer_list<Result>;

// measures.cpp
void measure_image(Call& call, const Pixels& src, const Pixels& other, const Pixels& mask, Extent roi,
                   std::optional<int> channel, Npp8u* scratch, Results results);
void measure_error(Call& call, const Pixels& src, const Pixels& other, Extent roi, Npp8u* scratch, Results results);
void count_between(Call& call, const Pixels& src, Extent roi, const Constants& low, const Constants& high,
                   Npp8u* scratch, Results results);
void measure_signal(Call& call, const Pixels& src, const Pixels& other, Extent length, int scale_factor, Npp8u* scratch,
                    Results results);
void measure_magnitudes(Call& call, const Pixels& src, Extent length, Npp8u* scratch, Results results);
void count_strictly_between(Call& call, const Pixels& src, Extent length, int low, int high, Npp8u* scratch,
                            Results results);
void count_crossings(Call& call, const Pixels& src, Extent length, int kind, Npp8u* scratch, Results results);
void measure_scratch_size(Call& call, Extent roi, std::size_t* bytes);
void unused_scratch_size(Call& call, Extent roi, std::size_t* bytes);

// distributions.cpp
void even_levels(Npp32s* levels, int count, int low, int high);
void count_even_bins(Call& call, const Pixels& src, NppiSize roi, Npp32s* const* counts, const int* levels,
                     const int* low, const int* high, Npp8u* scratch);
template <class Edge>
void count_given_bins(Call& call, const Pixels& src, NppiSize roi, Npp32s* const* counts, const Edge* const* edges,
                      const int* levels, Npp8u* scratch);
void histogram_scratch_size(Call& call, NppiSize roi, const int* levels, std::size_t* bytes);
void integrate_pixels(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, double start);
void integrate_squares(Call& call, const Pixels& src, const Pixels& dst, const Pixels& squares, NppiSize roi,
                       double start, double squares_start);
void integrate_signal(Call& call, const Pixels& src, const Pixels& dst, Extent length, Npp8u* scratch);
void deviation_in_rect(Call& call, const Pixels& sums, const Pixels& squares, const Pixels& dst, NppiSize roi,
                       NppiRect rect, int scale_factor);
void profile_of_circles(Call& call, const Pixels& src, NppiSize roi, NppiPoint32f center, NppiProfileData* rings,
                        int count);
void profile_of_ellipses(Call& call, const Pixels& src, NppiSize roi, NppiPoint32f center, float stretch, float angle,
                         NppiProfileData* rings, int count);

// similarity.cpp
enum class Scales { single, weighted, without_constants };

void match_pattern(Call& call, const Pixels& src, const Pixels& pattern, const Pixels& dst, MatchMethod method,
                   MatchExtent extent, NppiSize src_size, NppiSize pattern_size, int scale_factor);
void match_levels(Call& call, const Pixels& src, const Pixels& pattern, const Pixels& dst, MatchMethod method,
                  MatchExtent extent, NppiSize src_size, NppiSize pattern_size, int scale_factor, Npp8u* scratch);
void match_levels_advanced(Call& call, const Pixels& src, const Pixels& pattern, const Pixels& dst, MatchMethod method,
                           MatchExtent extent, NppiSize src_size, NppiSize pattern_size, int scale_factor,
                           Npp8u* scratch, Npp8u* more_scratch);
void advanced_scratch_size(NppiSize src_size, NppiSize pattern_size, int element_bytes, int channels,
                           std::size_t* bytes);
void structural_similarity(Call& call, const Pixels& src, const Pixels& other, Scales scales, NppiSize roi, float* dst,
                           Npp8u* scratch);
void measure_pairs(Call& call, Statistic statistic, int channels, bool own_sizes, const NppiImageDescriptor* sources,
                   const NppiImageDescriptor* others, int count, NppiSize roi, float* dst, const void* scratch);
void similarity_of_pairs(Call& call, Scales scales, int channels, bool own_sizes, const NppiImageDescriptor* sources,
                         const NppiImageDescriptor* others, int count, NppiSize roi, float* dst, const void* scratch);

}  // namespace opp::npp
