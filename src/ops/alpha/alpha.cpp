#include "opp/alpha.hpp"

#include "ops/alpha/blend.hpp"
#include "ops/arithmetic/compute.hpp"

namespace opp {
namespace {

BlendParameters parameters_for(const CompositeOptions& options, Type type) {
  BlendParameters parameters{kShares[static_cast<int>(options.operation)], options.src_premultiplied,
                             options.dst_premultiplied, 1};
  if (is_integer(type)) parameters.opaque = ValueRange(type).highest.high;
  return parameters;
}

/// With the same alphas everywhere, each image has one weight.
Array<double, 2> weights_for(const CompositeOptions& options) {
  const auto [top, bottom] = *options.opacities;
  const Blend<double, 2> blend(parameters_for(options, Type::f64));
  return {blend({1, top}, {0, bottom})[0], blend({0, top}, {1, bottom})[0]};
}

void check_types(const Check& check, const Argument& top, const Argument& bottom, const Argument& dst) {
  check.same_type(top, dst);
  check.same_type(bottom, dst);
  check.type_among(top, BlendTypes::kTypes);
}

struct Composite {
  void check(const Check& check, const TaskOperands& operands) const {
    check_types(check, operands[0].argument(), operands[1].argument(), operands.destination());
    for (const TaskOperand& operand : operands.all()) check.same_channels(operand.argument(), operands.destination());
    if (operands.channels != 2 && operands.channels != 4)
      check.fail(ErrorCode::channels, operands[0].name, " has ", operands.channels,
                 " channels, but alpha is the last of 2 or 4");
    if (options.keep_alpha) check.fail(ErrorCode::option, "`options.keep_alpha` goes only with `options.opacities`");
  }

  void run(const TaskOperands& operands) const {
    JobBuilder builder(operands);
    for (const TaskOperand& operand : operands.all()) builder.add(operand, operands.dst.type());
    PointwiseJob job = builder.finish();
    job.size.width /= job.channels;
    const BlendParameters parameters = parameters_for(options, operands.dst.type());
    run_on(operands.task.device, [&] { cpu::blend(parameters, job); }, [&] { cuda::blend(parameters, job); });
  }

  void describe(const TaskOperands& operands, Stage& stage) const {
    const BlendParameters parameters = parameters_for(options, operands.dst.type());
    stage.formulas = {{{}, {image_input(operands[0].view), image_input(operands[1].view)}, Formula::Form::pixels}};
    BlendTypes::visit(operands.dst.type(), [&]<class T>(T) {
      visit_int<2, 4>(operands.channels, [&](auto channels) {
        stage.formulas[0].functor = Code(BlendedPixels<T, channels.value>(parameters));
      });
    });
  }

  CompositeOptions options;
};

}  // namespace

void composite(const ConstImageBatch& top, const ConstImageBatch& bottom, const ImageBatch& dst,
               const CompositeOptions& options, Stream stream) {
  constexpr Check check("composite");
  check.enumerator("options.operation", options.operation, Compositing::top_only);
  if (!options.opacities) {
    return submit_pointwise("composite", Composite{options}, {{"top", top}, {"bottom", bottom}},
                            {.dst = dst, .stream = stream, .needs_pixels = true});
  }
  for (const double opacity : *options.opacities) {
    if (!std::isfinite(opacity))
      check.fail(ErrorCode::option, "`options.opacities` has ", opacity, ", but must be finite");
  }
  if (dst.count() > 0) check_types(check, {"top", top.stack()}, {"bottom", bottom.stack()}, {"dst", dst.stack()});
  compute("composite", Operator::weighted_sum, {{"top", top}, {"bottom", bottom}}, dst,
          {.keep_alpha = options.keep_alpha}, stream, weights_for(options));
}

void premultiply(const ConstImageBatch& src, const ImageBatch& dst, Stream stream) {
  submit_pointwise("premultiply", Composite{{Compositing::top_only, false, true}}, {{"src", src}, {"src", src}},
                   {.dst = dst, .stream = stream, .needs_pixels = true});
}

void unpremultiply(const ConstImageBatch& src, const ImageBatch& dst, Stream stream) {
  submit_pointwise("unpremultiply", Composite{{Compositing::top_only, true, false}}, {{"src", src}, {"src", src}},
                   {.dst = dst, .stream = stream, .needs_pixels = true});
}

}  // namespace opp
