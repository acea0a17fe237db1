// A block of results stays in registers while the pattern passes, and each load of the source serves all its rows.
// Bytes go as pairs of neighbours, two products to an instruction.

#include <vector>

#include "cpu/parallel.hpp"
#include "cpu/prefetch.hpp"
#include "ops/statistics/match.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/statistics/match_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {
namespace {

constexpr int kRows = 4;
constexpr int kVectors = HWY_TARGET <= HWY_AVX3 ? 4 : 2;
constexpr int kTileWidth = 256;
constexpr int kTileHeight = 64;

/// Adds to `products` those of one block with some rows of the pattern. A Word is a pair of s16, or a double.
template <class Word>
HWY_NOINLINE void add_block(const Word* source, s64 pitch, const Word* taps, s64 taps_pitch, int count, int rows,
                            double* products) {
  const hn::ScalableTag<Word> d;
  constexpr int kLanes = hn::MaxLanes(d);
  constexpr int kStride = std::is_integral_v<Word> ? 2 : 1;
  hn::Vec<decltype(d)> sums[kRows][kVectors];
  OPP_UNROLL_ALL
  for (int k = 0; k < kRows * kVectors; ++k) sums[k / kVectors][k % kVectors] = hn::Zero(d);
  for (int y = 0; y < rows + kRows - 1; ++y) {
    const auto add_row = [&](auto is_inner) HWY_ATTR __attribute__((always_inline)) {
      for (int i = 0; i < count; ++i) {
        hn::Vec<decltype(d)> values[kVectors];
        OPP_UNROLL_ALL
        for (int v = 0; v < kVectors; ++v) values[v] = hn::LoadU(d, source + y * pitch + i * kStride + v * kLanes);
        OPP_UNROLL_ALL
        for (int r = 0; r < kRows; ++r) {
          if (!is_inner && (y < r || y - r >= rows)) continue;
          const auto tap = hn::Set(d, taps[(y - r) * taps_pitch + i]);
          OPP_UNROLL_ALL
          for (int v = 0; v < kVectors; ++v) {
            if constexpr (std::is_integral_v<Word>) {
              const hn::Repartition<s16, decltype(d)> shorts;
              sums[r][v] = add_pair_products(d, sums[r][v], hn::BitCast(shorts, values[v]), hn::BitCast(shorts, tap));
            } else {
              sums[r][v] = hn::MulAdd(values[v], tap, sums[r][v]);
            }
          }
        }
      }
    };
    y >= kRows - 1 && y < rows ? add_row(std::true_type{}) : add_row(std::false_type{});
  }
  Word block[kRows][kVectors * kLanes];
  OPP_UNROLL_ALL
  for (int k = 0; k < kRows * kVectors; ++k)
    hn::StoreU(sums[k / kVectors][k % kVectors], d, &block[k / kVectors][k % kVectors * kLanes]);
  for (int r = 0; r < kRows; ++r) {
    for (int x = 0; x < kVectors * kLanes; ++x) products[r * kTileWidth + x] += block[r][x];
  }
}

class Matcher {
 public:
  explicit Matcher(const MatchJob& job) : job_(job), pairs_per_row_(divide_up(job.width, 2)) {
    for (s64 y = 0; job.is_of_bytes && y < s64{job.height} * job.results * job.planes_each; ++y) {
      for (int i = 0; i < pairs_per_row_; ++i)
        pattern_.push_back(job.pattern.row(y)[2 * i] | job.pattern.row(y)[2 * i + 1] << 16);
    }
  }

  void match_tile(int result, s64 left, s64 top) {
    width_ = static_cast<int>(smaller<s64>(job_.size.width - left, kTileWidth));
    height_ = static_cast<int>(smaller<s64>(job_.size.height - top, kTileHeight));
    products_.assign(round_up(height_, kRows) * kTileWidth, 0);
    for (int plane = result; plane < result + job_.planes_each; ++plane) {
      const u8* first = job_.planes.row(plane * job_.plane_rows + top);
      if (job_.is_of_bytes) {
        add_bytes(first + left, plane);
      } else {
        add_blocks(reinterpret_cast<const double*>(first) + left, job_.planes.step / 8,
                   reinterpret_cast<const double*>(job_.pattern.row(s64{plane} * job_.height)), job_.pattern.step / 8,
                   job_.width, job_.height);
      }
    }
    for (int y = 0; y < height_; ++y)
      job_.sum_type == Type::u32 ? write_row<u32>(result, left, top + y, &products_[y * kTileWidth])
                                 : write_row<double>(result, left, top + y, &products_[y * kTileWidth]);
  }

