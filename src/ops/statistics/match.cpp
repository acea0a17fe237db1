#include "ops/statistics/match.hpp"

#include "opp/exchange.hpp"
#include "opp/integral.hpp"
#include "opp/similarity.hpp"
#include "opp/statistics.hpp"
#include "ops/each_place.hpp"
#include "ops/statistics/channels.hpp"
#include "ops/statistics/whole_scores.hpp"

namespace opp {
namespace {

Scoring scoring_for(const ConstImageView& pattern, Type dst_type, const MatchOptions& options) {
  using enum MatchMethod;
  const bool is_centred = options.method == covariance || options.method == normalized_covariance;
  const bool is_distance = options.method >= squared_distance;
  const bool has_long_integers = pattern.type() == Type::s64 || pattern.type() == Type::u64;
  const auto area = static_cast<double>(pattern.width() * pattern.height());
  return {.centred = is_centred ? 1.0 : 0.0,
          .weight = is_centred ? area : 1,
          .area = area,
          .tolerance = fits_float(dst_type) ? 0x1p-22 : 0x1p-32,
          .largest_pivot = has_long_integers && (is_centred || is_distance) ? 0x1p52 : kInfinite<double>,
          .is_distance = is_distance,
          .distant = is_distance ? 1.0 : 0.0,
          .normalizes = static_cast<int>(options.method) % 2 == 1,
          .scale = std::ldexp(1.0, -options.shift),
          .undefined = options.undefined.value_or(is_distance ? kInfinite<double> : 0),
          .undefined_if_equal = options.undefined.value_or(0)};
}

/// How far before the source the first window starts.
s64 lead_of(s64 length, MatchExtent extent) {
  return extent == MatchExtent::full ? length - 1 : extent == MatchExtent::same ? length / 2 : 0;
}

/// `planes` has `count` planes of this size for each item, one below another. Returns the sums of all, and then those
/// of their squares.
Temporary<double> sum_planes(const ConstImageView& planes, Size size, int count, Stream stream) {
  // They are measured as the planes of one image, because the images of a list share no launch of a stack.
  const s64 images = stream.items().images;
  const auto channels = static_cast<int>(count * stream.items().planes);
  const s64 plane_step = size.height * planes.step();
  Temporary<double> sums(2 * images * channels, planes.device(), once(stream));
  const auto half = [&](int index) {
    return sums.image({channels, 2 * images}).crop({0, index * images, channels, images});
  };
  measure_into(ConstImageBatch::planar(planes.item(0, 0).crop({0, 0, size.width, size.height}), channels, plane_step,
                                       images, channels * plane_step),
               {{Statistic::sum, half(0)}, {Statistic::sum_of_squares, half(1)}}, {}, once(stream));
  return sums;
}

void match(const ConstImageView& src, const ConstImageView& pattern, const ImageView& dst, const MatchOptions& options,
           std::optional<int> late_shift, Stream stream) {
  const Device device = src.device();
  const auto [width, height] = pattern.size();
  const Scoring scoring = scoring_for(pattern, dst.type(), options);
  const bool is_of_bytes = src.type() == Type::u8;
  const Offset lead{lead_of(width, options.extent), lead_of(height, options.extent)};
  const MatchSources sources{PaddedImage(src, lead), PaddedImage(pattern), size_of(src.type())};
  const WindowJob windows{SourceRows(src),
                          src.size(),
                          -lead.x,
                          -lead.y,
                          Border::constant,
                          {},
                          SinkRows(dst, options.keep_alpha),
                          dst.size(),
                          src.type(),
                          dst.type(),
                          src.channels(),
                          static_cast<int>(width),
                          static_cast<int>(height)};
  std::optional<cuda::FourierTiling> transforms;
  if (device.is_cuda()) {
    bool is_done = false;
    on_gpu(device, [&] {
      transforms = cuda::transforms_for(windows);
      is_done = !transforms && dst.channels() == src.channels() && src.channels() <= 4 &&
                cuda::match_directly(windows, scoring, sources, late_shift, stream);
    });
    if (is_done) return;
  }
  if (late_shift) {
    const Image scores = Image::temporary(dst.size(), Type::f32, dst.channels(), device, stream);
    const Image whole = Image::temporary(dst.size(), Type::s32, dst.channels(), device, stream);
    MatchOptions of_all_channels = options;
    of_all_channels.keep_alpha = false;
    match(src, pattern, scores, of_all_channels, {}, stream);
    convert(scores, whole, {.rounding = Rounding::toward_zero}, stream);
    return convert(whole, dst, {.scale = std::ldexp(1.0, -*late_shift), .keep_alpha = options.keep_alpha}, stream);
  }

  const int planes = options.keep_alpha ? 3 : src.channels();
  const int results = dst.channels() == 1 ? 1 : planes;
  const Type sample = is_of_bytes ? Type::u8 : Type::f64;
  const auto temporary = [&](Size size, Type type) { return Image::temporary(size, type, 1, device, stream); };
  const auto make_planes = [&](const ConstImageView& from, s64 left, s64 top, const ImageView& to) {
    const auto run = [&]<class Sample>(Sample) {
      for_each_place(device, to.size(), stream,
                     MakePlanes<Sample>{SourceRows(from), from.size(), from.type(), size_of(from.type()),
                                        from.channels(), left, top, to.height() / planes,
                                        scoring.has_pivot() ? ItemPointer<const u8>(pattern) : ItemPointer<const u8>(),
                                        SinkRows(to)});
    };
    if (is_of_bytes && from.channels() == 1)
      return pad(from, to, {.left = left, .top = top, .border = Border::constant}, stream);
    is_of_bytes ? run(u8{}) : run(double{});
  };

  const Image pattern_planes = temporary({is_of_bytes ? round_up(width, 4) : width, height * planes}, sample);
  make_planes(pattern, 0, 0, pattern_planes);
  const Temporary<double> pattern_sums = sum_planes(pattern_planes, pattern.size(), planes, stream);
  const detail::Spacing of_sums = spacing_for(stream, planes * s64{sizeof(double)});

  const Type sum_type =
      is_of_bytes && width * height * (planes / results) * 255 * 255 <= kHighest<u32> ? Type::u32 : Type::f64;
  MatchJob job{scoring,
               sources,
               {},
               dst.height() + height - 1 + kMatchSlack.height,
               SourceRows(pattern_planes),
               static_cast<int>(width),
               static_cast<int>(height),
               is_of_bytes,
               sum_type,
               {},
               {},
               {},
               ItemPointer<const double>(pattern_sums.data(), of_sums.image_step, of_sums.plane_step),
               pattern_sums.count() / 2,
               results,
               planes / results,
               SinkRows(dst),
               dst.size(),
               dst.type(),
               dst.channels()};
  if (!device.is_cuda()) return cpu::match(job, pattern_planes);

  Image source_planes;
  if (is_of_bytes || !transforms) {
    source_planes = temporary({dst.width() + width - 1 + kMatchSlack.width, job.plane_rows * planes}, sample);
    make_planes(src, lead.x, lead.y, source_planes);
    job.planes = SourceRows(source_planes);
  }
  Image squares;
  Image sums;
  std::optional<StoredWindowMoments> stored;
  if (is_of_bytes) {
    const auto integrated = [&](bool of_squares) {
      Image result = temporary({source_planes.width() + 1, source_planes.height() + 1}, sum_type);
      integral(source_planes, result, {of_squares}, stream);
      return result;
    };
    squares = integrated(true);
    if (scoring.centred != 0) sums = integrated(false);
    job.sums = SourceRows(scoring.centred != 0 ? sums : squares);
    job.squares = SourceRows(squares);
  } else if (scoring.needs_moments() || (transforms && transforms->digits == 0)) {
    job.windows = stored.emplace(sources.src, pattern.size(), dst.size(), device, stream).moments;
  }
  on_gpu(device, [&] {
    transforms ? cuda::match_by_transforms(job, windows, *transforms, pattern_planes, stream)
               : cuda::match(job, stream);
  });
}

struct MatchTemplate {
  void check(const Check& check, const Task& task) const {
    const Argument src{"src", task.src[0]};
    const Argument pattern{"pattern", task.src[1]};
    const Argument dst{"dst", task.dst[0]};
    check.type_among(src, RealTypes::kTypes);
    check.type_among(dst, RealTypes::kTypes);
    check.same_format(src, pattern);
    if (dst.view.channels() != 1) check.same_channels(src, dst);
    check.alpha(dst, options.keep_alpha);
    check.enumerator("options.method", options.method, MatchMethod::normalized_squared_distance);
    check.enumerator("options.extent", options.extent, MatchExtent::full);
    check.shift("options.shift", options.shift);
    const auto [width, height] = pattern.view.size();
    if (pattern.view.empty() || larger(width, height) > kMaxPatternLength)
      check.fail(ErrorCode::size, "pattern is ", pattern.view.size(), ", but must have from 1 to ", kMaxPatternLength,
                 " pixels a side");
    const int growth = static_cast<int>(options.extent) - 1;
    const Size size{src.view.width() + growth * (width - 1), src.view.height() + growth * (height - 1)};
    if (options.extent == MatchExtent::valid && (size.width < 1 || size.height < 1))
      check.fail(ErrorCode::size, "pattern is ", pattern.view.size(), ", which does not fit in src's ",
                 src.view.size());
    if (dst.view.size() != size) check.fail(ErrorCode::size, "`dst` is ", dst.view.size(), ", but must be ", size);
  }

