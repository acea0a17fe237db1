// The filters on patches, which are those that need doubles.

#include "cuda/patch.cuh"
#include "ops/filter/backends.hpp"

namespace opp::cuda {
namespace {

template <class Real>
OPP_DEVICE Array<Real, kSlide> filled_with(Real value) {
  Array<Real, kSlide> column;
  for (Real& each : column.values) each = value;
  return column;
}

OPP_DEVICE void divide(Array<double, kSlide>& sums, const Finish& finish) {
  if (finish.divisor == 1) return;
  for (double& sum : sums.values) sum = finish.divided(sum);
}

struct DenseOnPatch {
  using Real = double;
  static constexpr int kRows = kSlide;

  static int table_size(const WindowJob& job) { return job.area(); }

  OPP_DEVICE void prepare(const WindowJob& job, Real* taps) const {
    for (int i = static_cast<int>(threadIdx.x); i < job.area(); i += kPatchThreads)
      taps[i] = dense.taps.at<Real>(i / job.height, i % job.height);
  }

  OPP_DEVICE void compute(const WindowJob& job, const Patch<Real>& patch, const Real* taps) const {
    Array<Real, kSlide> sums;
    visit_accumulation(dense.accumulation,
                       [&]<Accumulation kAccumulation>(std::integral_constant<Accumulation, kAccumulation>) {
                         sums = filled_with(kIdentity<kAccumulation, Real>);
#pragma unroll 1
                         for (int i = 0; i < job.width; ++i, taps += job.height) {
                           patch.slide_down(
                               job, i * job.channels, [&](int k) { return taps[k]; },
                               [&](Real tap, int y, Real value) {
                                 if (!is_skipped(kAccumulation, tap, has_floats(job)))
                                   sums[y] = accumulated<kAccumulation>(sums[y], tap, value);
                               });
                         }
                       });
    divide(sums, dense.finish);
    patch.put(job.dst, job.dst_type, sums, dense.finish.truncates);
  }

  DenseJob dense;
};

/// Each result sums all columns of its window for itself, which suits a short one.
struct SeparableOnPatch {
  using Real = double;
  static constexpr int kRows = kSlide;

  static int table_size(const WindowJob& job) { return job.width + job.height; }

  OPP_DEVICE void prepare(const WindowJob& job, Real* taps) const {
    for (int i = static_cast<int>(threadIdx.x); i < job.width + job.height; i += kPatchThreads)
      taps[i] =
          (i < job.width ? separable.across : separable.down).template at<Real>(i < job.width ? i : i - job.width, 0);
  }

  OPP_DEVICE void compute(const WindowJob& job, const Patch<Real>& patch, const Real* taps) const {
    const Finish& finish = separable.finish;
    auto sums = filled_with(Real{-0.0});
#pragma unroll 1
    for (int i = 0; i < job.width; ++i) {
      auto columns = filled_with(Real{-0.0});
      patch.slide_down(
          job, i * job.channels, [&](int k) { return taps[job.width + k]; },
          [&](Real tap, int y, Real value) { columns[y] = std::fma(tap, value, columns[y]); });
#pragma unroll
      for (int y = 0; y < kSlide; ++y) sums[y] = std::fma(taps[i], columns[y], sums[y]);
    }
    divide(sums, finish);
    patch.put(job.dst, job.dst_type, sums, finish.truncates);
  }

  SeparableJob separable;
};

}  // namespace

bool filter_in_patches(const WindowJob& job, const DenseJob& dense, Stream stream) {
  return run_patches(job, DenseOnPatch{dense}, stream);
}

bool filter_in_patches(const WindowJob& job, const SeparableJob& separable, Stream stream) {
  return run_patches(job, SeparableOnPatch{separable}, stream);
}

}  // namespace opp::cuda
