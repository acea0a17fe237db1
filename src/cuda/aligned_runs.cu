#include <bit>
#include <numeric>

#include "cuda/aligned_runs.cuh"

namespace opp::cuda {

AlignedRuns::AlignedRuns(Size size, int run_units, const SinkRows& dst, int unit_bytes, int pixel_units)
    : size_(size), across_(divide_up(size.width, run_units)) {
  // In a shorter row, nearly every warp has an end.
  constexpr s64 kLeastRuns = 40;
  const s64 places = size.height > 1 ? dst.alignment_bits() : dst.first.alignment_bits();
  if (places % kChunkBytes != 0 && across_ >= kLeastRuns) {
    const s64 pixel_bytes = std::lcm<s64>(s64{pixel_units} * unit_bytes, larger(4 * dst.alpha_bytes, 1));
    const s64 power = pixel_bytes & -pixel_bytes;
    if (power < kChunkBytes && pixel_bytes <= 3 * power && places % power == 0) {
      // Aligning to a whole run, and not only to a chunk, also aligns a source whose units are smaller.
      const int run_bytes = run_units * unit_bytes;
      const auto alignment = static_cast<u32>(smaller(run_bytes & -run_bytes, 64));
      const auto most_pixels = static_cast<u32>(alignment / power);
      // The head has so many pixels that their bytes and the address add up to 0, modulo the alignment.
      constexpr u32 kInverseOfThree = 0xaaaaaaab;
      const u32 factor = (pixel_bytes == power ? ~0U : 0 - kInverseOfThree) << (32 - std::countr_zero(alignment));
      const auto key_of = [&](s64 image, s64 plane) {
        return factor * static_cast<u32>(reinterpret_cast<std::uintptr_t>(dst.first.at(image, plane)));
      };
      first_ = key_of(0, 0);
      image_step_ = key_of(1, 0) - first_;
      plane_step_ = key_of(0, 1) - first_;
      step_ = factor * static_cast<u32>(dst.step);
      shift_ = 32 - std::countr_zero(most_pixels);
      pixel_units_ = static_cast<int>(pixel_bytes / unit_bytes);
      head_room_ = round_up(static_cast<int>(most_pixels - 1) * pixel_units_, run_units);
      across_ += head_room_ / run_units;
    }
  }
  if (head_room_ == 0) {
    // Up to an eighth of the lanes idle so that warps start on the sectors and cache lines that rows start on.
    s64 multiple = kWarp;
    while (multiple > 1 && 8 * multiple > across_) multiple /= 2;
    across_ = (across_ + multiple - 1) & -multiple;
  }
  reciprocal_ = kHighest<u64> / across_;
}

}  // namespace opp::cuda
