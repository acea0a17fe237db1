#include "core/check.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/byte_range.hpp"
#include "core/dispatch.hpp"
#include "core/recorder.hpp"

namespace opp {

std::ostream& operator<<(std::ostream& out, Size size) { return out << size.width << " x " << size.height; }
std::ostream& operator<<(std::ostream& out, Rect rect) {
  return out << rect.size() << " at (" << rect.x << ", " << rect.y << ")";
}
std::ostream& operator<<(std::ostream& out, Type type) { return out << name_of(type); }
std::ostream& operator<<(std::ostream& out, Device device) { return out << device.name(); }

void Check::put(std::ostream& message, const Name& name) {
  message << '`' << name.name << '`';
  if (name.index >= 0) message << '[' << name.index << "]`" << name.member << '`';
  if (name.plane_number >= 0) message << "`.plane(" << name.plane_number << ")`";
}

void Check::put(std::ostream& message, Type type) { message << '`' << type << '`'; }

namespace {

bool product_fits(s64 a, s64 b) {
  s64 product = 0;
  return !__builtin_mul_overflow(a, b, &product) && product <= kMaxBytes && product >= -kMaxBytes;
}

}  // namespace

void Check::shape(const Argument& image) const {
  const auto& [name, view] = image;
  enumerator(name, view.type(), Type::f64c);
  if (view.channels() < 1) fail(ErrorCode::channels, name, " has ", view.channels(), " channels, but needs at least 1");
  if (view.width() < 0 || view.height() < 0)
    fail(ErrorCode::size, name, " is ", view.size(), ", but a size cannot be negative");
  if (!product_fits(view.width(), view.pixel_bytes()) || !product_fits(view.row_bytes(), view.height())) {
    fail(ErrorCode::size, name, " is ", view.size(), ", which is more than the limit of 2^48 bytes");
  }
}

void Check::view(const Argument& image) const {
  if (is_plainly_sound(image.view)) return;
  shape(image);
  const auto& [name, view] = image;
  if (view.empty()) return;
  if (view.is_opaque())
    fail(ErrorCode::device, name,
         " is in a CUDA array, which this operation cannot reach; copy it to or from an image");
  if (view.data() == nullptr) fail(ErrorCode::null_pointer, name, ".data is null");
  if (!product_fits(view.step(), view.height())) {
    fail(ErrorCode::step, name, ".step is ", view.step(), " bytes, so its rows span more than the limit of 2^48");
  }
  if (std::abs(view.step()) < view.row_bytes()) {
    fail(ErrorCode::step, name, ".step is ", view.step(), " bytes, but a row of ", view.width(), ' ', view.type(),
         " x ", view.channels(), " pixels needs ", view.row_bytes());
  }
  const int alignment = alignment_of(view.type());
  if ((view.step() & (alignment - 1)) != 0) {
    fail(ErrorCode::alignment, name, ".step is ", view.step(), " bytes, but ", view.type(), " needs a multiple of ",
         alignment);
  }
  if ((reinterpret_cast<std::uintptr_t>(view.data()) & (alignment - 1)) != 0) {
    fail(ErrorCode::alignment, name, ".data is ", view.data(), ", but ", view.type(), " needs a multiple of ",
         alignment);
  }
}

void Check::same_device(const Argument& a, const Argument& b) const {
  if (a.view.device() != b.view.device()) {
    fail(ErrorCode::device, a.name, " is on ", a.view.device(), " and ", b.name, " on ", b.view.device(),
         is_recorded(a.view) || is_recorded(b.view) ? "; make both images of the pipeline, such as inputs"
                                                    : "; copy one to the other's device first");
  }
}

void Check::same_size(const Argument& a, const Argument& b) const {
  if (a.view.size() != b.view.size()) {
    fail(ErrorCode::size, a.name, " is ", a.view.size(), " and ", b.name, " is ", b.view.size(),
         ", but they must have one size");
  }
}

void Check::same_type(const Argument& a, const Argument& b) const {
  if (a.view.type() != b.view.type()) {
    fail(ErrorCode::type, a.name, " is ", a.view.type(), " and ", b.name, " is ", b.view.type(),
         ", but they must have one type; convert one first");
  }
}

void Check::same_channels(const Argument& a, const Argument& b) const {
  if (a.view.channels() != b.view.channels()) {
    fail(ErrorCode::channels, a.name, " has ", a.view.channels(), " channels and ", b.name, " has ", b.view.channels(),
         ", but they must have the same number");
  }
}

void Check::same_format(const Argument& a, const Argument& b) const {
  same_device(a, b);
  same_type(a, b);
  same_channels(a, b);
}

void Check::type_among(const Argument& image, std::span<const Type> types) const {
  if (std::ranges::find(types, image.view.type()) != types.end()) return;
  std::ostringstream list;
  for (const Type type : types) put(list << (type == types.front() ? "" : type == types.back() ? " or " : ", "), type);
  fail(ErrorCode::type, image.name, " is ", image.view.type(), ", but must be ", list.str());
}

void Check::channels_within(const Argument& image, int low, int high) const {
  const int channels = image.view.channels();
  if (channels >= low && channels <= high) return;
  fail(ErrorCode::channels, image.name, " has ", channels, " channels, but must have ", low,
       low == high ? "" : " to " + std::to_string(high));
}

void Check::inside(const Name& name, Rect region, Size size) const {
  const auto fits = [](s64 start, s64 length, s64 limit) {
    return start >= 0 && length >= 0 && start <= limit && length <= limit - start;
  };
  if (!fits(region.x, region.width, size.width) || !fits(region.y, region.height, size.height)) {
    fail(ErrorCode::size, name, " is ", region, ", which does not lie inside ", size);
  }
}

void Check::disjoint(const Argument& a, const Argument& b) const {
  if (overlap(a.view, b.view))
    fail(ErrorCode::overlap, a.name, " and ", b.name, " overlap; give ", b.name, " memory of its own");
}

void Check::disjoint_or_in_place(const Argument& src, const Argument& dst) const {
  if (!coincide(src.view, dst.view)) disjoint(src, dst);
}

void Check::apart_with_one_size(const Argument& src, const Argument& dst) const {
  same_device(src, dst);
  same_size(src, dst);
  disjoint(src, dst);
}

void Check::pointwise(const Argument& src, const Argument& dst, bool keep_alpha) const {
  view(src);
  view(dst);
  same_device(src, dst);
  same_size(src, dst);
  same_channels(src, dst);
  disjoint_or_in_place(src, dst);
  alpha(dst, keep_alpha);
}

void Check::alpha(const Argument& dst, bool keep_alpha) const {
  if (keep_alpha && dst.view.channels() != 4) {
    fail(ErrorCode::channels, "`options.keep_alpha` needs 4 channels, but ", dst.name, " has ", dst.view.channels());
  }
}

void Check::value_count(const Name& name, int count, const Argument& dst, bool keep_alpha) const {
  if (count != 1 && count != dst.view.channels() && !(keep_alpha && count == 3)) {
    fail(ErrorCode::channels, name, " has ", count, " values and ", dst.name, " has ", dst.view.channels(),
         " channels; give one value, or one for each channel");
  }
}

void Check::scalar(const Name& name, const Scalar& value, const Argument& dst, bool keep_alpha) const {
  value_count(name, value.count(), dst, keep_alpha);
  for (int c = 0; c < value.count(); ++c) {
    if (value[c].imag() != 0 && !is_complex(dst.view.type()))
      fail(ErrorCode::type, name, " is complex, but ", dst.name, " is ", dst.view.type());
  }
}

}  // namespace opp
