#include "cuda/map.cuh"
#include "ops/exchange/backends.hpp"
#include "ops/exchange/narrowing.cuh"

namespace opp::cuda {
namespace {

/// Elements of a type that is known at run time, read as Real.
template <class Real>
struct WideningSource {
  using Unit = Real;
  static constexpr int kRun = kChunkBytes;

  template <int N>
  OPP_DEVICE Array<Real, N> load(s64 x, s64 y, int count) const {
    Array<Real, N> values;
    visit_anywhere(TypesThrough<Real>{}, type, [&]<class T>(T) {
      const auto elements = PackedSource<T>{rows}.template load<N>(x, y, count);
#pragma unroll
      for (int i = 0; i < N; ++i) values[i] = saturate<Real>(elements[i]);
    });
    return values;
  }

  SourceRows rows;
  Type type;
};

template <class Real>
struct NarrowingSink {
  using Unit = Real;
  static constexpr int kRun = kChunkBytes;
  static constexpr int kStagedBytes = sizeof(Real);

  AlignedRuns grid(Size size, int run_units, int period) const {
    return {size, run_units, rows, size_of(conversion.to), period};
  }

  template <int N>
  OPP_DEVICE void store(const AlignedRun& run, const Array<Real, N>& values, uint4* stage) const {
    narrow(conversion, values,
           [&]<class T>(const Array<T, N>& elements) { PackedSink<T>{rows}.store(run, elements, stage); });
  }

  SinkRows rows;
  Conversion conversion;
};

/// What ScaledConvert gives toward zero, in a third of its instructions.
template <class To>
struct TruncatingConvert {
  OPP_DEVICE To operator()(float value) const {
    return static_cast<To>(
        clamped<s32>(__float2int_rz(std::fma(value, scaled.scale, scaled.offset)), kLowest<To>, kHighest<To>));
  }

  ScaledConvert<To, float, false> scaled;
};

}  // namespace

void convert(const ConstImageView& src, const ImageView& dst, const ConvertOptions& options, Stream stream) {
  const Conversion conversion(part_type(src.type()), part_type(dst.type()), options);
  const Size size = walk_size(parts_per_pixel(src), src, dst);
  const SourceRows from(src);
  const SinkRows to(dst, options.keep_alpha);
  if (conversion.visit_direct([&]<class From, class To>(From, To, const auto& functor) {
        // With one chunk of results, starting a thread and realigning would take longer than the memory does.
        constexpr int kRuns = sizeof(From) == 4 && sizeof(To) > 1 ? 8 / sizeof(To) : 1;
        map(size, stream, functor, PackedSink<To>{to}, PackedSource<From, kRuns>{from});
      }))
    return;
  const auto is = [&](Type first, Type second) { return conversion.from == first && conversion.to == second; };
  if (is(Type::f32, Type::u8) && options.rounding == Rounding::toward_zero) {
    return map(size, stream, TruncatingConvert<u8>{conversion.scaling<u8, float, false>()}, PackedSink<u8>{to},
               PackedSource<float>{from});
  }
  if (is(Type::f32, Type::f64) && conversion.is_unscaled())
    return map(size, stream, Convert<double>(), PackedSink<double>{to}, PackedSource<float>{from});
  if (is(Type::f64, Type::f32) && conversion.is_unscaled())
    return map(size, stream, Convert<float>(), PackedSink<float>{to}, PackedSource<double>{from});
  conversion.visit_middle([&]<class Real>(Real) {
    map(size, stream, Identity{}, NarrowingSink<Real>{to, conversion}, WideningSource<Real>{from, conversion.from});
  });
}

}  // namespace opp::cuda
