#include <cmath>

#include "kernels.hpp"

namespace bench {
namespace {

constexpr unsigned kThreads = 256;

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 blocks, cudaStream_t stream, Arguments... arguments) {
  cudaLaunchConfig_t config{};
  config.gridDim = blocks;
  config.blockDim = kThreads;
  config.stream = stream;
  check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

unsigned blocks_for(std::size_t threads) { return (threads + kThreads - 1) / kThreads; }

__device__ std::size_t thread_index() { return std::size_t{blockIdx.x} * kThreads + threadIdx.x; }
__device__ std::size_t thread_count() { return std::size_t{gridDim.x} * kThreads; }

/// Chris Wellons's lowbias32.
__device__ unsigned hash(unsigned x) {
  x = (x ^ (x >> 16)) * 0x7feb352dU;
  x = (x ^ (x >> 15)) * 0x846ca68bU;
  return x ^ (x >> 16);
}

__device__ u8 blob_at(std::size_t index, unsigned seed, int width) {
  const std::size_t row = index / width;
  const auto x = static_cast<float>(index % width);
  const auto y = static_cast<float>(row);
  const float across = sinf(x * 0.031F + 2 * sinf(y * 0.013F + static_cast<float>(seed)));
  const float down = sinf(y * 0.027F + 2 * sinf(x * 0.017F));
  return across + down > 0.6F ? 255 : 0;
}

__global__ void fill_kernel(u8* data, std::size_t words, Content content, unsigned seed, int width) {
  for (std::size_t i = thread_index(); i < words; i += thread_count()) {
    const unsigned bits = hash(static_cast<unsigned>(i) * 2654435761U + seed);
    if (content == Content::noise) {
      reinterpret_cast<unsigned*>(data)[i] = bits;
    } else if (content == Content::floats) {
      reinterpret_cast<float*>(data)[i] = static_cast<float>(bits >> 8) * 0x1p-24F;
    } else {
      for (std::size_t j = 4 * i; j < 4 * i + 4; ++j) data[j] = blob_at(j, seed, width);
    }
  }
}

__global__ void lens_kernel(float* xs, float* ys, int width, int height) {
  const std::size_t x = thread_index();
  if (x >= static_cast<std::size_t>(width)) return;
  const auto w = static_cast<float>(width);
  const auto h = static_cast<float>(height);
  const float u = (static_cast<float>(x) - w / 2) / w;
  const float v = (static_cast<float>(blockIdx.y) - h / 2) / w;
  const float scale = 1 - 0.2F * (u * u + v * v);
  xs[blockIdx.y * width + x] = w / 2 + u * scale * w;
  ys[blockIdx.y * width + x] = h / 2 + v * scale * w;
}

__global__ void copy_kernel(const uint4* src, uint4* dst, std::size_t words) {
  const std::size_t i = thread_index();
  if (i < words) dst[i] = src[i];
}

__global__ void sum_kernel(const u8* data, std::size_t bytes, unsigned long long* total) {
  unsigned long long sum = 0;
  for (std::size_t i = thread_index(); i < bytes; i += thread_count()) sum += data[i];
  atomicAdd(total, sum);
}

}  // namespace

void fill(u8* data, std::size_t bytes, Content content, unsigned seed, int width) {
  launch(fill_kernel, 2048, nullptr, data, bytes / 4, content, seed, width);
}

void write_lens_maps(float* xs, float* ys, int width, int height) {
  launch(lens_kernel, dim3(blocks_for(width), height), nullptr, xs, ys, width, height);
}

void copy_words(const u8* src, u8* dst, std::size_t bytes, cudaStream_t stream) {
  const std::size_t words = bytes / sizeof(uint4);
  launch(copy_kernel, blocks_for(words), stream, reinterpret_cast<const uint4*>(src), reinterpret_cast<uint4*>(dst),
         words);
}

void add_bytes(const u8* data, std::size_t bytes, unsigned long long* total) {
  launch(sum_kernel, 1024, nullptr, data, bytes, total);
}

}  // namespace bench
