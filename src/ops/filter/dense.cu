#include "ops/filter/dense.cuh"
#include "ops/filter/padded.cuh"

namespace opp::cuda {
namespace {

template <class Real>
struct DenseElement {
  OPP_DEVICE void operator()(s64 x, s64 y) const {
    visit_joining(dense.joining, [&](auto joining) {
      Real sum = kNothingJoined<joining.value, Real>;
      for (int i = 0; i < padded.job.width; ++i) {
        for (int j = 0; j < padded.job.height; ++j) {
          const auto tap = dense.taps.at<Real>(i, j);
          if (!is_left_out(joining.value, tap, has_floats(padded.job)))
            sum = joined<joining.value>(sum, tap, padded.at<Real>(x, y, i, j));
        }
      }
      if (sizeof(Real) == 8 && computes_in_floats(padded.job))
        return padded.put(x, y, rounded_quotient(sum, dense.finish, padded.job.dst_type <= Type::s16), false);
      padded.put(x, y, dense.finish.divided(sum), dense.finish.truncates);
    });
  }

  Padded padded;
  DenseJob dense;
};

template <bool kFloats>
struct BilateralElement {
  OPP_DEVICE void operator()(s64 x, s64 y) const {
    const auto centre = padded.at<float>(x, y, bilateral.radius, bilateral.radius_y);
    float sum = 0;
    float weights = 0;
    for (int k = 0; k < padded.job.area(); ++k) {
      const int i = k / padded.job.height;
      const int j = k % padded.job.height;
      const float near = bilateral.space_weight(i, j);
      if (near == 0) continue;
      const auto value = padded.at<float>(x, y, i, j);
      const float weight = near * bilateral.value_weight<kFloats>(value - centre);
      sum = BilateralJob::summed<kFloats>(sum, weight, value, centre);
      weights += weight;
    }
    padded.put(x, y, bilateral.result<kFloats>(sum, weights, centre), bilateral.finish.truncates);
  }

  Padded padded;
  BilateralJob bilateral;
};

/// Taps that are on the GPU may be so large that sums of integers need doubles.
bool suits_bands(const WindowJob& job, const DenseJob& dense) {
  if (job.width != 3 || job.height != 3 || dense.joining != Joining::sum_of_products) return false;
  if (!dense.is_of_integers(job.src_type)) return true;
  if (dense.taps.first != nullptr) return false;
  double total = 0;
  for (int k = 0; k < job.area(); ++k) total += std::fabs(dense.taps.at<double>(k / 3, k % 3));
  return total * magnitude_of(job.src_type) < kExactInFloat;
}

}  // namespace

void filter(const WindowJob& job, const DenseJob& dense, Stream stream) {
  const bool in_floats = computes_in_floats(job);
  if (!in_floats && filter_in_patches(job, dense, stream)) return;
  if (in_floats && suits_bands(job, dense)) return filter_in_bands(job, dense, stream);
  if (in_floats && visit_reals(job.src_type, [&]<class T>(T) { return run_tiles(job, Dense<T>(job, dense), stream); }))
    return;
  WindowJob rest = job;
  const Image padded = pad_source(rest, stream);
  const Size elements{job.size.width * job.channels, job.size.height};
  in_floats && !dense.is_of_integers(job.src_type) ? for_each(elements, stream, DenseElement<float>{{rest}, dense})
                                                   : for_each(elements, stream, DenseElement<double>{{rest}, dense});
}

void filter(const WindowJob& job, const BilateralJob& bilateral, Stream stream) {
  if (visit_reals(job.src_type, [&]<class T>(T) { return run_tiles(job, Bilateral<T>(job, bilateral), stream); }))
    return;
  WindowJob rest = job;
  const Image padded = pad_source(rest, stream);
  const Size elements{job.size.width * job.channels, job.size.height};
  has_floats(job) ? for_each(elements, stream, BilateralElement<true>{{rest}, bilateral})
                  : for_each(elements, stream, BilateralElement<false>{{rest}, bilateral});
}

}  // namespace opp::cuda
