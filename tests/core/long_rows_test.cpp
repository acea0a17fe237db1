// A GPU cuts a long row that is not aligned into a head and the rest, which the short rows of other tests seldom
// reach. Those tests hold the simplest back end to their references, and this one holds the others to that.

#include <algorithm>
#include <array>

#include "support/harness.hpp"

namespace opp::test {
namespace {

OPP_TEST_SUITE(LongRows);

struct Operands {
  ConstImageView src;
  ConstImageView mask;
  ImageView dst;
  /// Each has a number for each channel.
  Scalar low;
  Scalar high;
  bool keep_alpha;
};

struct Case {
  const char* name;
  std::vector<Type> types;
  void (*call)(const Operands&);
  /// dst's type and channels, if they are not src's.
  std::optional<Type> result = {};
  int result_channels = 0;
};

std::vector<Case> cases() {
  using enum Type;
  const std::vector<Type> real{u8, u16, s16, s32, s64, f16, f32, f64};
  const std::vector<Type> any{u8, s16, s32, f32, f64, s16c, s32c, f32c, f64c};
  return {
      {"add",
       {u8, s16, s32, f32, s16c},
       [](const Operands& o) { add(o.src, o.low, o.dst, {.keep_alpha = o.keep_alpha}); }},
      {"subtract", any,
       [](const Operands& o) { subtract(o.src, o.dst, o.dst, {.shift = 1, .keep_alpha = o.keep_alpha}); }},
      {"divide", any, [](const Operands& o) { divide(o.src, o.high, o.dst, {.rounding = Rounding::toward_zero}); }},
      {"multiply", real, [](const Operands& o) { multiply(o.src, o.mask, o.dst); }},
      {"scale", {u8, u16}, [](const Operands& o) { multiply(o.src, o.low, o.dst); }, f32},
      {"sqrt", any, [](const Operands& o) { sqrt(o.src, o.dst, {.keep_alpha = o.keep_alpha}); }},
      {"xor",
       {u8, u16, s64},
       [](const Operands& o) { bitwise_xor(o.src, o.low, o.dst, {.keep_alpha = o.keep_alpha}); }},
      {"accumulate", {u8, u16, f32}, [](const Operands& o) { accumulate(o.src, 0.5, o.dst, {.mask = o.mask}); }, f32},
      {"threshold", any,
       [](const Operands& o) { threshold(o.src, o.dst, {Limit{o.low}, Limit{o.high}, o.keep_alpha}); }},
      {"in_range", real, [](const Operands& o) { in_range(o.src, o.low, o.high, o.dst); }, u8},
      {"compare", real, [](const Operands& o) { compare(o.src, Comparison::greater, o.low, o.dst); }, u8, 1},
      {"convert", real, [](const Operands& o) { convert(o.src, o.dst, {.rounding = Rounding::toward_zero}); }, u8},
      {"widen", real, [](const Operands& o) { convert(o.src, o.dst, {.keep_alpha = o.keep_alpha}); }, f32},
      {"fill", any, [](const Operands& o) { fill(o.low, o.dst, {.keep_alpha = o.keep_alpha}); }},
      {"copy_where", any, [](const Operands& o) { copy_where(o.src, o.mask, o.dst, {.keep_alpha = o.keep_alpha}); }},
      {"pad", any,
       [](const Operands& o) { pad(o.src, o.dst, {.left = 3, .border = Border::wrap, .keep_alpha = o.keep_alpha}); }},
      {"shuffle",
       real,
       [](const Operands& o) { shuffle_channels(o.src, o.dst, {o.src.channels() - 1, 0, kKeepChannel, 0}); },
       {},
       4},
      {"reverse",
       real,
       [](const Operands& o) { shuffle_channels(o.src, o.dst, {o.src.channels() - 1, kFillChannel, 0}, {.fill = 5}); },
       {},
       3},
  };
}

TEST_P(LongRows, GiveWhatTheSimplestBackEndDoes) {
  for (const Case& own : cases()) {
    for (int round = 0; round < (device.is_cuda() ? 24 : 2); ++round) {
      const Type type = random.pick(own.types);
      const Type result = own.result.value_or(type);
      const int channels = random.count(1, 4);
      const Size size{random.between(1300, 4000) / channels / std::min(size_of(type), size_of(result)),
                      random.between(1, 3)};
      const TestImage src = noise(size, type, channels);
      const TestImage mask =
          image(Pixels::from(size, 1, [&](Index, Index, int) { return random.count(0, 2); }), Type::u8);
      const TestImage dst = noise(size, result, own.result_channels != 0 ? own.result_channels : channels);
      const auto numbers = [&](std::array<double, 4> all) {
        return Scalar(std::span<const double>(all).first(channels));
      };
      Operands operands{
          src, mask, dst, numbers({3, 17, 9, 26}), numbers({91, 55, 70, 43}), channels == 4 && random.chance(2)};

      const auto on_host = [&](const TestImage& given) { return TestImage(given.read(), given.type(), {}, random); };
      const std::array copies{on_host(src), on_host(mask), on_host(dst)};
      own.call(operands);
      operands.src = copies[0];
      operands.mask = copies[1];
      operands.dst = copies[2];
      on_simplest_back_end([&] { own.call(operands); });
      ASSERT_TRUE(matches(dst.read(), copies[2].read())) << own.name << " of " << name_of(type) << ", round " << round;
    }
  }
}

}  // namespace
}  // namespace opp::test
