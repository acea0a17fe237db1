#include "cuda/map.cuh"
#include "ops/exchange/shuffle.hpp"

namespace opp::cuda {
namespace {

constexpr int kTransposeThreads = 256;

/// A tile is read in rows to shared memory, and written in chunks that each gather a piece of one of its columns.
template <int kBytes>
struct TransposeTile {
  /// The pixels on a side: whole chunks, and rows of at least a cache line.
  static constexpr int kSide = kBytes == 1 ? 128 : kBytes <= 4 ? 64 : kBytes <= 12 ? 32 : 16;
  static constexpr int kChunks = kSide * kBytes / kChunkBytes;
  static constexpr int kElementBytes = smaller(kBytes & -kBytes, 4);

  /// Where a row starts. Neighbouring lanes gather from rows a run apart, which this puts in different banks.
  static OPP_HD constexpr u32 start_of(u32 row) {
    return (row * (kChunks + kChunks % 2) + row / run_length(kBytes)) * kChunkBytes;
  }
};

template <int kBytes>
__global__ void __launch_bounds__(kTransposeThreads)
    transpose_kernel(const SourceRows src, const SinkRows dst, const Size size, u32 tiles_across) {
  using Tile = TransposeTile<kBytes>;
  using Element =
      std::conditional_t<Tile::kElementBytes == 1, u8, std::conditional_t<Tile::kElementBytes == 2, u16, u32>>;
  constexpr int kRounds = divide_up(Tile::kSide * Tile::kChunks, kTransposeThreads);
  __shared__ uint4 chunks[Tile::start_of(Tile::kSide) / kChunkBytes];
  const auto* tile = reinterpret_cast<const u8*>(chunks);
  const s64 left = s64{blockIdx.x % tiles_across} * Tile::kSide;
  const s64 top = s64{blockIdx.x / tiles_across} * Tile::kSide;
  const auto width = static_cast<int>(smaller<s64>(size.width - left, Tile::kSide));
  const auto height = static_cast<int>(smaller<s64>(size.height - top, Tile::kSide));
  const auto line_of = [](int round) {
    return static_cast<int>((round * kTransposeThreads + threadIdx.x) / Tile::kChunks);
  };
  const auto byte_of = [](int round) {
    return static_cast<int>((round * kTransposeThreads + threadIdx.x) % Tile::kChunks * kChunkBytes);
  };
  const u8* from = src.row(top) + left * kBytes;
  const bool whole_chunks =
      (misalignment(src.first, kChunkBytes) | (src.step & (kChunkBytes - 1)) | width * kBytes % kChunkBytes) == 0;
  await_earlier_work();

#pragma unroll
  for (int round = 0; round < kRounds; ++round) {
    const int row = line_of(round);
    const int byte = byte_of(round);
    if (row >= height || byte >= width * kBytes) continue;
    uint4* to = chunks + (Tile::start_of(row) + byte) / kChunkBytes;
    if (whole_chunks) {
      start_copy(to, from + row * src.step + byte);
    } else {
      *to = get_chunk(
          load_run<kChunkBytes>(from + row * src.step + byte, smaller(width * kBytes - byte, kChunkBytes), src.end), 0);
    }
  }
  finish_copies();
  __syncthreads();

  SinkRows corner = dst;
  corner.first = dst.row(left) + top * kBytes;
#pragma unroll 1
  for (int round = 0; round < kRounds; ++round) {
    const int column = line_of(round);
    const u32 byte = byte_of(round);
    if (column >= width || byte >= height * kBytes) continue;
    Array<Element, kChunkBytes / sizeof(Element)> elements;
#pragma unroll
    for (u32 i = 0; i < kChunkBytes / sizeof(Element); ++i) {
      const u32 place = byte + i * sizeof(Element);
      elements[i] =
          *reinterpret_cast<const Element*>(tile + Tile::start_of(place / kBytes) + column * kBytes + place % kBytes);
    }
    store_words<1>(corner, byte, column, bits_as<Words<kChunkBytes>>(elements), height * kBytes - byte);
  }
}

}  // namespace

void transpose(const ConstImageView& src, const ImageView& dst, Stream stream) {
  visit_pixel_bytes(static_cast<int>(src.pixel_bytes()), [&]<int kBytes>(std::integral_constant<int, kBytes>) {
    constexpr int kSide = TransposeTile<kBytes>::kSide;
    const s64 tiles_across = divide_up(src.width(), kSide);
    launch(transpose_kernel<kBytes>, {grid_size(tiles_across * divide_up(src.height(), kSide)), kTransposeThreads},
           stream, SourceRows(src), SinkRows(dst), src.size(), grid_size(tiles_across));
  });
}

}  // namespace opp::cuda
