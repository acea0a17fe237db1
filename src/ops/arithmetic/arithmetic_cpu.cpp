#include "ops/arithmetic/functors.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/arithmetic/arithmetic_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/map-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

void apply_constant_rows(const ConstantOperation& operation, const ConstImageView& src, const ImageView& dst) {
  operation.visit(src.type(), [&]<class T, class Functor>(T, const Functor& functor, const auto& constants) {
    const ConstantRun run(constants, smaller(src.channels(), 4));
    map(walk_size(src.channels(), src, dst), map_kernel<T, T, typename Functor::Constant>(functor),
        SinkRows(dst, operation.options.keep_alpha), {packed_source(src, sizeof(T)), run.source()});
  });
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(apply_constant_rows);

void apply_constant(const ConstantOperation& operation, const ConstImageView& src, const ImageView& dst) {
  HWY_DYNAMIC_DISPATCH(apply_constant_rows)(operation, src, dst);
}

}  // namespace opp::cpu
#endif
