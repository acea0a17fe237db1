#pragma once

// SSIM's backward pass, and its forward pass in doubles, as steps on a tile that both back ends run: a block of a GPU
// shares each step, and on the CPU it is a loop for the compiler to vectorise.
//
// With a window's weights W, the derivative of its similarity by one of its pixels, which is a in this image and b in
// the other, is W (constant + own * a + cross * b). The first kernel finds those three factors for each window, and the
// second filters them by W, which is a gather.

#include "ops/statistics/ssim.hpp"

namespace opp {

/// A Factors image has a dense plane for each of these. The last is only for the gradient of the other image.
enum SsimFactor { kOwnFactor, kCrossFactor, kConstantOfSrc, kConstantOfOther, kSsimFactors };

inline constexpr int kSsimTileThreads = 256;

/// One channel of the images of a backward pass.
template <class Real>
struct SsimGradientPlane {
  OPP_HD Real* factors_at(int factor, s64 y) const { return factors + (factor * windows.height + y) * windows.width; }

  SsimPlane images;
  /// The two results, which are written. The second is null unless it is wanted.
  SsimPlane results;
  Size windows;
  Real* factors;
  /// The gradient with respect to the plane's similarity.
  double gradient;
};

template <class Real>
class SsimTile {
 public:
  /// It fits the shared memory that a block has without asking.
  static constexpr int kWidth = kSsimTileWidth * sizeof(float) / sizeof(Real);
  static constexpr int kHeight = kSsimTileHeight;

  /// This thread's part of the sum of the similarities of the windows from (left, top) on.
  OPP_HD double sum_similarities(const SsimJob& job, const SsimPlane& plane, s64 left, s64 top, bool is_last) {
    const Size size = part_of(job.windows_in(plane.size), left, top);
    const Array<Real, 2> pivots = filter_moments_down(job, plane, left, top);
    const Taps taps = taps_in(job);
    share<kWidth>(size, [&](int x, int y) {
      const Array<Real, 4> sums = filter_across(taps, x, y);
      const double score = job.similarity({sums[0], sums[1], sums[2], sums[3]}, {pivots[0], pivots[1]}, 1, is_last);
      values_[0][y][x] = is_sound(job, sums) ? score : kNotANumber<Real>;
    });
    double sum = 0;
    share<kWidth, Order::in_turn>(size, [&](int x, int y) {
      const Real score = values_[0][y][x];
      sum += std::isnan(score) ? job.recount(plane, left + x + job.margin, top + y + job.margin, is_last) : score;
    });
    return sum;
  }

  /// For the windows from (left, top) on.
  OPP_HD void find_factors(const SsimJob& job, const SsimGradientPlane<Real>& plane, s64 left, s64 top) {
    const Size size = part_of(plane.windows, left, top);
    const Array<Real, 2> pivots = filter_moments_down(job, plane.images, left, top);
    const Taps taps = taps_in(job);
    const auto store = [&](int x, int y, const Array<Real, kSsimFactors>& factors) {
      OPP_UNROLL_ALL
      for (int k = 0; k < kSsimFactors; ++k) {
        if (k < kConstantOfOther || plane.results.other.first != nullptr)
          plane.factors_at(k, top + y)[left + x] = factors[k];
      }
    };
    share<kWidth>(size, [&](int x, int y) {
      const Array<Real, 4> sums = filter_across(taps, x, y);
      store(x, y, factors_of(job, sums, pivots));
      values_[0][y][x] = is_sound(job, sums) ? 1 : 0;
    });
    share<kWidth, Order::in_turn>(size, [&](int x, int y) {
      if (values_[0][y][x] == 0) store(x, y, recounted_factors(job, plane.images, left + x, top + y));
    });
  }

  /// For the pixels from (left, top) on.
  OPP_HD void gather(const SsimJob& job, const SsimGradientPlane<Real>& plane, s64 left, s64 top) {
    const Size size = part_of(plane.images.size, left, top);
    const Size windows = plane.windows;
    const bool wants_other = plane.results.other.first != nullptr;
    const Taps taps = taps_in(job);
    // The first window that has the tile's first pixel.
    const s64 first_x = left - job.margin - kSsimTaps / 2;
    const s64 first_y = top - job.margin - kSsimTaps / 2;
    for (int pair = 0; pair < kSsimFactors; pair += 2) {
      const bool has_second = pair == 0 || wants_other;
      share<kColumns>({kColumns, kRows}, [&](int x, int y) {
        const bool is_inside =
            (first_x + x >= 0) & (first_x + x < windows.width) & (first_y + y >= 0) & (first_y + y < windows.height);
        values_[0][y][x] = is_inside ? plane.factors_at(pair, first_y + y)[first_x + x] : 0;
        values_[1][y][x] = is_inside & has_second ? plane.factors_at(pair + 1, first_y + y)[first_x + x] : 0;
      });
      filter_down<2>(taps, pair, [&](int x, int y) { return Array<Real, 2>{values_[0][y][x], values_[1][y][x]}; });
    }
    const auto unit = static_cast<Real>(job.unit);
    const auto scale =
        static_cast<Real>(plane.gradient * job.unit / static_cast<double>(windows.width * windows.height));
    const auto element = [&](const SsimPlane& of, int image, int x, int y) {
      const SsimPlane::Elements own = of.of(image);
      return reinterpret_cast<Real*>(const_cast<u8*>(own.first) + (top + y) * own.step + (left + x) * own.stride);
    };
    share<kWidth>(size, [&](int x, int y) {
      values_[0][y][x] = *element(plane.images, 0, x, y) * unit;
      values_[1][y][x] = *element(plane.images, 1, x, y) * unit;
    });
    share<kWidth>(size, [&](int x, int y) {
      const Array<Real, 4> sums = filter_across(taps, x, y);
      const Real a = values_[0][y][x];
      const Real b = values_[1][y][x];
      values_[0][y][x] = scale * std::fma(sums[kOwnFactor], a, std::fma(sums[kCrossFactor], b, sums[kConstantOfSrc]));
      values_[1][y][x] = scale * std::fma(sums[kOwnFactor], b, std::fma(sums[kCrossFactor], a, sums[kConstantOfOther]));
    });
    share<kWidth>(size, [&](int x, int y) {
      *element(plane.results, 0, x, y) = values_[0][y][x];
      if (wants_other) *element(plane.results, 1, x, y) = values_[1][y][x];
    });
  }

