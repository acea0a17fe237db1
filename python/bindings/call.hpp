#pragma once

// What every Python function shares: its arrays, its result, the stream and the GIL.

#include <forward_list>
#include <functional>
#include <memory_resource>

#include "dry_run.hpp"
#include "images.hpp"
#include "opp/detail/items.hpp"

namespace opp::python {

/// Whether an argument is a list of images. A list of numbers, or of lists of them, is none.
bool is_list_of_images(nb::handle value);

/// The axes and the extents of a result.
struct Shape {
  Layout layout;
  Extents extents;
};

/// What a function does with arrays of bool. The library sees them as u8 of 0 and 1. A mask may always be one.
enum class Bools {
  /// Where levels are computed, 1 would pass for a nearly black pixel.
  refused,
  /// They are the numbers 0 and 1, and the results are numbers.
  counted,
  /// The work only moves or chooses values, so the result of bool is bool.
  kept,
};

class Call {
 public:
  explicit Call(Bools bools = Bools::refused) : bools_(bools) {}

  /// An array or a list of them, copied only if its memory has no form that `form` allows.
  Images input(nb::handle object, const char* name, std::optional<std::string_view> layout, Form form = Form::either,
               Channels channels = {});

  Images input(nb::handle object, const char* name, const Layout& layout, Form form);

  /// Temporaries of another type, or the images themselves if they have it. Integers saturate.
  Images converted(const Images& images, Type type);

  /// For work with this filter on `src`. Only the nearest pixel can be taken of bool and of 64-bit integers.
  void resample_with(Filter filter);

  /// Says whether the next results are bool, whatever their source is.
  void give_bools(bool are_bools) { results_are_bools_ = are_bools; }
  bool may_give_bools() const { return results_are_bools_.value_or(bools_ == Bools::kept); }

  // These let an error blame the argument that a result's type comes from.
  void note_dtype(bool is_given) { is_dtype_given_ = is_given; }
  void note_source(const char* name) { source_name_ = name; }

  /// `out`, or a new array of the kind of `like` if that is None. Its memory has the form asked for, interleaved or
  /// planar: if out's does not, this is a temporary, which finish() copies to it. It is one array, also for a list.
  Images output(nb::handle out, const Images& like, const Layout& layout, const Extents& extents, Type type, Form form);

  /// Gets one of the source's arrays, and the size of its `out` if there is one with the array's axes.
  using ShapeFor = std::function<Shape(const Images&, std::optional<Size>)>;

  /// A result for each array of `like`. That of a list is a list, unless `out` is one array for all its images. Each
  /// new array has the form of its source.
  Images outputs(nb::handle out, const Images& like, Type type, const ShapeFor& shape_for);

  using SizeFor = std::function<Size(const Images&, std::optional<Size>)>;

  /// The same with the layout and the channels of each source, and with its size unless another is given.
  Images output_like(nb::handle out, const Images& like, Type type);
  Images output_like(nb::handle out, const Images& like, Type type, const SizeFor& size_for);

  /// The same with no axis of channels.
  Images gray_output(nb::handle out, const Images& like, Type type);

  /// Throws unless `out` can take a result of this type that is made from `like`. Its shape is not looked at.
  void check_out(const Array& out, const Images& like, Type type) const;

  /// Gives the last result the values that `out` has, for work that leaves some of them as they are.
  void keep_old_values();

  /// Makes finish() return all results as a list, and not only the last.
  void return_list() { returns_all_ = true; }

  /// An argument as it is. Asking again for the same object costs nothing.
  const Array& array(nb::handle object, const char* name);

  /// The same for one that holds no pixels, and so may be bool in any function.
  const Array& numbers(nb::handle object, const char* name);

  /// An array that broadcasts to `model`, and whose axes `layout` has. Beside volumes, one that repeats only from slice
  /// to slice, or only from row to row, is expanded, and `layout` then gains the axis that the array does.
  const Array& across_slices(const Array& given, const char* name, Layout& layout, const Layout& model);

  /// An argument, or a copy of it if its elements do not simply follow one another.
  nb::object dense(nb::handle object, const char* name);

  /// Runs `work` without the GIL, and returns the result. Ctrl-C stops what it does on the CPU.
  template <class Work>
  nb::object finish(Work&& work) {
    if (is_dry_run) return deliver();
    try {
      const nb::gil_scoped_release release;
      const detail::InterruptScope interrupts(has_raised_signal);
      work();
      if (wait_on_) synchronize(*wait_on_, stream());
    } catch (const detail::Interrupted&) {
      throw nb::python_error();
    } catch (const Error& error) {
      throw in_callers_terms(error);
    }
    return deliver();
  }

  Stream stream() const { return stream_.value_or(Stream()); }
  /// Lets `out` be on another device than the source.
  void cross_to(Device to, Device from) {
    crosses_ = true;
    wait_on_ = to.is_cuda() ? to : from;
  }

 private:
  /// What the work writes, and the caller's `out` if that is something else.
  struct Output {
    nb::object deliver() const;

    const Array* written = nullptr;
    nb::object out = {};
    /// Whether `written` is the caller's own array.
    bool is_callers = false;
    /// The array that it is to be like, if the result is in OPP's own memory.
    nb::handle adopter = {};
  };

  struct Result {
    nb::object deliver() const;

    std::pmr::vector<Output> outputs;
    bool is_list;
  };

  static bool has_raised_signal();

  Error in_callers_terms(Error error) const;
  void check_dtype(const Array& array, std::string_view name) const;

  Images list_input(nb::handle list, const char* name, const std::function<Images(nb::handle, const char*)>& read);
  Images array_input(nb::handle object, const char* name, const Layout& layout, Form form);
  Images add_output(nb::handle out, const char* name, const Images& like, const Shape& shape, Type type, Form form);
  Images one_array_for_list(nb::handle out, const Images& like, Type type, const ShapeFor& shape_for);
  Images allocate(const Array& like, const Shape& shape, Type type, bool is_bool, Form form, Output& output);
  bool gives_bools(const Images& like, Type type) const {
    return type == Type::u8 && results_are_bools_.value_or(bools_ == Bools::kept && like.array->is_bool);
  }
  Result& add_result(bool is_list) {
    return results_.emplace_back(Result{std::pmr::vector<Output>(&memory_), is_list});
  }
  nb::object deliver() const;

  /// A call with a few arrays allocates nothing for them.
  std::array<std::byte, 2048> room_;
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size(), std::pmr::new_delete_resource()};
  std::pmr::forward_list<Array> arrays_{&memory_};
  std::optional<Stream> stream_;
  std::optional<Device> wait_on_;
  bool crosses_ = false;
  bool returns_all_ = false;
  Bools bools_;
  std::optional<bool> results_are_bools_;
  bool interpolates_ = false;
  /// Nothing for a function with no dtype=.
  std::optional<bool> is_dtype_given_;
  const char* source_name_ = "src";
  /// What gave the first result its type.
  const char* result_type_name_ = nullptr;
  std::vector<std::string> names_of_bools_;
  std::pmr::vector<Result> results_{&memory_};
};

}  // namespace opp::python
