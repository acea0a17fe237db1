#include "ops/regions/maxima.hpp"

#include <cstring>

#include "opp/segmentation.hpp"
#include "opp/statistics.hpp"
#include "ops/each_place.hpp"
#include "ops/regions/arguments.hpp"
#include "ops/volume/arguments.hpp"

namespace opp {
namespace {

/// The least value of T that is above the threshold, if there is one.
template <class T>
std::optional<T> least_above(std::optional<double> threshold) {
  if (!threshold) return kLowest<T>;
  const T nearest = saturate<T>(*threshold);
  if (static_cast<long double>(nearest) > *threshold) return nearest;
  if constexpr (std::is_integral_v<T>) {
    return nearest < kHighest<T> ? std::optional<T>(nearest + 1) : std::nullopt;
  } else {
    return nearest <= kHighest<T> ? std::optional(std::nextafter(nearest, kInfinite<T>)) : std::nullopt;
  }
}

/// What SearchColumn does, for a segment of a row, in loops that vectorise.
template <class T>
void search_row(const SummitSearch<T> search, s64 first, u32 y, s64 count) {
  constexpr s64 kRun = 256;
  const Neighbourhood& around = search.around;
  const T floor = search.floor();
  const T* middle = &search.src.template at<T>(0, y);
  const T* above = y % around.rows > 0 ? &search.src.template at<T>(0, y - 1) : middle;
  const T* below = y % around.rows + 1 < around.rows ? &search.src.template at<T>(0, y + 1) : middle;
  std::fill_n(&search.dst.template at<u8>(first, y), count, 0);
  // Where corners do not count, the pixels above and below stand in for them.
  const s64 corner = around.axes > 1 ? 1 : 0;
  const auto stands = [&](s64 x, s64 to_left, s64 to_right) {
    const T own = search.ordered(middle[x]);
    T highest = own;
    const auto meet = [&](T other) { highest = search.ordered(other) > highest ? search.ordered(other) : highest; };
    meet(middle[x - to_left]), meet(middle[x + to_right]);
    meet(above[x - to_left * corner]), meet(above[x]), meet(above[x + to_right * corner]);
    meet(below[x - to_left * corner]), meet(below[x]), meet(below[x + to_right * corner]);
    return (own > floor) & (own >= search.least) & (own == highest);
  };
  const s64 last = s64{around.width} - 1;
  const s64 end = smaller(first + count, last);
  for (s64 x = larger<s64>(first, 1); x < end; x += kRun) {
    const s64 length = smaller(kRun, end - x);
    u8 flags[kRun + 8];
    for (s64 k = 0; k < length; ++k) flags[k] = stands(x + k, 1, 1) ? 1 : 0;
    std::fill_n(flags + length, 8, 0);
    for (s64 k = 0; k < length; k += 8) {
      u64 due = 0;
      std::memcpy(&due, flags + k, 8);
      for (; due != 0; due &= due - 1) search.examine(static_cast<u32>(x + k + std::countr_zero(due) / 8), y);
    }
  }
  if (first == 0 && last > 0 && stands(0, 0, 1)) search.examine(0, y);
  if (first + count > last && stands(last, last > 0 ? 1 : 0, 0)) search.examine(static_cast<u32>(last), y);
}

template <class T>
void find_summits(const SummitSearch<T>& search, const Task& task) {
  const Neighbourhood& around = search.around;
  const auto on_cpu = [&] {
    search.parents[0] = 0;
    cpu::for_each_segment(task.src[0].size(), 8,
                          [&](s64 x, s64 y, s64 count) { search_row(search, x, static_cast<u32>(y), count); });
  };
  run_on(task.device, on_cpu, [&] {
    cuda::for_each({around.width, s64{SearchColumn<T>::bands_in(around.rows)} * around.depth}, task.stream,
                   SearchColumn<T>{search});
  });
}

struct LocalMaxima {
  void check(const Check& check, const Task& task) const {
    check_plane(check, {"src", task.src[0]}, RealTypes::kTypes);
    check_plane(check, {"dst", task.dst[0]}, TypeSet<u8>::kTypes);
    check.same_size({"src", task.src[0]}, {"dst", task.dst[0]});
    if (options.threshold && std::isnan(*options.threshold))
      check.fail(ErrorCode::option, "`options.threshold` is NaN, but must be a number");
  }

  void run(const Task& task) const {
    const Device device = task.device;
    const Stream stream = task.stream;
    ConstImageView src = task.src[0];
    Image widened;
    if (src.type() == Type::f16 || src.type() == Type::bf16) {
      widened = Image::temporary(src.size(), Type::f32, 1, device, stream);
      convert(src, widened, {}, stream);
      src = widened;
    }
    const s64 pixels = src.width() * src.height();
    const Temporary<u32> bits(divide_up(pixels, 32), device, stream);
    const Temporary<u32> parents(pixels + 1, device, stream);
    const Image lowest = Image::temporary({1, 1}, src.type(), 1, device, stream);
    const Summits summits{Heights(src),
                          Neighbourhood(src.size(), depths[task.first_image], options.connectivity),
                          {bits.items(), static_cast<u32>(pixels)},
                          parents.items(),
                          Plane(task.dst[0])};
    fill(0, bits.view(), {}, stream);
    measure_into(src, {{Statistic::minimum, ImageBatch(lowest)}}, {}, stream);
    TypeSet<u8, s8, u16, s16, u32, s32, u64, s64, float, double>::visit(src.type(), [&]<class T>(T) {
      const std::optional<T> least = least_above<T>(options.threshold);
      const ItemPointer<u8> floor(lowest.view());
      if (!least) return fill(0, task.dst[0], {}, stream);
      if constexpr (std::is_integral_v<T>) {
        using Bits = std::make_unsigned_t<T>;
        find_summits<Bits>({summits, floor, summits.height_of_bits<Bits>(*least)}, task);
      } else {
        find_summits<T>({summits, floor, *least}, task);
      }
    });
    keep_pixels(summits.summits, JoinSummits{summits}, device, stream);
    keep_pixels(summits.summits, MarkMaxima{summits}, device, stream);
  }

  MaximaOptions options;
  detail::Depths depths = {};
};

constexpr Check kCheck("local_maxima");

}  // namespace

void local_maxima(const ConstImageBatch& src, const ImageBatch& dst, const MaximaOptions& options, Stream stream) {
  check_connectivity(kCheck, options.connectivity, false);
  submit(on_whole_pixels(kCheck.operation()), LocalMaxima{options}, {{"src", src}}, {{"dst", dst}}, stream);
}

void local_maxima(const ConstVolumeBatch& src, const VolumeBatch& dst, const MaximaOptions& options, Stream stream) {
  check_connectivity(kCheck, options.connectivity, true);
  check_same_depths(kCheck, {"src", src}, {"dst", dst});
  submit(on_whole_pixels(kCheck.operation()), LocalMaxima{options, dst.depths()}, {{"src", src.stacked()}},
         {{"dst", dst.stacked()}}, stream);
}

}  // namespace opp
