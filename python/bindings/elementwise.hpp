#pragma once

// What the pointwise functions share: operands that are numbers, arrays that broadcast, or lists of them.

#include "functions.hpp"

namespace opp::python {

/// What an argument must be. A constant is never an image, whatever its shape. A mask has no axis of channels. Both may
/// be None.
enum class Usage { any, images, constant, mask };

struct NamedArgument {
  const char* name;
  nb::handle value;
  Usage usage = Usage::any;
};

class Elementwise {
 public:
  static constexpr std::size_t kMostArguments = 6;

  /// `channels` tells whether the work itself depends on which axis has them.
  Elementwise(std::span<const NamedArgument> arguments, nb::handle layout, Bools bools = Bools::refused,
              Channels channels = Channels::any());
  Elementwise(std::initializer_list<NamedArgument> arguments, nb::handle layout, Bools bools = Bools::refused,
              Channels channels = Channels::any())
      : Elementwise(std::span(arguments), layout, bools, channels) {}

  Call& call() { return call_; }
  /// That of the first array with the most dimensions. If that is bool, it is that of the first array that is not.
  Type type() const { return type_; }
  /// Whether all arrays are bool. Constants may still be numbers.
  bool has_only_bools() const { return has_only_bools_; }

  // The arguments, as the library takes them.
  const std::optional<Operand>& optional(std::size_t k) const { return operands_.at(k); }
  const Operand& operator[](std::size_t k) const { return optional(k).value(); }
  const ConstImageBatch& images(std::size_t k) const { return (*this)[k].batch().value(); }

  /// `out`, or a new array with the shape that the arguments broadcast to; or without its axis of channels.
  ImageBatch output(nb::handle out, Type type, bool has_channels = true);

  /// Calls work(stream) without the GIL, and returns the result.
  template <class Work>
  nb::object finish(const Work& work) {
    return call_.finish([&] { work(call_.stream()); });
  }

 private:
  Images read_images(const Array& array, const char* name, const Layout& layout, Form form);
  ImageBatch read_companion(const NamedArgument& argument, const Array& given, const Images& like);
  ImageBatch read_list(const NamedArgument& argument);
  void note_type(const Array& array, const NamedArgument& argument);
  void check_constant(const NamedArgument& argument, const Operand& constant) const;

  Call call_;
  /// The array, or the list, that the result is like.
  std::optional<Images> model_;
  Extents extents_{};
  Type type_ = Type::u8;
  bool has_only_bools_ = false;
  std::array<std::optional<Operand>, kMostArguments> operands_;
};

}  // namespace opp::python
