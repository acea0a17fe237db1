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
    layout.is_guess = nb::cast<bool>(input[4]);
    const Extents extents = extents_of(layout, nb::cast<std::vector<Index>>(input[1]));
    const Type type = type_named(nb::cast<std::string_view>(input[2]));
    formats.push_back(Recorded::format_for(extents, type, nb::cast<bool>(input[3])));
    inputs.emplace_back(ImageView(), layout, extents, nb::cast<bool>(input[3]));
  }
  std::vector<Recorded> results;
  // Only the constructor calls this, because every run has these formats.
  Pipeline pipeline(formats, [&](Stages& stages) {
    for (int i = 0; Recorded & input : inputs) {
      const ConstImageView view = stages.input(i++);
      const ImageView image(const_cast<void*>(view.data()), view.size(), view.step(), view.type(), view.channels(),
                            view.device());
      input = {image, input.layout(), input.extents, input.is_planar};
    }
    const auto announce = [&](const std::string& name, bool has_constant) {
      stages.name(name);
      if (has_constant) stages.constant("", 0);
    };
    results = nb::cast<std::vector<Recorded>>(replay(inputs, nb::cpp_function(announce)));
    for (const Recorded& result : results) stages.output(result.image);
  });
  return nb::cast(Definition{std::move(pipeline), std::move(results)});
}

bool has_planes(const Images& images) { return images.channels() > 1 && images.form() == Form::planar; }

bool has_stacked_planes(const Images& images) {
  return images.is_planar() && images.strides[kChannels] == images.extents[kRows] * images.plane(0, 0).step();
}

ImageView item_of(const Images& images, Index index, bool is_planar) {
  if (!is_planar) return images.image(index);
  const ImageView first = images.plane(index, 0);
  return {first.data(),  {first.width(), first.height() * images.channels()}, first.step(), first.type(), 1,
          first.device()};
}

/// One call of a pipeline.
class Running {
 public:
  /// `declared` is the signature that the pipeline was defined with. Returns that of one item.
  nb::tuple take_inputs(H arrays, H declared) {
    nb::list signature;
    for (Index k = 0; const H array : arrays) {
      const std::string name = "inputs[" + std::to_string(k) + "]";
      const nb::object format = declared[k++];
      const auto letters = nb::cast<std::string>(format[0]);
      const Array& given = call_.array(array, name.c_str());
      const bool is_batch = given.dimensions == std::ssize(letters) + 1;
      if (!is_batch && given.dimensions != std::ssize(letters))
        fail(ErrorCode::size, name, " has shape ", shape_text(given.shape, given.dimensions), ", but must be ", letters,
             ", or a batch N", letters);
      const Layout layout(is_batch ? "N" + letters : letters);
      Images images = call_.input(array, name.c_str(), layout, Form::either);
      if (has_planes(images) && !has_stacked_planes(images))
        images = call_.input(frameworks().attr("contiguous")(array), name.c_str(), layout, Form::either);
      if (is_batch && count_.value_or(images.extents[kImages]) != images.extents[kImages])
        fail(ErrorCode::size, name, " is a batch of ", images.extents[kImages], ", but an earlier input one of ",
             *count_);
      if (is_batch) count_ = images.extents[kImages];
      const Layout item(letters);
      signature.append(nb::make_tuple(format[0], tuple_of(item.arrange(images.extents), item.dimensions()),
                                      dtype_name(given.type), has_planes(images), format[4]));
      inputs_.push_back(images);
    }
    return nb::tuple(signature);
  }

  std::optional<Index> count() const { return count_; }

  /// `outs` has an array or None for each result.
  nb::object run(const Definition& definition, H outs) {
    std::vector<PipelineImages> items(count_.value_or(1));
    for (Index i = 0; PipelineImages & item : items) {
      for (const Images& images : inputs_)
        item.inputs.emplace_back(item_of(images, images.layout.has(kImages) ? i : 0, has_planes(images)));
      ++i;
    }
    for (Index k = 0; const Recorded& result : definition.results) {
      const Images images = output(result, outs[k++]);
      for (Index i = 0; PipelineImages & item : items) item.outputs.push_back(item_of(images, i++, result.is_planar));
    }
    call_.return_list();
    return call_.finish([&] { definition.pipeline.run_batch(items, call_.stream()); });
  }

 private:
  /// The caller's array is passed over if it is for a statistic or its planes lie apart, and Python then assigns to it.
  Images output(const Recorded& result, const nb::object& out) {
    const Layout layout(count_ && !result.letters.starts_with('N') ? "N" + result.letters : result.letters);
    Extents extents = result.extents;
    extents[kImages] = count_.value_or(1);
    bool suits = true;
    if (!out.is_none()) {
      const Array& given = call_.array(out, "out");
      call_.check_out(given, inputs_[0], result.image.type());
      suits = result.final_shape.is_none() && (!result.is_planar || given.shape != layout.arrange(extents) ||
                                               has_stacked_planes(Images(given, layout)));
    }
    return call_.output(suits ? out : nb::none(), inputs_[0], layout, extents, result.image.type(),
                        result.is_planar ? Form::planar : Form::interleaved);
  }

  Call call_;
  std::vector<Images> inputs_;
  /// For a batch.
  std::optional<Index> count_;
};

/// prepare(signature, the length of a batch or None) gives the definition and the outs.
nb::object run_pipeline(H arrays, H declared, H prepare) {
  Running running;
  const nb::tuple signature = running.take_inputs(arrays, declared);
  const nb::object prepared = prepare(signature, running.count());
  return running.run(nb::cast<const Definition&>(prepared[0]), prepared[1]);
}

/// Python has checked the kind, which is "cpu", "cuda" or "sm".
PipelineTarget get_target(H kind, H number) {
  const auto name = nb::cast<std::string_view>(kind);
  if (name == "sm") return PipelineTarget::gpu_architecture(get_int(number, "device"));
  if (name == "cpu") return Device::cpu();
  return number.is_none() ? Device::cuda(Device::best().index()) : Device::cuda(get_int(number, "device"));
}

const Pipeline& pipeline_of(H definition) { return nb::cast<const Definition&>(definition).pipeline; }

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
      .def_prop_ro("dtype", [](const Recorded& array) { return dtype_name(array.image.type()); })
      .def_ro("layout", &Recorded::letters)
      .def_ro("is_planar", &Recorded::is_planar)
      .def_ro("is_guess", &Recorded::is_guess)
      .def_ro("final_shape", &Recorded::final_shape)
      .def("reshape", [](Recorded array, nb::object shape) {
        array.final_shape = std::move(shape);
        return array;
      });
  nb::class_<Definition>(module, "Definition")
      .def_ro("results", &Definition::results)
      .def_prop_ro("final_shapes", [](const Definition& definition) {
        nb::list shapes;
        for (const Recorded& result : definition.results) shapes.append(result.final_shape);
        return shapes;
      });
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
