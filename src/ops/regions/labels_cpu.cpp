// The nodes are runs of equal pixels in a row, found 64 pixels at a time. Threads unite those of their own bands, and
// the rows where bands meet follow. The bands of a volume are of whole slices.

#include <bit>
#include <cstring>
#include <memory>

#include "cpu/parallel.hpp"
#include "ops/regions/labels.hpp"

namespace opp::cpu {
namespace {

/// 64 pixels of a row, a bit for each.
struct Word {
  /// The first pixels of runs, of which the background has none.
  u64 starts;
  u64 foreground;
  /// The runs that start before this word in its row.
  u32 earlier;
};

/// A bit for each i under `count` where test(i) holds.
template <class Test>
u64 bits_where(int count, const Test& test) {
  u8 flags[64] = {};
  if (count == 64) {
    for (int i = 0; i < 64; ++i) flags[i] = test(i) ? 1 : 0;
  } else {
    for (int i = 0; i < count; ++i) flags[i] = test(i) ? 1 : 0;
  }
  u64 bits = 0;
  for (int i = 0; i < 64; i += 8) {
    u64 eight = 0;
    std::memcpy(&eight, flags + i, 8);
    bits |= eight * 0x0102040810204080 >> 56 << i;
  }
  return bits;
}

template <class Work>
void for_each_bit(u64 bits, const Work& work) {
  for (; bits != 0; bits &= bits - 1) work(std::countr_zero(bits));
}

template <class T>
class Runs {
 public:
  explicit Runs(const LabelJob& job)
      : job_(job),
        src_(job.src),
        across_(divide_up(s64{src_.width}, 64)),
        cost_(s64{4} * src_.width * src_.height),
        words_(std::make_unique_for_overwrite<Word[]>(across_ * src_.height)),
        first_of_row_(s64{src_.height} + 1) {
    parallel_for(src_.height, cost_, [&](s64 begin, s64 end) {
      for (s64 y = begin; y < end; ++y) first_of_row_[y + 1] = find_runs(y);
    });
    for (s64 y = 0; y < src_.height; ++y) first_of_row_[y + 1] += first_of_row_[y];
    parents_ = std::make_unique_for_overwrite<u32[]>(first_of_row_.back());
  }

  void connect() {
    // A layer is a row of an image, or a slice of a volume.
    const s64 layers = job_.depth > 1 ? job_.depth : src_.height;
    const s64 rows = job_.depth > 1 ? src_.height / layers : 1;
    std::vector<u8> starts_band(layers + 1);
    parallel_for(layers, s64{64} * first_of_row_.back(), [&](s64 begin, s64 end) {
      starts_band[begin] = 1;
      for (s64 layer = begin; layer < end; ++layer) {
        const s64 top = layer * rows;
        for (u32 run = first_of_row_[top]; run < first_of_row_[top + rows]; ++run) parents_[run] = run;
        for (s64 y = top + 1; y < top + rows; ++y) connect_rows(y, y - 1, job_.joins_corners);
        if (layer > begin) connect_to_layer_before(top, rows);
      }
    });
    for (s64 layer = 1; layer < layers; ++layer) {
      if (starts_band[layer] != 0) connect_to_layer_before(layer * rows, rows);
    }
  }

  /// Replaces each run's parent by its label: a number from 1, or else its root. Returns how many regions there are.
  u32 name_regions(bool by_number) {
    u32 count = 0;
    u32 run = 0;
    for (s64 y = 0; y < src_.height; ++y) {
      for (s64 i = 0; i < across_; ++i) {
        for_each_bit(row(y)[i].starts, [&](int bit) {
          const bool is_root = parents_[run] == run;
          count += is_root ? 1 : 0;
          const u32 inherited = parents_[parents_[run]];
          parents_[run++] = !is_root ? inherited : by_number ? count : src_.number(64 * i + bit, y);
        });
      }
    }
    return count;
  }

  void paint(const Plane& dst, u32 background) const {
    parallel_for(src_.height, cost_, [&](s64 begin, s64 end) {
      for (s64 y = begin; y < end; ++y) {
        for (s64 i = 0; i < across_; ++i) paint_word(i, y, &dst.at(64 * i, y), background);
      }
    });
  }

  /// Writes zeros over the regions of fewer pixels than `least`.
  void clear_small(const Plane& dst, s64 least) {
    std::vector<u32> areas(first_of_row_.back());
    for (u32 run = 0; run < areas.size(); ++run) parents_[run] = parents_[parents_[run]];
    for_each_piece(0, src_.height, [&](u32 run, s64 /*x*/, s64 /*y*/, int length) { areas[parents_[run]] += length; });
    parallel_for(src_.height, s64{64} * first_of_row_.back(), [&](s64 begin, s64 end) {
      for_each_piece(begin, end, [&](u32 run, s64 x, s64 y, int length) {
        if (areas[parents_[run]] < least) std::fill_n(&dst.at<T>(x, y), length, 0);
      });
    });
  }

 private:
  /// Calls work(run, x, y, length) for the part that each run of some rows has in each word.
  template <class Work>
  void for_each_piece(s64 top, s64 bottom, const Work& work) const {
    for (s64 y = top; y < bottom; ++y) {
      for (s64 i = 0; i < across_; ++i) {
        const Word word = row(y)[i];
        for_each_bit(word.starts | (word.foreground & 1), [&](int bit) {
          const int length = std::countr_one((word.foreground & ~word.starts) >> bit >> 1) + 1;
          work(run_at(64 * i + bit, y), 64 * i + bit, y, length);
        });
      }
    }
  }

