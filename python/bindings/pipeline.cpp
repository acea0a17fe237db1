// opp.Pipeline keeps its stages in Python. Calling them with Recorded arrays gives a pipeline of the library's.

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "functions.hpp"
#include "opp/detail/nvidia_packages.hpp"
#include "recorded.hpp"

namespace opp::python {
namespace {

/// The stages for inputs of some shapes, and one set of constants.
struct Definition {
  Pipeline pipeline;
  std::vector<Recorded> results;
};

nb::object plain_class() { return nb::module_::import_("types").attr("SimpleNamespace"); }

/// Python keeps definitions for as long as their functions, which a daemon thread or torch.compile makes for ever.
/// nanobind would report an instance of a class of its own as a leak when the interpreter ends, so this is none.
nb::object as_object(Definition definition) {
  using namespace nb::literals;
  const nb::object make = plain_class();
  nb::list results;
  nb::list final_shapes;
  for (const Recorded& result : definition.results) {
    results.append(make("layout"_a = result.letters, "shape"_a = tuple_of(result.shape, result.dimensions),
                        "dtype"_a = result.dtype(), "final_shape"_a = result.final_shape));
    final_shapes.append(result.final_shape);
  }
  const nb::capsule handle(new Definition(std::move(definition)),
                           [](void* own) noexcept { delete static_cast<Definition*>(own); });
  return make("handle"_a = handle, "results"_a = results, "final_shapes"_a = final_shapes);
}

const Definition& definition_in(H object) {
  return *static_cast<const Definition*>(nb::cast<nb::capsule>(object.attr("handle")).data());
}

Extents extents_of(const Layout& layout, const std::vector<Index>& shape) {
  Extents extents{1, 1, 1, 1};
  for (int i = 0; i < layout.dimensions(); ++i) extents[layout.axis(i)] = shape.at(i);
  return extents;
}

/// `signature` has for each input the layout, the shape, the dtype's name, whether it is planar and whether the layout
/// is a guess. `replay` takes a list of them, and a function to call before each stage with its name and whether it has
/// a constant.
nb::object record_stages(H signature, H replay) {
  std::vector<Recorded> inputs;
  std::vector<ImageFormat> formats;
  for (const H input : signature) {
    Layout layout(nb::cast<std::string_view>(input[0]));
    if (layout.is_volume())
      fail(ErrorCode::option, "layout is '", layout.letters(), "', but a pipeline takes no volumes");
    layout.is_guess = nb::cast<bool>(input[4]);
    const Extents extents = extents_of(layout, nb::cast<std::vector<Index>>(input[1]));
    const auto dtype = nb::cast<std::string>(input[2]);
    const Type type = dtype == "bool" ? Type::u8 : type_named(dtype);
    formats.push_back(Recorded::format_for(extents, type, nb::cast<bool>(input[3])));
    inputs.emplace_back(ImageView(), layout, extents, nb::cast<bool>(input[3]), dtype == "bool");
  }
  std::vector<Recorded> results;
  // Only the constructor calls this, because every run has these formats.
  Pipeline pipeline(formats, [&](Stages& stages) {
    for (int i = 0; Recorded & input : inputs) {
      const ConstImageView view = stages.input(i++);
      const ImageView image(const_cast<void*>(view.data()), view.size(), view.step(), view.type(), view.channels(),
                            view.device());
      input = {image, input.layout(), input.extents, input.is_planar, input.is_bool};
    }
    const auto announce = [&](const std::string& name, bool has_constant) {
      stages.name(name);
      if (has_constant) stages.constant("", 0);
    };
    results = nb::cast<std::vector<Recorded>>(replay(inputs, nb::cpp_function(announce)));
    for (const Recorded& result : results) stages.output(result.image);
  });
  return as_object({std::move(pipeline), std::move(results)});
}

bool has_planes(const Images& images) { return images.channels() > 1 && images.form() == Form::planar; }

bool has_stacked_planes(const Images& images) {
  return images.is_planar() && images.strides[kChannels] == images.extents[kRows] * images.batch().stack().step();
}

/// The library's pipeline takes the planes of an image as one tall image.
ImageBatch batch_of(const Images& images, bool is_planar) {
  ImageBatch batch = images.batch();
  if (!is_planar || images.extents[kImages] == 0) return batch;
  const ImageView first = batch.view(0);
  const Size size{first.width(), first.height() * images.channels()};
  return ImageBatch::spaced({first.data(), size, first.step(), first.type(), 1, first.device()},
                            images.extents[kImages], images.strides[kImages]);
}

/// A call of a pipeline on arrays, or on one image of each list.
class Run {
 public:
  /// `declared` is the signature that the pipeline was defined with, and prepare(the signature of one item, the length
  /// of a batch or None) gives the definition and an array or None for each result.
  Run(Call& call, H arrays, H declared, H prepare) {
    const nb::tuple signature = take_inputs(call, arrays, declared);
    const nb::object prepared = prepare(signature, count_);
    definition_ = prepared[0];
    const Definition& definition = definition_in(definition_);
    pipeline_ = &definition.pipeline;
    for (Index k = 0; const Recorded& result : definition.results)
      outputs_.push_back(batch_of(output(call, result, prepared[1][k++]), result.is_planar));
  }

  void operator()(Stream stream) const { pipeline_->run_batch(inputs_, outputs_, stream); }

  const Images& first_input() const { return *first_; }

