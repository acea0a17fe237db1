#pragma once

// What every entry point shares: NPP's arguments as views, the choice of device, and exceptions as statuses.

#include <nppcore.h>

#include <array>
#include <complex>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/scratch.hpp"
#include "npp/adapters/widened.hpp"
#include "npp/release.hpp"
#include "opp/opp.hpp"

namespace opp::npp {

/// An error for which NPP has a status of its own.
class Refusal : public std::runtime_error {
 public:
  Refusal(NppStatus status, const std::string& message) : std::runtime_error(message), status_(status) {}
  NppStatus status() const { return status_; }

 private:
  NppStatus status_;
};

void require_pointer(const void* pointer, const char* name);

Rounding rounding_of(int mode);

/// The highest value of an integer type, or 1.
double full_scale(Type type);

enum class Layout { C1 = 1, C2, C3, C4, AC4, P2, P3, P4 };

/// The type and the layout in a function's name.
class Format {
 public:
  Format(Type type, Layout layout) : type_(type), layout_(layout) {}

  Type type() const { return type_; }
  bool keeps_alpha() const { return layout_ == Layout::AC4; }
  int planes() const { return layout_ < Layout::P2 ? 1 : 2 + static_cast<int>(layout_) - static_cast<int>(Layout::P2); }
  int channels_per_plane() const { return planes() > 1 ? 1 : keeps_alpha() ? 4 : static_cast<int>(layout_); }

 private:
  Type type_;
  Layout layout_;
};

/// The size of an image, or the length of a signal.
struct Extent : Size {
  Extent(NppiSize size) : Size{size.width, size.height} {}
  /// A length that no memory has becomes negative, and is refused as such.
  Extent(std::size_t length) : Size{length >> 48 == 0 ? static_cast<std::int64_t>(length) : -1, 1} {}
};

/// An image argument: a pointer, or an array of pointers to planes, and a step. Or else a signal or a CUDA array.
class Pixels : public Format {
 public:
  /// The mask of a function that has none.
  Pixels() : Format(Type::u8, Layout::C1) {}
  Pixels(const char* name, const void* signal, Type type)
      : Format(type, Layout::C1), name_(name), pointer_(signal), is_signal_(true) {}
  Pixels(const char* name, const void* pointer, int step, Type type, Layout layout)
      : Format(type, layout), name_(name), pointer_(pointer), step_(step) {}
  /// Planes with a step each.
  Pixels(const char* name, const void* planes, const int* steps, Type type, Layout layout)
      : Format(type, layout), name_(name), pointer_(planes), steps_(steps) {}
  /// 8-bit luma, and pairs of chroma.
  Pixels(const char* name, const void* luma, int luma_step, const void* pairs, int pairs_step)
      : Format(Type::u8, Layout::P2), name_(name), pointer_(luma), step_(luma_step), pairs_({pairs, pairs_step}) {}
  Pixels(const char* name, const TexelArray& array)
      : Format(array.type(), static_cast<Layout>(array.channels())), name_(name), array_(&array) {}

  bool is_given() const { return name_ != nullptr; }
  bool is_signal() const { return is_signal_; }
  bool is_null() const { return pointer_ == nullptr && array_ == nullptr; }

 private:
  friend class Call;

  /// Null if the array of planes is.
  const void* plane(int index) const;
  int step(int index) const;

  const char* name_ = nullptr;
  const void* pointer_ = nullptr;
  int step_ = 0;
  std::optional<const int*> steps_;
  std::optional<std::pair<const void*, int>> pairs_;
  bool is_signal_ = false;
  const TexelArray* array_ = nullptr;
};

/// Constants, one for all channels or one for each. They stay where the caller has them.
class Constants {
 public:
  /// None, which counts as 0.
  Constants() = default;
  Constants(const char* name, const void* values, Type type, int count, bool may_be_on_gpu = false)
      : name_(name), values_(values), type_(type), count_(count), may_be_on_gpu_(may_be_on_gpu) {}

  bool is_given() const { return name_ != nullptr; }

  // These throw if the pointer is null.
  Scalar scalar() const;
  Operand operand() const;

 private:
  const char* name_ = nullptr;
  const void* values_ = nullptr;
  Type type_ = Type::u8;
  int count_ = 0;
  bool may_be_on_gpu_ = false;
};

/// One call of a function that has a stream. Its pointers decide between the CPU and a GPU, and the stream names the
/// GPU.
class Call {
 public:
  explicit Call(Stream stream, NppWorkspace workspace = 0) : stream_(stream), workspace_(workspace) {}

  void locate(const Pixels& pixels);
  template <class Other>
  void locate(const Other& /*not_an_image*/) {}
  /// For an argument that stands for the images, such as the list of a batch. Returns the device so far.
  Device locate(const char* name, const void* pointer);

