#include <algorithm>

#include "npp/adapters/lists.hpp"
#include "npp/adapters/statistics.hpp"
#include "ops/statistics/listed.hpp"
#include "ops/statistics/whole_scores.hpp"

namespace opp::npp {
namespace {

/// The source with a margin for the pattern, the pattern, and the products at each place, all as doubles.
int scratch_for_matching(NppiSize src, NppiSize pattern, int channels) {
  constexpr double kRowPadding = 128;
  const double padded = (src.width + 2.0 * pattern.width + kRowPadding) * (src.height + 2.0 * pattern.height);
  return scratch_bytes((2 * padded + (pattern.width + kRowPadding) * pattern.height) * channels * sizeof(double));
}

/// The pairs of a batch, and where their results go.
struct Batch {
  Batch(Call& call, int channels, bool own_sizes, const NppiImageDescriptor* sources, const NppiImageDescriptor* others,
        int count, NppiSize roi, float* results, const void* scratch) {
    require_pointer(others, "pSrc2BatchList");
    require_pointer(results, "pDst");
    call.require_scratch("pDeviceBufferList", scratch);
    locate_list(call, sources, "pSrc1BatchList", count);
    const Device device = locate_list(call, others, "pSrc2BatchList", count);
    call.require_reachable("pDst", results);
    if (count > kMostGridDepth) throw Refusal(NPP_BAD_ARGUMENT_ERROR, "nBatchSize is past the limit of 65535");
    if (roi.width < 1 || roi.height < 1) throw Refusal(NPP_SIZE_ERROR, "oSizeROI is empty or negative");
    check_listed_size(roi);
    const auto listed = [&](const NppiImageDescriptor* list) {
      return listed_images(list, own_sizes ? list : nullptr, roi);
    };
    pairs = {listed(sources), listed(others), count, channels, Extent(roi)};
    dst = ImageView(results, {channels, count}, channels * s64{sizeof(float)}, Type::f32, 1, device);
  }

  ListedPairs pairs;
  SignalBatch dst;
};

}  // namespace

void match_pattern(Call& call, const Pixels& src, const Pixels& pattern, const Pixels& dst, MatchMethod method,
                   MatchExtent extent, NppiSize src_size, NppiSize pattern_size, int scale_factor) {
  const ConstImageView from = call.view(src, src_size);
  const ConstImageView sought = call.view(pattern, pattern_size);
  const int growth = static_cast<int>(extent) - 1;
  const ImageView to =
      call.view(dst, {from.width() + growth * (sought.width() - 1), from.height() + growth * (sought.height() - 1)}, 0,
                from.channels());
  if (from.empty()) return;
  MatchOptions options{
      .method = method, .extent = extent, .shift = std::clamp(scale_factor, -64, 64), .keep_alpha = dst.keeps_alpha()};
  if (method == MatchMethod::normalized_correlation) options.undefined = std::nan("");
  if (dst.type() != Type::u8 || to.empty()) return match_template(from, sought, to, options, call.stream());
  // NPP truncates a score, and then scales it to a byte. A factor over 1 comes first here, or it would gain nothing.
  const int late_shift = std::max(options.shift, 0);
  options.shift -= late_shift;
  detail::match_whole_scores(from, sought, to, options, late_shift, call.stream());
}

void match_levels(Call& call, const Pixels& src, const Pixels& pattern, const Pixels& dst, MatchMethod method,
                  MatchExtent extent, NppiSize src_size, NppiSize pattern_size, int scale_factor, Npp8u* scratch) {
  call.require_scratch("pDeviceBuffer", scratch);
  match_pattern(call, src, pattern, dst, method, extent, src_size, pattern_size, scale_factor);
}

void match_levels_advanced(Call& call, const Pixels& src, const Pixels& pattern, const Pixels& dst, MatchMethod method,
                           MatchExtent extent, NppiSize src_size, NppiSize pattern_size, int scale_factor,
                           Npp8u* scratch, Npp8u* more_scratch) {
  call.use_scratch("pAdvancedScratchBuffer", more_scratch,
                   scratch_for_matching(src_size, pattern_size, src.keeps_alpha() ? 3 : src.channels_per_plane()));
  match_levels(call, src, pattern, dst, method, extent, src_size, pattern_size, scale_factor, scratch);
}

void advanced_scratch_size(NppiSize src_size, NppiSize pattern_size, int element_bytes, int channels,
                           std::size_t* bytes) {
  if (element_bytes < 0 || channels < 0)
    throw Refusal(NPP_BAD_ARGUMENT_ERROR, "nSizeofDstData or nSrcChannels is negative");
  give_scratch_size(
      NppiSize{std::min(src_size.width, pattern_size.width), std::min(src_size.height, pattern_size.height)},
      scratch_for_matching(src_size, pattern_size, channels), bytes);
}

void structural_similarity(Call& call, const Pixels& src, const Pixels& other, Scales scales, NppiSize roi, float* dst,
                           Npp8u* scratch) {
  const ConstImageView a = call.view(src, roi);
  const ConstImageView b = call.view(other, roi);
  const SignalView results = call.numbers("pDst", dst, a.channels(), Type::f32);
  call.use_scratch("pDeviceBuffer", scratch,
                   scratch_bytes(scales == Scales::without_constants ? PerPixel::ssim_star : PerPixel::ssim, roi));
  if (a.empty()) return;
  if (scales == Scales::without_constants) return detail::multiscale_ssim_star(a, b, results, call.stream());
  detail::unsigned_ssim(a, b, results, scales == Scales::weighted, call.stream());
}

void measure_pairs(Call& call, Statistic statistic, int channels, bool own_sizes, const NppiImageDescriptor* sources,
                   const NppiImageDescriptor* others, int count, NppiSize roi, float* dst, const void* scratch) {
  const Batch batch(call, channels, own_sizes, sources, others, count, roi, dst, scratch);
  detail::measure_listed(batch.pairs, statistic, batch.dst, call.stream());
}

void similarity_of_pairs(Call& call, Scales scales, int channels, bool own_sizes, const NppiImageDescriptor* sources,
                         const NppiImageDescriptor* others, int count, NppiSize roi, float* dst, const void* scratch) {
  const Batch batch(call, channels, own_sizes, sources, others, count, roi, dst, scratch);
  detail::unsigned_ssim(batch.pairs, batch.dst, scales == Scales::weighted, call.stream());
}

}  // namespace opp::npp
