// A thread makes a tile of scores from start to end, so its plane, its products and its integral images stay in the
// cache.

#include <algorithm>

#include "cpu/parallel.hpp"
#include "opp/exchange.hpp"
#include "opp/integral.hpp"
#include "opp/similarity.hpp"
#include "ops/statistics/match.hpp"
#include "ops/statistics/products_cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/statistics/match_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace opp::cpu::HWY_NAMESPACE {
namespace {

/// It depends only on sizes, so that no result depends on the number of threads.
struct Tiling {
  Tiling(const MatchJob& job, const ConstImageView& pattern_planes) {
    const Size pattern{job.width, job.height};
    cost = static_cast<double>(round_up(job.size.width, kProductBlock.width)) * job.size.height * job.width *
           job.height * cost_of_term(job.is_of_bytes);
    std::optional<Size> best;
    for (s64 width = Spectrum::kShortest; width <= 2 * kMaxPatternLength; width *= 2) {
      for (s64 height = Spectrum::kShortest; height <= 2 * kMaxPatternLength; height *= 2) {
        if (width < pattern.width || height < pattern.height) continue;
        const Size each = Spectrum::windows({width, height}, pattern);
        // The pattern's own transform takes about as long as a tile.
        const double total = cost_of_transform({width, height}) * static_cast<double>(count_of(job.size, each) + 1);
        if (total >= cost) continue;
        cost = total;
        best = {width, height};
        windows = each;
      }
    }
    if (!best) {
      windows = {smaller(windows.width, job.size.width), smaller(windows.height, job.size.height)};
      return;
    }
    const Image doubles(pattern, Type::f64, 1);
    for (s64 top = 0; top < pattern_planes.height(); top += job.height) {
      convert(pattern_planes.crop({0, top, job.width, job.height}), doubles);
      spectra.emplace_back(doubles, *best);
    }
  }

  static s64 count_of(Size all, Size each) {
    return divide_up(all.width, each.width) * divide_up(all.height, each.height);
  }

  Size windows{256, 32};
  /// One for each plane, or none if the products are summed directly.
  std::vector<Spectrum> spectra;
  double cost;
};

/// Makes both integral images, without what would spoil the rest of them.
void integrate_finite(const ConstImageView& plane, const ImageView& sums, const ImageView& squares) {
  for (const ImageView* integral : {&sums, &squares}) std::fill_n(integral->row<double>(0), plane.width() + 1, 0);
  for (s64 y = 0, width = plane.width(); y < plane.height(); ++y) {
    const double* values = plane.row<double>(y);
    const double* above[] = {sums.row<double>(y), squares.row<double>(y)};
    double* made[] = {sums.row<double>(y + 1), squares.row<double>(y + 1)};
    double sum = made[0][0] = 0;
    double energy = made[1][0] = 0;
    for (s64 x = 0; x < width; ++x) {
      const double value = std::isfinite(values[x]) ? values[x] : 0;
      made[0][x + 1] = above[0][x + 1] + (sum += value);
      made[1][x + 1] = above[1][x + 1] + (energy += value * value);
    }
  }
}

template <class T, class Sample>
HWY_NOINLINE void read_elements(const T* from, s64 stride, Sample pivot, s64 count, Sample* __restrict to) {
  for (s64 i = 0; i < count; ++i) to[i] = saturate<Sample>(from[i * stride]) - pivot;
}

class Matcher {
 public:
  Matcher(const MatchJob& job, const MatchSources& sources, const Tiling& tiling)
      : job_(job), pattern_sums_(job.pattern_sums), sources_(sources), tiling_(tiling) {
    const Size blocks{round_up(tiling.windows.width, kProductBlock.width),
                      round_up(tiling.windows.height, kProductBlock.height)};
    const Size room{blocks.width + job.width, blocks.height + job.height};
    products_ = Image(blocks, Type::f64, 1);
    if (job.is_of_bytes && (tiling.spectra.empty() || job.sum_type == Type::u32)) bytes_ = Image(room, Type::u8, 1);
    if (!job.is_of_bytes || !tiling.spectra.empty() || job.sum_type == Type::f64) doubles_ = Image(room, Type::f64, 1);
    for (Image* integral : {&sums_, &squares_})
      *integral = Image({room.width, room.height * job.planes_each}, job.sum_type, 1);
    job_.plane_rows = room.height;
    job_.squares = SourceRows(squares_);
    job_.sums = SourceRows(job.centred != 0 ? sums_ : squares_);
  }

  void match_tile(int result, s64 left, s64 top) {
    tile_ = {left, top, smaller(job_.size.width - left, tiling_.windows.width),
             smaller(job_.size.height - top, tiling_.windows.height)};
    const ImageView products = products_.crop({0, 0, tile_.width, tile_.height});
    std::fill(products_.row<double>(0), products_.row<double>(products_.height() - 1) + products_.width(), 0);
    for (int k = 0; k < job_.planes_each; ++k) {
      if (!bytes_.empty()) load<u8>(result + k, bytes_);
      if (!doubles_.empty()) load<double>(result + k, doubles_);
      add_products_of(result + k, products);
      integrate(k * job_.plane_rows);
    }
    job_.pattern_sums = pattern_sums_ + 2 * result;
    for (s64 y = 0; y < tile_.height; ++y) {
      for (s64 x = 0; x < tile_.width; x += kRun)
        job_.sum_type == Type::u32 ? score<u32>(result, x, y) : score<double>(result, x, y);
    }
  }

