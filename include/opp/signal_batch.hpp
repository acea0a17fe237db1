#pragma once

/// @file
/// A signal for each image of a batch, such as its results.

#include <cstdint>

#include "opp/batch.hpp"

namespace opp {

/// A batch whose images are signals. Use it as SignalBatch or ConstSignalBatch. A signal converts to a batch of one,
/// and an image to the batch of its rows.
/// @code
/// const SignalBatch rows = values;
/// assert(rows.count() == 480 && rows.length() == 640);
/// @endcode
template <class Batch, class Void>
class BasicSignalBatch : public Batch {
 public:
  BasicSignalBatch() = default;
  /// Takes a batch whose images are the `signals`.
  BasicSignalBatch(const Batch& signals) : Batch(signals) {}

  /// Makes a batch of one signal, with `length` elements of one `type` at `data` on `device`.
  BasicSignalBatch(Void* data, std::int64_t length, Type type, Device device = {}) noexcept
      : Batch(BasicSignalView<Void>(data, length, type, device)) {}

  /// Makes a signal of each of an image's `rows`.
  template <class View>
    requires requires(const View& view, void take(const BasicImageView<Void>&)) { take(view); }
  BasicSignalBatch(const View& rows) : Batch(split(rows)) {}

  /// The address of the first signal.
  Void* data() const noexcept { return const_cast<Void*>(this->stack().data()); }
  /// The size of the first signal, as an image.
  Size size() const noexcept { return this->stack().size(); }
  /// The number of elements in the first signal.
  std::int64_t length() const noexcept { return this->stack().width(); }
  /// The type of the elements.
  Type type() const noexcept { return this->stack().type(); }
  /// Where the signals are.
  Device device() const noexcept { return this->stack().device(); }

 private:
  static Batch split(const BasicImageView<Void>& rows) {
    if (rows.height() == 1 || rows.size() == Size()) return rows;
    return Batch::spaced({rows.data(), {rows.width(), 1}, rows.step(), rows.type(), rows.channels(), rows.device()},
                         rows.height(), rows.step());
  }
};

/// Signals that an operation may write.
using SignalBatch = BasicSignalBatch<ImageBatch, void>;

/// Signals that an operation reads.
using ConstSignalBatch = BasicSignalBatch<ConstImageBatch, const void>;

}  // namespace opp