 private:
  template <class Word>
  void add_blocks(const Word* source, s64 pitch, const Word* taps, s64 taps_pitch, int count, int rows) {
    for (int x = 0; x < width_; x += kVectors * hn::MaxLanes(hn::ScalableTag<Word>())) {
      for (int y = 0; y < height_; y += kRows)
        add_block(source + y * pitch + x, pitch, taps, taps_pitch, count, rows, &products_[y * kTileWidth + x]);
    }
  }

  void add_bytes(const u8* first, int plane) {
    const int pitch = round_up(width_, 64) + job_.width;
    // So many rows of the pattern cannot overflow an s32.
    const int most_rows = kHighest<s32> / (255 * 255 * job_.width);
    for (int done = 0; done < job_.height; done += most_rows) {
      const int rows = smaller(job_.height - done, most_rows);
      pairs_.resize(s64{pitch} * (round_up(height_, kRows) + rows - 1));
      for (s64 y = 0; y * pitch < std::ssize(pairs_); ++y) {
        const u8* bytes = first + (done + y) * job_.planes.step;
        s32* __restrict pairs = &pairs_[y * pitch];
        for (int x = 0; x < pitch; ++x) pairs[x] = bytes[x] | bytes[x + 1] << 16;
      }
      add_blocks(pairs_.data(), pitch, &pattern_[(s64{plane} * job_.height + done) * pairs_per_row_], pairs_per_row_,
                 pairs_per_row_, rows);
    }
  }

  template <class Sum>
  HWY_NOINLINE void write_row(int result, s64 left, s64 y, const double* products) const {
    const MatchJob job = job_;
    const int width = width_;
    double parts[3][kTileWidth];
    const auto add_plane = [&](int plane, const auto& so_far) HWY_ATTR {
      // The next row of results needs the next rows of the integral images, which lie pages away.
      for (int byte = 0; byte < (width + job.width) * int{sizeof(Sum)} && y + 2 < job.size.height; byte += 64) {
        for (const SourceRows* rows : {&job.sums, &job.squares})
          prefetch_for_later(rows->row(plane * job.plane_rows + y + job.height + 2) + left * sizeof(Sum) + byte);
      }
      for (int x = 0; x < width; ++x) {
        Evidence evidence = so_far(x);
        job.add_plane<Sum>(evidence, plane, left + x, y);
        parts[0][x] = evidence.product;
        parts[1][x] = evidence.window_energy;
        parts[2][x] = evidence.pattern_energy;
      }
    };
    add_plane(result, [&](int x) HWY_ATTR { return job.of_product(products[x]); });
    for (int plane = result + 1; plane < result + job.planes_each; ++plane)
      add_plane(plane, [&](int x) HWY_ATTR { return Evidence{parts[0][x], parts[1][x], parts[2][x]}; });
    for (int x = 0; x < width; ++x) parts[0][x] = job.score({parts[0][x], parts[1][x], parts[2][x]});
    RealTypes::visit(job.dst_type, [&]<class T>(T) {
      T* to = reinterpret_cast<T*>(job.dst.row(y)) + left * job.dst_channels + result;
      for (int x = 0; x < width; ++x) to[x * job.dst_channels] = saturate<T>(parts[0][x]);
    });
  }

  const MatchJob& job_;
  int pairs_per_row_;
  int width_ = 0;
  int height_ = 0;
  std::vector<s32> pattern_;
  std::vector<s32> pairs_;
  std::vector<double> products_;
};

}  // namespace

void match_tiles(const MatchJob& job) {
  const s64 across = divide_up(job.size.width, kTileWidth);
  const s64 tiles = across * divide_up(job.size.height, kTileHeight);
  parallel_for(tiles, job.size.width * job.size.height * (32 + s64{job.width} * job.height / 8),
               [&](s64 begin, s64 end) {
                 Matcher matcher(job);
                 for (s64 tile = begin; tile < end; ++tile) {
                   for (int result = 0; result < job.results; ++result)
                     matcher.match_tile(result, tile % across * kTileWidth, tile / across * kTileHeight);
                 }
               });
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(match_tiles);

void match(const MatchJob& job) { HWY_DYNAMIC_DISPATCH(match_tiles)(job); }

}  // namespace opp::cpu
#endif
