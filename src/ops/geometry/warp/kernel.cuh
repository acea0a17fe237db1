#pragma once

// The warping skeleton. A block makes a tile, and a thread a short run of it in each of a few rows.
//
// The first-level cache serves one line a cycle, and a slanted run of pixels lies in many. So with small pixels and a
// matrix, a tile first copies what it needs to shared memory (see stage.cuh). Other tiles read the source directly, and
// a pixel near an edge takes the general code.

#include "ops/geometry/warp/runs.cuh"
#include "ops/geometry/warp/stage.cuh"

namespace opp::cuda {

/// The tile of a kernel that has a thread for each pixel.
inline constexpr int kPixelTileWidth = 16;
inline constexpr int kPixelTileHeight = kWarpThreads / kPixelTileWidth;

inline __device__ __noinline__ void take_own_item(WarpJob& job) {
  __builtin_assume(__isShared(&job));
  job.take_item(blockIdx.z, blockIdx.y);
}

/// The job of the block's item, in shared memory. One warp calls prepare(job) for the others.
template <class Prepare>
OPP_DEVICE const WarpJob& share_job(const PerItem<WarpJob>& item, const Prepare& prepare) {
  __shared__ Array<uint4, sizeof(WarpJob) / kChunkBytes> storage;
  static_assert(sizeof(WarpJob) <= kWarpThreads * sizeof(u64));
  auto& job = *reinterpret_cast<WarpJob*>(storage.values);
  const auto copy_from = [&](const WarpJob& from) {
    if (threadIdx.x < sizeof(WarpJob) / sizeof(u64))
      reinterpret_cast<u64*>(storage.values)[threadIdx.x] = reinterpret_cast<const u64*>(&from)[threadIdx.x];
  };
  item.table == nullptr ? copy_from(item.value) : copy_from(item.entry());
  __syncthreads();
  // Each warp has its own scheduler, so they take turns.
  if (threadIdx.x / kWarp == (blockIdx.x + blockIdx.z) % (kWarpThreads / kWarp)) {
    if (job.has_items) {
      await_earlier_work();
      if (threadIdx.x % kWarp == 0) take_own_item(job);
      __syncwarp();
    }
    prepare(job);
  }
  __syncthreads();
  await_earlier_work();
  return job;
}

/// The first pixel of the block's tile. It is below the image for a block that the item does not need.
OPP_DEVICE int2 tile_corner(const WarpImage& image, int width, int height) {
  const u32 across = divide_up(static_cast<u32>(image.width), width);
  const u32 row = blockIdx.x / across;
  return {static_cast<int>(blockIdx.x - row * across) * width,
          static_cast<int>(smaller<u32>(row, image.height)) * height};
}

/// One pixel by the general code. C of 0 stands for the job's channels.
template <class T, int C, int K>
__device__ __noinline__ void warp_general_pixel(const WarpJob& job, int x, int y) {
  constexpr int kHeld = C == 0 ? 4 : C;
  const int channels = C == 0 ? job.channels : C;
  const WarpImage& image = job.image;
  const auto read = [&](int column, int row) {
    if (!kIsTexel<T, kHeld> || !image.src_texels) return read_pixel<T, kHeld>(job, channels, column, row);
    const Array<u32, 4> texel = fetch_channels(image.src_texels, column, row);
    Array<T, kHeld> pixel;
    for (int c = 0; c < kHeld; ++c) pixel[c] = narrow_channel<T>(texel[c], image.src_texels.is_half);
    return pixel;
  };
  WarpWindow<RealFor<T>, K> window;
  const bool found = find_window(job, job.in_double, x, y, window);
  if (!found && job.keeps_outside) return;
  const Array<T, kHeld> pixel = found ? sum_window<T, kHeld>(job, window, read) : fill_of<T, kHeld>(job);
  if (!kIsTexel<T, kHeld> || !image.dst_texels) return write_pixel(job, channels, x, y, pixel);
  Array<T, sizeof(Words<sizeof(pixel)>) / sizeof(T)> padded{};
  for (int c = 0; c < kHeld; ++c) padded[c] = pixel[c];
  write_texel_bytes(image.dst_texels, x * job.pixel_bytes, y, bits_as<Words<sizeof(padded)>>(padded), job.pixel_bytes);
}

/// A thread for each pixel, for rare types and long filters.
template <class T>
__global__ void __launch_bounds__(kWarpThreads) warp_general_kernel(const __grid_constant__ PerItem<WarpJob> item) {
  const WarpJob& job = share_job(item, [](const WarpJob& /*job*/) {});
  const int2 corner = tile_corner(job.image, kPixelTileWidth, kPixelTileHeight);
  const int x = corner.x + static_cast<int>(threadIdx.x % kPixelTileWidth);
  const int y = corner.y + static_cast<int>(threadIdx.x / kPixelTileWidth);
  if (x >= job.image.width || y >= job.image.height) return;
  warp_general_pixel<T, 0, 0>(job, x, y);
}

/// The positions of N pixels of a row.
template <int N>
OPP_DEVICE Array<Position<float>, N> run_positions(const WarpJob& job, int x, int y) {
  Array<Position<float>, N> positions;
  const auto for_each = [&](const auto& position) {
#pragma unroll
    for (int i = 0; i < N; ++i) positions[i] = position(i);
  };
  const auto load = [&]<class U>(U, const SourceRows& rows) {
    const u8* from = own_rows(rows).row(y) + x * sizeof(U);
    using Run = AlignedWords<N * sizeof(U)>;
    return misalignment(from, alignof(Run)) == 0 ? Run{*reinterpret_cast<const Run*>(from)}.words
                                                 : load_window<N * sizeof(U), alignof(U), false>(from);
  };
  if (job.positions == Positions::affine) return matrix_positions<false, N>(job.floats.matrix, x, y);
  if (job.positions == Positions::perspective) return matrix_positions<true, N>(job.floats.matrix, x, y);
  if (job.positions == Positions::planes) {
    const auto xs = load(float{}, job.maps[0]);
    const auto ys = load(float{}, job.maps[1]);
    for_each([&](int i) { return Position<float>{element_of<float>(xs, i), element_of<float>(ys, i)}; });
  } else if (job.positions == Positions::pairs) {
    positions = bits_as<Array<Position<float>, N>>(load(Position<float>{}, job.maps[0]));
  } else {
    const auto whole = load(Array<s16, 2>{}, job.maps[0]);
    const auto* fractions = reinterpret_cast<const u16*>(own_rows(job.maps[1]).row(y)) + x;
    for_each([&](int i) {
      return fixed_position(element_of<s16>(whole, 2 * i), element_of<s16>(whole, 2 * i + 1),
                            job.maps[1].first != nullptr ? fractions[i] : 0);
    });
  }
  return positions;
}

/// What the hardware's filter gave, which is never out of range, as a pixel.
template <class T, int C>
OPP_DEVICE Array<T, C> filtered_pixel(const Array<float, 4>& values) {
  Array<T, C> pixel;
#pragma unroll
  for (int c = 0; c < C; ++c) {
    if constexpr (std::is_integral_v<T>) {
      pixel[c] = static_cast<T>(bits_as<u32>(std::fma(values[c], filtered_scale(kTypeOf<T>), kWholeMagic)));
    } else {
      pixel[c] = saturate<T>(values[c]);
    }
  }
  return pixel;
}

/// A run whose positions are all in job.inner, from the source itself.
template <class T, int C, int K, int N>
OPP_DEVICE Words<N * C * sizeof(T)> sample_directly(const WarpJob& job, const Array<Position<float>, N>& positions) {
  constexpr int kBytes = C * sizeof(T);
  const WarpImage& image = job.image;
  const auto with_rows = [&]<bool kUnrolled>(const auto& load_row) {
    return sample_run<T, C, kUnrolled>(positions, [&](Position<float> at) {
      return sample_inside<T, C, K>(job.floats.cubic, at, load_row, job.floats.gain);
    });
  };
  if constexpr (kIsTexel<T, C>) {
    if (K == 2 && image.filtered_texture != 0) {
      Texels texels = image.src_texels;
      texels.object = image.filtered_texture;
      return sample_run<T, C, true>(
          positions, [&](Position<float> at) { return filtered_pixel<T, C>(fetch_filtered(texels, at.x, at.y)); });
    }
    if (image.src_texels)
      return with_rows.template operator()<K <= 2>(
          [&](int x, int y) { return fetch_window<T, C, K>(image.src_texels, x, y); });
  }
  const SourceRows src = own_rows(image.src);
  constexpr bool kHasWideForm = C != 3 && C > 1 && kBytes >= 4;
  if constexpr (kHasWideForm) {
    if ((src.alignment_bits() & (kBytes - 1)) == 0) {
      return with_rows.template operator()<K <= 2>([&](int x, int y) {
        return bits_as<Words<K * kBytes>>(Array<AlignedWords<kBytes>, K>{
            *reinterpret_cast<const Array<AlignedWords<kBytes>, K>*>(src.row(y) + x * kBytes)});
      });
    }
  }
  return with_rows.template operator() < K <= 2 && !kHasWideForm > ([&](int x, int y) {
           return load_window<K * kBytes, sizeof(T), true>(src.row(y) + x * kBytes);
         });
}

template <class T, int C, int K>
inline constexpr int kWarpBlocksAtOnce = K > 4                 ? 4
                                         : K == 4              ? 6
                                         : C * sizeof(T) >= 12 ? 12
                                                               : 8;

template <class T, int C, int K>
__global__ void __launch_bounds__(kWarpThreads, blocks_that_fit(kWarpThreads, kWarpBlocksAtOnce<T, C, K>))
    warp_kernel(const __grid_constant__ PerItem<WarpJob> item, int tile_height) {
  constexpr int kBytes = C * sizeof(T);
  using Tile = WarpTile<kBytes>;
  constexpr int kRun = Tile::kRun;
  constexpr bool kMayStage = Tile::kStageBytes > 0;
  extern __shared__ uint4 staged[];
  __shared__ int2 corner;
  __shared__ StagePlan stage;
  __shared__ u32 deferred_count;
  const WarpJob& job = share_job(item, [&](const WarpJob& own) {
    const int2 first = tile_corner(own.image, Tile::kWidth, tile_height);
    StagePlan plan{};
    if constexpr (kMayStage) plan = plan_stage<kBytes, K>(own, first, tile_height);
    if (threadIdx.x % kWarp != 0) return;
    corner = first;
    if constexpr (kMayStage) stage = plan;
    deferred_count = 0;
  });
  const WarpImage& image = job.image;
  const auto [tile_x, tile_y] = corner;
  if (tile_y >= image.height) return;
  const int pitch = kMayStage ? stage.pitch : 0;
  const int origin = kMayStage ? stage.origin : 0;
  if constexpr (kMayStage) {
    if (pitch != 0) stage_source<T, C>(job, stage, staged);
  }

  const auto warp = static_cast<int>(threadIdx.x / kWarp);
  const auto lane = static_cast<int>(threadIdx.x % kWarp);
  const int x = tile_x + (warp % Tile::kWarpsAcross * Tile::kLanesAcross + lane % Tile::kLanesAcross) * kRun;
  const int first_y = tile_y + warp / Tile::kWarpsAcross * (kWarp / Tile::kLanesAcross) + lane / Tile::kLanesAcross;
  const int count = image.width - x;
  const int end_y = count > 0 ? smaller(tile_y + tile_height, image.height) : 0;
  using Run = AlignedWords<kRun * kBytes>;
  const SinkRows dst = own_rows(image.dst);
  const bool is_aligned =
      count >= kRun && dst.first != nullptr && (dst.alpha_bytes | (dst.alignment_bits() & (alignof(Run) - 1))) == 0;
  const auto store = [&](int y, const Words<kRun * kBytes>& words) {
    if (is_aligned) {
      *reinterpret_cast<Run*>(dst.row(y) + x * kBytes) = {words};
    } else if (kIsTexel<T, C> && image.dst_texels) {
      if constexpr (kIsTexel<T, C>) write_texels<kBytes>(image.dst_texels, x, y, words, count);
    } else {
      store_words<sizeof(T)>(dst, x * C, y, words, smaller(count, kRun) * C);
    }
  };
  const auto load_staged = [&](int column, int row) {
    constexpr int kAlignment = kBytes & -kBytes;
    return load_from_stage<K * kBytes, kAlignment>(staged, origin + row * pitch + column * kBytes);
  };

  // Most tiles have every window in the stage, and get a loop with no tests.
  if (kMayStage && pitch != 0 && stage.has_all_windows) {
    const Array<float, 9> matrix = job.floats.matrix;
    const Array<float, 6> cubic = job.floats.cubic;
    const float gain = job.floats.gain;
    const Box<float> outer = job.floats.outer;
    const Array<T, C> fill = fill_of<T, C>(job);
    const bool perspective = job.positions == Positions::perspective;
    const auto sample = [&](Position<float> at) {
      const Array<T, C> pixel = sample_inside<T, C, K>(cubic, at, load_staged, gain);
      // A window of nothing but the fill sums to exactly that, unless it is a float.
      return !std::is_integral_v<T> && K > 1 && outer.excludes(at.x, at.y) ? fill : pixel;
    };
#pragma unroll 1
    for (int y = first_y; y < end_y; y += Tile::kRowsAtOnce) {
      const auto positions =
          perspective ? matrix_positions<true, kRun>(matrix, x, y) : matrix_positions<false, kRun>(matrix, x, y);
      store(y, sample_run < T, C, K <= 2 || (K == 4 && C == 1) > (positions, sample));
    }
    return;
  }

  // A run that needs the general code takes long, and would hold up its warp row after row. The block shares those out
  // at the end.
  __shared__ u16 deferred_runs[Tile::kWidth * Tile::kHeight / kRun];
  const bool all_inside = kMayStage && stage.is_inside;
#pragma unroll 1
  for (int y = first_y; y < end_y; y += Tile::kRowsAtOnce) {
    Array<Position<float>, kRun> positions;
    if (count >= kRun) positions = run_positions<kRun>(job, x, y);
    Words<kRun * kBytes> words;
    if (count >= kRun && (all_inside || are_inside(job, positions))) {
      const auto from_stage = [&](Position<float> at) {
        return sample_inside<T, C, K>(job.floats.cubic, at, load_staged, job.floats.gain);
      };
      words = kMayStage && pitch != 0 ? sample_run<T, C, K <= 2>(positions, from_stage)
                                      : sample_directly<T, C, K>(job, positions);
    } else if (count >= kRun && are_outside(job, positions)) {
      if (job.keeps_outside) continue;
      words = *reinterpret_cast<const Words<kRun * kBytes>*>(job.fill.values);
    } else {
      deferred_runs[atomicAdd(&deferred_count, 1)] = static_cast<u16>((y - tile_y) * Tile::kWidth + x - tile_x);
      continue;
    }
    store(y, words);
  }
  __syncthreads();
  for (u32 i = threadIdx.x; i < deferred_count * kRun; i += kWarpThreads) {
    const auto place = static_cast<int>(deferred_runs[i / kRun] + i % kRun);
    if (tile_x + place % Tile::kWidth < image.width)
      warp_general_pixel<T, C, K>(job, tile_x + place % Tile::kWidth, tile_y + place / Tile::kWidth);
  }
}

inline constexpr int kFilteredTile = 32;

/// One image through a matrix and the hardware's filter. The texture unit serves four lanes at a time, so those take
/// adjacent pixels, and not a run each. Without a stage, all of the first-level cache holds texels.
template <class T, int C>
__global__ void __launch_bounds__(kWarpThreads, 8) warp_filtered_kernel(const __grid_constant__ WarpJob job) {
  constexpr int kRowsAtOnce = kWarpThreads / kFilteredTile;
  constexpr int kRows = kFilteredTile / kRowsAtOnce;
  using Stored = AlignedWords<C * sizeof(T)>;
  const auto warp = static_cast<int>(threadIdx.x / kWarp);
  const auto lane = static_cast<int>(threadIdx.x % kWarp);
  const int2 corner = tile_corner(job.image, kFilteredTile, kFilteredTile);
  const int left = corner.x + warp % 2 * 16;
  const int top = corner.y + warp / 2 * 2;
  const int x = left + lane % 16;
  const int first_y = top + lane / 16;
  const auto position = [&](int i) {
    return job.positions == Positions::perspective
               ? matrix_positions<true, 1>(job.floats.matrix, x, first_y + i * kRowsAtOnce)
               : matrix_positions<false, 1>(job.floats.matrix, x, first_y + i * kRowsAtOnce);
  };
  const auto target = [&](int i) -> Stored& {
    return reinterpret_cast<Stored*>(own_rows(job.image.dst).row(first_y + i * kRowsAtOnce))[x];
  };
  Texels texels = job.image.src_texels;
  texels.object = job.image.filtered_texture;
  Array<Position<float>, kRows> positions;
#pragma unroll
  for (int i = 0; i < kRows; ++i) positions[i] = position(i)[0];
  await_earlier_work();
  // The hardware clamps any position, so the fetches need not wait for the tests.
  Array<float, 4> values[kRows];
#pragma unroll
  for (int i = 0; i < kRows; ++i) values[i] = fetch_filtered(texels, positions[i].x, positions[i].y);
  const bool in_row = x < job.image.width;
  if (__all_sync(
          ~0U, in_row && first_y + kFilteredTile - kRowsAtOnce < job.image.height && are_inside(job, positions)) != 0) {
#pragma unroll
    for (int i = 0; i < kRows; ++i) target(i) = bits_as<Stored>(filtered_pixel<T, C>(values[i]));
    return;
  }

  // As in warp_kernel, the pixels that need the general code are shared out at the end, here within the warp.
  __shared__ u8 deferred[kWarpThreads / kWarp][kWarp * kRows];
  int deferred_count = 0;
#pragma unroll
  for (int i = 0; i < kRows; ++i) {
    const Array<Position<float>, 1> at{positions[i]};
    const bool exists = in_row && first_y + i * kRowsAtOnce < job.image.height;
    const bool inside = exists && are_inside(job, at);
    const bool outside = exists && !inside && are_outside(job, at);
    if (inside) target(i) = bits_as<Stored>(filtered_pixel<T, C>(values[i]));
    if (outside && !job.keeps_outside) target(i) = *reinterpret_cast<const Stored*>(job.fill.values);
    const u32 lanes = __ballot_sync(~0U, exists && !inside && !outside);
    if ((lanes >> lane & 1) != 0)
      deferred[warp][deferred_count + __popc(lanes & ((1U << lane) - 1))] = static_cast<u8>(i * kWarp + lane);
    deferred_count += __popc(lanes);
  }
  __syncwarp();
  for (int i = lane; i < deferred_count; i += kWarp) {
    const int place = deferred[warp][i];
    warp_general_pixel<T, C, 2>(job, left + place % 16, top + place / 16 % 2 + place / kWarp * kRowsAtOnce);
  }
}

/// Whether a launch has one image, whose job a kernel can read from its parameters as it is.
inline bool is_lone_image(const PerItem<WarpJob>& item, Stream stream) {
  return item.table == nullptr && !item.value.has_items && stream.items().merger == nullptr;
}

inline unsigned count_tiles(const WarpJob& job, int width, int height) {
  return grid_size(s64{divide_up(job.image.width, width)} * divide_up(job.image.height, height));
}

template <class T, int C, int K>
void launch_warp(const PerItem<WarpJob>& item, Stream stream) {
  constexpr int kBytes = C * sizeof(T);
  using Tile = WarpTile<kBytes>;
  const WarpJob& job = item.value;
  const bool is_filtered = job.image.filtered_texture != 0;
  if constexpr (K == 2 && kIsTexel<T, C> && kBytes >= 4) {
    const SinkRows& dst = job.image.dst;
    if (is_filtered && is_lone_image(item, stream) && job.has_matrix() && dst.first != nullptr &&
        dst.alpha_bytes == 0 && dst.alignment_bits() % kBytes == 0)
      return launch(warp_filtered_kernel<T, C>, {count_tiles(job, kFilteredTile, kFilteredTile), kWarpThreads}, stream,
                    job);
  }
  // A small job is cut finer, to occupy the whole GPU. The images of a list share a launch only if their tiles agree.
  const s64 enough_tiles = 12 * gpu::properties(gpu::current_device()).multiprocessors;
  const bool may_stage = job.has_matrix() && !is_filtered;
  int height = may_stage ? Tile::kHeight : Tile::kUnstagedHeight;
  while (height > Tile::kRowsAtOnce && stream.items().merger == nullptr &&
         count_tiles(job, Tile::kWidth, height) * item_count(stream) < enough_tiles)
    height = round_up(height / 2, Tile::kRowsAtOnce);
  launch(warp_kernel<T, C, K>,
         {count_tiles(job, Tile::kWidth, height), kWarpThreads, may_stage ? Tile::kStageBytes : 0}, stream, item,
         height);
}

template <class T>
void launch_general_warp(const PerItem<WarpJob>& item, Stream stream) {
  launch(warp_general_kernel<T>, {count_tiles(item.value, kPixelTileWidth, kPixelTileHeight), kWarpThreads}, stream,
         item);
}

}  // namespace opp::cuda
