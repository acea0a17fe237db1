#pragma once

// Equalisation: histograms become tables, through which the elements then pass.

#include "opp/levels.hpp"
#include "ops/device_copy.hpp"
#include "ops/each_team.hpp"
#include "ops/levels/levels.hpp"

namespace opp {

/// A table has an entry for each level that is in use: the key of its result, or for floats 65,535ths.
template <class Bits>
using TableEntry = std::conditional_t<sizeof(Bits) == 1, u8, u16>;

struct LevelTables {
  OPP_HD float highest() const { return has_bytes ? 255 : 65535; }
  template <class Number>
  OPP_HD void put(s64 index, Number entry) const {
    if (has_bytes) {
      first[index * stride] = saturate<u8>(entry);
    } else {
      reinterpret_cast<u16*>(first.get())[index] = saturate<u16>(entry);
    }
  }

  ItemPointer<u8> first;
  bool has_bytes;
  /// The bytes between entries that are bytes.
  int stride = 1;
};

/// A team makes the table of one histogram. With even levels, it turns the counts into the shares of the elements up to
/// each level, as floats.
struct MakeEqualizingTable {
  template <class Team>
  OPP_HD void operator()(const Team& team, int index) const {
    u32* own = counts + s64{index} * levels;
    const int begin = survey == nullptr ? 0 : survey->first_level();
    const int end = survey == nullptr ? levels : survey->end_level();
    const auto count_of = [&](int level) { return own[level]; };
    const u32 all = sum_in(team, begin, end, count_of);
    if (are_even) {
      return team.scan(begin, end, count_of, [&](int level, u32 below, u32 count) {
        own[level] = bits_as<u32>(static_cast<float>(below + count) / static_cast<float>(larger(all, 1U)));
      });
    }
    Extremes used{};
    team.share(begin, end, [&](int level) { used = own[level] == 0 ? used : used.with(Extremes::of(level, level)); });
    used = team.merged(used, [](const Extremes& a, const Extremes& b) { return a.with(b); });
    const bool is_pillows = rule == EqualizeRule::pillow;
    const u32 of_end = all == 0 ? 0 : own[is_pillows ? used.high : used.low()];
    const u32 span = is_pillows ? (all - of_end) / 255 : all - of_end;
    const bool stays = span == 0 || (where.is_given() && where[0] == 0);
    // OpenCV's table of bytes is made in floats, which are too coarse for 16 bits.
    const float scale = tables.highest() / static_cast<float>(larger(span, 1U));
    const double fine_scale = tables.highest() / static_cast<double>(larger(span, 1U));
    const LevelTables to{tables.first.moved_by(index), tables.has_bytes, tables.stride};
    team.scan(begin, end, count_of, [&](int level, u32 below, u32 count) {
      const u32 above_lowest = larger(below + count, of_end) - of_end;
      if (stays) return to.put(level, level);
      if (is_pillows) return to.put(level, (u64{below} + span / 2) / span);
      to.has_bytes ? to.put(level, static_cast<float>(above_lowest) * scale) : to.put(level, above_lowest * fine_scale);
    });
  }

  /// Several histograms are those of the channels of bytes, whose tables are interleaved.
  ItemPointer<u32> counts;
  int levels;
  /// Without one, all levels are in use.
  ItemPointer<Survey> survey;
  bool are_even;
  LevelTables tables;
  EqualizeRule rule;
  ItemValue where;
};

/// A team makes the table of one tile, after Zuiderveld, "Contrast limited adaptive histogram equalization", 1994. What
/// is clipped from the histogram is spread over all levels as OpenCV does it.
struct MakeClippedTable {
  template <class Team>
  OPP_HD void operator()(const Team& team, int tile) const {
    const u32* counts = job.counts_of(tile);
    const auto levels = static_cast<u32>(job.leveling.count);
    const int begin = job.survey->first_level();
    const int end = job.survey->end_level();
    const s64 first = s64{tile} * levels;
    auto all = static_cast<u32>(job.tiling.tile_elements());
    if (job.leveling.keying.signs != 0) all = sum_in(team, begin, end, [&](int level) { return counts[level]; });
    // A tile of NaN still takes part in the pixels around it.
    if (all == 0)
      return team.share(begin, end, [&](int level) { tables.put(first + level, u64{65535} * (level + 1) / levels); });
    const u32 limit = clip_limit == 0 ? all : static_cast<u32>(clamped<double>(clip_limit * all / levels, 1, all));
    const auto kept = [&](int level) { return smaller(counts[level], limit); };
    const u32 excess = all - sum_in(team, begin, end, kept);
    const u32 for_each = excess / levels;
    const u32 rest = excess % levels;
    // Dividing by multiplying is exact, because no quotient is within 2^-17 of a whole number.
    const u32 gap = levels / larger(rest, 1U);
    const double per_gap = 1.0 / gap;
    const float scale = tables.highest() / static_cast<float>(all);
    team.scan(begin, end, kept, [&](int level, u32 below, u32 count) {
      const u32 of_rest = smaller(rest, static_cast<u32>(static_cast<int>((level + 0.5) * per_gap)) + 1);
      tables.put(first + level, static_cast<float>(below + count + for_each * (level + 1) + of_rest) * scale);
    });
  }

