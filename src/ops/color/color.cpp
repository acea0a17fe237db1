#include "opp/color.hpp"

#include "core/gpu.hpp"
#include "ops/color/yuv.hpp"

namespace opp {

const char* name_of(PixelFormat format) noexcept {
  constexpr const char* kNames[] = {"gray", "rgb", "bgr", "rgba", "bgra", "nv12"};
  return format < PixelFormat::gray || format > PixelFormat::nv12 ? "unknown" : kNames[static_cast<int>(format)];
}

YuvToRgb yuv_to_rgb(const Check& check, const ColorOptions& options, bool blue_first) {
  check.enumerator("the colour range", options.range, ColorRange::full);
  const auto [kr, kb, u_max, v_max] = options.matrix;
  const double kg = 1 - kr - kb;
  const bool limited = options.range == ColorRange::limited;
  const double chroma_gain = limited ? 255.0 / 224 : 1;
  const double blue = (1 - kb) / u_max * chroma_gain;
  const double red = (1 - kr) / v_max * chroma_gain;
  const double from_u[] = {0, -blue * kb / kg, blue};
  const double from_v[] = {red, -red * kr / kg, 0};
  const auto fixed = [&](double coefficient) {
    const double scaled = std::nearbyint(coefficient * (1 << YuvToRgb::kBits));
    if (!(kr > 0 && kb > 0 && kg > 0 && u_max > 0 && v_max > 0 && std::fabs(scaled) <= kHighest<s16>)) {
      check.fail(ErrorCode::option, "the colour matrix has kr ", kr, ", kb ", kb, ", u_max ", u_max, " and v_max ",
                 v_max, ", but they must be positive, with kr + kb under 1, and give gains under 4");
    }
    return static_cast<s32>(scaled);
  };

  YuvToRgb matrix{};
  matrix.luma = fixed(limited ? 255.0 / 219 : 1);
  for (int c = 0; c < 3; ++c) {
    matrix.from_u[c] = fixed(from_u[blue_first ? 2 - c : c]);
    matrix.from_v[c] = fixed(from_v[blue_first ? 2 - c : c]);
    matrix.bias[c] = (options.truncate ? 0 : 1 << (YuvToRgb::kBits - 1)) - (limited ? 16 * matrix.luma : 0) -
                     128 * (matrix.from_u[c] + matrix.from_v[c]);
  }
  return matrix;
}

int check_frame(const Check& check, const Name& name, const ConstFrame& frame) {
  check.enumerator(name, frame.format(), PixelFormat::nv12);
  constexpr int kFirstPlaneChannels[] = {1, 3, 3, 4, 4, 1};
  constexpr Type kTypes[] = {Type::u8};
  const auto check_plane = [&](int index, int channels) {
    const Argument plane{name.plane(index), frame.plane(index)};
    check.view_or_array(plane);
    check.type_among(plane, kTypes);
    if (plane.view.channels() != channels) {
      check.fail(ErrorCode::channels, plane.name, " has ", plane.view.channels(), " channels, but in ",
                 name_of(frame.format()), " it has ", channels);
    }
  };
  check_plane(0, kFirstPlaneChannels[static_cast<int>(frame.format())]);
  if (frame.format() != PixelFormat::nv12) return 1;

  const Size needed{divide_up(frame.size().width, 2), divide_up(frame.size().height, 2)};
  const ConstImageView& chroma = frame.plane(1);
  if (chroma.width() < needed.width || chroma.height() < needed.height) {
    check.fail(ErrorCode::size, name.plane(1), " is ", chroma.size(), ", but nv12 of ", frame.size(), " needs ", needed,
               " U, V pairs");
  }
  check_plane(1, 2);
  check.same_device({name.plane(0), frame.plane(0)}, {name.plane(1), chroma});
  return 2;
}

void convert_color(const ConstFrame& src, const Frame& dst, const ColorOptions& options, Stream stream) {
  constexpr Check check("convert_color");
  const int planes = check_frame(check, "src", src);
  check_frame(check, "dst", dst);
  if (src.format() != PixelFormat::nv12 || dst.plane(0).channels() < 3) {
    check.fail(ErrorCode::option, "src is ", name_of(src.format()), " and dst is ", name_of(dst.format()),
               ", but the conversions are from nv12 to rgb, bgr, rgba or bgra");
  }
  const Argument destination{"dst", dst.plane(0)};
  check.view(destination);
  for (int i = 0; i < planes; ++i) check.view({Name("src").plane(i), src.plane(i)});
  check.same_device({"src", src.plane(0)}, destination);
  check.same_size({"src", src.plane(0)}, destination);
  for (int i = 0; i < planes; ++i) check.disjoint({Name("src").plane(i), src.plane(i)}, destination);
  const YuvToRgb matrix = yuv_to_rgb(check, options, is_blue_first(dst.format()));
  if (dst.plane(0).empty()) return;
  run_on(
      dst.device(), [&] { cpu::nv12_to_rgb(matrix, src, dst.plane(0)); },
      [&] { cuda::nv12_to_rgb(matrix, src, dst.plane(0), stream); });
}

}  // namespace opp
