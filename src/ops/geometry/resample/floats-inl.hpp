// The two passes for data that is filtered in single precision.

#if defined(OPP_CPU_RESAMPLE_FLOATS_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef OPP_CPU_RESAMPLE_FLOATS_INL_HPP
#undef OPP_CPU_RESAMPLE_FLOATS_INL_HPP
#else
#define OPP_CPU_RESAMPLE_FLOATS_INL_HPP
#endif

#include <hwy/highway.h>

#include "cpu/blocks-inl.hpp"
#include "cpu/prefetch.hpp"
#include "ops/geometry/resample/passes_cpu.hpp"
#include "ops/geometry/resample/two_taps-inl.hpp"

#if HWY_TARGET != HWY_SCALAR
HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

/// Where TwoTapRows cannot make the horizontal pass, a pixel of several channels is one 16-byte block, and rows of one
/// channel are turned on their side, a batch at a time, so that a vector holds one element of each row.
class FloatPasses final : public Passes<float> {
 public:
  using Weight = float;
  using D = hn::CappedTag<float, 8>;
  static constexpr int kBatch = hn::MaxLanes(D());
  static constexpr int kBlocks = kBatch / 4;

  FloatPasses(TapTable<float> table, int channels, Type type)
      : table_(std::move(table)),
        channels_(channels),
        type_(type),
        two_taps_(TwoTapRows::plan(table_, channels, type)) {
    batch = two_taps_ ? TwoTapRows::kRows : channels == 1 ? kBatch : kBlocks;
    middle_bytes = sizeof(float);
    if (channels == 1 && !two_taps_) Types::visit(type, [&]<class T>(T) { plan_turning(kLoaded<T>); });
  }

  void across(const u8* const* rows, u8* const* middles, int /*count*/, u8* scratch) const override {
    if (two_taps_) return two_taps_->filter(rows, middles);
    Types::visit(type_, [&]<class T>(T) {
      Sources<T> from;
      Rows<float> to;
      // A vector's second block holds the row four places on, so that is where the second of only two rows goes.
      for (int r = 0; r < kBatch; ++r) {
        const int given = r * batch / kBatch;
        from[r] = reinterpret_cast<const T*>(rows[given]);
        from[kBatch + r] = reinterpret_cast<const T*>(rows[batch + given]);
        to[r] = reinterpret_cast<float*>(middles[given]);
      }
      channels_ == 1 ? across_turned(from, to, reinterpret_cast<float*>(scratch)) : across_pixels(from, to);
    });
  }

  void down(const u8* const* rows, const Weight* weights, int taps, u8* out) const override {
    Types::visit(type_, [&]<class T>(T) { down_as(rows, weights, taps, reinterpret_cast<T*>(out)); });
  }

 private:
  using Types = TypeSet<s8, u16, s16, Half, BFloat16, float>;
  /// Elements are turned in groups of a 16-byte block.
  static constexpr int kGroup = 4;
  /// The destination pixels whose source columns are turned together, few enough for the first-level cache.
  static constexpr int kChunkPixels = 48;

  /// The source elements that are turned at once. Pairs of 16-bit integers are turned as they are, and converted after.
  template <class T>
  static constexpr int kLoaded = std::is_integral_v<T> && sizeof(T) == 2 ? 2 * kGroup : kGroup;

  template <class T>
  using Rows = Array<T*, kBatch>;
  template <class T>
  using Sources = Array<const T*, 2 * kBatch>;

  void plan_turning(int loaded) {
    places_.resize(table_.length());
    for (int first = 0; first < table_.length(); first += kChunkPixels) {
      const auto chunk_start = static_cast<int>(groups_.size());
      chunk_starts_.push_back(chunk_start);
      int next = 0;
      for (int x = first; x < smaller(first + kChunkPixels, table_.length()); ++x) {
        const int begin = table_.starts[x];
        for (next = larger(next, begin & -loaded); next < begin + table_.taps; next += loaded) groups_.push_back(next);
        places_[x] = (static_cast<int>(groups_.size()) - chunk_start) * loaded - next + begin;
      }
      scratch_bytes =
          larger<s64>(scratch_bytes, (std::ssize(groups_) - chunk_start) * loaded * kBatch * s64{sizeof(float)});
    }
    chunk_starts_.push_back(static_cast<int>(groups_.size()));
  }

  /// sum + weight * value, where a weight of 0 gives `sum` even for a value that is not finite.
  template <bool kFinite>
  static HWY_INLINE hn::Vec<D> add_tap(hn::Vec<D> sum, hn::Vec<D> weight, hn::Vec<D> value) {
    return fused_multiply_add(D(), weight, kFinite ? value : hn::IfThenElseZero(hn::Ne(weight, hn::Zero(D())), value),
                              sum);
  }

