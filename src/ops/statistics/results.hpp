#pragma once

// What the operations whose results are a few numbers share.

#include <vector>

#include "core/check.hpp"
#include "opp/exchange.hpp"
#include "opp/memory.hpp"

namespace opp {

inline void check_results(const Check& check, const Argument& dst, std::int64_t count, const Argument& src) {
  check.view(dst);
  check.same_device(src, dst);
  if (dst.view.width() != count)
    check.fail(ErrorCode::size, dst.name, " has ", dst.view.width(), " elements, but there are ", count, " results");
}

inline void check_peak(const Check& check, std::optional<double> peak) {
  if (peak && !(*peak > 0 && std::isfinite(*peak)))
    check.fail(ErrorCode::option, "options.peak is ", *peak, ", but must be positive and finite");
}

/// Calls work(dst) with room for `count` numbers on the device, and waits for them.
template <class T = double, class Work>
std::vector<T> fetched(std::int64_t count, Device device, Stream stream, const Work& work) {
  std::vector<T> numbers(count);
  if (!device.is_cuda() || count == 0) {
    work(numbers.data());
    return numbers;
  }
  const auto bytes = static_cast<std::int64_t>(count * sizeof(T));
  const Buffer buffer = Buffer::temporary(bytes, device, stream);
  work(static_cast<T*>(buffer.data()));
  copy(ConstSignalView(buffer.data(), bytes, Type::u8, device), SignalView(numbers.data(), bytes, Type::u8), {},
       stream);
  synchronize(device, stream);
  return numbers;
}

}  // namespace opp
