#include <algorithm>

#include "core/dispatch.hpp"
#include "cpu/prefetch.hpp"
#include "ops/geometry/resample/block_means.hpp"

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/blocks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_SCALAR
/// A shuffle puts a result's bytes of one row side by side, in a lane of 16 bits if there are two and of 32 otherwise.
/// Returns how many elements it has made.
template <int kSide, int C>
s64 average_vectors(const u8* const* given, s64 ahead, s64 count, u8* out) {
  const hn::ScalableTag<u8> d8;
  const hn::ScalableTag<s16> d16;
  const hn::ScalableTag<s32> d32;
  constexpr int kLaneBytes = kSide == 2 ? 2 : 4;
  // A 16-byte block makes so many elements from one load, and so many from all.
  constexpr int kPerLoad = 16 / kLaneBytes / C * C;
  constexpr int kPerBlock = kLaneBytes * kPerLoad;
  constexpr int kPerVector = kPerBlock * kBlocksIn<decltype(d8)>;
  // Whole vectors are quicker to load than blocks, and leave their results to be put in order.
  constexpr bool kLoadsVectors = kSide * kPerLoad == 16;
  constexpr int kNextLoad = kLoadsVectors ? kPerVector / kLaneBytes : kPerLoad;
  // Loads and stores that are not used in full keep away from the end of the row.
  constexpr int kSpare = kLoadsVectors ? 0 : round_up(4, C);
  static constexpr auto kOrders = [] {
    Array<Array<u8, 16>, 2> orders{};
    for (int i = 0; i < 16; ++i) {
      const int element = i / kLaneBytes;
      const bool is_used = element < kPerLoad && i % kLaneBytes < kSide;
      orders[0][i] = static_cast<u8>(is_used ? (element / C * kSide + i % kLaneBytes) * C + element % C : 0x80);
      orders[1][i] = static_cast<u8>((i / kPerLoad * (16 / kLaneBytes) + i % kPerLoad) % 16);
    }
    return orders;
  }();
  const s64 last = count - kSpare - kPerVector;
  if (last < 0) return 0;
  const u8* rows[kSide];
  std::copy_n(given, kSide, rows);
  const auto pair_sums = [&](s64 element) HWY_ATTR __attribute__((always_inline)) {
    auto sums = hn::Zero(d16);
    OPP_UNROLL_ALL
    for (int r = 0; r < kSide; ++r) {
      const u8* from = rows[r] + element * kSide;
      auto bytes = kLoadsVectors ? hn::LoadU(d8, from) : load_blocks(d8, from, kEvery<kSide * kPerBlock>);
      if (C > 1 || kSide == 3) bytes = hn::TableLookupBytesOr0(bytes, hn::LoadDup128(d8, kOrders[0].values));
      sums = hn::Add(sums, weigh_byte_pairs(d16, bytes, byte_pair(d16, 1, 1)));
    }
    return sums;
  };
  const auto means = [&](s64 element) HWY_ATTR __attribute__((always_inline)) {
    auto sums = pair_sums(element);
    if constexpr (kSide > 2) {
      sums = join_interleaved(d16, add_pair_products(d32, hn::Zero(d32), sums, hn::Set(d16, 1)),
                              add_pair_products(d32, hn::Zero(d32), pair_sums(element + kNextLoad), hn::Set(d16, 1)));
    }
    return hn::MulFixedPoint15(sums, hn::Set(d16, divide_up(1 << 15, kSide * kSide)));
  };
  const auto make_vector = [&](s64 x) HWY_ATTR __attribute__((always_inline)) {
    if (ahead != 0) {
      prefetch_ahead<1>(out + x);
      OPP_UNROLL_ALL
      for (int r = 0; r < kSide; ++r) prefetch_at<kSide * kPerVector>(rows[r] + x * kSide, ahead);
    }
    const auto levels = join_halves(d8, means(x), means(x + kLaneBytes / 2 * kNextLoad));
    if constexpr (kLoadsVectors) {
      store_narrowed<kLaneBytes>(levels, out + x);
    } else if constexpr (kPerBlock == 16) {
      hn::StoreU(levels, d8, out + x);
    } else {
      store_blocks(hn::TableLookupBytes(levels, hn::LoadDup128(d8, kOrders[1].values)), d8, out + x, kEvery<kPerBlock>);
    }
  };
  for (s64 x = 0; x < last; x += kPerVector) make_vector(x);
  make_vector(last);
  return count - kSpare;
}
#endif

template <int kSide, int C>
void average_blocks(const u8* const* rows, [[maybe_unused]] s64 ahead, s64 count, u8* out) {
  s64 done = 0;
#if HWY_TARGET != HWY_SCALAR
  done = average_vectors<kSide, C>(rows, ahead, count, out);
#endif
  for (; done < count; ++done) {
    int sum = kSide * kSide / 2;
    for (int i = 0; i < kSide * kSide; ++i) sum += rows[i / kSide][(done / C * kSide + i % kSide) * C + done % C];
    out[done] = static_cast<u8>(sum / (kSide * kSide));
  }
}

}  // namespace

BlockMeans own_block_means(int side, int channels) {
  BlockMeans chosen = nullptr;
  visit_int<2, 3, kLargestBlockSide>(side, [&]<int kSide>(std::integral_constant<int, kSide>) {
    visit_int<1, 2, 3, 4>(channels, [&]<int C>(std::integral_constant<int, C>) { chosen = average_blocks<kSide, C>; });
  });
  return chosen;
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(own_block_means);

BlockMeans block_means(int side, int channels) { return HWY_DYNAMIC_DISPATCH(own_block_means)(side, channels); }

}  // namespace opp::cpu
#endif