  LevelJob job;
  LevelTables tables;
  double clip_limit;
};

/// The two tiles along an axis between whose centres a pixel lies, and the weight of the second.
struct TilePair {
  OPP_HD static float position_of(float pixel, float tiles_per_pixel) { return pixel * tiles_per_pixel - 0.5F; }

  OPP_HD TilePair(float position, int tiles) {
    // The sum has the rounded number in its low bits. Where a tie goes down, the weight is 1, with the same result.
    constexpr float kRounder = 0x1.8p23F;
    const float rounded = position - 0.5F + kRounder;
    const int tile = bits_as<int>(rounded) - bits_as<int>(kRounder);
    first = clamped(tile, 0, tiles - 1);
    second = clamped(tile + 1, 0, tiles - 1);
    whole = rounded - kRounder;
    weight = position - whole;
  }

  OPP_HD float blend(float a, float b) const { return a * (1 - weight) + b * weight; }

  int first;
  int second;
  /// The position without the weight.
  float whole;
  float weight;
};

/// Takes the elements of src through the tables to dst.
struct TableJob {
  /// What is the same all along a row.
  template <class Bits>
  struct Row {
    EvenLevels<Bits> even;
    bool stays;
    TilePair along_y;
    TilePair along_z;
  };

  template <class Bits>
  OPP_HD Row<Bits> row(s64 y, s64 z) const {
    const bool are_even = counted.leveling.kind == Leveling::Kind::even;
    const EvenLevels<Bits> even(counted.leveling, are_even ? counted.survey->keys : Extremes{});
    const Array<int, 3>& tiles = counted.tiling.tiles;
    return {even, are_even && (even.is_flat() || (where.is_given() && where[0] == 0)),
            TilePair(TilePair::position_of(static_cast<float>(y), tiles_per_pixel[1]), tiles[1]),
            TilePair(TilePair::position_of(static_cast<float>(z), tiles_per_pixel[2]), tiles[2])};
  }

  /// The results of a run that starts at x. Elements that are not the image's read entries that are undefined.
  template <bool kIsAdaptive, class Bits, int N>
  OPP_HD Array<Bits, N> operator()(const Array<Bits, N>& run, s64 x, const Row<Bits>& row) const {
    const Leveling& leveling = counted.leveling;
    if (row.stays) return run;
    if constexpr (kIsAdaptive) {
      return elements_of(blended(run, x, row), sizeof(Bits) == 1 ? 255 : 65535, run);
    } else {
      if (sizeof(Bits) > 2 || leveling.kind == Leveling::Kind::even)
        return elements_of(shares_of(run, row.even), 1, run);
      const auto* entries = reinterpret_cast<const TableEntry<Bits>*>(tables.get());
      const auto flip = static_cast<Bits>(leveling.keying.flip);
      Array<Bits, N> results;
      OPP_UNROLL
      for (int i = 0; i < N; ++i) results[i] = entries[run[i] ^ flip] ^ flip;
      return results;
    }
  }

  /// Interpolates between the centres of the levels, as scikit-image does.
  template <class Bits, int N>
  OPP_HD Array<float, N> shares_of(const Array<Bits, N>& run, const EvenLevels<Bits>& even) const {
    const u32* shares = counted.counts;
    const auto reals = counted.leveling.reals_of(run);
    const int last = counted.leveling.count - 2;
    Array<float, N> results;
    OPP_UNROLL
    for (int i = 0; i < N; ++i) {
      const auto position = static_cast<float>(even.limited(even.position(reals[i]) - 0.5F));
      const int level = smaller(static_cast<int>(position), last);
      const auto low = bits_as<float>(shares[level]);
      results[i] = low + (bits_as<float>(shares[level + 1]) - low) * (position - static_cast<float>(level));
    }
    return results;
  }

