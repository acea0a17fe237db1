#include "ops/draw/boxes.hpp"

#include <cstring>

#include "opp/draw.hpp"
#include "ops/each_place.hpp"
#include "ops/submit.hpp"

namespace opp {
namespace {

/// Its source is the boxes.
struct FillBoxes {
  static s64 numbers_of(const Task& task) { return task.src[0].width() * task.src[0].channels(); }

  void check(const Check& check, const Task& task) const {
    const Argument dst{"dst", task.dst[0]};
    check.type_among(dst, RealTypes::kTypes);
    check_scalar(check, "value", value, task, dst);
    const s64 numbers = numbers_of(task);
    if (numbers % 4 != 0 || numbers > kHighest<int>)
      check.fail(ErrorCode::size, "`boxes` has ", numbers, " numbers for each image, but must have four for each box");
    check_each(check, {"boxes", task.src[0]}, numbers);
  }

  void run(const Task& task) const {
    constexpr s64 kGpuLanes = 32;
    constexpr s64 kGpuRows = 8;
    const ImageView& dst = task.dst[0];
    const DeviceCopy boxes(task.src[0], task.device, task.stream);
    const bool is_on_gpu = task.device.is_cuda();
    FillBox work{SinkRows(dst),
                 dst.size(),
                 dst.channels(),
                 {},
                 {},
                 ItemValue(boxes.view()),
                 is_on_gpu ? kGpuLanes : 1,
                 is_on_gpu ? divide_up(dst.height(), kGpuRows) : 1};
    visit_bits(dst.type(), [&]<class T>(T) { work.bits = kTypeOf<T>; });
    const Scalar own = scalar_of_task(value, task);
    for (int c = 0; c < dst.channels(); ++c) {
      RealTypes::visit(dst.type(), [&]<class T>(T) {
        const T element = saturate<T>(own.exact(c).real());
        std::memcpy(&work.pixel[c], &element, sizeof(T));
      });
    }
    // Two threads of the CPU must not write one pixel, even with one value.
    const cpu::OneThread alone;
    for_each_place(task.device, {work.lanes, numbers_of(task) / 4 * work.bands}, task.stream, work);
  }

  Scalar value;
};

}  // namespace

void fill_boxes(const ImageBatch& dst, const Each& boxes, const Scalar& value, Stream stream) {
  submit({.name = "fill_boxes", .most_channels = 4, .by_plane = by_task_if_many(value), .keeps = true},
         FillBoxes{value}, {{"boxes", boxes}}, {{"dst", dst}}, stream);
}

}  // namespace opp