  /// Filters `count` pixels of the one or two rows that share a vector. kTaps is the table's, or 0 to read that at run
  /// time.
  template <int kTaps, class T>
  void filter_pixels(const Sources<T> rows, const Rows<float> middles, s64 count) const {
    const s64 channels = channels_;
    const s64 taps = kTaps != 0 ? kTaps : table_.taps;
    const int* starts = table_.starts.data();
    const float* weights = table_.weights.data();
    for (s64 x = 0; x < count; ++x, weights += taps) {
      const s64 first = starts[x] * channels;
      for (int r = 0; r < kBatch; r += kGroup) prefetch_for_later(rows[kBatch + r] + first);
      auto sum = hn::Zero(D());
      for (s64 k = 0; k < taps; ++k)
        sum = add_tap<std::is_integral_v<T>>(sum, hn::Set(D(), weights[k]),
                                             load_groups(D(), rows.values, 0, first + k * channels));
      store_groups(D(), sum, middles.values, 0, x * channels);
    }
  }

  template <class T>
  void across_pixels(const Sources<T>& rows, const Rows<float>& middles) const {
    // A block has four elements, and no load may pass the end of the row.
    int count = table_.length();
    while (count > 0 &&
           (table_.starts[count - 1] + table_.taps - 1) * channels_ + kGroup > table_.src_length * channels_)
      --count;
    table_.taps == 2 ? filter_pixels<2>(rows, middles, count) : filter_pixels<0>(rows, middles, count);
    for (int r = 0; r < kBatch; r += kGroup) {
      filter_elements<RealArithmetic<T>>(table_, channels_, reinterpret_cast<const u8*>(rows[r]), middles[r],
                                         count * channels_, table_.length() * channels_);
    }
  }

  /// The low and the high halves of each lane, which are 16-bit integers of type T, as floats.
  template <class T, class Tag, class V>
  static HWY_INLINE Array<hn::Vec<Tag>, 2> split_pairs(Tag d, V lanes) {
    const hn::RebindToSigned<Tag> d32;
    // Unsigned or signed, as T is, so that the shifts extend it rightly.
    const auto pairs = hn::BitCast(hn::Rebind<hwy::MakeWide<T>, Tag>(), lanes);
    return {hn::ConvertTo(d, hn::BitCast(d32, hn::ShiftRight<16>(hn::ShiftLeft<16>(pairs)))),
            hn::ConvertTo(d, hn::BitCast(d32, hn::ShiftRight<16>(pairs)))};
  }

  template <class T>
  void across_turned(const Sources<T>& rows, const Rows<float>& middles, float* columns) const {
    for (int chunk = 0, first = 0; first < table_.length(); ++chunk, first += kChunkPixels) {
      turn_columns(rows, chunk, columns);
      const int end = smaller(first + kChunkPixels, table_.length());
      table_.taps == 2 ? filter_columns<2, std::is_integral_v<T>>(columns, first, end, middles)
                       : filter_columns<0, std::is_integral_v<T>>(columns, first, end, middles);
    }
  }

  /// Four elements as floats, or with kRaw the bits of 16 bytes.
  template <bool kRaw, class T>
  static HWY_INLINE hn::Vec<hn::Full128<float>> load_group(const T* from) {
    const hn::Full128<float> d;
    if constexpr (kRaw || std::is_same_v<T, float>) {
      return hn::BitCast(d, hn::LoadU(hn::Full128<T>(), from));
    } else if constexpr (std::is_integral_v<T>) {
      return hn::ConvertTo(d, hn::PromoteTo(hn::Full128<s32>(), hn::LoadU(hn::Rebind<T, decltype(d)>(), from)));
    } else {
      float values[kGroup];
      for (int i = 0; i < kGroup; ++i) values[i] = to_float(from[i]);
      return hn::LoadU(d, values);
    }
  }

  /// A group of row r, and in a wider vector also of row r + 4.
  template <bool kRaw = false, class Tag, class T>
  static HWY_INLINE hn::Vec<Tag> load_groups([[maybe_unused]] Tag d, const T* const* rows, int r, s64 element) {
    if constexpr (hn::MaxLanes(d) == kGroup) {
      return load_group<kRaw>(rows[r] + element);
    } else {
      return hn::Combine(d, load_group<kRaw>(rows[r + kGroup] + element), load_group<kRaw>(rows[r] + element));
    }
  }

  template <class Tag>
  static HWY_INLINE void store_groups(Tag d, hn::Vec<Tag> v, float* const* rows, int r, s64 element) {
    if constexpr (hn::MaxLanes(d) == kGroup) {
      hn::StoreU(v, d, rows[r] + element);
    } else {
      const hn::Half<Tag> half;
      hn::StoreU(hn::LowerHalf(half, v), half, rows[r] + element);
      hn::StoreU(hn::UpperHalf(half, v), half, rows[r + kGroup] + element);
    }
  }

