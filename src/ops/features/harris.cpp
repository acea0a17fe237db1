#include "ops/features/harris.hpp"

#include "opp/features.hpp"
#include "ops/each_place.hpp"
#include "ops/filter/call.hpp"
#include "ops/regions/arguments.hpp"

namespace opp {
namespace {

struct FindCorners {
  void check(const Check& check, const Task& task) const {
    const WindowCall call(check, task, options, WindowCall::Channels::joined);
    call.refuse_anchor();
    check.type_among({"src", task.src[0]}, FloatSizedTypes::kTypes);
    check.type_among({"dst", task.dst[0]}, TypeSet<float>::kTypes);
    call.anchor_in("harris.window", {harris.window, harris.window});
    check_derivative(check, {1, 0, harris.smoothing, harris.size});
  }

  void run(const Task& task) const {
    const Size size = task.dst[0].size();
    const Image dx = Image::temporary(size, Type::f32, 1, task.device, task.stream);
    const Image dy = Image::temporary(size, Type::f32, 1, task.device, task.stream);
    gradient(task.src[0], {harris.smoothing, harris.size}, {.x = dx, .y = dy}, options, task.stream);
    if (task.dst[0].empty()) return;
    const StructureTensors tensors{size, harris.window, options.border, {}};
    SumProducts products{tensors, FloatRows(dx), FloatRows(dy)};
    HarrisResponse response{tensors, harris.k, harris.scale, SinkRows(task.dst[0])};
    bool is_done = false;
    if (task.device.is_cuda())
      on_gpu(task.device, [&] { is_done = cuda::find_responses(products, response, task.stream); });
    if (is_done) return;
    const Temporary<float> column_sums(3 * size.width * size.height, task.device, task.stream);
    products.column_sums = response.column_sums = column_sums.items();
    for_each_place(task.device, size, task.stream, products);
    for_each_place(task.device, size, task.stream, response);
  }

  Harris harris;
  WindowOptions options;
};

}  // namespace

void harris_response(const ConstImageBatch& src, const Harris& harris, const ImageBatch& dst,
                     const WindowOptions& options, Stream stream) {
  submit(on_whole_pixels("harris_response", true), FindCorners{harris, options}, {{"src", src}}, {{"dst", dst}},
         stream);
}

}  // namespace opp
