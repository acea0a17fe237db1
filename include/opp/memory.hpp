#pragma once

/// @file
/// Images, signals and bytes that own their memory. docs/memory.md explains the kinds of memory.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "opp/device.hpp"
#include "opp/export.hpp"
#include "opp/view.hpp"

namespace opp {

/// Where an allocation lies.
enum class Memory {
  host,     ///< Ordinary memory, which only the CPU reaches.
  pinned,   ///< Page-locked host memory, which GPUs reach over the bus.
  device,   ///< A GPU's memory, which only a GPU reaches.
  managed,  ///< Memory that migrates to whichever processor touches it.
};

/// Uninitialised bytes that are freed with this object. Host memory is aligned to 512 bytes, and the other kinds as
/// CUDA aligns them.
/// @code
/// const Buffer buffer(64 * 48, device);
/// fill(0, ImageView(buffer.data(), {64, 48}, 64, Type::u8, 1, device));
/// @endcode
class OPP_API Buffer {
 public:
  Buffer() = default;

  /// Allocates a number of `bytes` for `device`. `memory` defaults to the device's own kind. The current CUDA device is
  /// left as it is.
  Buffer(std::size_t bytes, Device device, std::optional<Memory> memory = {});

  /// Allocates a number of `bytes` without waiting for `device`. On a GPU they come from a stream-ordered pool, and are
  /// valid for work queued on `stream` while the buffer lives. Freeing them does not wait either. The stream must
  /// outlive the buffer. On the CPU they are ordinary host memory.
  /// @code const Buffer scratch = Buffer::temporary(1 << 20, device, stream); @endcode
  static Buffer temporary(std::size_t bytes, Device device, Stream stream);

  /// Takes back `data` that release() gave up, with the `device` and the kind of `memory` that it had.
  /// @code
  /// void* data = Buffer(1024, Device::cpu()).release();
  /// const Buffer owner = Buffer::adopt(data, Device::cpu(), Memory::host);
  /// @endcode
  static Buffer adopt(void* data, Device device, Memory memory) noexcept;

  /// The address of the first byte.
  void* data() const noexcept { return data_.get(); }

  /// Gives up ownership of a buffer that is not a temporary.
  void* release() noexcept { return data_.release(); }

 private:
  struct OPP_API Free {
    void operator()(void* data) const noexcept;

    Device device;
    Memory memory;
    std::optional<Stream> pooled_on;
  };

  std::unique_ptr<void, Free> data_;
};

/// How an Image is allocated.
struct ImageOptions {
  /// The kind of memory; by default the device's own.
  std::optional<Memory> memory = {};
  /// Whether each row starts where the last one ends. Otherwise the step is a multiple of 64 bytes in host memory and
  /// of 512 in the other kinds.
  bool packed = false;
};

/// An ImageView that owns its pixels, which start uninitialised. It can be moved, but not copied.
/// @code
/// const Image frame({1920, 1080}, Type::u8, 3, Device::best());
/// fill(0, frame);
/// @endcode
class OPP_API Image : public ImageView {
 public:
  /// Keeps views from being made of a temporary object.
  static constexpr bool kOwnsPixels = true;

  Image() = default;
  /// Allocates an image of `size` pixels on `device`, each with a number of `channels` of one `type`.
  Image(Size size, Type type, int channels, Device device = {}, const ImageOptions& options = {});

  /// Allocates `size` pixels of `type` and `channels` on `device` without waiting for it, as Buffer::temporary() does.
  /// @code const Image soft = Image::temporary(size, Type::u8, 3, device, stream); @endcode
  static Image temporary(Size size, Type type, int channels, Device device, Stream stream);

  Image(Image&& other) noexcept { *this = std::move(other); }
  Image& operator=(Image&& other) noexcept {
    ImageView::operator=(std::exchange<ImageView>(other, {}));
    buffer_ = std::move(other.buffer_);
    return *this;
  }

  /// A view of its pixels, which can be copied.
  ImageView view() const noexcept { return *this; }

 private:
  Buffer buffer_;
};

/// A SignalView that owns its elements, which start uninitialised. It can be moved, but not copied.
/// @code const Signal samples(48000, Type::f32, device); @endcode
class OPP_API Signal : public SignalView {
 public:
  /// Keeps views from being made of a temporary object.
  static constexpr bool kOwnsPixels = true;

  Signal() = default;
  /// Allocates `length` elements of one `type` on `device`. `memory` defaults to the device's own kind.
  Signal(std::int64_t length, Type type, Device device = {}, std::optional<Memory> memory = {});

  Signal(Signal&& other) noexcept { *this = std::move(other); }
  Signal& operator=(Signal&& other) noexcept {
    SignalView::operator=(std::exchange<SignalView>(other, {}));
    buffer_ = std::move(other.buffer_);
    return *this;
  }

  /// A view of its elements, which can be copied.
  SignalView view() const noexcept { return *this; }

 private:
  Buffer buffer_;
};

}  // namespace opp
