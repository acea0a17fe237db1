#pragma once

// The skeleton for work that reads every element and keeps little. A thread stays with one channel, so what it keeps
// does not depend on how many there are.

#include "core/channel_rows.hpp"
#include "cuda/dependent_launch.cuh"
#include "cuda/planned_items.hpp"

namespace opp::cuda {

template <class V>
OPP_DEVICE V from_lane(const V& value, int lane) {
  auto words = bits_as<Words<sizeof(V)>>(value);
#pragma unroll
  for (u32& word : words.values) word = __shfl_sync(~0U, word, lane);
  return bits_as<V>(words);
}

OPP_DEVICE int lane_in_warp() { return static_cast<int>(threadIdx.x % kWarp); }

/// The lanes of a warp that have work, when each `channels` of them take a pixel.
OPP_HD int busy_lanes(int channels) { return channels == 3 ? 30 : kWarp; }

/// Divides up to 32 by 1 to 4.
OPP_HD int per_channel(int count, int channels) { return channels == 3 ? count * 43 >> 7 : count >> channels / 2; }

/// Leaves the merged values of each channel in the warp's first lanes.
template <class V, class Merge>
OPP_DEVICE V merge_lanes(V value, int channels, const Merge& merge, int lanes = kWarp) {
#pragma unroll 1
  for (int distance = channels; distance < lanes; distance *= 2) {
    const V other = from_lane(value, lane_in_warp() + distance);
    if (lane_in_warp() + distance < lanes) value = merge(value, other);
  }
  return value;
}

/// The sum of the values of this lane and of those before it.
template <class V>
OPP_DEVICE V sum_up_to_lane(V value) {
#pragma unroll
  for (int distance = 1; distance < kWarp; distance *= 2) {
    const V other = __shfl_up_sync(~0U, value, distance);
    if (lane_in_warp() >= distance) value += other;
  }
  return value;
}

/// A segment is what a warp reads at once: a part of a row, or several narrow rows.
struct SegmentShape {
  /// A lane takes `lane_elements` of a segment, in runs of `run`.
  OPP_HD SegmentShape(Size size, int channels, int run, int lane_elements)
      : pixels(per_channel(busy_lanes(channels), channels)) {
    // Fewer lanes than this in a row read memory poorly, which is only worth it if the others would idle.
    constexpr int kLeastPixels = 8;
    while (2 * rows <= size.height && pixels / 2 * (pixels / 2 >= kLeastPixels ? lane_elements : run) >= size.width &&
           pixels > 1) {
      pixels /= 2;
      rows *= 2;
    }
    width = pixels * lane_elements;
  }

  /// The pixels of one row that the lanes take side by side.
  int pixels;
  int rows = 1;
  int width;
};

/// A thread's way through the segments of an image, which the warps of `blocks` blocks share.
struct Walk : SegmentShape {
  OPP_DEVICE Walk(Size size, int channels, int run, int lane_elements, u32 blocks)
      : SegmentShape(size, channels, run, lane_elements), size(size), blocks(blocks) {
    const int pixel = per_channel(lane_in_warp(), channels);
    channel = lane_in_warp() - pixel * channels;
    row = rows == 1 ? int{pixel >= pixels} : pixel / pixels;
    column = pixel - row * pixels;
  }

  /// Calls work(x, y, count) with the pixels of this lane's row in each of its warp's segments, in raster order. It
  /// awaits earlier work itself, as late as it can, and before that calls prefetch_row(x, y, count) for the first.
  template <class PrefetchRow, class Work>
  OPP_DEVICE void for_each_segment(const PrefetchRow& prefetch_row, const Work& work) const {
    const u32 warps = blocks * blockDim.x / kWarp;
    const u32 warp = (blockIdx.x * blockDim.x + threadIdx.x) / kWarp;
    const u32 across = size.height == 1 ? warps : clamped<s64>(divide_up(size.width, width), 1, warps);
    const u32 down = warps / across;
    const s64 top = warp / across < down && row < rows ? s64{warp / across} * rows + row : size.height;
    const s64 left = s64{warp % across} * width;
    const auto count_from = [&](s64 x) { return static_cast<int>(smaller<s64>(size.width - x, width)); };
    if (top < size.height && left < size.width) prefetch_row(left, top, count_from(left));
    await_earlier_work();
    for (s64 y = top; y < size.height; y += down * rows) {
      for (s64 x = left; x < size.width; x += s64{across} * width) work(x, y, count_from(x));
    }
    __syncwarp();
  }