  template <class T>
  void turn_columns(const Sources<T> rows, int chunk, float* columns) const {
    const D d;
    const int length = table_.src_length;
    for (const int *group = &groups_[chunk_starts_[chunk]], *end = groups_.data() + chunk_starts_[chunk + 1];
         group < end; ++group, columns += kLoaded<T> * kBatch) {
      const s64 element = *group;
      if (element + kLoaded<T> > length) {
        for (int i = 0; i < (length - element) * kBatch; ++i)
          columns[i] = saturate<float>(rows[i % kBatch][element + i / kBatch]);
        continue;
      }
      // Four groups fill a cache line, and each asks for that line of a quarter of the rows.
      for (s64 r = element / kLoaded<T> % 4; r < kBatch; r += 4) prefetch_for_later(rows.values[kBatch + r] + element);
      hn::Vec<D> v[kGroup];
#pragma GCC unroll 4
      for (int r = 0; r < kGroup; ++r) v[r] = load_groups < kLoaded<T> != kGroup > (d, rows.values, r, element);
      transpose_blocks(d, v);
#pragma GCC unroll 4
      for (int i = 0; i < kGroup; ++i) {
        if constexpr (kLoaded<T> == kGroup) {
          hn::Store(v[i], d, columns + i * kBatch);
        } else {
          const auto halves = split_pairs<T>(d, v[i]);
          for (int half = 0; half < 2; ++half) hn::Store(halves[half], d, columns + (2 * i + half) * kBatch);
        }
      }
    }
  }

  /// Filters four pixels at a time and turns them back. Rows of middle values have room for a whole last group.
  /// kTaps is the table's, or 0 to read that at run time.
  template <int kTaps, bool kFinite>
  void filter_columns(const float* columns, int first, int end, const Rows<float> middles) const {
    const D d;
    const s64 taps = kTaps != 0 ? kTaps : table_.taps;
    const float* weights = table_.weights.data();
    const int* places = places_.data();
    for (s64 x = first; x < end; x += kGroup) {
      hn::Vec<D> v[kGroup];
#pragma GCC unroll 4
      for (int i = 0; i < kGroup; ++i) {
        const s64 pixel = smaller<s64>(x + i, end - 1);
        const float* window = columns + s64{places[pixel]} * kBatch;
        v[i] = hn::Zero(d);
        for (s64 k = 0; k < taps; ++k)
          v[i] = add_tap<kFinite>(v[i], hn::Set(d, weights[pixel * taps + k]), hn::Load(d, window + k * kBatch));
      }
      transpose_blocks(d, v);
#pragma GCC unroll 4
      for (int r = 0; r < kGroup; ++r) store_groups(d, v[r], middles.values, r, x);
    }
  }

  template <class T>
  void down_as(const u8* const* rows, const Weight* weights, int taps, T* out) const {
    const hn::ScalableTag<float> d;
    constexpr int kVectors = 4;
    constexpr int kLanes = hn::MaxLanes(d);
    constexpr int kBlock = kVectors * kLanes;
    const int elements = table_.length() * channels_;
    if (elements < kBlock) return sum_elements<RealArithmetic<T>>(rows, weights, taps, out, 0, elements);
    for (int next = 0; next < elements; next += kBlock) {
      const int x = smaller(next, elements - kBlock);
      hn::Vec<decltype(d)> sums[kVectors];
      for (auto& sum : sums) sum = hn::Zero(d);
      for (int k = 0; k < taps; ++k) {
        for (int v = 0; v < kVectors; ++v)
          sums[v] = fused_multiply_add(d, hn::Set(d, weights[k]),
                                       hn::LoadU(d, reinterpret_cast<const float*>(rows[k]) + x + v * kLanes), sums[v]);
      }
      prefetch_ahead<kBlock * sizeof(T)>(out + x);
      if constexpr (std::is_same_v<T, float>) {
        for (int v = 0; v < kVectors; ++v) hn::StoreU(sums[v], d, out + x + v * kLanes);
      } else if constexpr (std::is_integral_v<T>) {
        const hn::Rebind<T, decltype(d)> narrow;
        for (int v = 0; v < kVectors; ++v)
          hn::StoreU(hn::DemoteTo(narrow, hn::NearestInt(sums[v])), narrow, out + x + v * kLanes);
      } else {
        alignas(64) float values[kBlock];
        for (int v = 0; v < kVectors; ++v) hn::Store(sums[v], d, values + v * kLanes);
        for (int i = 0; i < kBlock; ++i) out[x + i] = saturate<T>(values[i]);
      }
    }
  }

  TapTable<float> table_;
  int channels_;
  Type type_;
  std::optional<TwoTapRows> two_taps_;
  /// The first elements of the groups that each chunk needs, chunk after chunk.
  std::vector<int> groups_;
  std::vector<int> chunk_starts_;
  /// Where each destination pixel's window starts among its chunk's turned columns.
  std::vector<int> places_;
};

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
