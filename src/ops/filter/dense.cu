#include "core/temporary.hpp"
#include "cuda/for_each.cuh"
#include "cuda/tiling.cuh"
#include "ops/filter/backends.hpp"
#include "ops/filter/dense.cuh"
#include "ops/filter/fourier.hpp"
#include "ops/filter/lines.hpp"

namespace opp::cuda {
namespace {

// These two are for windows that no tile can hold.

template <class Real>
struct DenseElement : WindowElements {
  OPP_DEVICE void operator()(s64 x, s64 y) const {
    visit_accumulation(dense.accumulation, [&](auto accumulation) {
      Real sum = kIdentity<accumulation.value, Real>;
#pragma unroll 1
      for (int i = 0; i < job.width; ++i) {
        const SourceLine line = column_of(x, i);
#pragma unroll 1
        for (int j = 0; j < job.height; ++j) {
          const auto tap = dense.taps.at<Real>(i, j);
          if (!is_skipped(accumulation.value, tap, has_floats(job)))
            sum = accumulated<accumulation.value>(sum, tap, line.at<Real>(y + j));
        }
      }
      sizeof(Real) == 8 ? put_quotient(x, y, sum, dense.finish, computes_in_floats(job))
                        : put(x, y, dense.finish.divided(sum), dense.finish.truncates);
    });
  }

  DenseJob dense;
};

template <bool kFloats>
struct BilateralElement : WindowElements {
  OPP_DEVICE void operator()(s64 x, s64 y) const {
    const float centre = column_of(x, bilateral.radius).template at<float>(y + bilateral.radius_y);
    float sum = 0;
    float weights = 0;
#pragma unroll 1
    for (int i = 0; i < job.width; ++i) {
      const SourceLine line = column_of(x, i);
#pragma unroll 1
      for (int j = 0; j < job.height; ++j) {
        const float near = bilateral.space_weight(i, j);
        if (near == 0) continue;
        const auto value = line.at<float>(y + j);
        const float weight = near * bilateral.value_weight<kFloats>(value - centre);
        sum = BilateralJob::summed<kFloats>(sum, weight, value, centre);
        weights += weight;
      }
    }
    put(x, y, bilateral.result<kFloats>(sum, weights, centre), bilateral.finish.truncates);
  }

  BilateralJob bilateral;
};

struct WidenTaps : ReadInPlace {
  OPP_DEVICE void operator()(s64 x, s64 y) const {
    reinterpret_cast<double*>(doubles.row(y))[x] = taps.at<double>(static_cast<int>(x), static_cast<int>(y));
  }

  Taps taps;
  SinkRows doubles;
};

/// Finishes sums that lie in planes.
struct FinishSums : WindowElements {
  OPP_DEVICE void operator()(s64 x, s64 y) const {
    const double sum = sums[(channel_of(x) * job.size.height + y) * job.size.width + x / job.channels];
    put_quotient(x, y, sum, finish, computes_in_floats(job));
  }

  ItemPointer<double> sums;
  Finish finish;
};

/// Only exact sums can take this way, because others are made in one order on every back end.
bool filter_by_transforms(const WindowJob& job, const DenseJob& dense, Stream stream) {
  // In picoseconds. Larger windows of 16 bits are summed in doubles, which take far longer than this.
  constexpr double kCostOfTap = 0.06;
  constexpr int kLeastArea = 256;
  if (!dense.is_of_integers(job.src_type) || job.area() <= kLeastArea) return false;
  const FourierTiling tiling(job, 31);
  const auto pixels = static_cast<double>(larger<s64>(job.size.width * job.size.height, 1 << 14));
  // The higher digits of usual taps are 0, and cost nothing.
  if (size_of(job.src_type) == 1 && tiling.cost / tiling.digits > kCostOfTap * pixels * job.area()) return false;
  const Device device = Device::best();
  const Temporary<double> taps(job.area(), device, once(stream));
  const ImageView pattern = taps.image({job.width, job.height});
  for_each(pattern.size(), once(stream), WidenTaps{{}, dense.taps, SinkRows(pattern)});
  const Temporary<double> sums(job.size.width * job.size.height * job.channels, device, stream);
  sum_by_transforms(job, tiling, job.channels, pattern, {}, sums.items(), {}, stream);
  for_each(WindowElements(job).places(), stream, FinishSums{job, sums.items(), dense.finish});
  return true;
}

/// Taps that are on the GPU may be so large that sums of integers need doubles.
bool fits_bands(const WindowJob& job, const DenseJob& dense) {
  if (job.width != 3 || job.height != 3 || dense.accumulation != Accumulation::sum_of_products) return false;
  if (!dense.is_of_integers(job.src_type)) return true;
  if (dense.taps.first != nullptr) return false;
  double total = 0;
  for (int k = 0; k < job.area(); ++k) total += std::fabs(dense.taps.at<double>(k / 3, k % 3));
  return total * magnitude_of(job.src_type) < kExactInFloat;
}

}  // namespace

bool filter(const WindowJob& job, const DenseJob& dense, Stream stream) {
  if (filter_directly(job, dense, stream) || filter_by_transforms(job, dense, stream)) return true;
  const bool in_floats = computes_in_floats(job);
  const auto in_tiles = [&]<class T>(T) { return run_tiles(job, Dense<T>(job, dense), stream); };
  if (in_floats && fits_bands(job, dense)) {
    filter_in_bands(job, dense, stream);
  } else if (!(in_floats ? visit_reals(job.src_type, in_tiles) : filter_in_patches(job, dense, stream))) {
    const Size places = WindowElements(job).places();
    in_floats && !dense.is_of_integers(job.src_type) ? for_each(places, stream, DenseElement<float>{job, dense})
                                                     : for_each(places, stream, DenseElement<double>{job, dense});
  }
  return true;
}

bool filter(const WindowJob& job, const BilateralJob& bilateral, Stream stream) {
  if (!computes_in_floats(job)) return false;
  if (filter_directly(job, bilateral, stream) ||
      visit_reals(job.src_type, [&]<class T>(T) { return run_tiles(job, Bilateral<T>(job, bilateral), stream); }))
    return true;
  const Size places = WindowElements(job).places();
  has_floats(job) ? for_each(places, stream, BilateralElement<true>{job, bilateral})
                  : for_each(places, stream, BilateralElement<false>{job, bilateral});
  return true;
}

}  // namespace opp::cuda
