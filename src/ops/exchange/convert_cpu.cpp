#include <cstring>

#include "cpu/copy_bytes.hpp"
#include "ops/exchange/backends.hpp"
#include "ops/exchange/conversion_kernels.hpp"
#include "ops/exchange/item_rows.hpp"

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/map-inl.hpp"
#include "cpu/rounding-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {

namespace {

#if HWY_TARGET != HWY_SCALAR
/// The compiler takes three times the instructions, because it clamps before it packs.
template <class Functor>
void floats_to_bytes(const void* given, s64 blocks, void* out, const void* const* in, bool streams) {
  const hn::ScalableTag<float> d;
  const hn::ScalableTag<s16> d16;
  const hn::ScalableTag<u8> d8;
  constexpr s64 kLanes = hn::MaxLanes(d);
  [[maybe_unused]] const Functor functor = *static_cast<const Functor*>(given);
  const auto* from = static_cast<const float*>(in[0]);
  auto* to = static_cast<u8*>(out);
  for (s64 x = 0; x < blocks * kBlockUnits; x += 4 * kLanes) {
    prefetch_ahead<4 * kLanes * sizeof(float)>(from + x);
    prefetch_ahead<1>(to + x);
    const auto levels = [&](s64 k) HWY_ATTR {
      auto values = hn::LoadU(d, from + x + k * kLanes);
      if constexpr (!std::is_same_v<Functor, Convert<u8>>)
        values = fused_multiply_add(d, values, hn::Set(d, functor.scale), hn::Set(d, functor.offset));
      return small_whole<u8, false>(d, values);
    };
    const auto bytes = narrowed_in_order<4>(
        join_halves(d8, join_interleaved(d16, levels(0), levels(1)), join_interleaved(d16, levels(2), levels(3))));
    streams ? hn::Stream(bytes, d8, to + x) : hn::StoreU(bytes, d8, to + x);
  }
}

template <class To, class From, class Functor>
  requires(std::is_same_v<From, float> &&
           (std::is_same_v<Functor, Convert<u8>> || std::is_same_v<Functor, ScaledConvert<u8, float, true>>))
MapKernel conversion_kernel(const Functor& functor) {
  return {floats_to_bytes<Functor>, &functor, 1};
}
#endif

template <class To, class From, class Functor>
MapKernel conversion_kernel(const Functor& functor) {
  return map_kernel<To, From>(functor);
}

}  // namespace

MapKernel choose_widening(Type from, Type real) {
  MapKernel kernel;
  TypeSet<float, double>::visit(real, [&]<class Real>(Real) {
    [[maybe_unused]] static constexpr Convert<Real> kWiden;
    TypesThrough<Real>::visit(from, [&]<class From>(From) { kernel = map_kernel<Real, From>(kWiden); });
  });
  return kernel;
}

void choose_narrowing(const Conversion& conversion, Type real, const std::function<void(const MapKernel&)>& use) {
  TypeSet<float, double>::visit(real, [&]<class Real>(Real) {
    TypesThrough<Real>::visit(conversion.to, [&]<class To>(To) {
      conversion.rounds_to_even() ? use(conversion_kernel<To, Real>(conversion.scaling<To, Real, true>()))
                                  : use(map_kernel<To, Real>(conversion.scaling<To, Real, false>()));
    });
  });
}

