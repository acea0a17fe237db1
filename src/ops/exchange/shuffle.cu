#include <cstring>

#include "cuda/map.cuh"
#include "cuda/strided.cuh"
#include "ops/exchange/shuffle.hpp"

namespace opp::cuda {
namespace {

/// A pixel of bytes fits a word, and one permutation makes it.
template <int kFrom, int kTo>
struct PermutedBytes {
  OPP_DEVICE Array<u8, kTo> operator()(const Array<u8, kFrom>& pixel) const {
    Array<u8, 4> padded{};
#pragma unroll
    for (int c = 0; c < kFrom; ++c) padded[c] = pixel[c];
    const Words<4> word{__byte_perm(bits_as<u32>(padded), fill, selector)};
    Array<u8, kTo> result;
#pragma unroll
    for (int c = 0; c < kTo; ++c) result[c] = element_of<u8>(word, c);
    return result;
  }

  u32 fill;
  u32 selector;
};

/// The same for larger elements, which are chosen among registers.
template <class T, int kFrom, int kTo>
struct ChosenElements {
  OPP_DEVICE Array<T, kTo> operator()(const Array<T, kFrom>& pixel) const {
    Array<T, kTo> result = fill;
#pragma unroll
    for (int k = 0; k < kFrom * kTo; ++k)
      result[k / kFrom] = order[k / kFrom] == k % kFrom ? pixel[k % kFrom] : result[k / kFrom];
    return result;
  }

  Array<T, kTo> fill;
  Array<int, kTo> order;
};

template <class T>
struct MovedElements {
  /// Three turns of a warp are whole pixels of any channel count, so a lane's channel comes round every third element.
  static constexpr int N = sizeof(T) == 8 ? 6 : 12;

  OPP_DEVICE void operator()(const LanePart& lane) const {
    const int channels = shuffle.dst_channels;
    const int pixels_per_round = 3 * kWarp * reciprocal >> 16;
    const s64 first_pixel = lane.start / (N * kWarp) * (N / 3 * pixels_per_round);
    const T* from = reinterpret_cast<const T*>(shuffle.src.row(lane.y)) + first_pixel * shuffle.src_channels;
    const int src_channels = shuffle.src_channels;
    const bool is_masked = shuffle.mask.first != nullptr;
    const int mask_stride = shuffle.mask_stride;
    const u8* mask = is_masked ? shuffle.mask.row(lane.y) + first_pixel * mask_stride : nullptr;
    T values[N];
    u8 chosen[N];
#pragma unroll
    for (int turn = 0; turn < 3; ++turn) {
      const int element = turn * kWarp + lane.lane;
      const int pixel = element * reciprocal >> 16;
      const int channel = element - pixel * channels;
      const int source = static_cast<s8>(order >> (8 * channel));
      const T fill = source == kFillChannel
                         ? reinterpret_cast<const T*>(shuffle.fill.of_item(blockIdx.z, blockIdx.y))[channel]
                         : T{};
#pragma unroll
      for (int i = turn; i < N; i += 3) {
        const int place = pixel + i / 3 * pixels_per_round;
        const bool wanted = lane.has(i) && source != kKeepChannel;
        values[i] = wanted && source >= 0 ? from[place * src_channels + source] : fill;
        chosen[i] = wanted && is_masked ? mask[place * mask_stride] : wanted;
      }
    }
    // In place, a lane overwrites what its neighbours read.
    __syncwarp();
    T* to = reinterpret_cast<T*>(shuffle.dst.row(lane.y)) + lane.start + lane.lane;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      if (chosen[i] != 0) to[i * kWarp] = values[i];
    }
  }

  Shuffle shuffle;
  /// A byte for each channel.
  u64 order;
  /// 2^16 / dst's channels, rounded up.
  int reciprocal;
};

/// A lane has whole pixels, which is best for one channel of several, or a mask: it spends nothing on what is kept.
template <class T>
struct MovedPixels {
  static constexpr int N = sizeof(T) == 8 ? 4 : 8;
  static constexpr bool kSharesWarps = true;
  static_assert(kSharesWarps, "nvcc takes a member that only a requirement names for unused");

