#pragma once

// The resampling skeleton. Bands of destination rows go to threads; each filters the source rows that it needs
// horizontally into a ring, and sums the ring's rows vertically. Narrow items lie side by side in one such row.

#include "core/rows.hpp"
#include "ops/geometry/resample/taps.hpp"

namespace opp::cpu {

struct Item {
  s64 image;
  s64 plane;
};

/// Rows of interleaved pixels. These are stored; a derived source makes them on demand, for several threads at once.
class RowSource {
 public:
  explicit RowSource(const SourceRows& rows) : step(rows.step), first_(rows.first) {}
  virtual ~RowSource() = default;

  /// Null if the rows have to be made.
  virtual const u8* first_row(Item item) const { return first_.at(item.image, item.plane); }
  virtual void make_row(Item /*item*/, int /*y*/, u8* /*pixels*/) const {}

  const s64 step;

 private:
  ItemPointer<const u8> first_;
};

class RowSink {
 public:
  explicit RowSink(s64 step = 0) : step(step) {}
  virtual ~RowSink() = default;

  /// Where the interleaved pixels belong, or null if they have to go through put().
  virtual u8* first_row(Item /*item*/) const { return nullptr; }
  /// `scratch` has room for a row of floats.
  virtual void put(Item item, int y, const u8* pixels, u8* scratch) const = 0;

  const s64 step;
};

struct Resampling {
  Type type;
  int channels;
  Axis x;
  Axis y;
  s64 images;
  s64 planes;
  /// The rows of the destination to make. No row of the source is read that their windows do not cover.
  int top = 0;
  int rows = y.dst_length;
};

/// Whether a thread keeps the weights, so that making some rows at a time costs little more than making all.
inline bool keeps_weights(const Axis& x, const Axis& y) {
  return s64{x.dst_length} * x.taps + s64{y.dst_length} * y.taps <= 1 << 17;
}

void resample(const RowSource& source, const RowSink& sink, const Resampling& resampling);

}  // namespace opp::cpu
