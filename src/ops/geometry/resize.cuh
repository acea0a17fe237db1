#pragma once

#include "cuda/resample_tiles.cuh"
#include "cuda/resample_wide.cuh"
#include "ops/geometry/resize_plan.hpp"

namespace opp::cuda {

/// With kTiled, short filters get the tiled kernels; without, which is for rare types, all get the general ones.
template <class Arithmetic, bool kTiled>
void resize_with(const ResizePlan& plan, const ConstImageView& src, const ImageView& dst, bool keep_alpha,
                 Stream stream) {
  using T = typename Arithmetic::Element;
  const ResampleGeometry geometry{plan.x, plan.y, plan.x.dst_length, plan.y.dst_length};
  const PixelSink sink{SinkRows(dst, keep_alpha)};
  const auto by_pixel = [&](const auto& run) {
    visit_int<1, 2, 3, 4>(src.channels(), [&]<int C>(std::integral_constant<int, C>) {
      const ResampleJob<PixelSource<T, C>, PixelSink> job{{SourceRows(src)}, sink, geometry};
      run(std::span(&job, 1));
    });
  };
  if constexpr (std::is_same_v<Arithmetic, NearestArithmetic<T>>) {
    by_pixel([&](auto jobs) { resample_tiles<Arithmetic, 1, 1>(jobs, stream); });
  } else {
    if constexpr (kTiled) {
      if (const int taps = tile_taps_for(geometry); taps != 0) {
        return visit_int<2, 4, 6>(taps, [&]<int K>(std::integral_constant<int, K>) {
          by_pixel([&](auto jobs) { resample_tiles<Arithmetic, K, 1>(jobs, stream); });
        });
      }
    }
    if constexpr (std::is_integral_v<typename Arithmetic::Weight>) {
      by_pixel([&](auto jobs) { resample_wide<Arithmetic, 1>(jobs, stream); });
    } else {
      const ResampleJob<ElementSource, PixelSink> job{{SourceRows(src), src.channels()}, sink, geometry};
      resample_wide<Arithmetic, 1>(std::span(&job, 1), stream);
    }
  }
}

}  // namespace opp::cuda