 private:
  static constexpr int kColumns = kWidth + kSsimTaps - 1;
  static constexpr int kRows = kHeight + kSsimTaps - 1;
  using Taps = Array<Real, kSsimTaps>;

  /// Whether the CPU may do several places of a step at once.
  enum class Order { any, in_turn };

  /// Calls step(x, y) for each place of a size that is at most kPitch wide, and waits for them all.
  template <int kPitch, Order kOrder = Order::any, class Step>
  static OPP_HD void share(Size size, const Step& step) {
    const auto width = static_cast<int>(size.width);
    const auto height = static_cast<int>(size.height);
#ifdef __CUDA_ARCH__
    for (u32 i = threadIdx.x; i < static_cast<u32>(kPitch * height); i += kSsimTileThreads) {
      if (const auto x = static_cast<int>(i % kPitch); x < width) step(x, static_cast<int>(i / kPitch));
    }
    __syncthreads();
#elif !defined(__CUDACC__)
    for (int y = 0; y < height; ++y) {
      if constexpr (kOrder == Order::any) {
#pragma GCC ivdep
        for (int x = 0; x < width; ++x) step(x, y);
      } else {
        for (int x = 0; x < width; ++x) step(x, y);
      }
    }
#endif
  }

  static OPP_HD Size part_of(Size size, s64 left, s64 top) {
    return {clamped<s64>(size.width - left, 0, kWidth), clamped<s64>(size.height - top, 0, kHeight)};
  }

  static OPP_HD Taps taps_in(const SsimJob& job) {
    Taps taps;
    OPP_UNROLL_ALL
    for (int k = 0; k < kSsimTaps; ++k) taps[k] = sizeof(Real) == 4 ? job.taps[k] : static_cast<Real>(job.long_taps[k]);
    return taps;
  }

  /// Filters the N numbers that read(x, y) gives into the planes of columns_ from `first` on.
  template <int N, class Read>
  OPP_HD void filter_down(const Taps& taps, int first, const Read& read) {
    // A place makes several rows, which share their loads.
    constexpr int kRun = 4;
    share<kColumns>({kColumns, kHeight / kRun}, [&](int x, int run) {
      Real sums[kRun][N] = {};
      OPP_UNROLL_ALL
      for (int row = 0; row < kRun + kSsimTaps - 1; ++row) {
        const Array<Real, N> numbers = read(x, run * kRun + row);
        OPP_UNROLL_ALL
        for (int k = 0; k < kRun * N; ++k) {
          if (const int tap = row - k / N; tap >= 0 && tap < kSsimTaps)
            sums[k / N][k % N] = std::fma(taps[tap], numbers[k % N], sums[k / N][k % N]);
        }
      }
      OPP_UNROLL_ALL
      for (int k = 0; k < kRun * N; ++k) columns_[first + k % N][run * kRun + k / N][x] = sums[k / N][k % N];
    });
  }

  OPP_HD Array<Real, 4> filter_across(const Taps& taps, int x, int y) const {
    Array<Real, 4> sums{};
    OPP_UNROLL_ALL
    for (int k = 0; k < kSsimTaps; ++k) {
      OPP_UNROLL_ALL
      for (int n = 0; n < 4; ++n) sums[n] = std::fma(taps[k], columns_[n][y][x + k], sums[n]);
    }
    return sums;
  }

