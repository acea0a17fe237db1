#pragma once

// The benchmark's own work on the GPU: its inputs, the copy that it compares with, and a checksum.

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <stdexcept>

namespace bench {

using u8 = std::uint8_t;

inline void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

enum class Content {
  noise,
  /// Noise from 0 to 1.
  floats,
  /// Smooth shapes of 255 on 0.
  blobs
};

void fill(u8* data, std::size_t bytes, Content content, unsigned seed, int width);

/// The maps of a barrel distortion.
void write_lens_maps(float* xs, float* ys, int width, int height);

/// Copies the whole 16-byte words, one for each thread.
void copy_words(const u8* src, u8* dst, std::size_t bytes, cudaStream_t stream);

/// Adds the bytes to a number in device memory.
void add_bytes(const u8* data, std::size_t bytes, unsigned long long* total);

}  // namespace bench
