#include "cpu/map.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/copy_bytes.hpp"
#include "cpu/parallel.hpp"

namespace opp::cpu {
namespace {

using Buffer = u8[kMapBufferBytes];

class Mapping {
 public:
  Mapping(Size size, std::span<const MapKernel> kernels, const SinkRows& dst, std::span<const MapSource> sources)
      : kernels_(kernels), dst_(dst), sources_(sources), out_bytes_(kernels.back().out_bytes) {
    // In place, the lines of dst have just been read.
    const bool in_place =
        std::ranges::any_of(sources, [&](const MapSource& one) { return one.rows.first == dst.first; });
    streams_ = !in_place && is_streamed(size.width * size.height * out_bytes_);
    int widest = 1;
    bool buffered = kernels.size() > 1 || dst.alpha_bytes != 0 || kernels[0].parts > 1;
    bool has_constant = false;
    for (const MapKernel& kernel : kernels) widest = larger(widest, kernel.out_bytes);
    for (const MapSource& source : sources) {
      buffered |= source.widening[0].run != nullptr;
      has_constant |= source.period != 0;
      widest = std::max({widest, source.unit_bytes, source.widening[0].out_bytes, source.widening[1].out_bytes});
    }
    // A run is a whole number of blocks, and of pixels of 1 to 4 channels.
    constexpr int kShortest = 3 * kBlockUnits;
    const int run_bytes = buffered ? kMapBufferBytes / 2 : kMapBufferBytes;
    longest_run_ = buffered || has_constant ? larger(run_bytes / widest / kShortest, 1) * kShortest : size.width;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (sources[i].period != 0)
        repeat(sources[i], smaller(longest_run_, round_up(size.width, kBlockUnits)), constants_[i]);
    }
  }

  void make_stretch(s64 x, s64 y, s64 length) const {
    // A store across two cache lines costs as much as two, so a long stretch first does what precedes a line's start.
    const auto to_line = static_cast<s64>(-reinterpret_cast<std::uintptr_t>(dst_.row(y) + x * out_bytes_) % 64);
    const s64 head = length >= 24 * kBlockUnits && dst_.alpha_bytes == 0 ? to_line / out_bytes_ : 0;
    const s64 end = length - (length - head) % kBlockUnits;
    // Every stretch and every whole run starts a constant's period, so only the head and the tail shift it.
    if (head > 0) make_run(x, y, head, 0);
    for (s64 done = head; done < end; done += longest_run_)
      make_run(x + done, y, smaller(longest_run_, end - done), head);
    if (end < length) make_run(x + end, y, length - end, end);
  }

 private:
  static constexpr int kLatestStart = 128;
  static_assert(kLatestStart >= Input::kMaxPeriod);

  /// Where to read a repeated constant from its unit `phase` on. That is at a cache line's start, if one will do.
  static u32 start_of(const MapSource& source, s64 phase) {
    if (phase == 0) return 0;
    const auto period = static_cast<u32>(source.period);
    const auto byte = static_cast<u32>(phase * source.unit_bytes % period);
    return byte == 64 % period ? 64 : byte == 128 % period ? 128 : byte;
  }

  static void repeat(const MapSource& source, s64 units, u8* to) {
    const s64 bytes = units * source.unit_bytes + kLatestStart;
    std::memcpy(to, source.rows.first, source.period);
    for (s64 filled = source.period; filled < bytes; filled *= 2)
      std::memcpy(to + filled, to, smaller(filled, bytes - filled));
  }

  /// Makes `count` units, which are whole blocks or less than one. `phase` is their place in the constants.
  void make_run(s64 x, s64 y, s64 count, s64 phase) const {
    alignas(64) Buffer widened[kMaxInputs];
    alignas(64) Buffer passing[2];
    const bool tail = count < kBlockUnits;
    const s64 blocks = divide_up(count, kBlockUnits);
    const void* in[kMaxInputs] = {};
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      const MapSource& source = sources_[i];
      const auto& [first, second] = source.widening.values;
      if (source.period != 0) {
        in[i] = constants_[i] + start_of(source, phase);
      } else if (in[i] = source.rows.row(y) + x * source.unit_bytes; tail) {
        u8* padded = first.run != nullptr ? passing[0] : widened[i];
        std::memcpy(padded, in[i], count * source.unit_bytes);
        // Stale bytes could be denormals, which are slow.
        std::memset(padded + count * source.unit_bytes, 0, (kBlockUnits - count) * source.unit_bytes);
        in[i] = padded;
      }
      if (first.run != nullptr) in[i] = pass(first, blocks, second.run != nullptr ? passing[1] : widened[i], in + i);
      if (second.run != nullptr) in[i] = pass(second, blocks, widened[i], in + i);
    }
    u8* to = dst_.row(y) + x * out_bytes_;
    const bool direct = !tail && dst_.alpha_bytes == 0;
    const bool streams = streams_ && reinterpret_cast<std::uintptr_t>(to) % 64 == 0;
    for (std::size_t k = 0; k + (direct ? 1 : 0) < kernels_.size(); ++k)
      in[0] = pass(kernels_[k], blocks, passing[k % 2], in);
    direct ? kernels_.back()(blocks, to, in, streams) : copy_bytes(in[0], to, count * out_bytes_, dst_.alpha_bytes);
  }

  static const void* pass(const MapKernel& kernel, s64 blocks, void* out, const void* const* in) {
    kernel(blocks, out, in);
    return out;
  }

  std::span<const MapKernel> kernels_;
  const SinkRows& dst_;
  std::span<const MapSource> sources_;
  int out_bytes_;
  bool streams_;
  s64 longest_run_;
  alignas(64) u8 constants_[kMaxInputs][kMapBufferBytes + kLatestStart];
};

}  // namespace

void map(Size size, std::span<const MapKernel> kernels, const SinkRows& dst, std::span<const MapSource> sources) {
  const Mapping mapping(size, kernels, dst, sources);
  s64 cost = kernels.back().out_bytes;
  for (const MapSource& source : sources) cost += source.period != 0 ? 0 : source.unit_bytes;
  for_each_stretch(size, cost, [&](s64 x, s64 y, s64 length) { mapping.make_stretch(x, y, length); });
}

void map(Size size, const MapKernel& kernel, const SinkRows& dst, std::span<const Input> inputs, int unit_bytes) {
  Array<MapSource, kMaxInputs> sources;
  std::size_t count = 0;
  for (; count < inputs.size() && inputs[count].kind != Input::Kind::none; ++count)
    sources.values[count] = {inputs[count], unit_bytes};
  map(size, {&kernel, 1}, dst, {sources.values, count});
}

}  // namespace opp::cpu