  /// The moments are those of the pixels less one of the tile's, which it returns.
  OPP_HD Array<Real, 2> filter_moments_down(const SsimJob& job, const SsimPlane& plane, s64 left, s64 top) {
    const auto unit = static_cast<Real>(job.unit);
    const int lead = job.margin - kSsimTaps / 2;
    const auto pivot = [&](int image) { return plane.at<Real>(image, left + kColumns / 2, top + kRows / 2); };
    const Array<Real, 2> pivots{pivot(0), pivot(1)};
    share<kColumns>({kColumns, kRows}, [&](int x, int y) {
      values_[0][y][x] = (plane.at<Real>(0, left + lead + x, top + lead + y) - pivots[0]) * unit;
      values_[1][y][x] = (plane.at<Real>(1, left + lead + x, top + lead + y) - pivots[1]) * unit;
    });
    filter_down<4>(taps_in(job), 0, [&](int x, int y) {
      const Real a = values_[0][y][x];
      const Real b = values_[1][y][x];
      return Array<Real, 4>{a, b, std::fma(a, a, b * b), a * b};
    });
    return {pivots[0] * unit, pivots[1] * unit};
  }

  /// Whether the variances are large enough beside the squares to have kept their precision. NaN is not sound.
  static OPP_HD bool is_sound(const SsimJob& job, const Array<Real, 4>& sums) {
    constexpr Real kRoom = sizeof(Real) == 4 ? 1 : 1024;
    const Real variances = sums[2] - (sums[0] * sums[0] + sums[1] * sums[1]);
    return (sums[2] <= kRoom * (512 * variances + SsimJob::kMostSquares * job.c2)) & (sums[2] < Real{0x1p120F});
  }

  /// From the moments of the values less `centres`. A quotient of 0 by 0 counts as 1, and has no gradient.
  template <class Number>
  static OPP_HD Array<Real, kSsimFactors> factors_of(const SsimJob& job, const Array<Number, 4>& sums,
                                                     const Array<Number, 2>& centres) {
    const Number a = sums[0] + centres[0];
    const Number b = sums[1] + centres[1];
    const Number variances = (sums[2] - (sums[0] * sums[0] + sums[1] * sums[1])) * job.correction;
    const Number covariance = (sums[3] - sums[0] * sums[1]) * job.correction;
    const auto reciprocal = [](Number value) { return (value != 0 ? Number{1} : 0) / (value != 0 ? value : 1); };
    const Number per_squares = reciprocal(a * a + b * b + job.c1);
    const Number per_variances = reciprocal(variances + job.c2);
    const Number brightness = 1 - (a - b) * (a - b) * per_squares;
    const Number contrast = 1 - (variances - 2 * covariance) * per_variances;
    const Number cross = 2 * brightness * job.correction * per_variances;
    const Number own = -cross * contrast;
    const auto constant = [&](Number mean, Number other) {
      return static_cast<Real>(2 * contrast * (other - mean * brightness) * per_squares - cross * other - own * mean);
    };
    return {static_cast<Real>(own), static_cast<Real>(cross), constant(a, b), constant(b, a)};
  }

  /// Those of one window from its own pixels alone, in doubles and about its centre.
  static OPP_HD Array<Real, kSsimFactors> recounted_factors(const SsimJob& job, const SsimPlane& plane, s64 left,
                                                            s64 top) {
    const auto at = [&](int image, int i, int j) {
      return plane.at<Real>(image, left + job.margin + i, top + job.margin + j) * job.unit;
    };
    const Array<double, 2> centres{at(0, 0, 0), at(1, 0, 0)};
    CentredMoments moments{};
    OPP_UNROLL_BY(1)
    for (int j = -job.margin; j <= job.margin; ++j) {
      OPP_UNROLL_BY(1)
      for (int i = -job.margin; i <= job.margin; ++i)
        moments.add(job.weight_at(i, j), at(0, i, j) - centres[0], at(1, i, j) - centres[1]);
    }
    return factors_of<double>(job, {moments.a, moments.b, moments.squares, moments.product}, centres);
  }

  Real values_[2][kRows][kColumns];
  Real columns_[4][kHeight][kColumns];
};

/// A stack of pairs of images for the backward pass. Each channel is a plane of the stack.
struct SsimGradientImages {
  template <class Real>
  OPP_HD SsimGradientPlane<Real> plane(const SsimJob& job, int channel) const {
    const auto elements = [&](const ChannelRows& rows) {
      return SsimPlane::Elements{rows.is_given() ? rows.at(0, 0, channel) : nullptr, rows.rows.step, rows.pixel_bytes};
    };
    return {{elements(src), elements(other), size, job.type},
            {elements(of_src), elements(of_other), size, job.type},
            job.windows_in(size),
            reinterpret_cast<Real*>(factors.get()),
            *gradient.get()};
  }

  ChannelRows src;
  ChannelRows other;
  ChannelRows of_src;
  ChannelRows of_other;
  Size size;
  ItemPointer<const double> gradient;
  ItemPointer<u8> factors;
};

namespace cpu {
/// For one plane of f64, as sum_similarities().
double sum_similarities_in_doubles(const SsimJob& job, const SsimPlane& plane, int scale, double* row_sums);
/// For one plane.
void ssim_gradient(const SsimJob& job, const SsimGradientImages& images, int channel);
}  // namespace cpu

namespace cuda {
void ssim_gradient(const SsimJob& job, const SsimGradientImages& images, Stream stream);
}  // namespace cuda

}  // namespace opp
