#pragma once

// opp.each(values): an argument with one value for each image.

#include "call.hpp"

namespace opp::python {

/// The class opp._arguments.Each, once the module is defined.
inline nb::handle each_class;

void define_each(nb::module_& module);

inline bool is_each(nb::handle value) { return value.type().is(each_class); }
inline nb::object make_each(nb::handle values) { return each_class(values); }
inline nb::object values_in(nb::handle each) { return each.attr("values"); }

/// The values of an opp.each() of numbers, as a dense array whose first axis has one for each of `count` images. Values
/// on the GPU of `images` stay there, so that the call does not wait for the work that computes them.
const Array& values_of(Call& call, nb::handle each, const char* name, const Images& images, std::optional<Index> count);

/// Such an array, as the library takes it.
Each as_each(const Array& values);

/// Both, or nothing for any other argument.
std::optional<Each> get_each(Call& call, nb::handle value, const char* name, const Images& images);

/// For arguments that the library takes only one of: either the whole batch, or one image with its own values.
class Item {
 public:
  /// An argument, or if it is an opp.each(), the image's own value, which is read on the host.
  nb::object value(nb::handle argument, const char* name) const;

  template <class Batch>
  Batch of(const Batch& batch) const {
    return index_ < 0 || batch.count() == 1 ? batch : batch[index_];
  }

  Each of(const Each& each) const;

  using Work = std::function<void(Stream)>;

  /// Call::finish() for work on `images`. prepare(item) reads the arguments, and returns the work, which runs without
  /// the GIL. It is called once, or for each image if it asks for the value of an opp.each().
  static nb::object finish(Call& call, const Images& images, const std::function<Work(const Item&)>& prepare);

 private:
  explicit Item(Index count) : count_(count) {}

  Index count_;
  Index index_ = -1;
  /// The arguments that have been asked for, each with its values as a list.
  mutable std::vector<std::pair<nb::handle, nb::list>> lists_;
};

}  // namespace opp::python