/// Calls use(widening, kernel), where the first may be empty.
void choose_kernels(const Conversion& conversion, const std::function<void(const MapKernel&, const MapKernel&)>& use) {
  if (conversion.visit_direct(
          [&]<class From, class To>(From, To, const auto& functor) { use({}, conversion_kernel<To, From>(functor)); }))
    return;
  conversion.visit_middle([&]<class Real>(Real) {
    const Type real = kTypeOf<Real>;
    const MapKernel widening = conversion.from != real ? choose_widening(conversion.from, real) : MapKernel();
    choose_narrowing(conversion, real, [&](const MapKernel& kernel) { use(widening, kernel); });
  });
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(choose_widening);
HWY_EXPORT(choose_narrowing);
HWY_EXPORT(choose_kernels);

namespace {

/// Converts one image of a ChannelJob in pieces that stay in the first-level cache. An interleaved side passes through
/// planes there, and so does a planar one where a piece does not end with a whole block.
class ChannelConverter {
 public:
  ChannelConverter(const ChannelJob& job, s64 image)
      : job_(job),
        src_(job.src.item(image, 0)),
        dst_(job.dst.item(image, 0)),
        scale_(job.scale.of_image(image)),
        offset_(job.offset.of_image(image)),
        piece_(
            round_up(divide_up<s64>(12 << 10, s64{job.channels} * (job.from.element + job.to.element)), kBlockUnits)) {}

  void operator()(s64 first, s64 y, s64 length) const {
    thread_local std::vector<u64> memory;
    // Besides the planes, it has the pixels whose alpha is to be kept, and one plane of doubles.
    const s64 bytes = piece_ * (s64{job_.channels} * (job_.from.element + 2 * job_.to.element) + 2 * sizeof(double));
    if (std::ssize(memory) < bytes / 8) memory.resize(bytes / 8);
    for (s64 x = first; x < first + length; x += piece_) {
      convert_piece(src_.row(y) + x * job_.from.pixel, dst_.row(y) + x * job_.to.pixel,
                    smaller(piece_, first + length - x), reinterpret_cast<u8*>(memory.data()));
    }
  }

 private:
  void convert_piece(const u8* from, u8* to, s64 count, u8* sources) const {
    const s64 source_step = piece_ * job_.from.element;
    const s64 result_step = piece_ * job_.to.element;
    u8* results = sources + job_.channels * source_step;
    u8* pixels = results + job_.channels * result_step;
    u8* widened = pixels + job_.channels * result_step;
    const bool splits = job_.from.is_interleaved();
    const bool merges = job_.to.is_interleaved();
    const bool has_tail = count % kBlockUnits != 0;
    const int alpha_bytes = dst_.alpha_bytes;
    if (splits) split_pixels(job_, from, sources, source_step, count);
    for (int c = 0; c < (alpha_bytes != 0 ? 3 : job_.channels); ++c) {
      const void* in = splits || has_tail ? sources + c * source_step : from + c * job_.from.channel;
      u8* out = merges || has_tail ? results + c * result_step : to + c * job_.to.channel;
      if (!splits && has_tail)
        std::memcpy(sources + c * source_step, from + c * job_.from.channel, count * job_.from.element);
      const auto apply = [&](const MapKernel& widening, const MapKernel& kernel) {
        const s64 blocks = divide_up(count * job_.parts, kBlockUnits);
        const void* real = widening.run != nullptr ? widened : in;
        if (widening.run != nullptr) widening(blocks, widened, &in);
        kernel(blocks, out, &real);
      };
      HWY_DYNAMIC_DISPATCH(choose_kernels)(job_.conversion_of(scale_, offset_, c), std::cref(apply));
      if (!merges && has_tail) std::memcpy(to + c * job_.to.channel, out, count * job_.to.element);
    }
    if (merges) merge_pixels(job_, results, result_step, alpha_bytes != 0 ? pixels : to, count);
    if (alpha_bytes != 0) copy_bytes(pixels, to, count * job_.to.pixel, alpha_bytes);
  }

  const ChannelJob& job_;
  SourceRows src_;
  SinkRows dst_;
  ChannelNumbers scale_;
  ChannelNumbers offset_;
  /// In pixels.
  s64 piece_;
};

}  // namespace

MapKernel widening_kernel(Type from, Type real) { return HWY_DYNAMIC_DISPATCH(choose_widening)(from, real); }

void with_narrowing_kernel(Type real, Type to, const ConvertOptions& options,
                           const std::function<void(const MapKernel&)>& use) {
  HWY_DYNAMIC_DISPATCH(choose_narrowing)(Conversion(real, to, options), real, use);
}

void convert(const ConstImageView& src, const ImageView& dst, const ConvertOptions& options, Stream stream) {
  const Conversion conversion(part_type(src.type()), part_type(dst.type()), options);
  const auto run = [&](const MapKernel& widening, const MapKernel& kernel) {
    MapSource source(src, size_of(conversion.from));
    source.widening[0] = widening;
    map(walk_size(parts_per_pixel(src), src, dst), {&kernel, 1}, SinkRows(dst, options.keep_alpha), {&source, 1},
        stream);
  };
  HWY_DYNAMIC_DISPATCH(choose_kernels)(conversion, std::cref(run));
}

void convert_channels(const ChannelJob& job, Stream stream) {
  for_each_item_row(stream, job.size, s64{2} * job.channels * (job.from.element + job.to.element),
                    [&](s64 image, s64 /*plane*/) { return ChannelConverter(job, image); });
}

}  // namespace opp::cpu
#endif
