#include "core/gpu.hpp"
#include "core/resample_arithmetic.hpp"
#include "cpu/copy_bytes.hpp"
#include "cpu/resample.hpp"
#include "ops/geometry/resize_plan.hpp"

namespace opp {
namespace {

class ViewSink final : public cpu::RowSink {
 public:
  ViewSink(const ImageView& view, bool keep_alpha) : rows_(view, keep_alpha), row_bytes_(view.row_bytes()) {}

  s64 scratch_bytes() const override { return rows_.alpha_bytes != 0 ? row_bytes_ : 0; }
  u8* begin_row(int y, u8* scratch) const override { return rows_.alpha_bytes != 0 ? scratch : rows_.row(y); }
  void end_row(int y, u8* scratch) const override {
    if (rows_.alpha_bytes != 0) cpu::copy_bytes(scratch, rows_.row(y), row_bytes_, rows_.alpha_bytes);
  }

 private:
  SinkRows rows_;
  s64 row_bytes_;
};

void run_one_resize(const ResizePlan& plan, const ConstImageView& src, const ImageView& dst, bool keep_alpha,
                    Stream stream) {
  run_on(
      dst.device(),
      [&] {
        cpu::resample(cpu::ViewSource(src), ViewSink(dst, keep_alpha), src.type(), src.channels(), plan.x, plan.y);
      },
      [&] {
        const bool bytes = src.type() == Type::u8 || precision_for(src.type(), plan.x, plan.y) == Precision::nearest;
        (bytes ? cuda::resize_bytes : cuda::resize_reals)(plan, src, dst, keep_alpha, stream);
      });
}

}  // namespace

void run_resize(const ResizePlan& plan, const ConstImageView& src, const ImageView& dst, bool keep_alpha,
                Stream stream) {
  if (!plan.vertical_first) return run_one_resize(plan, src, dst, keep_alpha, stream);
  const Image shortened =
      Image::temporary({src.width(), dst.height()}, src.type(), src.channels(), src.device(), stream);
  run_one_resize(plan.height_only(), src, shortened, false, stream);
  run_one_resize(plan.width_only(), shortened, dst, keep_alpha, stream);
}

void resize(const ConstImageView& src, const ImageView& dst, const ResizeOptions& options, Stream stream) {
  constexpr Check check("resize");
  const Argument source{"src", src};
  const Argument destination{"dst", dst};
  check.view(source);
  check.view(destination);
  check.same_device(source, destination);
  check.same_type(source, destination);
  check.same_channels(source, destination);
  check.type_among(source, ResampleTypes::kTypes);
  check.channels_within(source, 1, 4);
  check.alpha(destination, options.keep_alpha);
  check_resize_size(check, "src", src.size());
  check_resize_size(check, "dst", dst.size());
  check.disjoint(source, destination);
  check_resize_options(check, options);
  if (dst.empty()) return;
  if (src.empty()) check.fail(ErrorCode::size, "src is ", src.size(), ", which leaves nothing to fill dst with");
  run_resize(plan_resize(check, src.size(), dst.size(), src.type(), options), src, dst, options.keep_alpha, stream);
}

}  // namespace opp
