#pragma once

// Connected-component labelling, as the back ends and the other operations on regions see it. A region's root is the
// number of its first pixel.

#include "ops/regions/plane.hpp"

namespace opp {

/// The root of the background.
inline constexpr u32 kNoRoot = 0xffffffff;

struct LabelJob {
  Plane src;
  /// Its elements have 32 bits.
  Plane dst;
  bool joins_corners;
  bool has_background = false;
  /// Its bits.
  u64 background = 0;
  /// The number of slices, which lie one below another. `joins_corners` holds within each.
  u32 depth = 1;
  /// What axes_of() gives, for steps from one slice to the next.
  int axes = 1;
};

/// Numbers the labels that are in use from 1. It has a bit for each label, and counts how many are set before each
/// word.
struct Renumbering {
  enum class Pass { mark, rank };

  OPP_HD bool is_in_range(u32 label) const { return label >= first && label <= last; }

  /// Whether a pixel has to mark its label. Most leave that to the one before or above them.
  OPP_HD bool has_to_mark(s64 x, s64 y, u32 label) const {
    return is_in_range(label) && (x == 0 || src.at(x - 1, y) != label) && (y == 0 || src.at(x, y - 1) != label);
  }

  /// A large region would otherwise queue up its atomic operations on one word.
  OPP_HD void mark(u32 label) const {
    if ((load_maybe_stale(bits[label / 32]) >> label % 32 & 1) == 0)
      set_bits_atomically(bits[label / 32], 1U << label % 32);
  }

  OPP_HD u32 rank_of(u32 label) const {
    return is_in_range(label) ? ranks[label / 32] + count_bits(bits[label / 32] << (31 - label % 32)) : 0;
  }

  /// The last word stays empty, so its rank is the count.
  OPP_HD s64 words() const { return round_up(last / 32 + 2, 4); }
  OPP_HD void put_count() const { count.put(ranks[words() - 1]); }

  /// Its elements have 32 bits. It may be dst.
  Plane src;
  Plane dst;
  /// Other labels than `first` to `last` become 0.
  u32 first;
  u32 last;
  Count count;
  ItemPointer<u32> bits = {};
  ItemPointer<u32> ranks = {};
};

struct CountMarks {
  OPP_HD void operator()(s64 word, s64 /*y*/) const { ranks[word] = count_bits(bits[word]); }

  ItemPointer<u32> bits;
  ItemPointer<u32> ranks;
};

/// For a plane of 32 or 64 bits.
OPP_HD void put_label(const Plane& labels, s64 x, s64 y, u32 label) {
  if (labels.element_bytes == 4) labels.at<u32>(x, y) = label;
  if (labels.element_bytes == 8) labels.at<u64>(x, y) = label;
}

/// Labels that are too far apart for a bit each are sorted instead.
struct SortedLabels {
  /// The label at a place in that order, or 0 if it is out of range. As bits, negative labels are the highest.
  OPP_HD u64 label_at(s64 place) const {
    const u64 label = keys.bits(order[place], 0);
    return label <= last ? label : 0;
  }

  /// All labels in one row.
  Plane keys;
  u64 last;
  ItemPointer<u32> order;
  ItemPointer<u32> ranks;
};

struct MarkFirstOfLabel : SortedLabels {
  OPP_HD void operator()(s64 place, s64 /*y*/) const {
    ranks[place] = label_at(place) != 0 && (place == 0 || label_at(place - 1) != label_at(place)) ? 1 : 0;
  }
};

struct ScatterRank : SortedLabels {
  OPP_HD void operator()(s64 place, s64 /*y*/) const {
    put_label(dst, order[place] % dst.width, order[place] / dst.width, label_at(place) != 0 ? ranks[place] : 0);
    if (place == keys.width - 1) count.put(ranks[place]);
  }

  Plane dst;
  Count count;
};

/// Some entries of the drop-in's lists. The job that goes with them has the types and the largest size.
struct ListedLabels {
  template <class Job>
  OPP_HD bool take(s64 i, Job& job) const {
    const bool has_src = job.src.take(src, first + i);
    return job.dst.take(dst, first + i) && has_src;
  }

  ListedImages src;
  ListedImages dst;
  s64 count;
  s64 first = 0;
};

/// An image of labels with 32-bit elements: the given one if it has those, and otherwise a temporary.
class Labels32 {
 public:
  /// With `converts`, a temporary gets the given labels. Those that it cannot hold become 0 or kNoRoot.
  Labels32(const ConstImageView& labels, bool converts, Stream stream);

  Plane plane() const { return Plane(size_of(given_.type()) == 4 ? given_ : temporary_.image(given_.size())); }

 private:
  ConstImageView given_;
  Temporary<u32> temporary_;
};

/// Gives each pixel of job.dst its root.
OPP_API void find_roots(const LabelJob& job, Device device, Stream stream, const ListedLabels* list = nullptr);

/// Replaces roots by numbers from 1.
void number_roots(const Plane& roots, const ImageView& dst, const ImageView& count, Stream stream);

/// Renumbers the labels of a list in place, from 1 to the area of `largest`.
OPP_API void compress_listed(const Plane& largest, ListedLabels list, const SignalView& counts, Stream stream);

namespace cpu {
/// With a count, regions get their numbers from 1 and not their roots.
void label(const LabelJob& job, std::optional<Count> count);
/// job.dst is job.src or a copy of it, and gets zeros for the regions of fewer pixels than `least`.
void clear_small_regions(const LabelJob& job, s64 least);
}  // namespace cpu

namespace cuda {
void find_roots(const LabelJob& job, const ListedLabels* list, Stream stream);
void renumber(Renumbering::Pass pass, const Renumbering& job, const ListedLabels* list, Stream stream);
}  // namespace cuda

}  // namespace opp
