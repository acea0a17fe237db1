#include "ops/regions/flooding.hpp"

#include <bit>

#include "opp/distance.hpp"
#include "opp/exchange.hpp"
#include "ops/each_place.hpp"

namespace opp {

void flood_from_markers(const FloodingJob& job, Stream stream) {
  const Device device = job.src.device();
  const Size size = job.src.size();
  const s64 pixels = size.width * size.height;
  if (pixels == 0) return fill(0, job.count, {}, stream);
  const Temporary<u8> roles(pixels, device, stream);
  const Temporary<u32> heights(pixels, device, stream);
  const auto fine_heights = size_of(job.src.type()) == 8 ? Temporary<u32>(pixels, device, stream) : Temporary<u32>();
  const Temporary<float> distances(pixels, device, stream);
  const Temporary<u32> links(pixels, device, stream);
  const Temporary<u64> passes(pixels, device, stream);
  const Temporary<u32> shore_bits(divide_up(pixels, 32), device, stream);
  const Temporary<u32> pit_bits(shore_bits.count(), device, stream);
  // The highest label, and then a flag of 32 bits before and after each pass over a set.
  constexpr int kMostRounds = 32;
  const Temporary<u64> totals(2 * kMostRounds, device, stream);
  const Flooding flooding{job.around,        roles.items(), heights.items(), fine_heights.items(),
                          distances.items(), links.items(), passes.items(),  totals.items()};
  fill(0, totals.view(), {}, stream);
  fill(0, pit_bits.view(), {}, stream);
  PixelSet shores{shore_bits.items(), static_cast<u32>(pixels), true};
  PixelSet pits{pit_bits.items(), static_cast<u32>(pixels)};
  // Once a pass keeps nothing, all later ones end at once.
  ItemPointer<u32> flags = totals.items().moved_by<u32>(sizeof(u64));
  const auto keep = [&](PixelSet& set, const auto& test) {
    set.flags = std::exchange(flags, flags.moved_by(sizeof(u32)));
    keep_pixels(set, test, device, stream);
    set.is_whole = false;
  };
  const Size columns{size.width, divide_up(size.height, kFloodedRows)};
  for_each_place(device, columns, stream,
                 SurveyGround{flooding, Heights(job.src), Plane(job.mask), Plane(job.markers),
                              highest_integer(job.markers.type())});
  const DistanceOptions to_markers{.low = Flooding::kMarker, .high = Flooding::kMarker};
  if (job.around.depth == 1) {
    distance_transform(roles.image(size), {.distance = distances.image(size)}, to_markers, stream);
  } else {
    distance_transform(VolumeBatch(roles.image(size), job.around.depth),
                       VolumeBatch(distances.image(size), job.around.depth), to_markers, stream);
  }
  keep(shores, DrainToLowest{flooding, pit_bits.items()});
  keep(shores, FindBasin{flooding});
  // No two minima are neighbours. The images of a list share their launches only if they have equally many.
  const auto rounds =
      stream.items().merger != nullptr ? kMostRounds : static_cast<int>(std::bit_width<u64>((pixels + 1) / 2));
  for (int round = 0; round < rounds; ++round) {
    keep(shores, OfferPass{flooding});
    keep(pits, Spill{flooding});
    keep(pits, FindBasin{flooding});
  }
  for_each_place(device, columns, stream, PaintBasins{flooding, Plane(job.dst), Count(job.count)});
}

}  // namespace opp
