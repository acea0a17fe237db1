#pragma once

// For what no tile can hold: a thread for each element, on a copy of the source that has its border.

#include "cuda/for_each.cuh"
#include "cuda/tiling.cuh"
#include "ops/filter/call.hpp"
#include "ops/filter/linear.hpp"

namespace opp::cuda {

/// A job that has been through pad_source(). x counts elements.
struct Padded {
  /// The place (i, j) in the window of dst's element (x, y).
  template <class T>
  OPP_DEVICE T bits(s64 x, s64 y, int i, int j) const {
    return reinterpret_cast<const T*>(job.src.row(y + j))[x + i * job.channels];
  }

  template <class Real>
  __device__ __noinline__ Real at(s64 x, s64 y, int i, int j) const {
    Real value = 0;
    visit_anywhere(TypesThrough<Real>{}, job.src_type,
                   [&]<class T>(T) { value = saturate<Real>(bits<T>(x, y, i, j)); });
    return value;
  }

  template <class T>
  OPP_DEVICE void put_bits(s64 x, s64 y, T value) const {
    if (job.dst.alpha_bytes == 0 || x % 4 != 3) reinterpret_cast<T*>(job.dst.row(y))[x] = value;
  }

  template <class Real>
  OPP_DEVICE void put(s64 x, s64 y, Real value, bool truncates) const {
    visit_anywhere(TypesThrough<Real>{}, job.dst_type,
                   [&]<class T>(T) { put_bits(x, y, saturate<T>(truncates ? std::trunc(value) : value)); });
  }

  WindowJob job;
};

inline bool has_small_window(const WindowJob& job) {
  return job.width == job.height && (job.width == 3 || job.width == 5);
}

/// With `may_decline`, it does nothing, and returns false, if a pass down and a pass across would be quicker.
template <class Operation>
bool run_tiles_unless_wasteful(const WindowJob& job, const Operation& operation, bool may_decline, Stream stream) {
  const std::optional<Tiling> tiling = choose_tiling(job, operation, !may_decline);
  if (!tiling || (may_decline && is_wasteful(job, *tiling))) return false;
  launch_tiles(job, *tiling, operation, stream);
  return true;
}

struct ComparedElement {
  OPP_DEVICE void operator()(s64 x, s64 y) const {
    pixels.put(x, y, finish.compared(reinterpret_cast<const float*>(means.row(y))[x], pixels.at<float>(x, y, 0, 0)),
               finish.truncates);
  }

  Padded pixels;
  SourceRows means;
  Finish finish;
};

/// Calls pass(job, finish) for the second pass of `whole`. That no longer sees the pixels, so a finish that compares
/// with them takes a third.
template <class Pass>
void finish_second_pass(WindowJob whole, WindowJob second, Finish finish, Stream stream, const Pass& pass) {
  if (finish.kind == Finish::Kind::plain) return pass(second, finish);
  const Image means = Image::temporary(whole.size, Type::f32, whole.channels, Device::best(), stream);
  second.dst = SinkRows(means);
  second.dst_type = Type::f32;
  pass(second, Finish{finish.divisor, false, finish.divides_exactly});
  whole.left += finish.anchor_x;
  whole.top += finish.anchor_y;
  whole.width = whole.height = 1;
  const Image pixels = pad_source(whole, stream);
  for_each({whole.size.width * whole.channels, whole.size.height}, stream,
           ComparedElement{{whole}, SourceRows(means), finish});
}

}  // namespace opp::cuda
