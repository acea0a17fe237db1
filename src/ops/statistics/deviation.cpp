#include "ops/statistics/deviation.hpp"

#include "opp/integral.hpp"
#include "ops/each_place.hpp"
#include "ops/statistics/integral.hpp"
#include "ops/submit.hpp"

namespace opp {
namespace {

/// Its sources are the image, or its two integrals.
struct WindowDeviation {
  void check(const Check& check, const Task& task) const {
    const Argument dst{"dst", task.dst[0]};
    check.type_among(dst, RealTypes::kTypes);
    check.shift("options.shift", options.shift);
    if (window.width < 1 || window.height < 1)
      check.fail(ErrorCode::size, "window is ", window.size(), ", but cannot be empty");
    if (task.src.size() == 2) {
      for (const Argument& from : {Argument{"sums", task.src[0]}, Argument{"squares", task.src[1]}}) {
        check.type_among(from, kIntegralTypes);
        check.same_channels(from, dst);
        check.inside("window", window, {from.view.width() - dst.view.width(), from.view.height() - dst.view.height()});
      }
      return;
    }
    const Argument src{"src", task.src[0]};
    check.type_among(src, RealTypes::kTypes);
    check.same_channels(src, dst);
    const Size count{src.view.width() - window.width + 1, src.view.height() - window.height + 1};
    if (count.width < 1 || count.height < 1)
      check.fail(ErrorCode::size, "window is ", window.size(), ", which does not fit in src's ", src.view.size());
    if (dst.view.size() != count) check.fail(ErrorCode::size, "`dst` is ", dst.view.size(), ", but must be ", count);
  }

  void run(const Task& task) const {
    const ConstImageView& src = task.src[0];
    const ImageView& dst = task.dst[0];
    if (dst.empty()) return;
    const s64 elements = dst.width() * dst.channels();
    const DeviationSink sink{SinkRows(dst), dst.type(), size_of(dst.type()), options.shift,
                             static_cast<double>(window.width) * static_cast<double>(window.height)};
    const auto from_integrals = [&](const ConstImageView& sums, const ConstImageView& squares) {
      const DeviationOfIntegrals work{
          {SourceRows(sums), sums.type()}, {SourceRows(squares), squares.type()}, dst.channels(), window, sink};
      const Size size{elements, dst.height()};
      const auto on_segment = [&](s64 first, s64 y, s64 count) {
        const DeviationOfIntegrals own = work;
        for (s64 x = first; x < first + count; ++x) own(x, y);
      };
      run_on(
          task.device, [&] { cpu::for_each_segment(size, 32, on_segment); },
          [&] { cuda::find_deviations(work, size, task.stream); });
    };
    if (task.src.size() == 2) return from_integrals(task.src[0], task.src[1]);
    if (task.device.is_cuda() && is_integer(src.type()) && size_of(src.type()) <= 2) {
      const auto integrated = [&](bool squares) {
        Image sums =
            Image::temporary({src.width() + 1, src.height() + 1}, Type::s64, src.channels(), task.device, task.stream);
        integral(src, sums, {squares}, task.stream);
        return sums;
      };
      return from_integrals(integrated(false), integrated(true));
    }

    const auto make_band = [&](s64 top, s64 rows) {
      const StoredWindowMoments stored(PaddedImage(src, {0, -top}), window.size(), {dst.width(), rows}, task.device,
                                       task.stream);
      DeviationOfMoments work{stored.moments, sink};
      work.sink.dst.first = sink.dst.first.moved_by(top * dst.step());
      for_each_place(task.device, {elements, rows}, task.stream, work);
    };
    if (task.device.is_cuda()) return make_band(0, dst.height());
    // A band's moments stay in the cache. It has whole blocks, so its pivots are those of the whole image.
    const s64 rows = round_up<s64>(8, window.height);
    cpu::parallel_for(divide_up(dst.height(), rows), 128 * elements * dst.height(), [&](s64 begin, s64 end) {
      for (s64 top = begin * rows; top < end * rows; top += rows) make_band(top, smaller(rows, dst.height() - top));
    });
  }

  Rect window;
  WindowDeviationOptions options;
};

constexpr Traits kTraits{.name = "window_deviation"};

}  // namespace

void window_deviation(const ConstImageBatch& src, Size window, const ImageBatch& dst,
                      const WindowDeviationOptions& options, Stream stream) {
  submit(kTraits, WindowDeviation{{0, 0, window.width, window.height}, options}, {{"src", src}}, {{"dst", dst}},
         stream);
}

void window_deviation(const ConstImageBatch& sums, const ConstImageBatch& squares, Rect window, const ImageBatch& dst,
                      const WindowDeviationOptions& options, Stream stream) {
  submit(kTraits, WindowDeviation{window, options}, {{"sums", sums}, {"squares", squares}}, {{"dst", dst}}, stream);
}

}  // namespace opp
