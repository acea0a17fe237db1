#include <vector>

#include "harness.hpp"

namespace opp::bench {

void add_pointwise() {
  const Shape rgb{k4K, Type::u8, 3};
  const Shape floats{k4K, Type::f32, 3};
  for (const bool unaligned : {false, true}) {
    add("copy/u8x3", rgb, rgb, [](auto src, auto dst, Stream stream) { copy(src, dst, {}, stream); }, unaligned);
    for (const Type type : {Type::f32, Type::u16, Type::f16}) {
      add(
          "convert/u8x3_to_" + label(type, 3), rgb, {k4K, type, 3},
          [](auto src, auto dst, Stream stream) { convert(src, dst, {}, stream); }, unaligned);
    }
    for (const Shape shape : {rgb, floats}) {
      add(
          "multiply/" + label(shape.type, 3), shape, shape,
          [](auto src, auto dst, Stream stream) { multiply(src, {2, 3, 4}, dst, {}, stream); }, unaligned);
    }
    add(
        "pad/u8x3", {{3808, 2128}, Type::u8, 3}, rgb,
        [](auto src, auto dst, Stream stream) { pad(src, dst, {.left = 16, .top = 16, .value = 114}, stream); },
        unaligned);
    const auto split = [](const ImageView& src, const ImageView& dst, Stream stream) {
      const auto plane = [&](int c) { return dst.crop({0, c * src.height(), src.width(), src.height()}); };
      split_channels(src, {plane(0), plane(1), plane(2)}, stream);
    };
    add("split_channels/u8x3", rgb, {{k4K.width, 3 * k4K.height}, Type::u8, 1}, split, unaligned);
  }
}

void add_geometry() {
  const std::vector<std::pair<std::string, ResizeOptions>> filters = {{"nearest", {Filter::nearest}},
                                                                      {"linear", {Filter::linear, false}},
                                                                      {"cubic", {Filter::cubic, false}},
                                                                      {"lanczos3", {Filter::lanczos3, false}},
                                                                      {"area", {Filter::area}},
                                                                      {"linear_antialias", {Filter::linear, true}},
                                                                      {"lanczos3_antialias", {Filter::lanczos3, true}}};
  for (const auto& [name, options] : filters) {
    const Operation operation = [options](auto src, auto dst, Stream stream) { resize(src, dst, options, stream); };
    for (const auto& [type, channels] : {std::pair{Type::u8, 3}, {Type::u8, 1}, {Type::u16, 4}, {Type::f32, 3}}) {
      add("resize_down/" + name + "/" + label(type, channels), {k4K, type, channels}, {{1600, 900}, type, channels},
          operation);
      add("resize_up/" + name + "/" + label(type, channels), {{1920, 1080}, type, channels}, {k4K, type, channels},
          operation);
    }
    add("resize_up/" + name + "/u8x3", {{1920, 1080}, Type::u8, 3}, {k4K, Type::u8, 3}, operation, true);
  }
  // What a call itself costs.
  add("resize_tiny/linear/u8x3", {{16, 16}, Type::u8, 3}, {{8, 8}, Type::u8, 3},
      [](auto src, auto dst, Stream stream) { resize(src, dst, {.antialias = false}, stream); });
  for (const Type type : {Type::u8, Type::f32}) {
    add_prepared("resize_batch/64_crops_antialias/" + label(type, 3), {k4K, type, 3}, {{224, 224 * 64}, type, 3},
                 [](const ImageView& src, const ImageView& dst) {
                   std::vector<ImagePair> crops(64);
                   for (int i = 0; i < 64; ++i)
                     crops[i] = {src.crop({40 * i, 20 * i, 900 - 10 * i, 300 + 8 * i}),
                                 dst.crop({0, 224 * i, 224, 224})};
                   return [=](Stream stream) { resize_batch(crops, {.antialias = true}, stream); };
                 });
  }
}

void add_frames() {
  const Shape nv12{{k4K.width, k4K.height * 3 / 2}, Type::u8, 1};
  const auto frame_of = [](const ImageView& rows) {
    const ImageView chroma(rows.row(k4K.height), {k4K.width / 2, k4K.height / 2}, rows.step(), Type::u8, 2,
                           rows.device());
    return ConstFrame(PixelFormat::nv12, rows.crop({0, 0, k4K.width, k4K.height}), chroma);
  };
  for (const bool antialias : {false, true}) {
    for (const Type type : {Type::f32, Type::f16}) {
      const PreprocessOptions options{.color = {ColorMatrix::bt709()},
                                      .resize = {.antialias = antialias},
                                      .fill = 114,
                                      .scale = 1,
                                      .mean = {124, 116, 104},
                                      .stddev = {58, 57, 57}};
      const auto operation = [=](const ImageView& src, const ImageView& dst, Stream stream) {
        preprocess(frame_of(src), {dst.data(), 1, 3, {640, 640}, type, dst.device()}, options, stream);
      };
      add(std::string("preprocess/nv12_to_640_") + name_of(type) + (antialias ? "/antialias" : ""), nv12,
          {{640, 1920}, type, 1}, operation);
    }
  }
}

}  // namespace opp::bench
