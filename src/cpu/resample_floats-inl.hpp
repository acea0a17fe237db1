// The two passes for data that is filtered in single precision.

#if defined(OPP_CPU_RESAMPLE_FLOATS_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef OPP_CPU_RESAMPLE_FLOATS_INL_HPP
#undef OPP_CPU_RESAMPLE_FLOATS_INL_HPP
#else
#define OPP_CPU_RESAMPLE_FLOATS_INL_HPP
#endif

#include <hwy/highway.h>

#include "cpu/resample_passes.hpp"
#include "cpu/vector-inl.hpp"

#if HWY_TARGET != HWY_SCALAR
HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

/// The horizontal pass turns a batch of rows on its side, so that a vector holds one element of each row. A tap then is
/// one multiply-add at any ratio and channel count, with no gather.
class FloatPasses final : public Passes<float> {
 public:
  using Weight = float;
  using D = hn::CappedTag<float, 8>;
  static constexpr int kBatch = hn::MaxLanes(D());

  FloatPasses(TapTable<float> table, int channels, Type type)
      : table_(std::move(table)), channels_(channels), type_(type), places_(table_.length()) {
    for (int first = 0; first < table_.length(); first += kChunkPixels) {
      const auto chunk_start = static_cast<int>(groups_.size());
      chunk_starts_.push_back(chunk_start);
      int next_group = 0;
      for (int x = first; x < smaller(first + kChunkPixels, table_.length()); ++x) {
        const int begin = table_.starts[x] * channels;
        const int end_group = divide_up(begin + table_.taps * channels, kGroup);
        for (next_group = larger(next_group, begin / kGroup); next_group < end_group; ++next_group)
          groups_.push_back(next_group * kGroup);
        places_[x] = (static_cast<int>(groups_.size()) - chunk_start - next_group) * kGroup + begin;
      }
      scratch_bytes =
          larger<s64>(scratch_bytes, (std::ssize(groups_) - chunk_start) * kGroup * kBatch * s64{sizeof(float)});
    }
    chunk_starts_.push_back(static_cast<int>(groups_.size()));
    batch = kBatch;
    middle_bytes = sizeof(float);
  }

  void across(const u8* const* rows, u8* const* middles, int /*count*/, u8* scratch) const override {
    auto* columns = reinterpret_cast<float*>(scratch);
    alignas(64) float sums[kChunkPixels * 4 * kBatch] = {};
    for (int chunk = 0, first = 0; first < table_.length(); ++chunk, first += kChunkPixels) {
      const int count = smaller(kChunkPixels, table_.length() - first);
      Types::visit(type_, [&]<class T>(T) { turn_columns<T>(rows, chunk, columns); });
      visit_int<1, 2, 3, 4>(channels_, [&](auto channels) { filter_columns<channels>(columns, first, count, sums); });
      turn_back(sums, count * channels_, middles, first * channels_);
    }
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

  /// Transposes the 4 x 4 matrix in each block.
  static HWY_INLINE void transpose(hn::Vec<D> (&v)[kGroup]) {
    const D d;
    const auto even_low = hn::InterleaveLower(d, v[0], v[2]);
    const auto odd_low = hn::InterleaveLower(d, v[1], v[3]);
    const auto even_high = hn::InterleaveUpper(d, v[0], v[2]);
    const auto odd_high = hn::InterleaveUpper(d, v[1], v[3]);
    v[0] = hn::InterleaveLower(d, even_low, odd_low);
    v[1] = hn::InterleaveUpper(d, even_low, odd_low);
    v[2] = hn::InterleaveLower(d, even_high, odd_high);
    v[3] = hn::InterleaveUpper(d, even_high, odd_high);
  }

  template <class T>
  static HWY_INLINE hn::Vec<hn::Full128<float>> load_group(const T* from) {
    const hn::Full128<float> d;
    if constexpr (std::is_same_v<T, float>) {
      return hn::LoadU(d, from);
    } else if constexpr (std::is_integral_v<T>) {
      return hn::ConvertTo(d, hn::PromoteTo(hn::Full128<s32>(), hn::LoadU(hn::Rebind<T, decltype(d)>(), from)));
    } else {
      float values[kGroup];
      for (int i = 0; i < kGroup; ++i) values[i] = to_float(from[i]);
      return hn::LoadU(d, values);
    }
  }

  /// A group of row r, and in a wider vector also of row r + 4.
  template <class Tag, class T>
  static HWY_INLINE hn::Vec<Tag> load_groups([[maybe_unused]] Tag d, const T* const* rows, int r, s64 element) {
    if constexpr (hn::MaxLanes(d) == kGroup) {
      return load_group(rows[r] + element);
    } else {
      return hn::Combine(d, load_group(rows[r + kGroup] + element), load_group(rows[r] + element));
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
  void turn_columns(const u8* const* row_bytes, int chunk, float* columns) const {
    const T* rows[kBatch];
    for (int r = 0; r < kBatch; ++r) rows[r] = reinterpret_cast<const T*>(row_bytes[r]);
    const int length = table_.src_length * channels_;
    for (const int *group = &groups_[chunk_starts_[chunk]], *end = groups_.data() + chunk_starts_[chunk + 1];
         group < end; ++group, columns += kGroup * kBatch) {
      const s64 element = *group;
      if (element + kGroup <= length) {
        hn::Vec<D> v[kGroup];
        for (int r = 0; r < kGroup; ++r) v[r] = load_groups(D(), rows, r, element);
        transpose(v);
        for (int i = 0; i < kGroup; ++i) hn::Store(v[i], D(), columns + i * kBatch);
      } else {
        for (int i = 0; i < (length - element) * kBatch; ++i)
          columns[i] = saturate<float>(rows[i % kBatch][element + i / kBatch]);
      }
    }
  }

  template <int C>
  void filter_columns(const float* columns, int first, int count, float* out) const {
    const D d;
    const int taps = table_.taps;
    const float* weights = table_.weights_of(first);
    for (const int *place = &places_[first], *end = place + count; place < end;
         ++place, weights += taps, out += C * kBatch) {
      const float* window = columns + s64{*place} * kBatch;
      hn::Vec<D> sums[C];
      for (auto& sum : sums) sum = hn::Zero(d);
      for (int k = 0; k < taps; ++k, window += C * kBatch) {
        // The same test as weight != 0, but in the integer unit, which has less to do.
        if (bits_as<u32>(weights[k]) << 1 == 0) continue;
        for (int c = 0; c < C; ++c)
          sums[c] = fused_multiply_add(d, hn::Set(d, weights[k]), hn::Load(d, window + c * kBatch), sums[c]);
      }
      for (int c = 0; c < C; ++c) hn::Store(sums[c], d, out + c * kBatch);
    }
  }

  /// Writes whole groups: rows of middle values have room for that.
  static void turn_back(const float* sums, int count, u8* const* middle_rows, int first) {
    float* middles[kBatch];
    for (int r = 0; r < kBatch; ++r) middles[r] = reinterpret_cast<float*>(middle_rows[r]);
    for (int element = 0; element < count; element += kGroup) {
      hn::Vec<D> v[kGroup];
      for (int i = 0; i < kGroup; ++i) v[i] = hn::Load(D(), sums + (element + i) * kBatch);
      transpose(v);
      for (int r = 0; r < kGroup; ++r) store_groups(D(), v[r], middles, r, first + element);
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
