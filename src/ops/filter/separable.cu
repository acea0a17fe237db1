#include "ops/filter/padded.cuh"
#include "ops/filter/separable.cuh"

namespace opp::cuda {
namespace {

/// For the types that need doubles, and a long window of one row or one column.
struct SeparableElement {
  OPP_DEVICE void operator()(s64 x, s64 y) const {
    double sum = -0.0;
    for (int i = 0; i < padded.job.width; ++i) {
      double column = -0.0;
      for (int j = 0; j < padded.job.height; ++j)
        column = std::fma(separable.down.at<double>(j, 0), padded.at<double>(x, y, i, j), column);
      sum = std::fma(separable.across.at<double>(i, 0), column, sum);
    }
    padded.put(x, y, separable.finish.divided(sum), separable.finish.truncates);
  }

  Padded padded;
  SeparableJob separable;
};

/// With `whole`, it does nothing, and returns false, if two passes would be quicker.
bool filter_at_once(WindowJob job, const SeparableJob& separable, bool whole, Stream stream) {
  if (!computes_in_floats(job)) {
    if (whole && job.area() > 81) return false;
    if (filter_in_patches(job, separable, stream)) return true;
    const Image padded = pad_source(job, stream);
    for_each({job.size.width * job.channels, job.size.height}, stream, SeparableElement{{job}, separable});
    return true;
  }
  return visit_reals(job.src_type, [&]<class T>(T) {
    return run_tiles_unless_wasteful(job, Separable<T>(job, separable), whole, stream);
  });
}

}  // namespace

void filter(const WindowJob& job, const SeparableJob& separable, Stream stream) {
  if (has_small_window(job) && computes_in_floats(job) && separable.finish.kind == Finish::Kind::plain)
    return filter_in_bands(job, separable, stream);
  if (job.height == 1 && separable.down.is_ones() &&
      filter_line_in_bands(job, separable.across, separable.finish, stream))
    return;
  if (filter_at_once(job, separable, job.width > 1 && job.height > 1, stream)) return;
  WindowJob down;
  WindowJob across;
  const Image columns = split_window(job, computes_in_floats(job) ? Type::f32 : Type::f64, down, across, stream);
  filter_at_once(down, {Taps::ones(), separable.down, {}}, false, stream);
  finish_second_pass(job, across, separable.finish, stream, [&](const WindowJob& pass, const Finish& finish) {
    filter_at_once(pass, {separable.across, Taps::ones(), finish}, false, stream);
  });
}

}  // namespace opp::cuda