  template <class Work>
  OPP_DEVICE void for_each_segment(const Work& work) const {
    for_each_segment([](s64 /*x*/, s64 /*y*/, int /*count*/) {}, work);
  }

  Size size;
  u32 blocks;
  /// This lane's place in a segment. With a row past the last, it idles.
  int channel;
  int row;
  int column;
};

/// A selection is a u32, or a constant that lets the compiler drop the tests.
template <class Selected>
OPP_DEVICE u32 bits_of(Selected selected) {
  if constexpr (std::is_integral_v<Selected>) {
    return selected;
  } else {
    return Selected::value;
  }
}

template <class Selected>
OPP_DEVICE bool is_selected(Selected selected, int i) {
  return (bits_of(selected) >> i & 1) != 0;
}

/// The chunks of a thread in one segment, from all images together.
inline constexpr int kWalkChunks = 8;

/// The lanes of a row bring the first sectors of some of its bytes to the first-level cache, which only a load does,
/// and prefetch the rest. The loads wait until the result is used.
OPP_DEVICE u32 warm_cache(const u8* first, int bytes, int lane, int lanes) {
  constexpr int kSector = 32;
  constexpr int kLoads = 4;
  u32 seen = 0;
#pragma unroll
  for (int i = 0; i < kLoads; ++i) {
    const int offset = (i * lanes + lane) * kSector;
    if (offset < bytes) seen |= first[offset];
  }
#pragma unroll 1
  for (int offset = (kLoads * lanes + 4 * lane) * kSector; offset < bytes; offset += lanes * 4 * kSector)
    prefetch(first + offset);
  return seen;
}

// Inlined, these two would keep the offsets of all their elements in registers throughout a kernel.

/// Up to a chunk's worth of elements that lie `stride` bytes apart. The last repeats, so that no load waits for a test.
template <class T>
__device__ __noinline__ Words<kChunkBytes> gather_elements(const u8* from, int count, int stride) {
  constexpr int kRun = kChunkBytes / sizeof(T);
  __builtin_assume(__isGlobal(from));
  Array<T, kRun> elements;
#pragma unroll
  for (int i = 0; i < kRun; ++i) elements[i] = *reinterpret_cast<const T*>(from + smaller(i, count - 1) * stride);
  return bits_as<Words<kChunkBytes>>(elements);
}

/// A bit for each of up to kMost bytes that is not 0.
template <int kMost>
__device__ __noinline__ u32 gather_mask(const u8* from, int count, int stride) {
  __builtin_assume(__isGlobal(from));
  u32 bits = 0;
#pragma unroll
  for (int i = 0; i < kMost; ++i) bits |= smaller<u32>(from[smaller(i, count - 1) * stride], 1) << i;
  return bits & ((1U << count) - 1);
}

/// A chunk's worth of elements that lie `stride` bytes apart.
template <class T>
OPP_DEVICE Words<kChunkBytes> load_strided(const u8* from, int stride) {
  Array<T, kChunkBytes / sizeof(T)> elements;
#pragma unroll
  for (T& element : elements.values) {
    element = *reinterpret_cast<const T*>(from);
    from += stride;
  }
  return bits_as<Words<kChunkBytes>>(elements);
}

/// Which images a kernel reads a whole segment at once: those whose pixels are one element, or the others. Its `add`
/// must be short, because it is repeated for each chunk. A kernel that did both would run out of registers.
enum class AtOnce { none, dense, strided };

/// Calls add(runs, selected, place, stride) with a chunk's worth of the elements of this thread's channel, from each
/// image. Element i is pixel `place + i * stride` in raster order, and counts if `selected` has bit i. A second image
/// that is not given gives zeros. The grid's y axis counts groups of `channels` channels.
template <class T, AtOnce kAtOnce, int kImages, class Add>
OPP_DEVICE void walk_elements(const Array<ChannelRows, kImages>& images, const ChannelRows& mask, Size size,
                              int channels, u32 blocks, const Add& add) {
  constexpr int kRun = kChunkBytes / sizeof(T);
  constexpr int kBatch = kWalkChunks / kImages;
  constexpr std::integral_constant<u32, (1U << kRun) - 1> kAll;
  const Walk walk(size, channels, kRun, kBatch * kRun, blocks);
  const auto is_given = [&](int i) { return i % kImages == 0 || images[i % kImages].is_given(); };
  const bool is_dense = channels == 1 && images[0].pixel_bytes == sizeof(T) &&
                        (!is_given(1) || images[kImages - 1].pixel_bytes == sizeof(T));
  const int stride = is_dense ? 1 : walk.pixels;
  const int own_x = is_dense ? walk.column * kRun : walk.column;
  const int chunk_step = kRun * walk.pixels;
  const int channel = static_cast<int>(blockIdx.y) * channels + walk.channel;
  // Of pixels that are longer than a sector, a warp needs only a part.
  const auto bytes_to_fetch = [](const ChannelRows& image, int count) {
    return image.is_given() && image.pixel_bytes <= 32 ? count * image.pixel_bytes : 0;
  };
  const auto prefetch_row = [&](s64 left, s64 y, int count) {
    for (const ChannelRows& image : images.values)
      fetch_early(image.rows.row(y) + left * image.pixel_bytes, bytes_to_fetch(image, count));
  };
  walk.for_each_segment(prefetch_row, [&](s64 left, s64 y, int room) {
    constexpr bool kIsDense = kAtOnce == AtOnce::dense;
    const s64 place = y * size.width + left;
    Array<const u8*, kImages> firsts;
    bool is_plain = kAtOnce == (is_dense ? AtOnce::dense : AtOnce::strided) && !mask.is_given();
#pragma unroll
    for (int m = 0; m < kImages; ++m) {
      firsts[m] = images[m].rows.row(y) + left * images[m].pixel_bytes;
      is_plain = is_plain && (!is_dense || !is_given(m) ||
                              misalignment(firsts[m], kChunkBytes) == misalignment(firsts[0], kChunkBytes));
    }
    const auto element_at = [&](int m, int x) {
      return firsts[m] + (x * images[m].pixel_bytes + images[m].offset + channel * images[m].channel_bytes);
    };
    if (!is_plain) {
      const auto warm = [&](const ChannelRows& image) {
        return warm_cache(image.rows.row(y) + left * image.pixel_bytes, bytes_to_fetch(image, room),
                          walk.column * channels + walk.channel, walk.pixels * channels);
      };
      u32 seen = warm(mask);
#pragma unroll
      for (const ChannelRows& image : images.values) seen |= warm(image);
      // A use that does no harm, and that the compiler cannot drop.
      if (seen == 0x5a) prefetch(firsts[0]);
    }
    int next = own_x;
    if (is_plain) {
      if constexpr (kIsDense) {
        // All segments of a row move back to aligned addresses, so only its first and last chunks are partial.
        const int lead = misalignment(firsts[0], kChunkBytes) / int{sizeof(T)};
        next -= lead;
        if (left + room < size.width) room -= lead;
      }
      const int last = room - (kRun - 1) * (kIsDense ? 1 : stride);
      Array<Words<kChunkBytes>, kImages> runs[kBatch];
      if (!is_given(1)) {
        for (auto& pair : runs) pair[kImages - 1] = {};
      }
#pragma unroll
      for (int i = 0; i < kWalkChunks; ++i) {
        const int m = i % kImages;
        const int at = next + i / kImages * chunk_step;
        if (!is_given(m) || at >= last) continue;
        runs[i / kImages][m] = kIsDense ? load_aligned<kChunkBytes>(firsts[m] + at * int{sizeof(T)})
                                        : load_strided<T>(element_at(m, at), stride * images[m].pixel_bytes);
      }
#pragma unroll
      for (int k = 0; k < kBatch && next < last; ++k, next += chunk_step) {
        if (kIsDense && k == 0 && left == 0 && next < 0) {
          add(runs[k], kAll.value >> -next << -next, place + next, 1);
        } else {
          add(runs[k], kAll, place + next, kIsDense ? 1 : stride);
        }
      }
    }
#pragma unroll 1
    for (; next < room; next += chunk_step) {
      const int x = kIsDense && left == 0 ? larger(next, 0) : next;
      const int count = x + (kRun - 1) * stride < room ? kRun : divide_up(room - x, stride);
      Array<Words<kChunkBytes>, kImages> runs{};
#pragma unroll
      for (int m = 0; m < kImages; ++m) {
        if (!is_given(m)) continue;
        runs[m] = is_dense ? load_run<kChunkBytes>(element_at(m, x), count * int{sizeof(T)}, images[m].rows.end())
                           : gather_elements<T>(element_at(m, x), count, stride * images[m].pixel_bytes);
      }
      const u32 selected = mask.is_given()
                               ? gather_mask<kRun>(mask.at(left + x, y, channel), count, stride * mask.pixel_bytes)
                               : (1U << count) - 1;
      selected == kAll.value ? add(runs, kAll, place + x, stride) : add(runs, selected, place + x, stride);
    }
  });
}

/// The segments of walk_elements().
inline SegmentShape walked_segments(Size size, int channels, int element_bytes, int images) {
  const int run = kChunkBytes / element_bytes;
  return {size, channels, run, kWalkChunks / images * run};
}

/// How a grid is fitted to the segments of the items that a stream carries.
class WalkGrid {
 public:
  WalkGrid(Size size, const SegmentShape& segment, Stream stream)
      : across_(larger<s64>(divide_up(size.width, segment.width), 1)),
        down_(larger<s64>(divide_up(size.height, segment.rows), 1)),
        is_listed_(stream.items().merger != nullptr),
        items_(planned_items(stream)) {}

