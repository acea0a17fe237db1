#include <memory>
#include <random>
#include <vector>

#include "harness.hpp"

namespace opp::bench {
namespace {

using Reader = std::function<void(const ConstImageView& src, const ImageView& dst, Precision precision, Stream stream)>;

/// A map that undoes a barrel distortion, or one of random positions.
std::shared_ptr<Image> make_map(bool random, Device device) {
  const Image host(k4K, Type::f32, 2);
  std::minstd_rand engine;
  const auto width = static_cast<float>(k4K.width);
  const auto height = static_cast<float>(k4K.height);
  for (int y = 0; y < k4K.height; ++y) {
    for (std::int64_t x = 0; x < k4K.width; ++x) {
      const float u = static_cast<float>(x) - width / 2;
      const float v = static_cast<float>(y) - height / 2;
      const float scale = 1 - 0.2F * (u * u + v * v) / (width * width);
      host.row<float>(y)[2 * x] =
          random ? std::uniform_real_distribution(0.0F, width - 1)(engine) : width / 2 + u * scale;
      host.row<float>(y)[2 * x + 1] =
          random ? std::uniform_real_distribution(0.0F, height - 1)(engine) : height / 2 + v * scale;
    }
  }
  auto map = std::make_shared<Image>(k4K, Type::f32, 2, device);
  copy(host, *map);
  synchronize(device);
  return map;
}

Reader remapping(bool random) {
  // The map is made at the first call on a device, which is not timed.
  const auto map = std::make_shared<std::shared_ptr<Image>>();
  return [=](const ConstImageView& src, const ImageView& dst, Precision precision, Stream stream) {
    if (*map == nullptr || (*map)->device() != dst.device()) *map = make_map(random, dst.device());
    remap(src, dst, {**map}, {.precision = precision}, stream);
  };
}

TexelArray array_of(const ImageView& image) {
  TexelArray array({image.width(), image.height()}, image.type(), image.channels(), image.device());
  copy(image, array);
  return array;
}

/// Times an operation from each kind of source.
void add_for_sources(const std::string& name, Shape src, Shape dst, const Reader& reader, bool can_be_fast) {
  const auto from = [&](const std::string& kind, Precision precision, const auto& make_source) {
    add_prepared("texture/" + name + "/" + label(src.type, src.channels) + "/" + kind, src, dst,
                 [=](const ImageView& image, const ImageView& to) {
                   return [=, source = make_source(image)](Stream stream) { reader(source, to, precision, stream); };
                 });
  };
  const auto pitched = [](const ImageView& image) { return Texture(image); };
  const auto texture = [](const ImageView& image) { return Texture(array_of(image)); };
  from("pointer", Precision::exact, [](const ImageView& image) { return image; });
  from("array_texture", Precision::exact, texture);
  from("bare_array", Precision::exact, array_of);
  if (!can_be_fast) return;
  from("pitched_texture_fast", Precision::fast, pitched);
  from("array_texture_fast", Precision::fast, texture);
}

}  // namespace

void add_warps() {
  for (const auto& [type, channels] : {std::pair{Type::u8, 1}, {Type::u8, 3}, {Type::u16, 4}, {Type::f32, 3}}) {
    const Shape shape{k4K, type, channels};
    for (const auto& [name, filter] : {std::pair{"nearest", Filter::nearest},
                                       {"linear", Filter::linear},
                                       {"cubic", Filter::cubic},
                                       {"lanczos3", Filter::lanczos3}}) {
      const WarpOptions options{.filter = filter};
      add(std::string("rotate/") + name + "/" + label(type, channels), shape, shape,
          [=](auto src, auto dst, Stream stream) { rotate(src, dst, 15, options, stream); });
    }
    add("rotate/linear/mirrored_border/" + label(type, channels), shape, shape,
        [](auto src, auto dst, Stream stream) { rotate(src, dst, 15, {.border = Border::mirror}, stream); });
    for (const bool unaligned : {false, true})
      add(
          "mirror/" + label(type, channels), shape, shape,
          [](auto src, auto dst, Stream stream) { mirror(src, dst, Flip::left_right, {}, stream); }, unaligned);
  }
  add_prepared("warp_batch/64_faces/u8x3", {k4K, Type::u8, 3}, {{112, 112 * 64}, Type::u8, 3},
               [](const ImageView& src, const ImageView& dst) {
                 std::vector<WarpItem> faces(64);
                 for (int i = 0; i < 64; ++i)
                   faces[i] = {src, dst.crop({0, 112 * i, 112, 112}),
                               Transform::translation(200 + 50 * i, 200 + 20 * i) * Transform::rotation(i - 32)};
                 return [=](Stream stream) { warp_back_batch(faces, {}, stream); };
               });
}

void add_textures() {
  const Reader resizing = [](const ConstImageView& src, const ImageView& dst, Precision /*precision*/, Stream stream) {
    resize(src, dst, {.antialias = false}, stream);
  };
  const Reader lens = remapping(false);
  const Reader scattered = remapping(true);
  for (const int channels : {4, 1}) {
    const Shape shape{k4K, Type::u8, channels};
    add_for_sources("resize_down", shape, {{1600, 900}, Type::u8, channels}, resizing, false);
    add_for_sources("resize_up", {{1920, 1080}, Type::u8, channels}, shape, resizing, false);
    for (const int degrees : {1, 15, 45, 89}) {
      const Reader rotating = [=](const ConstImageView& src, const ImageView& dst, Precision precision, Stream stream) {
        rotate(src, dst, degrees, {.precision = precision}, stream);
      };
      add_for_sources("rotate_" + std::to_string(degrees), shape, shape, rotating, true);
    }
    add_for_sources("remap_lens", shape, shape, lens, true);
    add_for_sources("remap_random", shape, shape, scattered, true);
    add_for_sources(
        "copy", shape, shape,
        [](const ConstImageView& src, const ImageView& dst, Precision /*precision*/, Stream stream) {
          copy(src, dst, {}, stream);
        },
        false);

    const std::string suffix = label(Type::u8, channels);
    add_prepared("texture/copy_into_array/" + suffix, shape, shape, [](const ImageView& src, const ImageView& dst) {
      return [=, surface = Surface(array_of(dst))](Stream stream) { copy(src, surface, {}, stream); };
    });
    add("texture/make_and_destroy/" + suffix, shape, shape,
        [](auto src, auto /*dst*/, Stream /*stream*/) { const Texture texture(src); });
  }
}

}  // namespace opp::bench