  OPP_DEVICE void operator()(const LanePart& lane) const {
    const int src_channels = shuffle.src_channels;
    const int channels = shuffle.dst_channels;
    const bool is_masked = shuffle.mask.first != nullptr;
    const int mask_stride = shuffle.mask_stride;
    const s64 first = lane.start + lane.lane;
    const T* from = reinterpret_cast<const T*>(shuffle.src.row(lane.y)) + first * src_channels;
    T* to = reinterpret_cast<T*>(shuffle.dst.row(lane.y)) + first * channels;
    const u8* mask = is_masked ? shuffle.mask.row(lane.y) + first * mask_stride : nullptr;
    const auto* fill = reinterpret_cast<const T*>(shuffle.fill.of_item(blockIdx.z, blockIdx.y));
    u8 chosen[N];
#pragma unroll
    for (int i = 0; i < N; ++i) chosen[i] = lane.has(i) && is_masked ? mask[i * lane.lanes * mask_stride] : lane.has(i);
    // Each channel is from the same one or a constant, or is the only one, so none overwrites another's source.
#pragma unroll 1
    for (int c = 0; c < channels; ++c) {
      const int source = shuffle.order[c];
      if (source == kKeepChannel) continue;
      const T constant = fill[c];
      T values[N];
#pragma unroll
      for (int i = 0; i < N; ++i)
        values[i] = source >= 0 && lane.has(i) ? from[i * lane.lanes * src_channels + source] : constant;
#pragma unroll
      for (int i = 0; i < N; ++i) {
        if (chosen[i] != 0) to[i * lane.lanes * channels + c] = values[i];
      }
    }
  }

  Shuffle shuffle;
};

/// kCount elements of each pixel that the mask chooses. Their offsets are constants, and no others are touched.
template <class T, int kCount>
struct MaskedPixels {
  static constexpr int N = sizeof(T) > 4 ? 4 : 8;
  static constexpr bool kSharesWarps = true;
  static_assert(kSharesWarps, "nvcc takes a member that only a requirement names for unused");
  using Elements = Array<T, kCount>;

  OPP_DEVICE void operator()(const LanePart& lane) const {
    const s64 first = lane.start + lane.lane;
    const u8* mask = shuffle.mask.row(lane.y) + first * shuffle.mask_stride;
    const u8* from = shuffle.src.row(lane.y) + first * pixel_bytes;
    u8* to = shuffle.dst.row(lane.y) + first * pixel_bytes;
    const int stride = lane.lanes * pixel_bytes;
    u8 chosen[N];
#pragma unroll
    for (int i = 0; i < N; ++i) chosen[i] = lane.has(i) ? mask[i * lane.lanes * shuffle.mask_stride] : 0;
    Elements values[N];
    const Elements fill = *reinterpret_cast<const Elements*>(shuffle.fill.of_item(blockIdx.z, blockIdx.y));
#pragma unroll
    for (int i = 0; i < N; ++i)
      values[i] = !fills && lane.has(i) ? *reinterpret_cast<const Elements*>(from + i * stride) : fill;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      if (chosen[i] != 0) *reinterpret_cast<Elements*>(to + i * stride) = values[i];
    }
  }

  static void launch(const Shuffle& shuffle, Stream stream) {
    map_strided<N>(shuffle.size, stream, MaskedPixels{shuffle, shuffle.dst_bytes(), shuffle.order[0] == kFillChannel});
  }

  Shuffle shuffle;
  int pixel_bytes;
  bool fills;
};

/// Returns false, and does nothing, unless the pixels are aligned chunks, or have three small channels to write.
bool move_masked_pixels(const Shuffle& shuffle, Stream stream) {
  if (shuffle.mask.first == nullptr) return false;
  const s64 places = shuffle.src.alignment_bits() | shuffle.dst.alignment_bits();
  if (shuffle.kept_channels() == 0 && shuffle.dst_bytes() == kChunkBytes && places % kChunkBytes == 0) {
    MaskedPixels<uint4, 1>::launch(shuffle, stream);
    return true;
  }
  const bool has_colors = shuffle.keeps_only_alpha() || (shuffle.dst_channels == 3 && shuffle.kept_channels() == 0);
  if (!has_colors || shuffle.element_bytes > 4) return false;
  visit_bits(shuffle.element_bytes, [&]<class T>(T) {
    if constexpr (sizeof(T) <= 4) MaskedPixels<T, 3>::launch(shuffle, stream);
  });
  return true;
}

bool is_quicker_by_pixels(const Shuffle& shuffle) {
  const bool is_light = shuffle.element_bytes <= (shuffle.order[0] == kFillChannel ? 2 : 1);
  return shuffle.dst_channels > 1 &&
         (shuffle.kept_channels() == shuffle.dst_channels - 1 || (shuffle.mask.first != nullptr && is_light));
}