  void run(const Task& task) const {
    const ImageView& dst = task.dst[0];
    if (!overlap(task.src[0], dst) && !overlap(task.src[1], dst))
      return match(task.src[0], task.src[1], dst, options, late_shift, task.stream);
    // Scores are written while pixels are still to be read.
    const auto saved = [&](const ConstImageView& view) {
      Image twin = Image::temporary(view.size(), view.type(), view.channels(), task.device, task.stream);
      copy(view, twin, {}, task.stream);
      return twin;
    };
    match(saved(task.src[0]), saved(task.src[1]), dst, options, late_shift, task.stream);
  }

  MatchOptions options;
  std::optional<int> late_shift;
};

void submit_match(const ConstImageBatch& src, const ConstImageBatch& pattern, const ImageBatch& dst,
                  const MatchTemplate& operation, Stream stream) {
  const bool needs_pixels = all_channels(dst.stack()) == 1 || operation.options.keep_alpha;
  submit({.name = "match_template",
          .channels = needs_pixels ? Channels::interleaved : Channels::independent,
          .checks_overlap = true,
          .keeps = operation.options.keep_alpha},
         operation, {{"src", src}, {"pattern", pattern}}, {{"dst", dst}}, stream);
}

}  // namespace

void match_template(const ConstImageBatch& src, const ConstImageBatch& pattern, const ImageBatch& dst,
                    const MatchOptions& options, Stream stream) {
  submit_match(src, pattern, dst, {options, {}}, stream);
}

void detail::match_whole_scores(const ConstImageView& src, const ConstImageView& pattern, const ImageView& dst,
                                const MatchOptions& options, int late_shift, Stream stream) {
  submit_match(src, pattern, dst, {options, late_shift}, stream);
}

}  // namespace opp
