#include "opp/exchange.hpp"

#include <cstring>

#include "core/check.hpp"
#include "core/gpu.hpp"
#include "ops/exchange/backends.hpp"

namespace opp {
namespace {

/// DMA takes only positive steps, so rows that change direction do so on the GPU, in a temporary.
void copy_between_devices(const ConstImageView& src, const ImageView& dst, Stream stream) {
  const Device device = dst.device().is_cuda() ? dst.device() : src.device();
  if (src.device().is_cuda()) require_gpu(src.device());
  const bool flip = (device == dst.device() ? src.step() : dst.step()) < 0;
  const ConstImageView from = flip ? src.upside_down() : src;
  const ImageView to = flip ? dst.upside_down() : dst;
  on_gpu(device, [&] {
    if (from.step() > 0 && to.step() > 0) return gpu::transfer(from, to, stream);
    const Image staged = Image::temporary(src.size(), src.type(), src.channels(), device, stream);
    if (to.step() < 0) {
      gpu::transfer(from, staged, stream);
      cuda::copy(staged, to, false, stream);
    } else {
      cuda::copy(from, staged, false, stream);
      gpu::transfer(staged, to, stream);
    }
  });
}

void fill_pattern(Padding& padding, const Scalar& value, Type type, int channels) {
  const int parts = is_complex(type) ? 2 : 1;
  RealTypes::visit(part_type(type), [&]<class T>(T) {
    for (int i = 0; i < channels * parts; ++i) {
      const std::complex<double> number = value[smaller(i / parts, value.count() - 1)];
      const T element = saturate<T>(i % parts == 0 ? number.real() : number.imag());
      std::memcpy(&padding.pattern[i * int{sizeof(T)}], &element, sizeof(T));
    }
  });
  for (int i = padding.pixel_bytes; i < int{sizeof(padding.pattern)}; ++i)
    padding.pattern[i] = padding.pattern[i - padding.pixel_bytes];
}

template <class Plane>
void check_planes(const Check& check, const Argument& packed, std::span<const Plane> planes) {
  check.view(packed);
  check.channels_within(packed, 1, 4);
  check.type_among(packed, RealTypes::kTypes);
  if (std::ssize(planes) != packed.view.channels()) {
    check.fail(ErrorCode::channels, packed.name, " has ", packed.view.channels(), " channels, but there are ",
               planes.size(), " planes");
  }
  for (s64 c = 0; c < std::ssize(planes); ++c) {
    const Argument plane{{"planes", c}, planes[c]};
    check.view(plane);
    check.channels_within(plane, 1, 1);
    check.same_device(packed, plane);
    check.same_size(packed, plane);
    check.same_type(packed, plane);
    check.disjoint_or_in_place(packed, plane);
  }
}

}  // namespace

void copy(const ConstImageView& src, const ImageView& dst, const CopyOptions& options, Stream stream) {
  constexpr Check check("copy");
  check.pointwise({"src", options.keep_alpha ? src : src.on(dst.device())}, {"dst", dst}, options.keep_alpha);
  check.same_type({"src", src}, {"dst", dst});
  if (dst.empty() || (src.data() == dst.data() && src.step() == dst.step())) return;
  if (src.device() != dst.device()) return copy_between_devices(src, dst, stream);
  run_on(
      dst.device(), [&] { cpu::copy(src, dst, options.keep_alpha); },
      [&] { cuda::copy(src, dst, options.keep_alpha, stream); });
}

void convert(const ConstImageView& src, const ImageView& dst, const ConvertOptions& options, Stream stream) {
  constexpr Check check("convert");
  check.pointwise({"src", src}, {"dst", dst}, options.keep_alpha);
  check.rounding(options.rounding);
  if (is_complex(src.type()) != is_complex(dst.type())) {
    check.fail(ErrorCode::type, "src is ", src.type(), " and dst is ", dst.type(),
               ", but both must be real or both complex");
  }
  if (is_complex(src.type()) && options.offset != 0)
    check.fail(ErrorCode::option, "options.offset must be 0 for complex types; use add");
  if (dst.empty()) return;
  run_on(dst.device(), [&] { cpu::convert(src, dst, options); }, [&] { cuda::convert(src, dst, options, stream); });
}

void pad(const ConstImageView& src, const ImageView& dst, const PadOptions& options, Stream stream) {
  constexpr Check check("pad");
  const Argument source{"src", src};
  const Argument destination{"dst", dst};
  check.view(source);
  check.view(destination);
  check.same_device(source, destination);
  check.same_type(source, destination);
  check.same_channels(source, destination);
  check.channels_within(destination, 1, 4);
  check.alpha(destination, options.keep_alpha);
  check.enumerator("options.border", options.border, Border::symmetric);
  check.scalar("options.value", options.value, destination, options.keep_alpha);
  if (larger(options.left, options.top) > kMaxBytes || smaller(options.left, options.top) < -kMaxBytes) {
    check.fail(ErrorCode::option, "options.left and options.top are ", options.left, " and ", options.top,
               ", but the limit is 2^48");
  }
  if (dst.empty()) return;
  if (src.empty() && options.border != Border::constant)
    check.fail(ErrorCode::size, "src is empty, so only a constant border can fill dst");
  const bool inside = options.left >= 0 && options.top >= 0 && options.left + src.width() <= dst.width() &&
                      options.top + src.height() <= dst.height();
  const bool in_place = inside && src.step() == dst.step() &&
                        src.data() == dst.crop({options.left, options.top, src.width(), src.height()}).data();
  if (!in_place) check.disjoint(source, destination);

  Padding padding{src.empty() ? SourceRows() : SourceRows(src),
                  src.empty() ? Size{} : src.size(),
                  options.left,
                  options.top,
                  static_cast<int>(dst.pixel_bytes()),
                  options.border,
                  {}};
  fill_pattern(padding, options.value, dst.type(), dst.channels());
  run_on(
      dst.device(), [&] { cpu::pad(padding, dst, options.keep_alpha); },
      [&] { cuda::pad(padding, dst, options.keep_alpha, stream); });
}

void split_channels(const ConstImageView& src, std::span<const ImageView> planes, Stream stream) {
  constexpr Check check("split_channels");
  check_planes(check, {"src", src}, planes);
  for (s64 a = 0; a < std::ssize(planes); ++a) {
    for (s64 b = 0; b < a; ++b) check.disjoint({{"planes", b}, planes[b]}, {{"planes", a}, planes[a]});
  }
  if (src.empty()) return;
  if (planes.size() == 1) return copy(src, planes[0], {}, stream);
  run_on(src.device(), [&] { cpu::split_channels(src, planes); }, [&] { cuda::split_channels(src, planes, stream); });
}

void merge_channels(std::span<const ConstImageView> planes, const ImageView& dst, Stream stream) {
  check_planes(Check("merge_channels"), {"dst", dst}, planes);
  if (dst.empty()) return;
  if (planes.size() == 1) return copy(planes[0], dst, {}, stream);
  run_on(dst.device(), [&] { cpu::merge_channels(planes, dst); }, [&] { cuda::merge_channels(planes, dst, stream); });
}

}  // namespace opp