void permute_bytes(const Shuffle& shuffle, Stream stream) {
  u32 fill = 0;
  u32 selector = 0;
  std::memcpy(&fill, &shuffle.fill.bytes, sizeof(fill));
  for (int c = 0; c < shuffle.dst_channels; ++c)
    selector |= (shuffle.order[c] < 0 ? 4 + c : shuffle.order[c]) << (4 * c);
  SinkRows dst = shuffle.dst;
  dst.alpha_bytes = shuffle.keeps_only_alpha() ? 1 : 0;
  visit_int<1, 2, 3, 4>(shuffle.src_channels, [&]<int kFrom>(std::integral_constant<int, kFrom>) {
    visit_int<2, 3, 4>(shuffle.dst_channels, [&]<int kTo>(std::integral_constant<int, kTo>) {
      map(shuffle.size, stream, PermutedBytes<kFrom, kTo>{fill, selector}, PackedSink<Array<u8, kTo>>{dst},
          PackedSource<Array<u8, kFrom>>{shuffle.src});
    });
  });
}

void choose_elements(const Shuffle& shuffle, Stream stream) {
  SinkRows dst = shuffle.dst;
  dst.alpha_bytes = shuffle.keeps_only_alpha() ? shuffle.element_bytes : 0;
  TypeSet<u16, u32>::visit(shuffle.element_bytes == 2 ? Type::u16 : Type::u32, [&]<class T>(T) {
    visit_int<3, 4>(shuffle.src_channels, [&]<int kFrom>(std::integral_constant<int, kFrom>) {
      visit_int<3, 4>(shuffle.dst_channels, [&]<int kTo>(std::integral_constant<int, kTo>) {
        ChosenElements<T, kFrom, kTo> functor{};
        std::memcpy(&functor.fill, &shuffle.fill.bytes, sizeof(functor.fill));
        std::copy_n(shuffle.order.values, kTo, functor.order.values);
        map(shuffle.size, stream, functor, PackedSink<Array<T, kTo>>{dst}, PackedSource < Array<T, kFrom>,
            kFrom == 4 && kTo == 4 ? 2 : 1 > {shuffle.src});
      });
    });
  });
}

/// Under a mask, a small pixel that is aligned moves as one element.
Shuffle with_whole_pixels(Shuffle shuffle) {
  const int bytes = shuffle.dst_bytes();
  const s64 places = shuffle.src.alignment_bits() | shuffle.dst.alignment_bits();
  if (shuffle.mask.first == nullptr || shuffle.kept_channels() > 0 || bytes > 8 || (bytes & (bytes - 1)) != 0 ||
      places % bytes != 0)
    return shuffle;
  shuffle.element_bytes = bytes;
  shuffle.src_channels = shuffle.dst_channels = 1;
  return shuffle;
}

}  // namespace

void shuffle(const Shuffle& given, Stream stream) {
  const bool makes_whole_pixels = given.mask.first == nullptr && larger(given.src_channels, given.dst_channels) <= 4 &&
                                  (given.kept_channels() == 0 || given.keeps_only_alpha());
  if (makes_whole_pixels && given.element_bytes == 1 && given.dst_channels > 1) return permute_bytes(given, stream);
  if (makes_whole_pixels && given.element_bytes <= 4 && smaller(given.src_channels, given.dst_channels) >= 3 &&
      given.fill.stored == nullptr && given.fill.plane_step == 0)
    return choose_elements(given, stream);
  if (move_masked_pixels(given, stream)) return;
  const Shuffle shuffle = with_whole_pixels(given);
  u64 order = 0;
  for (int c = 0; c < shuffle.dst_channels; ++c) order |= u64{static_cast<u8>(shuffle.order[c])} << (8 * c);
  visit_bits(shuffle.element_bytes, [&]<class T>(T) {
    if (is_quicker_by_pixels(shuffle))
      return map_strided<MovedPixels<T>::N>(shuffle.size, stream, MovedPixels<T>{shuffle});
    map_strided<MovedElements<T>::N>({shuffle.size.width * shuffle.dst_channels, shuffle.size.height}, stream,
                                     MovedElements<T>{shuffle, order, divide_up(1 << 16, shuffle.dst_channels)});
  });
}

}  // namespace opp::cuda
