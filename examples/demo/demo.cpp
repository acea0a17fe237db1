// Takes a photograph through the steps from a video frame to a network's input, and writes a picture of each.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <functional>
#include <opp/opp.hpp>

#include "files.hpp"
#include "pictures.hpp"

namespace {

constexpr opp::Size kTensorSize{640, 640};
constexpr opp::Size kStackedPlanes{640, std::int64_t{3} * 640};

opp::Image copied_to(const opp::ConstImageView& view, opp::Device device) {
  opp::Image image(view.size(), view.type(), view.channels(), device, {.packed = true});
  opp::copy(view, image);
  opp::synchronize(device.is_cuda() ? device : view.device());
  return image;
}

/// The median time of a call in microseconds, over runs of several calls.
double microseconds(opp::Device device, const std::function<void()>& call) {
  const int calls = device.is_cuda() ? 50 : 1;
  std::vector<double> times(11);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) call();
    opp::synchronize(device);
    time = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / calls;
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

class Demo {
 public:
  Demo(opp::Device device, std::filesystem::path folder) : device_(device), folder_(std::move(folder)) {}

  /// Writes a picture of levels, or of normalised values with mid-grey for 0.
  std::string show(const std::string& name, const opp::ConstImageView& view) {
    const opp::Image levels(view.size(), opp::Type::u8, view.channels(), view.device());
    opp::convert(
        view, levels,
        view.type() == opp::Type::u8 ? opp::ConvertOptions{} : opp::ConvertOptions{.scale = 48, .offset = 128});
    const std::filesystem::path path = folder_ / (std::to_string(pictures_++) + "-" + name + ".png");
    demo::write_png(path, copied_to(levels, opp::Device::cpu()));
    return path.string();
  }

  double stage(const std::string& name, const opp::ConstImageView& result, const std::function<void()>& call) {
    const double time = microseconds(device_, call);
    std::printf("  %-12s %10.1f us   %s\n", name.c_str(), time, show(name, result).c_str());
    return time;
  }

  /// Returns whether the one pass gave the same tensor as the steps.
  bool run(const opp::Image& photo) {
    const demo::Nv12 encoded = demo::encode_nv12(photo);
    const opp::Image luma = copied_to(encoded.luma, device_);
    const opp::Image chroma = copied_to(encoded.chroma, device_);
    const opp::ConstFrame frame(opp::PixelFormat::nv12, luma, chroma);
    std::printf("  %-12s %13s   %s\n", "frame", "", show("frame-luma", luma).c_str());

    const opp::PreprocessOptions options{.color = {opp::ColorMatrix::bt709()},
                                         .fill = 114,
                                         .mean = {0.485, 0.456, 0.406},
                                         .stddev = {0.229, 0.224, 0.225}};
    const opp::Rect place = opp::placement(frame.size(), kTensorSize);
    const opp::Image rgb(frame.size(), opp::Type::u8, 3, device_);
    const opp::Image resized(place.size(), opp::Type::u8, 3, device_);
    const opp::Image boxed(kTensorSize, opp::Type::u8, 3, device_);
    const opp::Image values(kTensorSize, opp::Type::f32, 3, device_);
    const opp::Image by_steps(kStackedPlanes, opp::Type::f32, 1, device_, {.packed = true});
    const opp::Image in_one_pass(kStackedPlanes, opp::Type::f32, 1, device_, {.packed = true});
    const opp::TensorView planes{.data = by_steps.data(), .size = kTensorSize, .device = device_};

    double total =
        stage("colour", rgb, [&] { opp::convert_color(frame, {opp::PixelFormat::rgb, rgb}, options.color); });
    total += stage("resize", resized, [&] { opp::resize(rgb, resized); });
    total += stage("letterbox", boxed,
                   [&] { opp::pad(resized, boxed, {.left = place.x, .top = place.y, .value = options.fill}); });
    total += stage("normalise", values, [&] {
      opp::convert(boxed, values, {.scale = options.scale});
      opp::subtract(values, options.mean, values);
      opp::divide(values, options.stddev, values);
    });
    total += stage("planar", by_steps,
                   [&] { opp::split_channels(values, {planes.plane(0, 0), planes.plane(0, 1), planes.plane(0, 2)}); });
    std::printf("  %-12s %10.1f us\n", "all steps", total);
    stage("preprocess", in_one_pass, [&] {
      opp::preprocess(frame, {.data = in_one_pass.data(), .size = kTensorSize, .device = device_}, options);
    });

    const opp::Image expected = copied_to(by_steps, opp::Device::cpu());
    return std::memcmp(expected.data(), copied_to(in_one_pass, opp::Device::cpu()).data(),
                       expected.row_bytes() * expected.height()) == 0;
  }

 private:
  opp::Device device_;
  std::filesystem::path folder_;
  int pictures_ = 1;
};

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Takes a photograph from a video frame to a network's input, and writes a picture of each stage.",
               "demo");
  std::string photo_path;
  std::string folder = "demo-output";
  const CLI::Option* given = app.add_option("photo", photo_path, "A JPEG or PNG file; without one, a drawn 4K scene");
  app.add_option("-o,--output", folder, "The folder for the pictures")->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  const opp::Image photo = given->count() > 0 ? demo::read_photo(photo_path) : demo::draw_scene({3840, 2160});
  std::filesystem::create_directories(folder);
  const opp::Device device = opp::Device::best();
  const std::string description =
      device.is_cuda() ? opp::gpu_properties(device).name
                       : opp::cpu_instruction_set() + ", " + std::to_string(opp::cpu_threads()) + " threads";
  std::printf("OPP %s on %s (%s): %s x %s NV12 to a 3 x 640 x 640 tensor\n", opp::version(), device.name().c_str(),
              description.c_str(), std::to_string(photo.width()).c_str(), std::to_string(photo.height()).c_str());
  const bool same = Demo(device, folder).run(photo);
  std::printf("preprocess, in one pass, gives %s the steps\n", same ? "the same bytes as" : "OTHER BYTES THAN");
  return same ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "demo: %s\n", error.what());
  return 1;
}