  /// Throws if some arguments are in a GPU's memory and others in host memory that it cannot reach.
  void require_one_kind_of_memory() const;
  /// Throws unless the pointer is to memory that the call's work can use.
  void require_reachable(const char* name, const void* pointer) const;

  /// Has the call's temporaries use a scratch buffer, which has at least the bytes that its size query gives.
  /// The context's workspace stands in for a null one.
  void use_scratch(const char* name, void* scratch, std::size_t bytes);
  /// For a buffer that NPP needs and OPP does not.
  void require_scratch(const char* name, const void* scratch) const;

  Stream stream() const { return stream_; }

  /// One plane of an image. Throws for a null pointer, a negative size or a bad step, or if the call's pointers are of
  /// more than one kind.
  ImageView view(const Pixels& pixels, Extent size, int plane = 0) const {
    return view(pixels, size, plane, pixels.channels_per_plane());
  }
  ImageView view(const Pixels& pixels, Size size, int plane, int channels) const;

  /// None if the pointer is null.
  std::optional<ImageView> view_if_given(const Pixels& pixels, Extent size) const {
    return pixels.is_null() ? std::nullopt : std::optional(view(pixels, size));
  }

  /// The source of a pointwise operation that writes `dst`.
  ConstImageView source(const Pixels& pixels, const ImageView& dst) {
    return apart_or_in_place(view(pixels, dst.size(), 0, pixels.channels_per_plane()), dst);
  }
  std::optional<ConstImageView> mask(const Pixels& pixels, const ImageView& dst) {
    return pixels.is_given() ? std::optional(source(pixels, dst)) : std::nullopt;
  }

  /// An image of a view's shape, whose rows run the same way, and which lasts as long as this call.
  ImageView temporary_like(const ConstImageView& view);

  /// `src`, or a copy of it that lasts as long as this call if it overlaps `dst`. NPP does not refuse an overlap.
  ConstImageView apart(const ConstImageView& src, const ConstImageView& dst);

  /// The same for a pointwise operation, which can work in place.
  ConstImageView apart_or_in_place(const ConstImageView& src, const ConstImageView& dst);

  /// A row of numbers that must lie where the images do.
  ConstSignalView table(const char* name, const void* numbers, std::int64_t count, Type type) const;
  /// The same, to be written.
  SignalView numbers(const char* name, void* first, std::int64_t count, Type type) const {
    return {first, count, type, table(name, first, count, type).device()};
  }

  /// Makes the call return a warning instead of success.
  void warn(NppStatus warning) { status_ = warning; }
  /// Returns the status, once work on plain host memory is done.
  NppStatus finish() const;

 private:
  void choose_gpu(const char* name, const void* pointer, Device owner);

  Stream stream_;
  NppWorkspace workspace_;
  Device device_;
  /// The names of an argument in plain host memory, and of one in CUDA's.
  const char* on_host_ = nullptr;
  const char* on_gpu_ = nullptr;
  std::optional<detail::ScratchScope> scratch_;
  std::vector<Image> copies_;
  NppStatus status_ = NPP_SUCCESS;
};

/// The status for the exception that is being handled. With OPP_LOG=1, it also prints the message.
NppStatus report_exception(const char* function) noexcept;

/// Runs the adapter of a function that has a stream. One copy serves all functions with the same kinds of argument.
template <class... Parameters>
[[gnu::noinline]] NppStatus run(const char* function, const NppStreamContext& context,
                                void (*adapter)(Call&, Parameters...),
                                std::type_identity_t<Parameters>... arguments) noexcept {
  try {
    Call call(context.hStream, context.hWorkspace);
    (call.locate(arguments), ...);
    adapter(call, arguments...);
    return call.finish();
  } catch (...) {
    return report_exception(function);
  }
}

/// Runs the adapter of a function that has no stream. One that returns nothing gives a status; one that fails to return
/// a pointer gives null.
template <class Result, class... Parameters>
auto guarded(const char* function, Result (*adapter)(Parameters...),
             std::type_identity_t<Parameters>... arguments) noexcept {
  if constexpr (std::is_void_v<Result>) {
    try {
      adapter(arguments...);
      return NPP_SUCCESS;
    } catch (...) {
      return report_exception(function);
    }
  } else {
    try {
      return adapter(arguments...);
    } catch (...) {
      report_exception(function);
      return Result{};
    }
  }
}

/// The context of the functions without _Ctx.
inline NppStreamContext default_context() {
  NppStreamContext context{};
  context.hStream = nppGetStream();
  return context;
}

}  // namespace opp::npp
