#pragma once

// Frames of noise, whose samples are found without the library's table of formats.

#include <algorithm>
#include <array>

#include "support/harness.hpp"

namespace opp::test {

using Quad = std::array<Number, 4>;

/// What a frame holds.
struct Samples {
  /// A pixel's components in the order of their model: R, G, B and alpha; Y, U and V; and so on.
  Quad pixel(Index x, Index y) const {
    using enum PixelFormat;
    const auto of_block = [&](int plane, int c) { return planes[plane].at(x / block.width, y / block.height, c); };
    const auto of_pair = [&](int place) { return planes[0].at((x & ~1) + place / 2, y, place % 2); };
    if (format == nv12 || format == p010 || format == p016)
      return {planes[0].at(x, y, 0), of_block(1, 0), of_block(1, 1)};
    if (format == nv21) return {planes[0].at(x, y, 0), of_block(1, 1), of_block(1, 0)};
    if (format == yv12) return {planes[0].at(x, y, 0), of_block(2, 0), of_block(1, 0)};
    if (format >= i420 && format <= i444) return {planes[0].at(x, y, 0), of_block(1, 0), of_block(2, 0)};
    if (format == yuyv) return {planes[0].at(x, y, 0), of_pair(1), of_pair(3)};
    if (format == yvyu) return {planes[0].at(x, y, 0), of_pair(3), of_pair(1)};
    if (format == uyvy) return {planes[0].at(x, y, 1), of_pair(0), of_pair(2)};
    Quad result{};
    const int channels = planes[0].channels;
    for (int c = 0; c < channels * std::ssize(planes); ++c) result[c] = planes[c / channels].at(x, y, c % channels);
    if (format == bgr || format == bgra) std::swap(result[0], result[2]);
    return result;
  }

  PixelFormat format;
  Size block;
  std::vector<Pixels> planes;
};

class TestFrame {
 public:
  /// Floats are from 0 to 1. A format of one plane has its channels apart now and then. p010 and p016 are always u16.
  TestFrame(PixelFormat format, Size size, Type wanted, Device device, Random& random, int bits = 16)
      : format(format), size(size), type(name_of(format)[0] == 'p' ? Type::u16 : wanted) {
    using enum PixelFormat;
    const bool paired = format >= yuyv && format <= yvyu;
    block = {format == i411                                 ? 4
             : (format >= nv12 && format <= i422) || paired ? 2
                                                            : 1,
             format >= nv12 && format <= yv12 ? 2 : 1};
    components = format == gray || format >= bayer_rggb ? 1 : format == rgba || format == bgra ? 4 : 3;
    const Size chroma{(size.width + block.width - 1) / block.width, (size.height + block.height - 1) / block.height};
    const Index top = type == Type::u8 ? 255 : format == p010 ? 1023 : (1 << bits) - 1;
    const auto add = [&](Size extent, int channels) {
      const auto sample = [&](Index /*x*/, Index /*y*/, int /*c*/) -> Number {
        return is_integer(type) ? random.between(0, top) * (format == p010 ? 64 : 1)
                                : round_to(type, random.real(0, 1));
      };
      planes.emplace_back(Pixels::from(extent, channels, sample), type, device, random);
    };
    if (paired) {
      add({2 * chroma.width, size.height}, 2);
    } else if (format >= nv12 && format <= p016) {
      add(size, 1);
      add(chroma, 2);
    } else if ((format >= i420 && format <= i444) || random.chance(4)) {
      for (int c = 0; c < components; ++c) add(c == 0 ? size : chroma, 1);
    } else {
      add(size, components);
    }
    point_at_planes();
  }

  TestFrame copied_to(Device device, Random& random) const { return {*this, device, random}; }

  Samples read() const {
    Samples samples{format, block, {}};
    for (const TestImage& plane : planes) samples.planes.push_back(plane.read());
    return samples;
  }

  PixelFormat format;
  Size size;
  Type type;
  /// The pixels that share a sample of U and V.
  Size block;
  int components = 0;
  std::vector<TestImage> planes;
  Frame frame;

 private:
  TestFrame(const TestFrame& other, Device device, Random& random)
      : format(other.format), size(other.size), type(other.type), block(other.block), components(other.components) {
    for (const TestImage& plane : other.planes) planes.emplace_back(plane.read(), type, device, random);
    point_at_planes();
  }

  void point_at_planes() {
    std::array<ImageView, 4> views;
    std::ranges::copy(planes, views.begin());
    frame = {format, views[0], views[1], views[2], views[3]};
  }
};

}  // namespace opp::test
