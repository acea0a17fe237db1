#include "ops/color/color.hpp"

#include <list>

#include "opp/geometry.hpp"
#include "opp/memory.hpp"
#include "ops/color/demosaic.hpp"
#include "ops/color/operation.hpp"
#include "ops/color/raw.hpp"
#include "ops/color/work.hpp"

namespace opp {
namespace {

constexpr const char* kName = "convert_color";

/// A conversion that may need pictures in between.
class Conversion {
 public:
  Conversion(const ColorOptions& options, Stream stream) : options_(options), stream_(stream) {}

  void run(PixelFormat src_format, Picture src, PixelFormat dst_format, const Picture& dst) {
    ColorSide from = side_of(src_format, src, options_.src_bits);
    const ColorSide to = side_of(dst_format, dst, options_.dst_bits);
    if (is_raw(options_)) {
      if (from.model == ColorModel::gray && to.model == ColorModel::gray && dst.type() == Type::u16)
        return unpack_raw(src.planes[0], detail::writable(dst.planes[0]), options_, to.depth.bits, stream_);
      // With no black level the samples keep their values, so that packing changes no result.
      from.depth = {Type::u16, options_.black_level != 0 ? 16 : sample_bits(src.type(), options_), 0};
      const ImageView levels =
          temporaries_.emplace_back(Image::temporary(src.size, Type::u16, 1, src.device(), stream_));
      unpack_raw(src.planes[0], levels, options_, from.depth.bits, stream_);
      src.planes[0] = levels;
    }
    if (from.model == ColorModel::mosaic) {
      const bool is_plain =
          to.model == ColorModel::rgb && dst.arrangement.packing == Packing::interleaved && !options_.keep_alpha;
      const auto white = static_cast<u32>(from.depth.top());
      const DemosaicOptions demosaicing{.method = options_.demosaicing, .white = white, .alpha = white};
      if (is_plain && src.type() == Type::u16 && dst.type() == Type::u8 && dst.device().is_cuda() &&
          !is_recorded(dst.planes[0]) && !options_.truncate) {
        return demosaic_to_bytes({src_format, src.planes[0]}, {dst_format, detail::writable(dst.planes[0])},
                                 demosaicing, static_cast<float>(255.0 / white), stream_);
      }
      const bool direct = is_plain && src.type() == dst.type() && from.depth.bits == to.depth.bits;
      const Picture rgb = direct ? dst : temporary({}, src);
      demosaic({src_format, src.planes[0]}, {direct ? dst_format : PixelFormat::rgb, detail::writable(rgb.planes[0])},
               demosaicing, stream_);
      if (direct) return;
      src = rgb;
      from.model = ColorModel::rgb;
    }
    const Arrangement& wanted = dst.arrangement;
    const bool filters = options_.chroma_filter == ChromaFilter::linear &&
                         (src.arrangement.shift_x != wanted.shift_x || src.arrangement.shift_y != wanted.shift_y);
    if (filters && src.arrangement.is_subsampled()) {
      if (src.arrangement.packing == Packing::pairs)
        src = mapped(src, from, temporary({Packing::planar, 3, {0, 1, 2}, 1}, src), from);
      src = from.model == to.model ? resampled(src, wanted.shift_x, wanted.shift_y) : resampled(src, 0, 0);
    } else if (filters) {
      src = resampled(mapped(src, from, temporary({Packing::planar}, dst), to), wanted.shift_x, wanted.shift_y);
      from = to;
    }
    mapped(src, from, dst, to);
  }

 private:
  ImageView plane(const PlaneShape& shape, const Picture& like) {
    return temporaries_.emplace_back(Image::temporary(shape.size, like.type(), shape.channels, like.device(), stream_));
  }

  Picture temporary(const Arrangement& arrangement, const Picture& like) {
    Picture picture{arrangement, like.size, {}};
    for (int p = 0; p < arrangement.planes(); ++p) picture.planes[p] = plane(arrangement.shape(like.size, p), like);
    return picture;
  }

  Picture mapped(const Picture& src, const ColorSide& from, const Picture& dst, const ColorSide& to) const {
    ColorOptions options = options_;
    const bool follows_size = matrix_follows_size(options, from.model, to.model);
    if (follows_size) options.matrix = ColorMatrix::for_frame(dst.size);
    const auto make = [&]<class Real>(Real) { return conversion_program<Real>(from, to, options); };
    run_colors(
        {kName, program_between(src.type(), dst.type(), make), options.keep_alpha && dst.arrangement.components == 4,
         options.chroma_filter != ChromaFilter::point, follows_size},
        src, dst, stream_);
    return dst;
  }

