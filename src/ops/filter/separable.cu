#include "ops/filter/padded.cuh"
#include "ops/filter/reals.cuh"

namespace opp::cuda {
namespace {

template <class T>
struct Separable : OnReals<T> {
  static constexpr int kLeastBlocks = 3;

  Separable(const WindowJob& job, const SeparableJob& taps)
      : OnReals<T>(job, taps.finish), across(taps.across), down(taps.down) {}

  int shared_bytes(const WindowJob& job) const { return (job.width + job.height) * 4; }

  /// The taps across, and then those down.
  OPP_DEVICE void prepare(const WindowJob& job, const Tile& tile) const {
    for (int i = static_cast<int>(threadIdx.x); i < job.width + job.height; i += kTileThreads)
      tile.shared<float>()[i] =
          (i < job.width ? across : down).template at<float>(i < job.width ? i : i - job.width, 0);
  }

  int scratch_bytes(int width, int height, const WindowJob& job) const { return Turned::bytes(width, height, job); }

  template <class Load>
  static OPP_DEVICE Array<Array<float, 4>, kSlide> weighted(const float* taps, int count, const Load& load) {
    Array<Array<float, 4>, kSlide> sums;
    for (auto& four : sums.values) four = {-0.0F, -0.0F, -0.0F, -0.0F};
    slide(
        count, load, [&](int k) { return taps[k]; },
        [&](float tap, int i, const Array<float, 4>& values) {
#pragma unroll
          for (int v = 0; v < 4; ++v) sums[i][v] = std::fma(tap, values[v], sums[i][v]);
        });
    return sums;
  }

  OPP_DEVICE void compute(const WindowJob& job, const Tile& tile) const {
    const float* taps = tile.shared<float>();
    Turned::run<typename Separable::Sample>(
        job, tile,
        [&](const auto& load) {
          return weighted(taps + job.width, job.height, [&](int y) { return this->template reals<4>(load(y)); });
        },
        [&](const auto& load) {
          return weighted(taps, job.width, [&](int x) { return bits_as<Array<float, 4>>(load(x)); });
        },
        [&](int plane, int x, int y, Array<float, 32>& sums) {
          this->divide(sums);
          this->put_block(job, tile, plane, x, y, sums);
        });
  }

  Taps across;
  Taps down;
};

/// For the types that need doubles, and a window of one row or one column.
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
    if (whole && job.area() > 25) return false;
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
