#pragma once

// Colour from bytes to bytes, with the pixels in registers. Bytes are so few for each pixel that the trips through
// shared memory of kernel.cuh take twice as long as the memory does.

#include "cuda/aligned_runs.cuh"
#include "cuda/dependent_launch.cuh"
#include "cuda/interleave.cuh"
#include "cuda/joined_store.cuh"
#include "ops/color/steps.cuh"

namespace opp::cuda {

/// A thread makes this many pixels of each row of a band.
inline constexpr int kBytePixels = 16;
inline constexpr int kByteStageChunks = stage_chunks(4 * kBytePixels);

/// A run of each component.
using Planes = Array<Words<kBytePixels>, 4>;

/// The rows of its grid are bands. Each plane is fetched from it where it is needed, and so takes no registers before.
using ByteItem = PerItem<ColorItem<AlignedRuns>>;

/// A side of a kernel that reads its layout at run time. Chroma of a quarter's width is rare, and has kernels apart.
template <bool kQuarters>
struct RunTimeLayout {
  static constexpr bool kIsKnown = false;
  static constexpr bool kMayHaveQuarters = kQuarters;
  static constexpr int kKnownShift = 0;

  static bool describes(const PictureLayout& layout) { return kQuarters || layout.shift_x < 2; }
  static OPP_DEVICE const PictureLayout& of(const PictureLayout& layout) { return layout; }
};

using AnyLayout = RunTimeLayout<false>;

/// One that is compiled for a layout. With fewer branches and registers, it has more loads in flight.
template <Packing kPacking, int kComponents, int kShift = 0>
struct KnownLayout {
  static constexpr bool kIsKnown = true;
  static constexpr bool kMayHaveQuarters = false;
  static constexpr int kKnownShift = kShift;

  static bool describes(const PictureLayout& layout) {
    return layout.packing == kPacking && layout.component_count == kComponents && layout.shift_x == kShift &&
           layout.shift_y == kShift;
  }

