#pragma once

// What the pointwise functions share: operands that are arrays or numbers, and the walk over a batch.

#include <functional>

#include "constants.hpp"

namespace opp::python {

struct NamedArgument {
  const char* name;
  nb::handle value;
  /// Whether it is a mask, which has one value for each pixel.
  bool is_mask = false;
  /// Whether it is never an image, whatever its shape. It may then be None, and has no operand.
  bool is_constant = false;
};

class Elementwise {
 public:
  /// The first of the arguments that is an array leads. Any other is an array of its shape, one number, or a number for
  /// each channel. `form` is interleaved for work that needs all channels of a pixel. `channels` is their number, if
  /// something else than these arguments tells it.
  Elementwise(std::initializer_list<NamedArgument> arguments, nb::handle layout, Form form = Form::either,
              Index channels = 0);

  const Images& leader() const { return *terms_[leader_].images; }
  Call& call() { return call_; }

  /// An argument, as one call of the library gets it.
  class Slice {
   public:
    Operand operand(int index) const;
    /// Throws if the argument is no array.
    ImageView view(int index) const;

    ImageView dst;
    /// The channel of a plane, or -1.
    int channel;
    Stream stream;

   private:
    friend class Elementwise;
    const Elementwise* owner_;
    Index image_;
  };

  using Work = std::function<void(const Slice&)>;

  /// Runs `work` for each image or plane, into `out` or a new array of the leader's shape.
  nb::object run(nb::handle out, Type type, const Work& work, bool keeps_old_values = false);
  /// The same with another number of channels. With 0, the result has no axis for them.
  nb::object run_with_channels(nb::handle out, Type type, int channels, const Work& work,
                               bool keeps_old_values = false);

 private:
  struct Term {
    NamedArgument argument;
    std::optional<Images> images = {};
    std::optional<ConstantOperand> constant = {};
  };

  std::optional<std::string_view> layout_from_mask();
  void read_companion(Term& term);
  nb::object walk(Images to, const Work& work, bool keeps_old_values);

  Call call_;
  std::vector<Term> terms_;
  std::size_t leader_ = 0;
  bool planar_ = false;
};

}  // namespace opp::python
