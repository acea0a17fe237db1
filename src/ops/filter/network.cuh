#pragma once

#include "ops/filter/key_lanes.cuh"
#include "ops/filter/reals.cuh"

namespace opp::cuda {

/// The median of K x K, which is bound by its comparisons. A thread makes four rows of eight.
template <class Key, int K>
struct Network : TileOperation<Key> {
  static constexpr bool kMakesKeys = true;
  static constexpr int kLeastBlocks = 2;
  using Lanes = KeyLanes<Key, 8>;
  using Lane = typename Lanes::Lane;
  static constexpr int kColumns = Lanes::kCount + K - 1;
  using Row = Array<Lane, kColumns>;

  static OPP_DEVICE Row load(const Key* from) {
    const auto words = load_samples<8 + K - 1>(from);
    Row row;
#pragma unroll
    for (int x = 0; x < kColumns; ++x) row[x] = Lanes::at(words, x);
    return row;
  }

  /// The results of a row, from its K rows of samples.
  static OPP_DEVICE Array<Lane, Lanes::kCount> select(const Row* rows) {
    Array<Array<Lane, K>, kColumns> columns;
#pragma unroll
    for (int x = 0; x < kColumns; ++x) {
#pragma unroll
      for (int y = 0; y < K; ++y) columns[x][y] = rows[y][x];
      columns[x] = sorted(columns[x]);
    }
    Array<Lane, Lanes::kCount> results;
#pragma unroll
    for (int x = 0; x < Lanes::kCount; ++x) results[x] = medians_of_pair<K, Lane>(columns.values + x / 2 * 2)[x % 2];
    return results;
  }

  OPP_DEVICE void compute(const WindowJob& /*job*/, const Tile& tile) const {
    tile.for_each(divide_up(tile.width, 8), divide_up(tile.height, 4), [&](int plane, int i, int j) {
      Row rows[K];
#pragma unroll
      for (int y = 1; y < K; ++y) rows[y] = load(tile.row<Key>(plane, 4 * j + y - 1) + 8 * i);
#pragma unroll 1
      for (int y = 4 * j; y < 4 * j + 4; ++y) {
#pragma unroll
        for (int k = 1; k < K; ++k) rows[k - 1] = rows[k];
        rows[K - 1] = load(tile.row<Key>(plane, y + K - 1) + 8 * i);
        reinterpret_cast<AlignedWords<8 * sizeof(Key)>*>(tile.result_row(plane, y))[i] = {Lanes::packed(select(rows))};
      }
    });
  }
};

}  // namespace opp::cuda