  /// The same values, as constants.
  static OPP_DEVICE PictureLayout of(PictureLayout layout) {
    layout.packing = kPacking;
    layout.plane_count = kPacking == Packing::planar ? kComponents : kPacking == Packing::semi_planar ? 2 : 1;
    layout.component_count = kComponents;
    layout.shift_x = layout.shift_y = kShift;
    layout.planes[0] = {kPacking == Packing::interleaved ? kComponents : 1, 0, 0};
    layout.planes[1] = layout.planes[2] = {kPacking == Packing::semi_planar ? 2 : 1, kShift, kShift};
    return layout;
  }
};

using PixelLayout = KnownLayout<Packing::interleaved, 3>;
using AlphaPixelLayout = KnownLayout<Packing::interleaved, 4>;
using PlanarLayout = KnownLayout<Packing::planar, 3>;

/// Whether these kernels take a side of a job.
inline bool has_plain_bytes(const PictureLayout& picture) {
  return picture.type == Type::u8 && (picture.shift_x > 0 || picture.packing != Packing::semi_planar);
}

template <class Run>
OPP_DEVICE void swap_if(bool swaps, Run& a, Run& b) {
  const Run first = a;
#pragma unroll
  for (int i = 0; i < int{sizeof(Run)} / 4; ++i) {
    a[i] = swaps ? b[i] : a[i];
    b[i] = swaps ? first[i] : b[i];
  }
}

OPP_DEVICE bool has_v_first(const PictureLayout& picture) {
  return picture.components[1].offset > picture.components[2].offset;
}

template <int kBytes>
OPP_DEVICE Words<kBytes> load_plane(const SourceRows& rows, const PlaneLayout& plane, s64 x, s64 y, int count) {
  return load_run<kBytes>(plane.at(rows, x, y), plane.bytes_of(count), rows.end());
}

template <int C>
OPP_DEVICE void load_interleaved(const SourceRows& rows, const PictureLayout& src, s64 x, s64 y, int count,
                                 Planes& planes) {
  const auto split = split_run<1, kBytePixels, C>(load_plane<C * kBytePixels>(rows, src.planes[0], x, y, count));
#pragma unroll
  for (int c = 0; c < C; ++c) planes[c] = split[c];
  if (C > 2) swap_if(src.components[0].offset != 0, planes[0], planes[2]);
}

/// Without `chroma`, the second and the third component stay as they are.
template <bool kQuarters>
OPP_DEVICE void load_planes(const ByteItem& item, const PictureLayout& src, s64 x, s64 y, int count, bool chroma,
                            Planes& planes) {
  const int components = src.component_count;
  const SourceRows first = item.own().images.src[0];
  if (src.packing == Packing::interleaved && components > 1) {
    if (components == 3) return load_interleaved<3>(first, src, x, y, count, planes);
    return components == 4 ? load_interleaved<4>(first, src, x, y, count, planes)
                           : load_interleaved<2>(first, src, x, y, count, planes);
  }
  Array<Words<kBytePixels / 2>, 2> halves;
  if (src.packing == Packing::pairs) {
    auto split = split_run<1, kBytePixels, 2>(load_plane<2 * kBytePixels>(first, src.planes[0], x, y, count));
    swap_if(src.components[0].offset != 0, split[0], split[1]);
    planes[0] = split[0];
    halves = split_run<1, kBytePixels / 2, 2>(split[1]);
  } else {
#pragma unroll
    for (int c = 0; c < 4; ++c) {
      if (c == 0 || (c < components && src.shift_x == 0))
        planes[c] = load_plane<kBytePixels>(c == 0 ? first : item.own().images.src[c], src.planes[c], x, y, count);
    }
    if (src.shift_x == 0 || !chroma) return;
    if (src.packing == Packing::semi_planar) {
      halves = split_run<1, kBytePixels / 2, 2>(
          load_plane<kBytePixels>(item.own().images.src[1], src.planes[1], x, y, count));
    } else {
      const PlaneLayout& plane = src.planes[1];
      const Array<SourceRows, 2> both{item.own().images.src[1], item.own().images.src[2]};
      const auto is_whole = [&](const SourceRows& rows) {
        return can_load_words(plane.at(rows, x, y) + 8, rows.end());
      };
      // With no branch between them, the loads of both planes are in flight together.
      if (plane.bytes_of(count) == 8 && is_whole(both[0]) && is_whole(both[1])) {
#pragma unroll
        for (int c = 0; c < 2; ++c) halves[c] = load_window<8, 1, true>(plane.at(both[c], x, y));
      } else {
#pragma unroll
        for (int c = 0; c < 2; ++c) {
          const auto run = load_plane<kBytePixels>(both[c], plane, x, y, count);
          halves[c] = {run[0], run[1]};
        }
      }
    }
  }
  swap_if(has_v_first(src), halves[0], halves[1]);
#pragma unroll
  for (auto& half : halves.values) {
    if (kQuarters && src.shift_x == 2) half = {__byte_perm(half[0], 0, 0x1100), __byte_perm(half[0], 0, 0x3322)};
  }
#pragma unroll
  for (int c = 0; c < 2; ++c) planes[1 + c] = merge_run<1, kBytePixels / 2, 2>({halves[c], halves[c]});
}

/// All lanes of a warp store their runs, with the counts of a sink of the pointwise skeleton. The planes after the
/// first have their own, because the last band may have a row of chroma and no second row of luma. Subsampled chroma is
/// in the first half of its runs.
template <bool kQuarters>
OPP_DEVICE void store_planes(const ByteItem& item, const PictureLayout& dst, int alpha_bytes, const AlignedRun& run,
                             bool chroma, int chroma_count, Planes planes, uint4* stage) {
  const s64 x = run.x;
  const s64 y = run.y;
  const auto store = [&]<int N>(int p, const Array<u32, N>& words) {
    const PlaneLayout& plane = dst.planes[p];
    // A subsampled picture's origin is 0.
    const AlignedRun bytes{(x >> plane.shift_x) * plane.block_bytes, y,
                           plane.bytes_of(p == 0 ? run.count : chroma_count), run.origin * plane.block_bytes};
    store_run<1>(plane.at(item.own().images.dst[p], 0, y), bytes, N == kBytePixels && alpha_bytes != 0 ? 1 : 0, words,
                 stage);
  };
  const int components = dst.component_count;
  if (dst.packing == Packing::interleaved && components > 1) {
    if (components == 2) return store(0, merge_run<1, kBytePixels, 2>({planes[0], planes[1]}));
    swap_if(dst.components[0].offset != 0, planes[0], planes[2]);
    return components == 3 ? store(0, merge_run<1, kBytePixels, 3>({planes[0], planes[1], planes[2]}))
                           : store(0, merge_run<1, kBytePixels, 4>(planes));
  }
  Array<Words<kBytePixels / 2>, 2> halves{{{planes[1][0], planes[1][1]}, {planes[2][0], planes[2][1]}}};
  swap_if(has_v_first(dst), halves[0], halves[1]);
  if (dst.packing == Packing::pairs) {
    Array<Words<kBytePixels>, 2> both{planes[0], merge_run<1, kBytePixels / 2, 2>(halves)};
    swap_if(dst.components[0].offset != 0, both[0], both[1]);
    return store(0, merge_run<1, kBytePixels, 2>(both));
  }
#pragma unroll
  for (int c = 0; c < 4; ++c) {
    if (c == 0 || (c < components && dst.shift_x == 0)) store(c, planes[c]);
  }
  if (dst.shift_x == 0 || !chroma) return;
  const auto own_place = [&](int p) {
    SinkRows row;
    row.first = dst.planes[p].at(item.own().images.dst[p], x, y);
    return row;
  };
  if (kQuarters && dst.shift_x == 2) {
    if (chroma_count == 0) return;
    const Array<Words<4>, 2> quarters{
        {{__byte_perm(halves[0][0], halves[0][1], 0x6420)}, {__byte_perm(halves[1][0], halves[1][1], 0x6420)}}};
    if (dst.packing == Packing::semi_planar)
      return store_joined<1>(own_place(1), 0, 0, merge_run<1, 4, 2>(quarters), chroma_count / 2);
#pragma unroll
    for (int c = 0; c < 2; ++c) store_words<1>(own_place(1 + c), 0, 0, quarters[c], chroma_count / 4);
    return;
  }
  if (dst.packing == Packing::semi_planar) return store(1, merge_run<1, kBytePixels / 2, 2>(halves));
#pragma unroll
  for (int c = 0; c < 2; ++c) {
    if (chroma_count > 0) store_joined<1>(own_place(1 + c), 0, 0, halves[c], chroma_count / 2);
  }
}

template <class Value>
OPP_DEVICE u32 floored_bytes(const Value& value) {
  // The bits of a denormal count its multiples of the least one, and a product is eight times as quick as a conversion.
  // Saturating makes 0 of NaN and of negative numbers.
  const auto whole = [&](int i) {
    float scaled = value(i);
#ifdef __CUDA_ARCH__
    asm("mul.rm.sat.f32 %0, %0, 0f00000001;" : "+f"(scaled));
#endif
    return bits_as<s32>(scaled);
  };
  return pack_saturated(whole(0), whole(1), whole(2), whole(3));
}

/// How dst gets its chroma. Where that has half the width, each pixel's may be rounded before they are added, or
/// the first of each block may stand for all.
enum class Chroma { whole, picked, halved, rounded_and_halved };

/// The sums of U and of V so far: for each pair of pixels, or in floats for each column, because every back end adds
/// down before it adds across.
template <Chroma kChroma>
using ChromaSums =
    Array<std::conditional_t<kChroma == Chroma::halved, Array<float, kBytePixels>, Array<u32, kBytePixels / 2>>, 2>;

/// Whether a computation has so many instructions that a second copy of them would crowd the cache.
template <class Compute>
inline constexpr bool kIsLong = std::is_same_v<Compute, AnySteps> || requires { requires Compute::kIsLong; };

/// Gives a run's results, or adds those that are averaged to the sums. With kAlpha, a fourth component comes in or goes
/// out. Each 2^kShift pixels are known to share their chroma. The halves of the run move through the registers, so that
/// the loop over them need not be unrolled.
template <Chroma kChroma, bool kAlpha, int kShift, bool kRolled, class Step>
OPP_DEVICE Planes through_floats(Planes in, int components, const Step& step, ChromaSums<kChroma>& sums) {
  constexpr bool kAddsFloats = kChroma == Chroma::halved;
  Planes out{};
#pragma unroll(kRolled ? 1 : 2)
  for (int half = 0; half < 2; ++half) {
    Colors colors{};
#pragma unroll
    for (int k = 0; k < (kAlpha ? 4 : 3) * kLanePixels; ++k) {
      const int i = k % kLanePixels;
      const int c = k / kLanePixels;
      const int byte = c == 0 ? i % 4 : i % 4 >> kShift << kShift;
      colors[i][c] = bits_as<float>(__byte_perm(in[c][i / 4], 0x4b400000, 0x7640 + byte)) - kWholeBits;
    }
#pragma unroll
    for (int k = 0; k < 8; ++k) {
      in[k / 2][k % 2] = in[k / 2][2 + k % 2];
      out[k / 2][k % 2] = out[k / 2][2 + k % 2];
    }
    step(colors);
#pragma unroll
    for (int c = 0; c < (kAddsFloats ? 1 : kAlpha ? 4 : 3); ++c) {
      if (kChroma == Chroma::whole && c >= components) break;
#pragma unroll
      for (int word = 0; word < 2; ++word)
        out[c][2 + word] = floored_bytes([&](int i) { return colors[4 * word + i][c]; });
    }
#pragma unroll
    for (int k = 0; kChroma >= Chroma::halved && k < kLanePixels; ++k) {
      const int c = 1 + k % 2;
      const int pair = half * kLanePixels / 2 + k / 2;
      if constexpr (kAddsFloats) {
        sums[c - 1][2 * pair] += colors[k & ~1][c];
        sums[c - 1][2 * pair + 1] += colors[k | 1][c];
      } else {
        sums[c - 1][pair] = __dp4a(out[c][2 + k / 4], 0x101U << (pair % 2 * 16), sums[c - 1][pair]);
      }
    }
  }
  return out;
}

/// On a multiprocessor. Steps that are chosen at run time, sums of chroma, and an image's own mixing need more
/// registers.
template <class Compute, Chroma kChroma, class From>
inline constexpr int kByteBlocksAtOnce = From::kIsKnown                      ? (kChroma >= Chroma::halved ? 6 : 8)
                                         : std::is_same_v<Compute, AnySteps> ? 4
                                         : kChroma >= Chroma::halved || std::is_base_of_v<OwnMixing, Compute> ? 5
                                                                                                              : 6;

/// `compute` is one of the staged kernel's, or else has on_planes().
template <class Compute, Chroma kChroma, bool kAlpha, class From, class To>
__global__ void __launch_bounds__(kColorWarps* kWarp, (kByteBlocksAtOnce<Compute, kChroma, From>))
    byte_color_kernel(const __grid_constant__ ByteItem item, const __grid_constant__ ColorJob job,
                      const __grid_constant__ Compute compute) {
  extern __shared__ uint4 color_stages[];
  const PictureLayout& src = From::of(job.src);
  const PictureLayout& dst = To::of(job.dst);
  const int rows = 1 << larger(src.shift_y, dst.shift_y);
  const AlignedRun run = item.own().grid.own_run<kBytePixels>();
  const s64 x = run.x;
  const s64 y = run.y * rows;
  // An image that is listed in the GPU's memory may be smaller than the grid.
  const Size size = item.own().images.size;
  const auto count = y < size.height ? static_cast<int>(clamped<s64>(size.width - x, 0, run.count)) : 0;
  const bool has_all_rows = y + rows <= size.height;
  if (count > 0 && has_all_rows) {
    const SourceRows first = item.own().images.src[0];
    if (rows > 1 || is_in_first_wave(kByteBlocksAtOnce<Compute, kChroma, From>))
      prefetch(src.planes[0].at(first, x, y));
    // The second row's loads would otherwise wait for the first row's stores, and a plane's for the realignment of the
    // plane before.
    if (rows > 1) prefetch(src.planes[0].at(first, x, y + 1));
#pragma unroll
    for (int p = 1; p < 3; ++p) {
      if (p < src.plane_count && first.alignment_bits() % kChunkBytes != 0)
        prefetch(src.planes[p].at(item.own().images.src[p], x, y));
    }
  }
  await_earlier_work();
  if (!__any_sync(kAllLanes, count > 0)) return;

  [[maybe_unused]] const auto parameters = compute.parameters(job, item.own().images.table.at(blockIdx.z, 0));
  Planes in{};
  ChromaSums<kChroma> sums{};
#pragma unroll 1
  for (int row = 0; row < rows; ++row) {
    // A last row with no partner stays in the registers, and so is paired with itself.
    const int row_count = row == 0 || has_all_rows ? count : 0;
    if (row_count > 0)
      load_planes<From::kMayHaveQuarters>(item, src, x, y + row, smaller(count, kBytePixels),
                                          row == 0 || src.shift_y == 0, in);
    Planes out;
    if constexpr (requires { compute.on_planes(in); }) {
      out = compute.on_planes(in);
    } else {
      const auto step = [&](Colors& colors) { compute(job.program, parameters, colors); };
      out = through_floats<kChroma, kAlpha, From::kKnownShift, kIsLong<Compute>>(in, dst.component_count, step, sums);
    }
    const bool chroma = dst.shift_y == 0 || row == (kChroma == Chroma::picked ? 0 : rows - 1);
#pragma unroll
    for (int k = 0; kChroma == Chroma::picked && k < 4; ++k)
      out[1 + k / 2][k % 2] = __byte_perm(out[1 + k / 2][k % 2 * 2], out[1 + k / 2][k % 2 * 2 + 1], 0x6420);
    if (kChroma >= Chroma::halved && chroma) {
      const bool has_quarters = To::kMayHaveQuarters && dst.shift_x == 2;
      const int shift = (has_quarters ? 2 : 1) + dst.shift_y;
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        const auto& own = sums[k / 2];
        if constexpr (kChroma == Chroma::halved) {
          const auto sum = [&](int i) { return own[k % 2 * 8 + 2 * i] + own[k % 2 * 8 + 2 * i + 1]; };
          out[1 + k / 2][k % 2] = floored_bytes([&](int i) { return sum(i) * power_of_two<float>(-shift); });
        } else {
          const auto sum = [&](int i) { return own[k % 2 * 4 + i] + (has_quarters ? own[k % 2 * 4 + (i ^ 1)] : 0); };
          out[1 + k / 2][k % 2] =
              __byte_perm((sum(0) | sum(1) << 16) >> shift, (sum(2) | sum(3) << 16) >> shift, 0x6420);
        }
      }
      sums = {};
    }
    store_planes<To::kMayHaveQuarters>(item, dst, job.alpha_bytes, {x, y + row, row_count, run.origin}, chroma,
                                       dst.shift_y != 0 ? count : row_count, out,
                                       color_stages + threadIdx.x / kWarp * kByteStageChunks);
  }
}

/// Returns false, and does nothing, if the job has other layouts.
template <Chroma kChroma, bool kAlpha, class From = AnyLayout, class To = AnyLayout, class Compute>
bool launch_byte_colors(const ColorBatch& batch, const Compute& compute) {
  if (!From::describes(batch.job.src) || !To::describes(batch.job.dst)) return false;
  const Size size = batch.images.size;
  const ColorJob& job = batch.job;
  // A head would split blocks of chroma. The addresses of listed images are not known here.
  const bool may_have_heads =
      job.src.shift_x == 0 && job.dst.shift_x == 0 && job.band_shift() == 0 && batch.list == nullptr;
  const AlignedRuns grid({size.width, divide_up(size.height, 1 << job.band_shift())}, kBytePixels,
                         may_have_heads ? batch.images.dst[0] : SinkRows(), job.dst.planes[0].block_bytes, 1);
  launch_batch(byte_color_kernel<Compute, kChroma, kAlpha, From, To>, batch, grid,
               shape_for_warps(grid.warps(), kColorWarps, batch.stream, kByteStageChunks * kChunkBytes), compute);
  return true;
}

}  // namespace opp::cuda
