#include "cpu/copy_bytes.hpp"

#include <hwy/highway.h>

#include <cstring>

#include "core/dispatch.hpp"
#include "cpu/prefetch.hpp"

namespace opp::cpu {
namespace {

/// Whole cache lines go past the caches, so that they need not be read first.
HWY_ATTR void stream_bytes(const u8* from, u8* to, s64 bytes) {
  namespace hn = hwy::HWY_NAMESPACE;
  constexpr s64 kLine = 64;
  const hn::CappedTag<u8, 16> d;
  const s64 head = smaller(bytes, static_cast<s64>(-reinterpret_cast<std::uintptr_t>(to) % kLine));
  const s64 end = bytes - (bytes - head) % kLine;
  if (head > 0) std::memcpy(to, from, head);
  for (s64 line = head; line < end; line += kLine) {
    for (s64 i = line; i < line + kLine; i += s64{hn::MaxLanes(d)}) hn::Stream(hn::LoadU(d, from + i), d, to + i);
  }
  if (end < bytes) std::memcpy(to + end, from + end, bytes - end);
}

}  // namespace

void copy_bytes(const void* from, void* to, s64 bytes, int alpha_bytes, s64 job_bytes) {
  if (from == to) return;
  if (alpha_bytes == 0) {
    if (is_streamed(job_bytes)) return stream_bytes(static_cast<const u8*>(from), static_cast<u8*>(to), bytes);
    // A long memcpy is Intel's string move: the fastest way within the caches, and a slow one beyond them.
    constexpr s64 kCachedBytes = 2 << 20;
    constexpr s64 kPiece = 256;
    s64 done = 0;
    for (; !kIsAmd && job_bytes > kCachedBytes && done + kPiece <= bytes; done += kPiece) {
      prefetch_ahead<kPiece>(static_cast<const u8*>(from) + done);
      prefetch_ahead<kPiece>(static_cast<u8*>(to) + done);
      std::memcpy(static_cast<u8*>(to) + done, static_cast<const u8*>(from) + done, kPiece);
    }
    std::memcpy(static_cast<u8*>(to) + done, static_cast<const u8*>(from) + done, bytes - done);
    return;
  }
  visit_int<1, 2, 4, 8, 16>(alpha_bytes, [=](auto size) {
    const auto* in = static_cast<const u8*>(from);
    auto* out = static_cast<u8*>(to);
    // A blend of whole pixels vectorises, and a copy of three channels in four does not.
    constexpr int kBlock = 64;
    static constexpr auto kKept = [] {
      Array<u8, kBlock> mask{};
      for (int i = 0; i < kBlock; ++i) mask[i] = i / decltype(size)::value % 4 == 3 ? 0xff : 0;
      return mask;
    }();
    for (s64 done = 0; done < bytes; done += kBlock, in += kBlock, out += kBlock) {
      const auto blend = [&](s64 count) {
#pragma GCC ivdep
        for (int i = 0; i < count; ++i) out[i] = (in[i] & ~kKept[i]) | (out[i] & kKept[i]);
      };
      bytes - done >= kBlock ? blend(kBlock) : blend(bytes - done);
    }
  });
}

}  // namespace opp::cpu
