#include "ops/geometry/weighing.hpp"

#include "cpu/parallel.hpp"
#include "ops/alpha/straight.hpp"
#include "ops/alpha/weighing.hpp"
#include "ops/geometry/resample/resample_cpu.hpp"

namespace opp {
namespace {

/// A row of weighed pixels that goes with one of `like`.
ImageView weighed_row(const u8* pixels, const ConstImageView& like, Type real) {
  return {const_cast<u8*>(pixels),
          {like.width(), 1},
          like.width() * like.channels() * size_of(real),
          real,
          like.channels()};
}

class WeighingSource final : public cpu::RowSource {
 public:
  WeighingSource(const ConstImageView& src, Type real) : RowSource(SourceRows(src)), src_(src), real_(real) {}

  const u8* first_row(cpu::Item /*item*/) const override { return nullptr; }
  void make_row(cpu::Item /*item*/, int y, u8* pixels) const override {
    const cpu::OneThread alone;
    cpu::weigh(src_.crop({0, y, src_.width(), 1}), weighed_row(pixels, src_, real_), {});
  }

 private:
  ConstImageView src_;
  Type real_;
};

class UnweighingSink final : public cpu::RowSink {
 public:
  UnweighingSink(const ImageView& dst, Type real) : dst_(dst), real_(real) {}

  void put(cpu::Item /*item*/, int y, const u8* pixels, u8* /*scratch*/) const override {
    const cpu::OneThread alone;
    cpu::unweigh(weighed_row(pixels, dst_, real_), dst_.crop({0, y, dst_.width(), 1}), {});
  }

 private:
  ImageView dst_;
  Type real_;
};

}  // namespace

bool has_pixels_in_words(const Task& task) {
  const auto has_words = [](const ConstImageView& view) {
    return view.type() == Type::u8 && view.channels() == 4 && !view.is_opaque() &&
           SourceRows(view).alignment_bits() % 4 == 0;
  };
  return has_words(task.src[0]) && has_words(task.dst[0]);
}

bool resize_weighing(const ResizeOptions& options, const Task& task) {
  const ConstImageView& src = task.src[0];
  const ImageView& dst = task.dst[0];
  const Type real = StraightAlpha::real_type(task);
  const ResizePlan plan = ResizePlanner(options).plan(src.size(), dst.size(), real);
  const s64 longest = std::max({src.width(), src.height(), dst.width(), dst.height()});
  if (plan.route != ResizePlan::Route::direct || longest > kMaxResizeLength) return false;
  if (task.device.is_cuda() &&
      (!has_pixels_in_words(task) || arithmetic_for(real, plan.x, plan.y) == ArithmeticKind::extended))
    return false;
  run_on(
      task.device,
      [&] {
        cpu::resample(WeighingSource(src, real), UnweighingSink(dst, real),
                      {real, src.channels(), plan.x, plan.y, 1, 1});
      },
      [&] { cuda::resize_weighing({plan, src, dst}, task.stream); });
  return true;
}

}  // namespace opp