  /// The same picture with another resolution of chroma, which has planes of its own.
  Picture resampled(const Picture& src, int shift_x, int shift_y) {
    const auto sampling = [](int from, int to, bool centered) {
      const double step = std::ldexp(1.0, to - from);
      return AxisSampling{centered ? (step - 1) / 2 : 0, step};
    };
    const ChromaSiting siting = options_.chroma_siting;
    ResizeOptions resizing;
    resizing.antialias = shift_x > src.arrangement.shift_x || shift_y > src.arrangement.shift_y;
    resizing.sampling = {sampling(src.arrangement.shift_x, shift_x, siting == ChromaSiting::center),
                         sampling(src.arrangement.shift_y, shift_y, siting != ChromaSiting::top_left)};
    Picture result = src;
    result.arrangement.shift_x = shift_x;
    result.arrangement.shift_y = shift_y;
    for (int p = 1; p < src.arrangement.planes(); ++p) {
      result.planes[p] = plane(result.arrangement.shape(src.size, p), src);
      resize(src.planes[p], detail::writable(result.planes[p]), resizing, stream_);
    }
    return result;
  }

  const ColorOptions& options_;
  Stream stream_;
  std::list<Image> temporaries_;
};

struct ConvertColor {
  std::pair<Picture, Picture> check(const Check& check, const Task& task) const {
    return check_conversion(check, task, src_format, dst_format, options);
  }

  void run(const Task& task, const std::pair<Picture, Picture>& pictures) const {
    convert_picture(src_format, pictures.first, dst_format, pictures.second, options, task.stream);
  }

  PixelFormat src_format;
  PixelFormat dst_format;
  ColorOptions options;
};

}  // namespace

ColorSide side_of(PixelFormat format, const Picture& picture, int bits) {
  const Type type = picture.type();
  const Depth depth = format == PixelFormat::p010 ? Depth(type, 10, 6)
                      : type == Type::u16         ? Depth(type, bits, 0)
                                                  : Depth(type);
  return {facts_of(format).model, depth, picture.arrangement.components == 4};
}

std::pair<Picture, Picture> check_conversion(const Check& check, const Task& task, PixelFormat src_format,
                                             PixelFormat dst_format, const ColorOptions& options) {
  Picture from = check_frame(check, "src", frame_of(src_format, task.src));
  Picture to = check_frame(check, "dst", frame_of(dst_format, task.dst));
  const Argument src{"src", from.planes[0]};
  const Argument dst{"dst", to.planes[0]};
  const bool from_mosaic = facts_of(src_format).model == ColorModel::mosaic;
  check.type_among(src, std::span(kColorTypesWithDouble).first(from_mosaic ? 2 : std::size(kColorTypesWithDouble)));
  check.type_among(dst, kColorTypesWithDouble);
  if (facts_of(dst_format).model == ColorModel::mosaic)
    check.fail(ErrorCode::option, "`dst` is ", name_of(dst_format), ", but a mosaic can only be the source");
  check_color_options(check, options);
  check_raw(check, "src", src_format, options, from);
  if (to.arrangement.components != 4) check.alpha(dst, options.keep_alpha);
  for (auto [paired, other] : {std::pair{&from, &to}, {&to, &from}}) {
    if (paired->arrangement.packing == Packing::pairs && paired->size.width == other->size.width + 1)
      --paired->size.width;
  }
  if (from.size != to.size && options.packing != RawPacking::none)
    check.fail(ErrorCode::size, "`src` packs ", from.size, " pixels, but `dst` is ", to.size);
  if (from.size != to.size) check.same_size(src, dst);
  // submit() lets any plane take the place of any other.
  const Arrangement& a = from.arrangement;
  const Arrangement& b = to.arrangement;
  const bool are_alike = !from_mosaic && a.packing == b.packing && a.shift_x == b.shift_x && a.shift_y == b.shift_y;
  for (int d = 0; d < b.planes(); ++d) {
    for (int s = 0; s < a.planes(); ++s) {
      if ((s != d || !are_alike) && coincide(from.planes[s], to.planes[d]))
        check.disjoint({Name("src").plane(s), from.planes[s]}, {Name("dst").plane(d), to.planes[d]});
    }
  }
  return {from, to};
}

void convert_picture(PixelFormat src_format, const Picture& src, PixelFormat dst_format, const Picture& dst,
                     const ColorOptions& options, Stream stream) {
  Conversion(options, stream).run(src_format, src, dst_format, dst);
}

void convert_color(const ConstFrameBatch& src, const FrameBatch& dst, const ColorOptions& options, Stream stream) {
  submit(color_traits(kName, options.keep_alpha), Composite<ConvertColor>{{src.format(), dst.format(), options}},
         planes_of("src", src), planes_of("dst", dst), stream);
}

}  // namespace opp