 private:
  static constexpr int kRun = 256;

  /// What the tile's windows cover.
  Size covered() const { return {tile_.width + job_.width - 1, tile_.height + job_.height - 1}; }

  /// Past what is covered, the plane gets zeros.
  template <class Sample>
  HWY_NOINLINE void load(int channel, const ImageView& plane) const {
    const ConstImageView& src = sources_.src;
    const s64 channels = src.channels();
    const s64 left = tile_.x - sources_.lead.x;
    const auto pivot = static_cast<Sample>(sources_.pivots[channel]);
    for (s64 y = 0; y < plane.height(); ++y) {
      Sample* to = plane.row<Sample>(y);
      const s64 width = y < covered().height ? covered().width : 0;
      const s64 row = tile_.y + y - sources_.lead.y;
      const s64 begin = clamped<s64>(-left, 0, width);
      const s64 end = row >= 0 && row < src.height() ? clamped(src.width() - left, begin, width) : begin;
      std::fill(to, to + begin, 0 - pivot);
      std::fill(to + end, to + width, 0 - pivot);
      std::fill(to + width, to + plane.width(), 0);
      if (begin == end) continue;
      std::conditional_t<sizeof(Sample) == 1, TypeSet<u8>, RealTypes>::visit(src.type(), [&]<class T>(T) {
        const T* from = src.row<T>(row) + (left + begin) * channels + channel;
        read_elements(from, channels, pivot, end - begin, to + begin);
      });
    }
  }

  void add_products_of(int plane, const ImageView& products) {
    if (!tiling_.spectra.empty()) {
      const Type type = sources_.src.type();
      const Size whole{tiling_.windows.width + job_.width - 1, tiling_.windows.height + job_.height - 1};
      if (tiling_.spectra[plane].add_products(doubles_.crop({0, 0, whole.width, whole.height}),
                                              is_integer(type) && size_of(type) <= 2, products, strips_))
        return;
    }
    add_products(job_.is_of_bytes ? bytes_ : doubles_,
                 sources_.pattern_planes.crop({0, s64{plane} * job_.height, job_.width, job_.height}), products,
                 pairs_);
  }

  void integrate(s64 top) const {
    const Rect from{0, 0, covered().width, covered().height};
    const Rect to{0, top, from.width + 1, from.height + 1};
    if (job_.sum_type == Type::f64) return integrate_finite(doubles_.crop(from), sums_.crop(to), squares_.crop(to));
    integral(bytes_.crop(from), squares_.crop(to), {.squares = true});
    if (job_.centred != 0) integral(bytes_.crop(from), sums_.crop(to));
  }

  template <class Sum>
  HWY_NOINLINE void score(int result, s64 left, s64 y) const {
    // With a copy, the compiler sees that no store changes it, and vectorises the loops.
    const MatchJob job = job_;
    const auto width = static_cast<int>(smaller<s64>(tile_.width - left, kRun));
    const double* products = products_.row<double>(y) + left;
    double parts[3][kRun];
    const auto add_plane = [&](int plane, const auto& so_far) HWY_ATTR {
      for (int x = 0; x < width; ++x) {
        Evidence evidence = so_far(x);
        job.add_plane<Sum>(evidence, plane, left + x, y);
        parts[0][x] = evidence.product;
        parts[1][x] = evidence.window_energy;
        parts[2][x] = evidence.pattern_energy;
      }
    };
    add_plane(0, [&](int x) HWY_ATTR { return job.of_product(products[x]); });
    for (int plane = 1; plane < job.planes_each; ++plane)
      add_plane(plane, [&](int x) HWY_ATTR { return Evidence{parts[0][x], parts[1][x], parts[2][x]}; });
    for (int x = 0; x < width; ++x) parts[0][x] = job.score({parts[0][x], parts[1][x], parts[2][x]});
    RealTypes::visit(job.dst_type, [&]<class T>(T) {
      T* to = reinterpret_cast<T*>(job.dst.row(tile_.y + y)) + (tile_.x + left) * job.dst_channels + result;
      for (int x = 0; x < width; ++x) to[x * job.dst_channels] = saturate<T>(parts[0][x]);
    });
  }

  /// With this thread's integral images, and the pattern's sums from the first plane of the result at work.
  MatchJob job_;
  const double* pattern_sums_;
  const MatchSources& sources_;
  const Tiling& tiling_;
  Rect tile_;
  Image bytes_;
  Image doubles_;
  Image products_;
  Image sums_;
  Image squares_;
  Image strips_;
  std::vector<s32> pairs_;
};

}  // namespace

void match_tiles(const MatchJob& job, const MatchSources& sources) {
  const Tiling tiling(job, sources.pattern_planes);
  const s64 across = divide_up(job.size.width, tiling.windows.width);
  const s64 cost = 32 * job.size.width * job.size.height + saturate<s32>(tiling.cost);
  parallel_for(Tiling::count_of(job.size, tiling.windows), cost, [&](s64 begin, s64 end) {
    const OneThread alone;
    Matcher matcher(job, sources, tiling);
    for (s64 tile = begin; tile < end; ++tile) {
      for (int result = 0; result < job.results; ++result)
        matcher.match_tile(result, tile % across * tiling.windows.width, tile / across * tiling.windows.height);
    }
  });
}

}  // namespace opp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(match_tiles);

void match(const MatchJob& job, const MatchSources& sources) { HWY_DYNAMIC_DISPATCH(match_tiles)(job, sources); }

}  // namespace opp::cpu
#endif
