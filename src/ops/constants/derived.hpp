#pragma once

// A kernel wants its constants in the image's type: a threshold of 2.5 on integers is one of 3. A Rule says how they
// follow from the caller's. It runs on the host for constants that the host knows, and otherwise on the GPU, so that
// the host never waits for a constant.

#include "core/any_type.hpp"
#include "core/operands.hpp"
#include "ops/each_place.hpp"

namespace opp {

/// A real constant, as a Rule reads it.
class GivenConstant {
 public:
  GivenConstant() = default;
  explicit GivenConstant(const CheckedOperand& operand) : count_(operand.constant.count) {
    if (operand.is_known()) {
      for (int c = 0; c < count_; ++c) known_[c] = to_precise(operand.constant[c].real());
      return;
    }
    stored_ = operand.view->row<u8>(0);
    type_ = operand.view->type();
    element_bytes_ = size_of(type_);
  }

  OPP_HD Precise operator[](int channel) const {
    const int c = smaller(channel, count_ - 1);
    return stored_ != nullptr ? read_as<Precise>(stored_ + s64{c} * element_bytes_, type_).normalized() : known_[c];
  }

  int count() const { return count_; }
  bool is_stored() const { return stored_ != nullptr; }

 private:
  Array<Precise, 4> known_ = {};
  const u8* stored_ = nullptr;
  Type type_ = Type::u8;
  int element_bytes_ = 0;
  int count_ = 1;
};

OPP_HD Precise plus(Precise value, double addend) { return (value + Precise{addend, 0}).normalized(); }

OPP_HD Precise floor_of(Precise value) {
  const double whole = std::floor(value.high);
  return whole == value.high ? plus({whole, 0}, std::floor(value.low)) : Precise{whole, 0};
}

OPP_HD Precise ceiling_of(Precise value) { return -floor_of(-value); }

/// The values of a real type, whose ends are infinite for a float.
struct ValueRange {
  explicit ValueRange(Type type) : has_integers(is_integer(type)) {
    if (!has_integers) return;
    IntegerTypes::visit(type, [&]<class T>(T) {
      lowest = Precise::of(kLowest<T>).normalized();
      highest = Precise::of(kHighest<T>).normalized();
    });
  }

  bool has_integers;
  Precise lowest{-std::numeric_limits<double>::infinity(), 0};
  Precise highest{std::numeric_limits<double>::infinity(), 0};
};

/// Writes a Rule's results for each channel. Result i has a row of its own.
template <class Rule>
struct StoreDerived {
  static constexpr s64 kRowBytes = 32;

  OPP_HD void operator()(s64 channel, s64 /*y*/) const {
    const Array<Precise, Rule::kResults> results = rule(static_cast<int>(channel));
    for (int i = 0; i < Rule::kResults; ++i) {
      write_as(rows + i * kRowBytes + channel * element_bytes, type, results[i], Rounding::nearest_even, 0);
    }
  }

  Rule rule;
  Type type;
  int element_bytes;
  u8* rows;
};

/// If so, a pipeline cannot fuse the stage, which derives its constants at each run.
template <class Rule>
bool reads_gpu_memory(const Rule& rule) {
  return std::ranges::any_of(rule.given.values, &GivenConstant::is_stored);
}

/// A Rule's results, rounded and saturated to the type of an image. A Rule has its GivenConstants in `given`, and
/// returns kResults numbers for a channel. It is named in OPP_FOR_EACH in derived.cu.
template <class Rule>
class DerivedConstants {
 public:
  DerivedConstants(const Rule& rule, const ConstImageView& image, Stream stream) {
    int count = 1;
    for (const GivenConstant& given : rule.given.values) count = larger(count, given.count());
    reads_gpu_memory(rule) ? derive_on_gpu(rule, count, image, stream) : derive_on_host(rule, count, image);
  }

  const Input& operator[](int result) const { return inputs_[result]; }

 private:
  void derive_on_host(const Rule& rule, int count, const ConstImageView& image) {
    Constant constants[Rule::kResults];
    for (int c = 0; c < count; ++c) {
      const Array<Precise, Rule::kResults> results = rule(c);
      for (int i = 0; i < Rule::kResults; ++i) {
        constants[i].count = count;
        // Adding a low part of 0 would lose the sign of -0.
        constants[i].values[c] = results[i].low == 0 ? results[i].high : Exact{results[i].high} + results[i].low;
      }
    }
    for (int i = 0; i < Rule::kResults; ++i) inputs_[i] = constants[i].input(image.type(), image.channels());
  }

  void derive_on_gpu(const Rule& rule, int count, const ConstImageView& image, Stream stream) {
    constexpr s64 kRowBytes = StoreDerived<Rule>::kRowBytes;
    const Type type = image.type();
    memory_ = Buffer::temporary(Rule::kResults * kRowBytes, image.device(), stream);
    const StoreDerived<Rule> store{rule, type, size_of(type), static_cast<u8*>(memory_.data())};
    on_gpu(image.device(), [&] {
      if constexpr (kHasCuda) cuda::for_each({count, 1}, stream, store);
    });
    for (int i = 0; i < Rule::kResults; ++i) {
      inputs_[i] =
          stored_input({store.rows + i * kRowBytes, {1, 1}, kRowBytes, type, count, image.device()}, image.channels());
    }
  }

  Array<Input, Rule::kResults> inputs_;
  Buffer memory_;
};

}  // namespace opp
