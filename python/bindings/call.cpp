#include "call.hpp"

#include <algorithm>
#include <charconv>

#include "errors.hpp"
#include "recorded.hpp"

namespace opp::python {
namespace {

/// "src[3]". Every image of a list gets one, so it takes no allocation.
class NameInList {
 public:
  NameInList(std::string_view list, Index index) {
    char* end = std::ranges::copy(list.substr(0, kLongestList), text_.data()).out;
    *end++ = '[';
    *std::to_chars(end, &text_.back() - 1, index).ptr = ']';
  }

  const char* c_str() const { return text_.data(); }

 private:
  static constexpr std::size_t kLongestList = 24;

  std::array<char, 2 * kLongestList> text_{};
};

Shape with_size(const Images& like, Size size) {
  return {like.layout, {like.extents[kImages], size.height, size.width, like.extents[kChannels]}};
}

std::optional<Size> size_as(const Array& out, const Layout& layout) {
  return out.dimensions == layout.dimensions() ? std::optional(Images(out, layout).size()) : std::nullopt;
}

Layout with_images(const Layout& layout) {
  return layout.has(kImages) ? layout : layout.with(layout.letters().insert(0, 1, 'N'));
}

}  // namespace

bool is_list_of_images(nb::handle value) {
  if (!PyList_Check(value.ptr())) return false;
  if (PyList_Size(value.ptr()) == 0) return true;
  PyObject* first = PyList_GetItem(value.ptr(), 0);
  if (PyList_Check(first) || PyLong_Check(first) || PyFloat_Check(first) || PyComplex_Check(first)) return false;
  const nb::object dimensions = nb::getattr(first, "ndim", nb::none());
  return !dimensions.equal(nb::int_(0));
}

bool Call::has_raised_signal() {
  const nb::gil_scoped_acquire acquire;
  return PyErr_CheckSignals() != 0;
}

Error Call::in_callers_terms(Error error) const {
  if (result_type_name_ != nullptr) {
    const bool is_named = error.code() == ErrorCode::type || std::string_view(result_type_name_) == "out";
    const std::string name = std::string("`") + (is_named ? result_type_name_ : "the result") + "`";
    // All results have one type, so a wrong one is found in the first.
    if (error.code() == ErrorCode::type) error = with_term(error, "`dst`[0]", "`dst`");
    for (const char* term : {"`dst`", "`dst.distance`", "`dst.nearest`"}) error = with_term(error, term, name);
  }
  for (const std::string& name : names_of_bools_) error = with_term(error, name + "` is `u8`", name + "` is bool");
  return error;
}

void Call::resample_with(Filter filter) {
  interpolates_ = filter != Filter::nearest;
  if (!interpolates_) bools_ = Bools::kept;
}

void Call::check_dtype(const Array& array, std::string_view name) const {
  if (interpolates_ && (array.is_bool || array.type == Type::s64 || array.type == Type::u64) &&
      name.starts_with("src")) {
    fail(ErrorCode::type, name, " has dtype ", array.dtype(),
         ", which cannot be interpolated; give filter='nearest' for a mask or labels, or else pass opp.convert(", name,
         ", dtype='float32')");
  }
  if (!array.is_bool || name.starts_with("mask")) return;
  if (name.starts_with("out")) {
    if (may_give_bools()) return;
    fail(ErrorCode::type, name, " has dtype bool, but this call writes numbers; give an array of integers or floats, ",
         "of which opp.convert(", name, ", dtype=bool) tells which are not 0");
  }
  if (bools_ == Bools::refused) {
    fail(ErrorCode::type, name, " has dtype bool, but this function works on levels, where True would be a nearly ",
         "black 1; pass opp.convert(", name, ", dtype='uint8', scale=255), or with dtype='float32' for 0 and 1");
  }
}

const Array& Call::array(nb::handle object, const char* name) {
  const Array& array = numbers(object, name);
  check_dtype(array, name);
  return array;
}

const Array& Call::numbers(nb::handle object, const char* name) {
  // An argument is asked for again before the next one is, so a long batch needs no longer search.
  if (!arrays_.empty() && arrays_.front().object.is(object)) return arrays_.front();
  const Array& array = arrays_.emplace_front(object, name, stream_);
  if (array.is_bool) names_of_bools_.emplace_back(name);
  if (array.needs_waiting) wait_on_ = array.device;
  return array;
}

// NOLINTBEGIN(bugprone-return-const-ref-from-parameter): the call owns its arrays.
const Array& Call::across_slices(const Array& given, const char* name, Layout& layout, const Layout& model) {
  if (!model.is_volume() || given.dimensions != layout.dimensions()) return given;
  const Images own(given, layout);
  const auto [depth, height] = std::pair(own.layout.depth, own.layout.height);
  if ((depth == model.depth && height == model.height) || (depth == 1 && height == 1)) return given;
  if ((depth != model.depth && depth != 1) || (height != model.height && height != 1)) {
    fail(ErrorCode::size, name, " has shape ", shape_text(given.shape, given.dimensions),
         ", which does not broadcast to ", model.depth, " slices of ", model.height, " rows");
  }
  layout = model.with((layout.is_volume() ? "" : "D") + layout.letters());
  const nb::tuple shape = tuple_of(layout.arrange(own.extents), layout.dimensions());
  return array(frameworks().attr("broadcast")(given.object, shape), name);
}
// NOLINTEND(bugprone-return-const-ref-from-parameter)

nb::object Call::dense(nb::handle object, const char* name) {
  const Array& given = array(object, name);
  return given.is_dense() || given.texels.is_opaque() ? nb::borrow(object) : frameworks().attr("contiguous")(object);
}

Images Call::list_input(nb::handle list, const char* name, const std::function<Images(nb::handle, const char*)>& read) {
  std::vector<Images> parts;
  parts.reserve(nb::len(list));
  for (const nb::handle item : nb::tuple(list)) {
    const NameInList own_name(name, std::ssize(parts));
    const Images& part = parts.emplace_back(read(item, own_name.c_str()));
    if (part.type() != parts[0].type() || part.array->is_bool != parts[0].array->is_bool)
      fail(ErrorCode::type, own_name.c_str(), " has dtype ", part.array->dtype(), " and ", name, "[0] has ",
           parts[0].array->dtype(), ", but the images of a list must have one dtype");
  }
  if (parts.empty()) return as_list({array(frameworks().attr("NO_IMAGE"), name), Layout("HW")}, {});
  const Images first = parts[0];
  return as_list(first, std::move(parts));
}

Images Call::input(nb::handle object, const char* name, std::optional<std::string_view> layout, Form form,
                   Channels channels) {
  const auto read = [&](nb::handle item, const char* own_name) {
    return array_input(item, own_name, Layout::of(array(item, own_name), own_name, layout, channels), form);
  };
  return is_list_of_images(object) ? list_input(object, name, read) : read(object, name);
}

Images Call::input(nb::handle object, const char* name, const Layout& layout, Form form) {
  const auto read = [&](nb::handle item, const char* own_name) {
    const Array& given = array(item, own_name);
    if (given.dimensions != layout.dimensions()) Layout::refuse_dimensions(given, own_name, layout.letters());
    return array_input(item, own_name, layout, form);
  };
  return is_list_of_images(object) ? list_input(object, name, read) : read(object, name);
}

Images Call::array_input(nb::handle object, const char* name, const Layout& layout, Form form) {
  const Array& given = array(object, name);
  Images images(given, layout);
  if (images.has_form(form)) return images;
  if (!images.has_form(Form::either)) images = {array(frameworks().attr("contiguous")(object), name), images.layout};
  if (!images.has_form(form)) {
    Output unused;
    const Images turned = allocate(given, {images.layout, images.extents}, given.type, given.is_bool, form, unused);
    if (!is_dry_run) copy(images.batch(), turned.batch(), {}, stream());
    images = turned;
  }
  images.origin = &given;
  return images;
}

Images Call::converted(const Images& images, Type type) {
  if (images.type() == type || images.parts().empty()) return images;
  std::vector<Images> parts;
  for (const Images& part : images.parts()) {
    Output unused;
    parts.push_back(allocate(*part.origin, {part.layout, part.extents}, type, false, part.form(), unused));
    parts.back().origin = part.origin;
  }
  const Images first = parts[0];
  const Images all = images.is_list() ? as_list(first, std::move(parts)) : first;
  if (!is_dry_run) convert(images.batch(), all.batch(), {}, stream());
  return all;
}

Images Call::allocate(const Array& like, const Shape& shape, Type type, bool is_bool, Form form, Output& output) {
  const auto& [layout, extents] = shape;
  if (like.is_recorded) {
    const bool is_planar = form == Form::planar && extents[kChannels] > 1;
    const ImageFormat format = Recorded::format_for(extents, type, is_planar);
    const Image image(format.size, format.type, format.channels, like.device);
    return {numbers(nb::cast(Recorded(image, layout, extents, is_planar, is_bool)), "the result"), layout};
  }
  // The memory has its axes in the order that the form asks for, and a transposed view of it has the layout.
  constexpr Axis kOrders[][kMaxDimensions] = {{kImages, kSlices, kRows, kColumns, kChannels},
                                              {kImages, kChannels, kSlices, kRows, kColumns}};
  NewArray wanted{layout.arrange(extents), layout.dimensions(), type, is_bool};
  int count = 0;
  for (const Axis axis : kOrders[form == Form::planar ? 1 : 0]) {
    for (int i = 0; i < layout.dimensions(); ++i) {
      if (layout.axis(i) == axis) wanted.order[i] = count++;
    }
  }
  if (!like.can_make_more()) output.adopter = like.object;
  return {arrays_.emplace_front(like, wanted, stream_), layout};
}

void Call::check_out(const Array& out, const Images& like, Type type) const {
  const bool is_bool = gives_bools(like, type);
  if (out.type != type || out.is_bool != is_bool) {
    const std::string remedy = !is_dtype_given_ || out.is_bool ? "; opp.convert(result, out=out) changes the dtype"
                               : *is_dtype_given_
                                   ? ", which dtype= asks for"
                                   : std::string("; give dtype='") + out.dtype() + "' to get that instead";
    fail(ErrorCode::type, "out has dtype ", out.dtype(), ", but must have ", is_bool ? "bool" : dtype_name(type),
         remedy);
  }
  if (!out.writable)
    fail(ErrorCode::option, "out is read-only; give a writable array, or leave out= away to get a new one");
  if (out.device != like.array->device && !crosses_) {
    fail(ErrorCode::device, "the source is on ", like.array->device.name(), " and out on ", out.device.name(),
         "; move one to the other's device");
  }
}

Images Call::add_output(nb::handle out, const char* name, const Images& like, const Shape& shape, Type type,
                        Form form) {
  const auto& [layout, extents] = shape;
  Output& output = results_.back().outputs.emplace_back();
  if (result_type_name_ == nullptr) {
    result_type_name_ = is_dtype_given_.value_or(false) ? "dtype" : type == like.type() ? source_name_ : "the result";
    if (!out.is_none()) result_type_name_ = "out";
  }
  if (!out.is_none()) {
    const Array& given = array(out, name);
    const Extents wanted = layout.arrange(extents);
    if (given.dimensions != layout.dimensions() || given.shape != wanted) {
      fail(ErrorCode::size, name, " has shape ", shape_text(given.shape, given.dimensions), ", but must have ",
           shape_text(wanted, layout.dimensions()));
    }
    const Images images(given, layout);
    if (given.texels.is_opaque() && !images.has_form(form))
      fail(ErrorCode::option, name,
           " is a CUDA array, whose channels are interleaved, but the source's are planar; use merge_channels first");
    check_out(given, like, type);
    output.written = &given;
    output.is_callers = images.has_form(form);
    if (output.is_callers) return images;
    output.out = nb::borrow(out);
  }
  const Array& model = out.is_none() ? *like.origin : *output.written;
  const Images images = allocate(model, shape, type, gives_bools(like, type), form, output);
  output.written = images.array;
  return images;
}

Images Call::output(nb::handle out, const Images& like, const Layout& layout, const Extents& extents, Type type,
                    Form form) {
  add_result(false);
  return add_output(out, "out", like, {layout, extents}, type, form);
}

Images Call::one_array_for_list(nb::handle out, const Images& like, Type type, const ShapeFor& shape_for) {
  const Array& given = array(out, "out");
  if (like.parts().empty() && given.shape[0] == 0) {
    add_result(false).outputs.push_back({&given});
    return like;
  }
  const auto shape_of = [&](const Images& part) {
    Shape shape = shape_for(part, size_as(given, with_images(part.layout)));
    shape.extents[kImages] = like.count();
    return Shape{with_images(shape.layout), shape.extents};
  };
  const Shape shape = shape_of(like);
  for (Index i = 0; const Images& part : like.parts()) {
    if (const Shape own = shape_of(part); own.extents != shape.extents || own.layout.depth != shape.layout.depth) {
      const auto text = [&](const Shape& one) {
        return shape_text(one.layout.arrange(one.extents), one.layout.dimensions());
      };
      fail(ErrorCode::size, "out is one array, but the result of image 0 calls for shape ", text(shape),
           " and that of image ", i, " for ", text(own), "; give a list, or leave out= away");
    }
    ++i;
  }
  const bool has_axes = given.dimensions == shape.layout.dimensions();
  return output(out, like, shape.layout, shape.extents, type,
                has_axes ? Images(given, shape.layout).form() : like.form());
}

Images Call::outputs(nb::handle out, const Images& like, Type type, const ShapeFor& shape_for) {
  const bool has_list = PyList_Check(out.ptr());
  if (like.is_list() && !out.is_none() && !has_list) return one_array_for_list(out, like, type, shape_for);
  if (like.is_list() && has_list && nb::len(out) != like.parts().size())
    fail(ErrorCode::type, "src is a list of ", like.parts().size(), ", but out is one of ", nb::len(out));
  add_result(like.is_list()).outputs.reserve(like.parts().size());
  const auto add = [&](nb::handle target, const char* name, const Images& part) {
    const Form form = part.layout.has(kChannels) ? part.form() : Form::interleaved;
    if (target.is_none()) return add_output(target, name, part, shape_for(part, std::nullopt), type, form);
    const Array& given = array(target, name);
    const Shape shape = shape_for(part, size_as(given, part.layout));
    const bool has_axes = given.dimensions == shape.layout.dimensions();
    return add_output(target, name, part, shape, type, has_axes ? Images(given, shape.layout).form() : form);
  };
  if (!like.is_list()) return add(out, "out", like);
  std::vector<Images> parts;
  parts.reserve(like.parts().size());
  for (const Images& part : like.parts()) {
    const Index i = std::ssize(parts);
    parts.push_back(has_list ? add(nb::object(out[i]), NameInList("out", i).c_str(), part) : add(out, "out", part));
  }
  const Images first = parts.empty() ? like : parts[0];
  return as_list(first, std::move(parts));
}

Images Call::output_like(nb::handle out, const Images& like, Type type) {
  return outputs(out, like, type, [](const Images& part, auto) { return Shape{part.layout, part.extents}; });
}

Images Call::output_like(nb::handle out, const Images& like, Type type, const SizeFor& size_for) {
  return outputs(out, like, type, [&](const Images& part, std::optional<Size> of_out) {
    return with_size(part, size_for(part, of_out));
  });
}

Images Call::gray_output(nb::handle out, const Images& like, Type type) {
  return outputs(out, like, type, [](const Images& part, auto) {
    return Shape{without_channels(part.layout),
                 {part.extents[kImages], part.extents[kRows], part.extents[kColumns], 1}};
  });
}

void Call::keep_old_values() {
  for (const Output& output : results_.back().outputs) {
    if (output.out.is_valid()) frameworks().attr("assign")(output.written->object, output.out);
  }
}

nb::object Call::Output::deliver() const {
  if (out.is_valid()) {
    frameworks().attr("assign")(out, written->object);
    return out;
  }
  if (is_callers) written->mark_written();
  if (!adopter.is_valid()) return written->object;
  return frameworks().attr("adopt")(
      adopter, written->object, written->dtype(), tuple_of(written->shape, written->dimensions),
      tuple_of(written->strides, written->dimensions), reinterpret_cast<std::uintptr_t>(written->data));
}

nb::object Call::Result::deliver() const {
  if (!is_list) return outputs[0].deliver();
  nb::list arrays;
  for (const Output& output : outputs) arrays.append(output.deliver());
  return arrays;
}

nb::object Call::deliver() const {
  if (!returns_all_) return results_.empty() ? nb::none() : results_.back().deliver();
  nb::list all;
  for (const Result& result : results_) all.append(result.deliver());
  return all;
}

}  // namespace opp::python
