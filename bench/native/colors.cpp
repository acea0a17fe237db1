#include <memory>

#include "harness.hpp"

namespace opp::bench {
namespace {

struct Side {
  PixelFormat format;
  Type type = Type::u8;

  /// One image that has the bytes of all planes.
  Shape shape() const {
    if (plane_shape(format, k4K, 1).channels == 0) return {k4K, type, plane_shape(format, k4K, 0).channels};
    return {{k4K.width, k4K.height * 3 / 2}, type, 1};
  }

  /// For planes of U and V, each row of the image holds one of each.
  Frame frame(const ImageView& rows) const {
    const auto [size, channels] = plane_shape(format, k4K, 1);
    if (channels == 0) return {format, rows};
    const auto chroma = [&](std::int64_t left) {
      return ImageView(rows.row(k4K.height) + left * size_of(type), {k4K.width / 2, k4K.height / 2}, rows.step(), type,
                       plane_shape(format, k4K, 1).channels, rows.device());
    };
    return {format, rows.crop({0, 0, k4K.width, k4K.height}), chroma(0),
            channels == 1 ? chroma(size.width) : ImageView()};
  }

  std::string name() const { return std::string(name_of(format)).append("_").append(name_of(type)); }
};

void add_conversion(Side from, Side to, const ColorOptions& options = {}, const char* suffix = "",
                    bool unaligned = false) {
  add(
      std::string("color/").append(from.name()).append("_to_").append(to.name()).append(suffix), from.shape(),
      to.shape(),
      [=](auto src, auto dst, Stream stream) { convert_color(from.frame(src), to.frame(dst), options, stream); },
      unaligned);
}

/// An operation with a table of noise, which is taken from the source.
template <class Operation>
void add_table(const std::string& name, Shape src, Shape dst, Size size, int channels, const Operation& operation) {
  add_prepared(name, src, dst, [=](const ImageView& from, const ImageView& to) {
    const auto table = std::make_shared<Image>(size, to.type(), channels, to.device());
    copy(ConstImageView(from.data(), size, size.width * channels * size_of(to.type()), to.type(), channels,
                        from.device()),
         *table);
    return [=](Stream stream) { operation(from, *table, to, stream); };
  });
}

}  // namespace

void add_colors() {
  using enum PixelFormat;
  for (const bool unaligned : {false, true}) {
    add_conversion({nv12}, {rgb}, {}, "", unaligned);
    add_conversion({rgb}, {i420}, {}, "", unaligned);
    add_conversion({bayer_rggb}, {rgb}, {}, "", unaligned);
  }
  for (const PixelFormat format : {gray, nv12, yuyv, hsv, lab}) add_conversion({rgb}, {format});
  for (const PixelFormat format : {i420, uyvy, hsv, lab}) add_conversion({format}, {bgra});
  add_conversion({nv12}, {i420});
  add_conversion({nv12}, {rgb}, {.chroma_filter = ChromaFilter::linear}, "/linear");
  add_conversion({p010, Type::u16}, {rgb});
  add_conversion({p010, Type::u16}, {rgb, Type::f16});
  add_conversion({rgba, Type::f32}, {p010, Type::u16});
  add_conversion({bayer_rggb, Type::u16}, {rgb, Type::u16});
  for (const Type type : {Type::u8, Type::u16, Type::f32}) {
    const Shape shape{k4K, type, 3};
    add("color/twist/" + label(type, 3), shape, shape, [](auto src, auto dst, Stream stream) {
      twist_color(src, dst, {{{{0.4, 0.7, 0.2}, {0.3, 0.6, 0.1}, {0.2, 0.5, 0.1}}}}, {}, stream);
    });
    add("color/to_linear/" + label(type, 3), shape, shape,
        [](auto src, auto dst, Stream stream) { to_linear(src, dst, {}, stream); });
  }
  const Shape bytes{k4K, Type::u8, 3};
  const Shape words{k4K, Type::u16, 1};
  const auto look_up = [](auto src, const Image& table, auto dst, Stream stream) {
    lookup(src, table, dst, {}, stream);
  };
  add_table("color/lookup/u8x3", bytes, bytes, {256, 1}, 3, look_up);
  add_table("color/lookup/u16x1", words, words, {4096, 1}, 1, look_up);
  add_table("color/lookup/palette", {k4K, Type::u8, 1}, bytes, {256, 1}, 3, look_up);
  add_table("color/lookup/cube", bytes, bytes, {17, 289}, 3,
            [](auto src, const Image& cube, auto dst, Stream stream) { lookup_3d(src, cube, dst, {}, stream); });
}

}  // namespace opp::bench
