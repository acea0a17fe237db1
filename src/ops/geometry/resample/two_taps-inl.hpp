// The horizontal pass with two taps, for floats and 16-bit integers whose neighbouring windows lie close together.

#if defined(OPP_CPU_RESAMPLE_TWO_TAPS_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef OPP_CPU_RESAMPLE_TWO_TAPS_INL_HPP
#undef OPP_CPU_RESAMPLE_TWO_TAPS_INL_HPP
#else
#define OPP_CPU_RESAMPLE_TWO_TAPS_INL_HPP
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "cpu/blocks-inl.hpp"
#include "ops/geometry/resample/passes_cpu.hpp"

#if HWY_TARGET != HWY_SCALAR
HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

/// One load of 16 bytes has both taps of two neighbouring results. A shuffle widens them to four lanes, of which the
/// first two are the first taps. So two loads make each block of the vectors.
class TwoTapRows {
 public:
  /// The rows that share what is read from the table.
  static constexpr int kRows = 4;

  /// Nothing if the windows are too far apart.
  static std::optional<TwoTapRows> plan(const TapTable<float>& table, int channels, Type type) {
    const int size = size_of(type);
    const s64 last_load = s64{table.src_length} * channels * size - 16;
    if (table.taps != 2 || last_load < 0 || last_load > kHighest<s32> ||
        (type != Type::u16 && type != Type::s16 && type != Type::f32))
      return std::nullopt;
    const int elements = table.length() * channels;
    TwoTapRows planned;
    planned.type_ = type;
    planned.groups_.reserve(divide_up(elements, kLanes));
    for (int element = 0, x = 0, c = 0; element < round_up(elements, kLanes); element += 2) {
      Group& group = element % kLanes == 0 ? planned.groups_.emplace_back() : planned.groups_.back();
      const int lane = element % kLanes;
      s64 starts[2];
      for (int i = 0; i < 2; ++i) {
        starts[i] = (s64{table.starts[x]} * channels + c) * size;
        for (int k = 0; k < 2; ++k) group.weights[k][lane + i] = table.weights_of(x)[k];
        if (element + i + 1 < elements && ++c == channels) c = 0, ++x;
      }
      if (std::abs(starts[1] - starts[0]) + (channels + 1) * size > 16) return std::nullopt;
      const s64 offset = smaller(smaller(starts[0], starts[1]), last_load);
      group.offsets[lane / 2 % 2][lane / 4] = static_cast<s32>(offset);
      for (int i = 0; i < 4; ++i) {
        const auto byte = static_cast<u32>(starts[i % 2] + i / 2 * channels * size - offset);
        // A signed element goes to the top of its lane, from where a shift extends its sign.
        group.orders[lane / 2 % 2][lane / 4 * 4 + i] = type == Type::f32   ? 0x03020100 + byte * 0x01010101
                                                       : type == Type::u16 ? 0x80800100 + byte * 0x00000101
                                                                           : 0x01008080 + byte * 0x01010000;
      }
    }
    return planned;
  }

  /// As Passes::across(). Rows of middle values have room for a whole last vector.
  void filter(const u8* const* rows, u8* const* middles) const {
    TypeSet<u16, s16, float>::visit(type_, [&]<class T>(T) { filter_as<T>(rows, middles); });
  }

 private:
  using D = hn::ScalableTag<float>;
  static constexpr int kLanes = hn::MaxLanes(D());

  /// What makes one vector of results.
  struct Group {
    float weights[2][kLanes];
    u32 orders[2][kLanes];
    s32 offsets[2][kLanes / 4];
  };

  template <class T>
  HWY_NOINLINE void filter_as(const u8* const* given, u8* const* middles) const {
    const D d;
    const hn::Repartition<u8, D> d8;
    const hn::Repartition<u64, D> d64;
    const u8* rows[kRows];
    u8* results[kRows];
    std::copy_n(given, kRows, rows);
    std::copy_n(middles, kRows, results);
    for (s64 done = 0; const Group& shared : groups_) {
      const auto first_weights = hn::LoadU(d, shared.weights[0]);
      const auto second_weights = hn::LoadU(d, shared.weights[1]);
      const hn::Vec<decltype(d8)> orders[] = {hn::LoadU(d8, reinterpret_cast<const u8*>(shared.orders[0])),
                                              hn::LoadU(d8, reinterpret_cast<const u8*>(shared.orders[1]))};
      s64 offsets[2][kLanes / 4];
      OPP_UNROLL_ALL
      for (int i = 0; i < kLanes / 2; ++i) offsets[i % 2][i / 2] = shared.offsets[i % 2][i / 2];
      OPP_UNROLL_ALL
      for (int r = 0; r < kRows; ++r) {
        prefetch_for_later(given[kRows + r] + offsets[0][0]);
        const auto load = [&](int half) HWY_ATTR {
          return hn::BitCast(d64, hn::TableLookupBytesOr0(load_blocks(d8, rows[r], offsets[half]), orders[half]));
        };
        const auto add = [&](hn::Vec<D> sum, hn::Vec<D> weights, auto bits) HWY_ATTR {
          const auto lanes = hn::BitCast(hn::RebindToSigned<D>(), bits);
          // A weight of 0 leaves the sum as it is, even for a value that is not finite.
          return fused_multiply_add(d, weights,
                                    std::is_floating_point_v<T>
                                        ? hn::IfThenElseZero(hn::Ne(weights, hn::Zero(d)), hn::BitCast(d, bits))
                                        : hn::ConvertTo(d, std::is_signed_v<T> ? hn::ShiftRight<16>(lanes) : lanes),
                                    sum);
        };
        const auto lower = load(0);
        const auto upper = load(1);
        const auto sum = add(hn::Zero(d), first_weights, hn::InterleaveLower(d64, lower, upper));
        hn::StoreU(add(sum, second_weights, hn::InterleaveUpper(d64, lower, upper)), d,
                   reinterpret_cast<float*>(results[r]) + done);
      }
      done += kLanes;
    }
  }

  Type type_ = Type::f32;
  std::vector<Group> groups_;
};

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