 private:
  nb::tuple take_inputs(Call& call, H arrays, H declared) {
    nb::list signature;
    for (Index k = 0; const H array : arrays) {
      const std::string name = "inputs[" + std::to_string(k) + "]";
      const nb::object format = declared[k++];
      const auto letters = nb::cast<std::string>(format[0]);
      const Array& given = call.array(array, name.c_str());
      const bool is_batch = given.dimensions == std::ssize(letters) + 1;
      if (!is_batch && given.dimensions != std::ssize(letters))
        fail(ErrorCode::size, name, " has shape ", shape_text(given.shape, given.dimensions), ", but must be ", letters,
             ", or a batch N", letters);
      const Layout layout(is_batch ? "N" + letters : letters);
      Images images = call.input(array, name.c_str(), layout, Form::either);
      if (has_planes(images) && !has_stacked_planes(images))
        images = call.input(frameworks().attr("contiguous")(array), name.c_str(), layout, Form::either);
      if (is_batch && count_.value_or(images.extents[kImages]) != images.extents[kImages])
        fail(ErrorCode::size, name, " is a batch of ", images.extents[kImages], ", but an earlier input one of ",
             *count_);
      if (is_batch) count_ = images.extents[kImages];
      const Layout item(letters);
      signature.append(nb::make_tuple(format[0], tuple_of(item.arrange(images.extents), item.dimensions()),
                                      given.dtype(), has_planes(images), format[4]));
      inputs_.push_back(batch_of(images, has_planes(images)));
      if (!first_) first_ = images;
    }
    return nb::tuple(signature);
  }

  /// The caller's array is passed over if it is for a statistic or its planes lie apart, and Python then assigns to it.
  Images output(Call& call, const Recorded& result, const nb::object& out) const {
    const Layout layout(count_ && !result.letters.starts_with('N') ? "N" + result.letters : result.letters);
    Extents extents = result.extents;
    extents[kImages] = count_.value_or(1);
    bool is_usable = true;
    call.give_bools(result.is_bool);
    if (!out.is_none()) {
      const Array& given = call.array(out, "out");
      call.check_out(given, first_input(), result.image.type());
      is_usable = result.final_shape.is_none() && (!result.is_planar || given.shape != layout.arrange(extents) ||
                                                   has_stacked_planes(Images(given, layout)));
    }
    return call.output(is_usable ? out : nb::none(), first_input(), layout, extents, result.image.type(),
                       result.is_planar ? Form::planar : Form::interleaved);
  }

  nb::object definition_;
  const Pipeline* pipeline_;
  std::optional<Images> first_;
  std::vector<ConstImageBatch> inputs_;
  std::vector<ImageBatch> outputs_;
  /// For a batch.
  std::optional<Index> count_;
};

/// `items` has the arrays of each run. Returns the results of all, one after another.
nb::object run_pipeline(H items, H declared, H prepare) {
  Call call(Bools::counted);
  std::vector<Run> runs;
  Index bytes = 0;
  for (const H arrays : items) {
    const Images& first = runs.emplace_back(call, arrays, declared, prepare).first_input();
    bytes += first.bytes();
    if (first.array->device != runs[0].first_input().array->device)
      fail(ErrorCode::device, "the images of a list must be on one device");
  }
  call.return_list();
  return call.finish([&] {
    if (runs.size() == 1) return runs[0](call.stream());
    detail::for_each_item(std::ssize(runs), bytes, runs.empty() ? Device() : runs[0].first_input().array->device,
                          call.stream(), [&](Index i, Stream stream) { runs[i](stream); });
  });
}

/// Python has checked the kind, which is "cpu", "cuda" or "sm".
PipelineTarget get_target(H kind, H number) {
  const auto name = nb::cast<std::string_view>(kind);
  if (name == "sm") return PipelineTarget::gpu_architecture(get_int(number, "device"));
  if (name == "cpu") return Device::cpu();
  return number.is_none() ? Device::cuda(Device::best().index()) : Device::cuda(get_int(number, "device"));
}

const Pipeline& pipeline_of(H definition) { return definition_in(definition).pipeline; }

nb::object compile_pipeline(H definition, H kind, H number) {
  const Pipeline& pipeline = pipeline_of(definition);
  const PipelineTarget target = get_target(kind, number);
  int compiled = 0;
  {
    const nb::gil_scoped_release release;
    compiled = pipeline.compile(target);
  }
  return nb::int_(compiled);
}

nb::object explain_pipeline(H definition, H kind, H number) {
  return nb::cast(pipeline_of(definition).explain(get_target(kind, number)));
}

nb::object pipeline_margin(H definition) {
  const auto [x, y, alignment] = pipeline_of(definition).margin();
  return nb::make_tuple(x, y, alignment);
}

}  // namespace

void define_pipeline(nb::module_& module) {
  nb::class_<Recorded>(module, "Recorded")
      .def_prop_ro("ndim", [](const Recorded& array) { return array.dimensions; })
      .def_prop_ro("shape", [](const Recorded& array) { return tuple_of(array.shape, array.dimensions); })
      .def_prop_ro("dtype", &Recorded::dtype)
      .def_ro("layout", &Recorded::letters)
      .def_ro("is_planar", &Recorded::is_planar)
      .def_ro("is_guess", &Recorded::is_guess)
      .def_ro("final_shape", &Recorded::final_shape)
      .def("as_values", &Recorded::as_values)
      .def("reshape", [](Recorded array, nb::object shape) {
        array.final_shape = std::move(shape);
        return array;
      });
  module.attr("Definition") = plain_class();
  module.def("fits_two_layouts",
             [](Index first, Index middle, Index last) { return fits_two_layouts({first, middle, last}, 3); });
  module.def("set_nvidia_package_folders", detail::set_nvidia_package_folders);
  define(module, "record_stages", record_stages, "Pipeline");
  define(module, "run_pipeline", run_pipeline, "Pipeline");
  define(module, "compile_pipeline", compile_pipeline, "Pipeline");
  define(module, "explain_pipeline", explain_pipeline, "Pipeline");
  define(module, "pipeline_margin", pipeline_margin, "Pipeline");
}

}  // namespace opp::python
