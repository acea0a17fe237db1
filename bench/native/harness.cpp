#include "harness.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <random>
#include <vector>

namespace opp::bench {
namespace {

Image noise(Shape shape, Device device) {
  const Image bytes(shape.size, Type::u8, shape.channels, Device::cpu(), {.packed = true});
  std::generate_n(bytes.row<std::uint8_t>(0), bytes.row_bytes() * bytes.height(), std::minstd_rand());
  const Image on_device(shape.size, Type::u8, shape.channels, device);
  copy(bytes, on_device);
  Image image(shape.size, shape.type, shape.channels, device, {.packed = true});
  convert(on_device, image);
  synchronize(device);
  return image;
}

void run(benchmark::State& state, Device device, Shape src, Shape dst, const Preparation& prepare, bool unaligned) {
  // A GPU goes round several pairs of images, so that none is still in its cache.
  const int pairs = device.is_cuda() ? 12 : 1;
  const int margin = unaligned ? 1 : 0;
  std::vector<Image> images;
  std::vector<ImageView> views;
  for (int i = 0; i < 2 * pairs; ++i) {
    const auto [size, type, channels] = i % 2 == 0 ? src : dst;
    const Shape whole{{size.width + margin, size.height}, type, channels};
    images.push_back(i < 2 ? noise(whole, device) : Image(whole.size, type, channels, device, {.packed = true}));
    if (i >= 2) copy(images[i % 2], images[i]);
    views.push_back(images[i].crop({margin, 0, size.width, size.height}));
  }
  std::vector<Call> prepared;
  for (std::size_t i = 0; i < views.size(); i += 2) prepared.push_back(prepare(views[i], views[i + 1]));
  synchronize(device);

  const OwnedStream stream(device);
  const int calls = device.is_cuda() ? 8 * pairs : 1;
  const auto run_calls = [&] {
    for (int i = 0; i < calls; ++i) prepared[i % pairs](stream);
    stream.synchronize();
  };
  run_calls();
  while (state.KeepRunningBatch(calls)) run_calls();
  state.SetBytesProcessed(state.iterations() *
                          (views[0].row_bytes() * src.size.height + views[1].row_bytes() * dst.size.height));
}

}  // namespace

std::string label(Type type, int channels) {
  return std::string(name_of(type)).append("x").append(std::to_string(channels));
}

void add(const std::string& name, Shape src, Shape dst, const Operation& operation, bool unaligned) {
  const auto bind = [=](const ImageView& from, const ImageView& to) {
    return [=](Stream stream) { operation(from, to, stream); };
  };
  add_prepared(name, src, dst, bind, unaligned);
}

void add_prepared(const std::string& name, Shape src, Shape dst, const Preparation& prepare, bool unaligned) {
  std::vector<Device> devices{Device::cpu()};
  if (cuda_device_count() > 0) devices.push_back(Device::best());
  for (const Device device : devices) {
    const std::string full_name = (device.is_cuda() ? "cuda/" : "cpu/") + name + (unaligned ? "/unaligned" : "");
    benchmark::RegisterBenchmark(full_name.c_str(), run, device, src, dst, prepare, unaligned)
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
  }
}

}  // namespace opp::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  opp::bench::add_pointwise();
  opp::bench::add_operands();
  opp::bench::add_geometry();
  opp::bench::add_frames();
  opp::bench::add_colors();
  opp::bench::add_filters();
  opp::bench::add_statistics();
  opp::bench::add_segmentation();
  opp::bench::add_warps();
  opp::bench::add_textures();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
