#include "support/harness.hpp"

#include <cmath>
#include <iomanip>

namespace opp::test {
namespace {

int parts_of(Type type) { return is_complex(type) ? 2 : 1; }

}  // namespace

Pixels Pixels::from(Size size, int channels, const std::function<Number(Index, Index, int)>& value) {
  Pixels pixels(size, channels);
  for (Index y = 0; y < size.height; ++y) {
    for (Index x = 0; x < size.width; ++x) {
      for (int c = 0; c < channels; ++c) pixels.at(x, y, c) = value(x, y, c);
    }
  }
  return pixels;
}

testing::AssertionResult matches(const Pixels& actual, const Pixels& expected, Number tolerance) {
  if (actual.size != expected.size || actual.channels != expected.channels)
    return testing::AssertionFailure() << "the shapes differ";
  for (Index i = 0; i < std::ssize(actual.values); ++i) {
    const Number got = actual.values[i];
    const Number want = expected.values[i];
    if (got == want || std::fabs(got - want) <= tolerance || (std::isnan(got) && std::isnan(want))) continue;
    const Index pixel = i / actual.channels;
    return testing::AssertionFailure() << std::setprecision(20) << "channel " << i % actual.channels << " of "
                                       << actual.channels << " at (" << pixel % actual.size.width << ", "
                                       << pixel / actual.size.width << ") of " << actual.size.width << " x "
                                       << actual.size.height << " is " << got << ", not " << want;
  }
  return testing::AssertionSuccess();
}

Index Random::length(Index most) {
  if (chance(4)) return between(1, std::min<Index>(most, 7));
  return most >= 16 && chance(3) ? 16 * between(1, most / 16) : between(1, most);
}

Pixels Random::noise(Size size, Type type, int channels) {
  const Type part = real_type(type);
  const Number low = is_integer(part) ? lowest(part) : -100;
  const Number high = is_integer(part) ? highest(part) : 100;
  return Pixels::from(size, channels * parts_of(type),
                      [&](Index, Index, int) { return round_to(part, low + (high - low) * real(0, 1)); });
}

Pixels Random::hard_values(Size size, Type type, int channels) {
  const Type part = real_type(type);
  const std::vector<Number> special = {0,       1,           -1,     lowest(part), highest(part), INFINITY, -INFINITY,
                                       NAN,     0.49999997F, 65519,  65520,        2049,          257,      0x1p-25,
                                       0x3p-25, 0x1p31,      0x1p32, 0x1p63,       0x1p64};
  return Pixels::from(size, channels * parts_of(type), [&](Index, Index, int) {
    if (chance(4)) return round_to(part, pick(special));
    if (chance(3)) return round_to(part, static_cast<Number>(between(-600, 600)) / 2);
    return round_to(part, std::ldexp(Number{real(-1, 1)} + Number{real(0, 0x1p-52)},
                                     count(is_integer(part) ? 0 : -30, std::max(8 * size_of(part), 18))));
  });
}

TestImage::TestImage(const Pixels& pixels, Type type, Device device, Random& random, bool upright) {
  const Type part = real_type(type);
  const Index row = pixels.size.width * pixels.channels * size_of(part);
  const Index layout = random.between(0, 2);
  const Index step = layout == 0   ? row
                     : layout == 1 ? (row + 63) / 64 * 64
                                   : row + size_of(part) * random.between(1, 19);
  const Index offset = layout == 1 || random.chance(2) ? 0 : size_of(part) * random.between(1, 19);
  initial_.resize(offset + step * (pixels.size.height - 1) + row);
  for (std::size_t i = 0; i < initial_.size(); ++i) initial_[i] = static_cast<std::uint8_t>(i * 37 + 11);
  storage_ = Signal(std::ssize(initial_), Type::u8, device);
  const ImageView view(storage_.row(0) + offset, pixels.size, step, type, pixels.channels / parts_of(type), device);
  ImageView::operator=(!upright && random.chance(5) ? view.upside_down() : view);
  for (Index y = 0; y < height(); ++y) {
    for (Index x = 0; x < width(); ++x) {
      for (int c = 0; c < pixels.channels; ++c) write_number(part, pixels.at(x, y, c), &initial_[offset_of(x, y, c)]);
    }
  }
  copy(ConstSignalView(initial_.data(), storage_.length(), Type::u8), storage_);
  synchronize(device);
}

Index TestImage::offset_of(Index x, Index y, int part) const {
  return row(y) - storage_.row(0) + x * pixel_bytes() + Index{part} * size_of(real_type(type()));
}

Pixels TestImage::read() const {
  std::vector<std::uint8_t> bytes(initial_.size());
  copy(storage_, SignalView(bytes.data(), storage_.length(), Type::u8));
  synchronize(device());
  Pixels pixels = Pixels::from(size(), channels() * parts_of(type()), [&](Index x, Index y, int c) {
    return read_number(real_type(type()), &bytes[offset_of(x, y, c)]);
  });
  for (Index y = 0; y < height(); ++y)
    std::copy_n(&initial_[offset_of(0, y, 0)], row_bytes(), &bytes[offset_of(0, y, 0)]);
  EXPECT_TRUE(bytes == initial_) << "a byte outside the image was written";
  return pixels;
}

std::vector<std::string> OnEveryBackEnd::back_ends() {
  std::vector<std::string> names = cpu_instruction_sets();
  names.emplace_back("cuda");
  return names;
}

void OnEveryBackEnd::SetUp() {
  if (GetParam() != "cuda") return set_cpu_instruction_set(GetParam());
  if (cuda_device_count() == 0) GTEST_SKIP() << "there is no GPU";
  device = Device::best();
}

void OnEveryBackEnd::TearDown() { set_cpu_instruction_set(cpu_instruction_sets().front()); }

testing::AssertionResult refuses(ErrorCode code, const std::string& text, const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    if (error.code() == code && std::string(error.what()).find(text) != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the error has code " << static_cast<int>(error.code())
                                       << " and says: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

Index source_index(Index i, Index length, Border border) {
  // It walks outward, turning round or starting again at the edges.
  while (i < 0 || i >= length) {
    if (border == Border::constant) return -1;
    if (border == Border::replicate || length == 1) return i < 0 ? 0 : length - 1;
    if (border == Border::wrap) i += i < 0 ? length : -length;
    if (border == Border::mirror) i = i < 0 ? -i : 2 * length - 2 - i;
    if (border == Border::symmetric) i = i < 0 ? -1 - i : 2 * length - 1 - i;
  }
  return i;
}

void on_simplest_back_end(const std::function<void()>& work) {
  const std::string in_use = cpu_instruction_set();
  set_cpu_instruction_set(cpu_instruction_sets().back());
  work();
  set_cpu_instruction_set(in_use);
}

Pixels with_alpha_of(const Pixels& before, Pixels result) {
  for (Index i = 0; i < std::ssize(result.values); ++i) {
    if (i % result.channels >= result.channels * 3 / 4) result.values[i] = before.values[i];
  }
  return result;
}

}  // namespace opp::test
