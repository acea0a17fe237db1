#pragma once

#include "core/dispatch.hpp"
#include "opp/memory.hpp"

namespace opp {

/// An uninitialised array in a Buffer::temporary.
template <class T>
class Temporary {
 public:
  Temporary() = default;
  Temporary(s64 count, Device device, Stream stream)
      : buffer_(Buffer::temporary(larger<s64>(count, 1) * sizeof(T), device, stream)), count_(count), device_(device) {}

  T* data() const { return static_cast<T*>(buffer_.data()); }
  s64 count() const { return count_; }
  SignalView view() const { return {data(), count_, kTypeOf<T>, device_}; }
  SignalView bytes() const { return {data(), count_ * s64{sizeof(T)}, Type::u8, device_}; }
  /// With no gaps between the rows.
  ImageView image(Size size, int channels = 1) const {
    return {data(), size, size.width * channels * s64{sizeof(T)}, kTypeOf<T>, channels, device_};
  }

 private:
  Buffer buffer_;
  s64 count_ = 0;
  Device device_;
};

}  // namespace opp