  /// Those of one item. All items together get `enough`, or in a batch more, so that none has over `most_segments`.
  int blocks(int enough, int most_segments) const {
    constexpr s64 kMostBlocks = 4096;
    const s64 share = smaller(divide_up(across_ * down_, kLeastWarps), enough / items_);
    return static_cast<int>(items_ == 1 ? share
                                        : clamped(divide_up(across_ * down_, most_segments), share, kMostBlocks));
  }

  /// The fewest threads with which the blocks need no more rounds than with `most`. A last round for a few warps takes
  /// as long as a whole one. The images of a list share a launch only if their blocks have one size.
  unsigned threads(int blocks, int most) const {
    if (is_listed_) return across_ * down_ <= 2 ? kWarp : most;
    const s64 all = s64{blocks} * (most / kWarp);
    const auto evenly = [](s64 count, s64 at_once) { return divide_up(count, divide_up(count, at_once)); };
    const s64 warps = across_ >= all ? evenly(across_, all) : across_ * evenly(down_, all / across_);
    return static_cast<unsigned>(larger(divide_up(warps, blocks), items_ == 1 ? kLeastWarps : 1)) * kWarp;
  }

 private:
  /// The warps of a block share the merging of its totals, which a single image would otherwise wait for.
  static constexpr s64 kLeastWarps = 8;

  s64 across_;
  s64 down_;
  bool is_listed_;
  s64 items_;
};

}  // namespace opp::cuda
