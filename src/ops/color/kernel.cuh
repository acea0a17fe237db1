#pragma once

// The skeleton of colour. A warp copies a stretch of each plane to shared memory, where a sample of any arrangement is
// one load away, and its lanes take the pixels in turn. The results leave through shared memory too.

#include "cuda/access.cuh"
#include "ops/color/job.hpp"
#include "ops/color/pixel.cuh"

namespace opp::cuda {

/// A lane has this many pixels at once, which share the cost of choosing types and steps.
inline constexpr int kLanePixels = 8;
inline constexpr int kGroupPixels = kWarp * kLanePixels;
inline constexpr int kColorWarps = 4;

using Colors = Array<Color, kLanePixels>;

/// How the work is cut, and where a warp keeps it.
struct Staging {
  int stretch;
  u32 stretches_per_band;
  u32 stretches_per_image;
  u32 stretches;
  int warp_bytes;
  /// For each plane, where its first and its second row start. A subsampled plane has only one.
  Array<Array<int, 2>, 4> src_rows;
  Array<Array<int, 2>, 4> dst_rows;
};

/// A job of one image. A listed job has the same members.
struct OneImage {
  OPP_DEVICE Size size(const ColorJob& job, u32 /*image*/) const { return job.size; }
  OPP_DEVICE const PlaneRows& src(const ColorJob& job, int plane, u32 /*image*/) const { return job.src.planes[plane]; }
  OPP_DEVICE const PlaneRows& dst(const ColorJob& job, int plane, u32 /*image*/) const { return job.dst.planes[plane]; }
  OPP_DEVICE const Mixing& mixing(const ColorJob& job, u32 /*image*/) const { return job.program.mixings[0]; }
  s64 count() const { return 1; }
};

/// Returns how many bytes before the wanted ones it has copied too.
OPP_DEVICE int stage_row(const u8* from, int bytes, const u8* end, u8* stage) {
  const int skip = misalignment(from, kChunkBytes);
  // The first chunk that reaches past the image.
  const auto safe = static_cast<int>(smaller<s64>(end - from, bytes + kChunkBytes) + skip) & -kChunkBytes;
  const int wanted = skip + bytes;
  int byte = static_cast<int>(threadIdx.x % kWarp) * kChunkBytes;
#pragma unroll 1
  for (; byte < smaller(wanted, safe); byte += kWarp * kChunkBytes)
    start_copy(reinterpret_cast<uint4*>(stage + byte), from - skip + byte);
  if (byte < wanted) *reinterpret_cast<uint4*>(stage + byte) = load_last_chunk(from - skip + byte, end);
  return skip;
}

OPP_DEVICE void flush_row(const u8* stage, u8* to, int bytes, int alpha_bytes) {
  if ((misalignment(to, kChunkBytes) | bytes % kChunkBytes | alpha_bytes) != 0)
    return flush_stage(reinterpret_cast<const uint4*>(stage), to, bytes, alpha_bytes);
#pragma unroll 1
  for (int byte = static_cast<int>(threadIdx.x % kWarp) * kChunkBytes; byte < bytes; byte += kWarp * kChunkBytes)
    *reinterpret_cast<uint4*>(to + byte) = *reinterpret_cast<const uint4*>(stage + byte);
}

/// A lane's samples of component c lie `stride` bytes apart.
OPP_DEVICE void load_samples(Type type, const u8* from, int stride, int c, Colors& colors) {
  visit_anywhere(FloatSizedTypes{}, type, [&]<class T>(T) {
#pragma unroll
    for (int i = 0; i < kLanePixels; ++i) {
      colors[i][c] = as_float(*reinterpret_cast<const T*>(from + i * stride));
    }
  });
}

OPP_DEVICE void store_samples(Type type, const Quantizer& quantizer, u8* to, int stride, int c, const Colors& colors) {
  visit_anywhere(FloatSizedTypes{}, type, [&]<class T>(T) {
#pragma unroll
    for (int i = 0; i < kLanePixels; ++i) {
      *reinterpret_cast<T*>(to + i * stride) = as_sample<T>(colors[i][c], quantizer);
    }
  });
}

/// Leaves the mean of each block's chroma in its first lane, and returns false if the block has another row to come.
/// `last` is the group's last pixel. A sample with no partner is paired with itself.
OPP_DEVICE bool average_chroma(const ColorJob& job, int row, int rows, int last, Colors& colors, Colors& above) {
  const auto each = [&](const auto& work) {
#pragma unroll
    for (int k = 0; k < 2 * kLanePixels; ++k) work(colors[k / 2][1 + k % 2], above[k / 2][1 + k % 2], k / 2);
  };
  const Quantizer& quantizer = job.program.quantizer;
  if (quantizer.rounds_first) {
    each([&](float& value, float& /*kept*/, int /*i*/) {
      value = __fadd_rd(fminf(fmaxf(value, quantizer.low), quantizer.high), kWholeBits) - kWholeBits;
    });
  }
  if (job.dst.shift_y != 0) {
    if (row == 0) each([](float& value, float& kept, int /*i*/) { kept = value; });
    if (row + 1 < rows) return false;
    each([](float& value, float& kept, int /*i*/) { value += kept; });
  }
  const int lane = static_cast<int>(threadIdx.x % kWarp);
#pragma unroll 1
  for (int distance = 1; distance < 1 << job.dst.shift_x; distance *= 2) {
    each([&](float& value, float& /*kept*/, int i) {
      value += __shfl_sync(~0U, value, smaller(lane ^ distance, last - i * kWarp));
    });
  }
  const auto share = power_of_two<float>(-job.dst.shift_x - job.dst.shift_y);
  each([&](float& value, float& /*kept*/, int /*i*/) { value *= share; });
  return true;
}

/// `compute` takes the program, its first mixing, and the colours that it changes.
template <class Images, class Compute>
__global__ void __launch_bounds__(kColorWarps* kWarp, 5)
    color_kernel(const __grid_constant__ ColorJob job, const __grid_constant__ Staging staging,
                 const __grid_constant__ Images images, const __grid_constant__ Compute compute) {
  extern __shared__ uint4 color_stages[];
  __shared__ int all_starts[kColorWarps][4][2];
  u8* stage = reinterpret_cast<u8*>(color_stages) + threadIdx.x / kWarp * staging.warp_bytes;
  auto& starts = all_starts[threadIdx.x / kWarp];
  const int lane = static_cast<int>(threadIdx.x % kWarp);
  const u32 warp = (blockIdx.x * (blockDim.x / kWarp)) + threadIdx.x / kWarp;
  const u32 image = std::is_same_v<Images, OneImage> ? 0 : warp / staging.stretches_per_image;
  const u32 place = warp - image * staging.stretches_per_image;
  const u32 band = place / staging.stretches_per_band;
  const s64 x = s64{place - band * staging.stretches_per_band} * staging.stretch;
  const s64 y = s64{band} << job.band_shift();
  await_earlier_work();
  if (warp >= staging.stretches) return;
  const Size size = images.size(job, image);
  if (x >= size.width || y >= size.height) return;
  const auto count = static_cast<int>(smaller<s64>(size.width - x, staging.stretch));
  const int rows = y + 1 < size.height ? 1 << job.band_shift() : 1;

#pragma unroll 1
  for (int p = 0; p < job.src.plane_count; ++p) {
    const PlaneRows& plane = images.src(job, p, image);
    const u8* from = plane.at(x, y);
    const int bytes = plane.bytes_of(count);
#pragma unroll 1
    for (int row = 0; row <= (rows - 1) >> plane.shift_y; ++row, from += plane.step) {
      const int start = staging.src_rows[p][row];
      const int skip = stage_row(from, bytes, plane.end != nullptr ? plane.end : from + bytes, stage + start);
      if (lane >= row && lane < 2) starts[p][lane] = start + skip;
      __syncwarp();
    }
  }
  const Mixing& mixing = images.mixing(job, image);
  finish_copies();
  __syncwarp();

#pragma unroll 1
  for (int first = 0; first < count; first += kGroupPixels) {
    Colors above;
#pragma unroll 1
    for (int row = 0; row < rows; ++row) {
      Colors colors{};
#pragma unroll
      for (int c = 0; c < 4; ++c) {
        const auto [plane, offset, stride] = job.src.components[c];
        const int shift = job.src.shift_of(c);
        if (c < job.src.component_count) {
          load_samples(job.src.type, stage + starts[plane][row] + offset + ((first + lane) >> shift) * stride,
                       (kWarp >> shift) * stride, c, colors);
        }
      }
      compute(job.program, mixing, colors);
      const bool has_chroma =
          job.dst.shift_x == 0 || (job.averages ? average_chroma(job, row, rows, count - 1 - first, colors, above)
                                                : row == 0 || job.dst.shift_y == 0);
#pragma unroll
      for (int c = 0; c < 4; ++c) {
        const auto [plane, offset, stride] = job.dst.components[c];
        const int shift = job.dst.shift_of(c);
        if (c < job.dst.component_count && (c == 0 || has_chroma) && (lane & ((1 << shift) - 1)) == 0) {
          store_samples(job.dst.type, job.program.quantizer,
                        stage + staging.dst_rows[plane][row] + offset + ((first + lane) >> shift) * stride,
                        (kWarp >> shift) * stride, c, colors);
        }
      }
    }
  }
  __syncwarp();
  if (job.dst.packing == Packing::pairs && count % 2 != 0) {
    // The spare pixel repeats the last.
    const auto [plane, offset, stride] = job.dst.components[0];
    u8* spare = stage + staging.dst_rows[0][lane / 4 % 2] + offset + count * stride + lane % 4;
    if (lane / 4 < rows && lane % 4 < stride / 2) spare[0] = spare[-stride];
    __syncwarp();
  }

#pragma unroll 1
  for (int p = 0; p < job.dst.plane_count; ++p) {
    const PlaneRows& plane = images.dst(job, p, image);
    u8* to = plane.at(x, y);
#pragma unroll 1
    for (int row = 0; row <= (rows - 1) >> plane.shift_y; ++row, to += plane.step)
      flush_row(stage + staging.dst_rows[p][row], to, plane.bytes_of(count), job.alpha_bytes);
  }
}

inline Staging staging_for(const ColorJob& job, s64 images, int groups) {
  Staging staging{};
  staging.stretch = groups * kGroupPixels;
  const s64 across = divide_up(job.size.width, staging.stretch);
  staging.stretches_per_band = grid_size(across);
  staging.stretches_per_image = grid_size(across * divide_up(job.size.height, 1 << job.band_shift()));
  staging.stretches = grid_size(staging.stretches_per_image * images);
  const auto place = [&](const PictureRows& picture, Array<Array<int, 2>, 4>& rows) {
    for (int p = 0; p < picture.plane_count; ++p) {
      // A chunk more has room for any alignment.
      const int bytes = picture.planes[p].bytes_of(staging.stretch) + kChunkBytes;
      const int second = job.band_shift() > picture.planes[p].shift_y ? bytes : 0;
      rows[p] = {staging.warp_bytes, staging.warp_bytes + second};
      staging.warp_bytes += bytes + second;
    }
  };
  place(job.src, staging.src_rows);
  place(job.dst, staging.dst_rows);
  return staging;
}

template <class Images, class Compute>
void launch_colors(const ColorJob& job, const Images& images, const Compute& compute, Stream stream) {
  // Long stretches spread the cost of staging, as long as shared memory and the image leave enough warps.
  constexpr int kWarpBytes = 6400;
  constexpr u32 kEnoughWarps = 4096;
  constexpr int kBlockBytes = 47 << 10;
  const Staging least = staging_for(job, images.count(), 1);
  const u32 most = clamped<u32>(
      smaller<u32>(kWarpBytes / (least.warp_bytes - 4 * kChunkBytes), least.stretches / kEnoughWarps), 1, 4);
  const u32 across = divide_up(least.stretches_per_band, most);
  const Staging staging =
      staging_for(job, images.count(), static_cast<int>(divide_up(least.stretches_per_band, across)));
  const unsigned warps = smaller(kColorWarps, kBlockBytes / staging.warp_bytes);
  launch(color_kernel<Images, Compute>,
         {divide_up(staging.stretches, warps), warps * kWarp, static_cast<int>(warps) * staging.warp_bytes}, stream,
         job, staging, images, compute);
}

}  // namespace opp::cuda
