#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "opp/opp.hpp"
#include "support/numbers.hpp"

namespace opp::test {

using Index = std::int64_t;

/// An image's values on the host. A complex channel counts as two.
struct Pixels {
  Pixels(Size size, int channels, std::vector<Number> given = {})
      : size(size), channels(channels), values(std::move(given)) {
    values.resize(size.width * size.height * channels);
  }

  Number& at(Index x, Index y, int c) { return values.at((y * size.width + x) * channels + c); }
  Number at(Index x, Index y, int c) const { return values.at((y * size.width + x) * channels + c); }

  /// Pixels of this size with the values that a function of x, y and the channel gives.
  static Pixels from(Size size, int channels, const std::function<Number(Index, Index, int)>& value);

  Size size;
  int channels;
  std::vector<Number> values;
};

/// Whether each value is within `tolerance` of the expected one. NaN equals NaN.
testing::AssertionResult matches(const Pixels& actual, const Pixels& expected, Number tolerance = 0);

class Random {
 public:
  Index between(Index low, Index high) {
    return low + static_cast<Index>(engine_() % static_cast<std::uint64_t>(high - low + 1));
  }
  int count(int low, int high) { return static_cast<int>(between(low, high)); }
  double real(double low, double high) {
    return low + (high - low) * std::ldexp(static_cast<double>(engine_() >> 11), -53);
  }
  bool chance(int one_in) { return between(1, one_in) == 1; }

  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }

  /// From 1 up, with small lengths and multiples of 16 as likely as the rest.
  Index length(Index most);
  Size size(Index most_width, Index most_height) { return {length(most_width), length(most_height)}; }

  /// Integers over their whole range, and floats from -100 to 100.
  Pixels noise(Size size, Type type, int channels);
  /// Values of every magnitude, with ties, limits, infinities and NaN among them.
  Pixels hard_values(Size size, Type type, int channels);

 private:
  std::mt19937_64 engine_{20240229};
};

/// An image with a random step, offset and direction. Its allocation ends with its last pixel, so that sanitizers see
/// any access past it; the other bytes around it are checked whenever it is read.
class TestImage : public ImageView {
 public:
  TestImage(const Pixels& pixels, Type type, Device device, Random& random, bool upright = false);

  /// Fails the test if a byte outside the pixels has changed.
  Pixels read() const;

 private:
  Index offset_of(Index x, Index y, int part) const;

  Signal storage_;
  std::vector<std::uint8_t> initial_;
};

/// Runs a test on the GPU, and on each instruction set of the CPU.
class OnEveryBackEnd : public testing::TestWithParam<std::string> {
 public:
  static std::vector<std::string> back_ends();

 protected:
  void SetUp() override;
  void TearDown() override;

  TestImage image(const Pixels& pixels, Type type) { return {pixels, type, device, random}; }
  TestImage noise(Size size, Type type, int channels) { return image(random.noise(size, type, channels), type); }

  Device device;
  Random random;
};

/// For what only CUDA's own API can set up.
class WithCuda : public testing::Test {
 protected:
  void SetUp() override {
    if (cuda_device_count() == 0) GTEST_SKIP() << "there is no GPU";
  }

  Random random;
};

/// Whether `call` throws an Error with this code whose message contains `text`.
testing::AssertionResult refuses(ErrorCode code, const std::string& text, const std::function<void()>& call);

/// The pixel whose value position `i` takes, or -1 for the constant.
Index source_index(Index i, Index length, Border border);

/// Runs `work` on the CPU's simplest instruction set, whatever the test runs on.
void on_simplest_back_end(const std::function<void()>& work);

/// `result`, except for the last of four channels, which has `before`'s values.
Pixels with_alpha_of(const Pixels& before, Pixels result);

}  // namespace opp::test

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a class's name
#define OPP_TEST_SUITE(name)                                                                  \
  class name : public opp::test::OnEveryBackEnd {};                                           \
  INSTANTIATE_TEST_SUITE_P(, name, testing::ValuesIn(opp::test::OnEveryBackEnd::back_ends()), \
                           [](const auto& test) { return test.param; })
// NOLINTEND(bugprone-macro-parentheses)
