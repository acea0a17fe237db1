#include "cpu/map.hpp"

#include <cstring>

#include "cpu/copy_bytes.hpp"
#include "cpu/parallel.hpp"

namespace opp::cpu {
namespace {

struct Mapping {
  /// Makes `count` units, which are whole blocks or less than one. `phase` is their place in a constant's run.
  void run(s64 x, s64 y, s64 count, s64 phase) const {
    alignas(64) u8 tails[kMaxMapSources][kBlockUnits * kMaxUnitBytes];
    alignas(64) u8 middle[kShortRun * kMaxUnitBytes];
    alignas(64) u8 results[kShortRun * kMaxUnitBytes];
    const bool tail = count < kBlockUnits;
    const void* in[kMaxMapSources] = {};
    for (int i = 0; const MapSource& source : sources) {
      in[i] =
          source.repeats ? source.rows.first + phase * source.unit_bytes : source.rows.row(y) + x * source.unit_bytes;
      if (tail && !source.repeats) {
        std::memcpy(tails[i], in[i], count * source.unit_bytes);
        // Stale bytes could be denormals, which are slow.
        std::memset(tails[i] + count * source.unit_bytes, 0, (kBlockUnits - count) * source.unit_bytes);
        in[i] = tails[i];
      }
      ++i;
    }
    u8* to = dst.row(y) + x * out_bytes;
    u8* out = tail || dst.alpha_bytes != 0 ? results : to;
    const s64 blocks = divide_up(count, kBlockUnits);
    kernel.run(kernel.functor, blocks, then != nullptr ? middle : out, in);
    if (then != nullptr) {
      in[0] = middle;
      then->run(then->functor, blocks, out, in);
    }
    if (out != to) copy_bytes(out, to, count * out_bytes, dst.alpha_bytes);
  }

  const MapKernel& kernel;
  const MapKernel* then;
  const SinkRows& dst;
  std::initializer_list<MapSource> sources;
  int out_bytes;
};

}  // namespace

void map(Size size, const MapKernel& kernel, const SinkRows& dst, std::initializer_list<MapSource> sources,
         const MapKernel* then) {
  const Mapping mapping{kernel, then, dst, sources, (then != nullptr ? *then : kernel).out_bytes};
  bool buffered = then != nullptr || dst.alpha_bytes != 0;
  s64 cost = mapping.out_bytes;
  for (const MapSource& source : sources) {
    buffered |= source.repeats;
    cost += source.repeats ? 0 : source.unit_bytes;
  }
  for_each_stretch(size, cost, [&](s64 x, s64 y, s64 length) {
    // A store across two cache lines costs as much as two, so a long stretch first does what precedes a line's start.
    const auto to_line = static_cast<s64>(-reinterpret_cast<std::uintptr_t>(dst.row(y) + x * mapping.out_bytes) % 64);
    const s64 head = length >= 2 * kShortRun && dst.alpha_bytes == 0 ? to_line / mapping.out_bytes : 0;
    const s64 end = length - (length - head) % kBlockUnits;
    const auto run = [&](s64 first, s64 count) { mapping.run(x + first, y, count, first % kConstantPeriod); };
    if (head > 0) run(0, head);
    const s64 longest = buffered ? kShortRun : end;
    for (s64 done = head; done < end; done += longest) run(done, smaller(longest, end - done));
    if (end < length) run(end, length - end);
  });
}

}  // namespace opp::cpu
