// A decoded video frame becomes a network's input, on a GPU if there is one.

#include <cstdint>
#include <cstdio>
#include <opp/opp.hpp>
#include <vector>

int main() try {
  // A white NV12 frame in the caller's own memory.
  std::vector<std::uint8_t> y(std::size_t{1920} * 1080, 235);
  std::vector<std::uint8_t> uv(std::size_t{1920} * 540, 128);

  const opp::Device device = opp::Device::best();
  const opp::OwnedStream stream(device);
  const opp::Image luma({1920, 1080}, opp::Type::u8, 1, device);
  const opp::Image chroma({960, 540}, opp::Type::u8, 2, device);
  opp::copy(opp::ImageView(y.data(), luma.size(), 1920, opp::Type::u8, 1), luma, {}, stream);
  opp::copy(opp::ImageView(uv.data(), chroma.size(), 1920, opp::Type::u8, 2), chroma, {}, stream);

  const opp::Signal input(std::int64_t{3} * 640 * 640, opp::Type::f32, device);
  const opp::TensorView tensor{.data = input.data(), .size = {640, 640}, .device = device};
  opp::preprocess({opp::PixelFormat::nv12, luma, chroma}, tensor, {.color = {opp::ColorMatrix::bt709()}, .fill = 51},
                  stream);

  std::vector<float> column(640);
  opp::copy(tensor.plane(0, 0).crop({0, 0, 1, 640}), opp::ImageView(column.data(), {1, 640}, 4, opp::Type::f32, 1), {},
            stream);
  stream.synchronize();
  std::printf("letterbox %.1f, picture %.1f\n", column[0], column[320]);
  return 0;
} catch (const opp::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