  Word* row(s64 y) const { return words_.get() + y * across_; }

  u32 find_runs(s64 y) {
    const auto background = static_cast<T>(job_.background);
    u32 runs = 0;
    for (s64 i = 0; i < across_; ++i) {
      const T* pixels = &src_.at<const T>(64 * i, y);
      const int count = static_cast<int>(smaller<s64>(src_.width - 64 * i, 64));
      const u64 changes = i == 0 ? bits_where(count - 1, [&](int k) { return pixels[k + 1] != pixels[k]; }) << 1 | 1
                                 : bits_where(count, [&](int k) { return pixels[k] != pixels[k - 1]; });
      const u64 all = ~u64{0} >> (64 - count);
      const u64 foreground = !job_.has_background ? all
                             : changes > 1        ? bits_where(count, [&](int k) { return pixels[k] != background; })
                             : pixels[0] != background ? all
                                                       : 0;
      row(y)[i] = {changes & foreground, foreground, runs};
      runs += std::popcount(changes & foreground);
    }
    return runs;
  }

  /// The last run that starts at or before x.
  u32 run_at(s64 x, s64 y) const {
    const Word& word = row(y)[x >> 6];
    return first_of_row_[y] + word.earlier + std::popcount(word.starts << (63 - (x & 63))) - 1;
  }

  /// Rem's method: both paths are climbed together, and spliced on the way.
  void unite_runs(u32 a, u32 b) {
    while (parents_[a] != parents_[b]) {
      if (parents_[a] < parents_[b]) std::swap(a, b);
      const u32 next = std::exchange(parents_[a], parents_[b]);
      if (next == a) return;
      a = next;
    }
  }

  void connect_to_layer_before(s64 top, s64 rows) {
    for (s64 y = top; y < top + rows; ++y) {
      connect_rows(y, y - rows, job_.joins_corners);
      if (job_.axes > 1 && y > top) connect_rows(y, y - rows - 1, job_.axes == 3);
      if (job_.axes > 1 && y < top + rows - 1) connect_rows(y, y - rows + 1, job_.axes == 3);
    }
  }

  void connect_rows(s64 y, s64 upper_y, bool joins_corners) {
    if (first_of_row_[y] == first_of_row_[y + 1]) return;
    const T* pixels = &src_.at<const T>(0, y);
    const T* above = &src_.at<const T>(0, upper_y);
    u64 own_carry = 0;
    u64 upper_carry = 0;
    for (s64 i = 0; i < across_; ++i) {
      const Word own = row(y)[i];
      const Word upper = row(upper_y)[i];
      const auto link = [&](u64 candidates, int own_shift, int upper_shift) {
        for_each_bit(candidates, [&](int bit) {
          const s64 x = 64 * i + bit;
          if (pixels[x - own_shift] == above[x - upper_shift])
            unite_runs(run_at(x - own_shift, y), run_at(x - upper_shift, upper_y));
        });
      };
      link(own.foreground & upper.foreground & (own.starts | upper.starts), 0, 0);
      if (!joins_corners) continue;
      // Two runs touch only at a corner if one starts where the other has just ended.
      link(own.starts & (upper.foreground << 1 | upper_carry) & (upper.starts | ~upper.foreground), 0, 1);
      link(upper.starts & (own.foreground << 1 | own_carry) & (own.starts | ~own.foreground), 1, 0);
      own_carry = own.foreground >> 63;
      upper_carry = upper.foreground >> 63;
    }
  }

  void paint_word(s64 i, s64 y, u32* to, u32 background) const {
    const auto [starts, foreground, earlier] = row(y)[i];
    const int count = static_cast<int>(smaller<s64>(src_.width - 64 * i, 64));
    const u32* next_label = parents_.get() + first_of_row_[y] + earlier;
    const auto label_at = [&](int bit) {
      next_label += starts >> bit & 1;
      return (foreground >> bit & 1) != 0 ? next_label[-1] : background;
    };
    const u64 changes = starts | (foreground ^ foreground << 1) | 1;
    if (changes == 1) {
      std::fill_n(to, count, label_at(0));
      return;
    }
    // Each run is written a few pixels too long, which saves short ones a loop.
    constexpr int kLeast = 8;
    u32 labels[64 + kLeast];
    for (u64 rest = changes; rest != 0;) {
      int x = std::countr_zero(rest);
      const u32 label = label_at(x);
      rest &= rest - 1;
      for (const int end = std::countr_zero(rest); x < end; x += kLeast) std::fill_n(labels + x, kLeast, label);
    }
    std::copy_n(labels, count, to);
  }

  const LabelJob& job_;
  const Plane src_;
  s64 across_;
  s64 cost_;
  std::unique_ptr<Word[]> words_;
  std::vector<u32> first_of_row_;
  std::unique_ptr<u32[]> parents_;
};

}  // namespace

void label(const LabelJob& job, std::optional<Count> count) {
  visit_bits(job.src.element_bytes, [&]<class T>(T) {
    Runs<T> runs(job);
    runs.connect();
    const u32 regions = runs.name_regions(count.has_value());
    runs.paint(job.dst, count ? 0 : kNoRoot);
    if (count) count->put(regions);
  });
}

void clear_small_regions(const LabelJob& job, s64 least) {
  visit_bits(job.src.element_bytes, [&]<class T>(T) {
    Runs<T> runs(job);
    runs.connect();
    runs.clear_small(job.dst, least);
  });
}

}  // namespace opp::cpu