  template <class Bits, int N>
  OPP_HD Array<float, N> blended(const Array<Bits, N>& run, s64 x, const Row<Bits>& row) const {
    const int count = counted.leveling.count;
    const Array<int, 3>& tiles = counted.tiling.tiles;
    Array<int, N> levels = levels_of(run, counted.leveling, row.even);
    Array<float, N> weights;
    const auto start = static_cast<float>(x);
    const auto position_of = [&](int i) {
      return TilePair::position_of(start + static_cast<float>(i), tiles_per_pixel[0]);
    };
    const TilePair middle(position_of(N / 2), tiles[0]);
    OPP_UNROLL
    for (int i = 0; i < N; ++i) {
      levels[i] = larger(levels[i], 0);
      weights[i] = position_of(i) - middle.whole;
    }
    // Most runs lie between one pair of centres.
    const bool has_one_pair = weights[0] >= 0 && weights[N - 1] < 1;
    Array<int, N> to_right;
    if (!has_one_pair) {
      OPP_UNROLL
      for (int i = 0; i < N; ++i) {
        const TilePair own(position_of(i), tiles[0]);
        levels[i] += (own.first - middle.first) * count;
        to_right[i] = (own.second - own.first) * count;
        weights[i] = own.weight;
      }
    }
    Array<float, N> results{};
    const int slices = row.along_z.first == row.along_z.second ? 1 : 2;
    OPP_UNROLL_BY(1)
    for (int k = 0; k < slices; ++k) {
      const int slice = k == 0 ? row.along_z.first : row.along_z.second;
      const auto* entries = reinterpret_cast<const TableEntry<Bits>*>(tables.get());
      const auto* upper = entries + ((slice * tiles[1] + row.along_y.first) * tiles[0] + middle.first) * count;
      const auto* lower = entries + ((slice * tiles[1] + row.along_y.second) * tiles[0] + middle.first) * count;
      // The loads have a loop of their own, so that the CPU's compiler vectorises the rest. A word has the entries of
      // the left tile and the right.
      Array<u32, N> above;
      Array<u32, N> below;
      const auto load = [&](int i, int right) {
        above[i] = upper[levels[i]] | u32{(upper + right)[levels[i]]} << 16;
        below[i] = lower[levels[i]] | u32{(lower + right)[levels[i]]} << 16;
      };
      if (has_one_pair) {
        OPP_UNROLL
        for (int i = 0; i < N; ++i) load(i, (middle.second - middle.first) * count);
      } else {
        OPP_UNROLL
        for (int i = 0; i < N; ++i) load(i, to_right[i]);
      }
      const float share = slices == 1 ? 1 : k == 0 ? 1 - row.along_z.weight : row.along_z.weight;
      const auto real = [](u32 entry) { return bits_as<float>(0x4b000000U | entry) - 0x1p23F; };
      OPP_UNROLL
      for (int i = 0; i < N; ++i) {
        const auto along_x = [&](u32 pair) {
          return real(pair & 0xffff) * (1 - weights[i]) + real(pair >> 16) * weights[i];
        };
        results[i] += row.along_y.blend(along_x(above[i]), along_x(below[i])) * share;
      }
    }
    return results;
  }

  /// Spreads numbers from 0 to `top` over the range of an integer type, or from 0 to 1. NaN in the run stays.
  template <class Bits, int N>
  OPP_HD Array<Bits, N> elements_of(const Array<float, N>& numbers, float top, const Array<Bits, N>& run) const {
    const Leveling& leveling = counted.leveling;
    Array<Bits, N> results;
    if constexpr (sizeof(Bits) <= 2) {
      if (sizeof(Bits) == 1 || leveling.keying.signs == 0) {
        OPP_UNROLL
        for (int i = 0; i < N; ++i)
          results[i] = saturate<Bits>(numbers[i] * (kHighest<Bits> / top)) ^ static_cast<Bits>(leveling.keying.flip);
        return results;
      }
    }
    const Array<Bits, N> keys = leveling.keys_of(run);
    OPP_UNROLL
    for (int i = 0; i < N; ++i) {
      const float share = smaller(numbers[i] * (1 / top), 1.0F);
      if constexpr (sizeof(Bits) > 2) {
        results[i] = bits_as<Bits>(static_cast<RealOfBits<Bits>>(share));
      } else {
        results[i] = static_cast<Bits>(leveling.type == Type::f16 ? to_half(share).bits : to_bfloat16(share).bits);
      }
      results[i] = keys[i] == kHighest<Bits> ? run[i] : results[i];
    }
    return results;
  }

  /// Its tiling also says how dst is walked.
  LevelJob counted;
  Samples dst;
  ItemPointer<u8> tables;
  bool is_adaptive;
  Array<float, 3> tiles_per_pixel = {};
  ItemValue where = {};
};

namespace cpu {
void apply_tables(const TableJob& job);
}

namespace cuda {
void apply_tables(const TableJob& job, Stream stream);
/// Does an adaptive job if the tables around a strip fit in shared memory, and says whether they do.
bool blend_in_cells(const TableJob& job, Stream stream);
}  // namespace cuda

}  // namespace opp
