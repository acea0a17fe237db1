#include "cuda/access.cuh"
#include "cuda/strided.cuh"
#include "ops/arithmetic/domains.hpp"

namespace opp::cuda {
namespace {

/// What a kernel needs to know of an input's type.
struct Element {
  Element() = default;
  explicit Element(Type type) : part(part_type(type)), part_bytes(alignment_of(type)), bytes(size_of(type)) {}

  Type part = Type::u8;
  int part_bytes = 1;
  int bytes = 1;
};

/// Operations of up to two inputs have a kernel of their own, which needs fewer registers.
OPP_HD constexpr int operands_for(int inputs) { return inputs <= 2 ? 2 : kMaxOperands; }

template <class Family, int kOperands>
struct Widened {
  using Value = typename Family::Value;
  using Part = typename PartsOf<Value>::Part;
  using Types = typename PartsOf<Value>::Types;
  using Bits = std::conditional_t<sizeof(Part) == 4, u32, u64>;
  static constexpr int kParts = PartsOf<Value>::kCount;
  static constexpr int N = kParts == 2 ? 4 : 32 / sizeof(Value);
  /// A lane's elements, as they are loaded and as numbers.
  using Loaded = Array<Bits, N * kParts>;
  using Parts = Array<Part, N * kParts>;

  template <class Visitor>
  static OPP_DEVICE void visit_size(int bytes, const Visitor& visitor) {
    if (bytes == 4) return visitor(u32{});
    if (bytes == 2) return visitor(u16{});
    if (sizeof(Bits) == 4 || bytes == 1) return visitor(u8{});
    if constexpr (sizeof(Bits) == 8) visitor(u64{});
  }

  /// Nothing here uses what it loads, so the loads of all inputs are in flight together.
  OPP_DEVICE Loaded load(int k, const LanePart& lane) const {
    const Input& input = inputs[k];
    const Element element = elements[k];
    const int parts = kParts == 2 && element.bytes != element.part_bytes ? 2 : 1;
    Loaded loaded{};
    if (input.kind == Input::Kind::image) {
      visit_size(element.part_bytes, [&]<class T>(T) {
        const T* from = reinterpret_cast<const T*>(input.rows.row(lane.y)) + (lane.start + lane.lane) * parts;
#pragma unroll
        for (int i = 0; i < N * kParts; ++i) {
          if (lane.has(i / kParts) && i % kParts < parts) loaded[i] = from[i / kParts * kWarp * parts + i % kParts];
        }
      });
    } else if (input.kind != Input::Kind::none) {
      // A lane's channel comes round again every third element, if it changes at all.
      const u8* constant = input.kind == Input::Kind::constant ? input.pattern.values : input.rows.first;
      const int channels = periods[k];
      const int first = channels == 3 ? modulo_three(lane.start + lane.lane) : lane.lane & (channels - 1);
      visit_size(element.part_bytes, [&]<class T>(T) {
#pragma unroll
        for (int i = 0; i < N * kParts; ++i) {
          const int stepped = first + i / kParts * kWarp % 3;
          const int channel = smaller(channels != 3 ? first : stepped < 3 ? stepped : stepped - 3, last_stored[k]);
          loaded[i] = i >= 3 * kParts      ? loaded[i % (3 * kParts)]
                      : i % kParts < parts ? reinterpret_cast<const T*>(constant)[channel * parts + i % kParts]
                                           : 0;
        }
      });
    }
    return loaded;
  }

  OPP_DEVICE Array<Value, N> widen(int k, const Loaded& loaded) const {
    Parts parts{};
    const auto from = [&]<class T>(T) {
#pragma unroll
      for (int i = 0; i < N * kParts; ++i)
        parts[i] = Widen<Part>{}(element_of<T>(bits_as<Words<sizeof(Bits)>>(loaded[i]), 0));
    };
    if (inputs[k].kind != Input::Kind::none) visit_type(elements[k].part, from);
    return bits_as<Array<Value, N>>(parts);
  }

  /// Tries the domain's own type first.
  template <class Visitor>
  static OPP_DEVICE void visit_type(Type type, const Visitor& visitor) {
    if constexpr (std::is_floating_point_v<Part>) {
      if (type == kTypeOf<Part>) return visitor(Part{});
    }
    visit_anywhere(Types{}, type, [&]<class T>(T) {
      if constexpr (!std::is_same_v<T, Part>) visitor(T{});
    });
  }

  OPP_DEVICE void store(const LanePart& lane, const Parts& parts) const {
    const int count = kParts == 2 && result.bytes != result.part_bytes ? 2 : 1;
    if (dst.alpha_bytes != 0 && lane.lane % 4 == 3) return;
    visit_type(result.part, [&]<class T>(T) {
      T* to = reinterpret_cast<T*>(dst.row(lane.y)) + (lane.start + lane.lane) * count;
#pragma unroll
      for (int i = 0; i < N * kParts; ++i) {
        if (!lane.has(i / kParts) || i % kParts >= count) continue;
        T& element = to[i / kParts * kWarp * count + i % kParts];
        if constexpr (std::is_same_v<Part, Wide>) {
          element = saturate_wide<T>(parts[i]);
        } else {
          element = saturate<T>(parts[i]);
        }
      }
    });
  }

  OPP_DEVICE void operator()(const LanePart& lane) const {
    Loaded loaded[kOperands];
#pragma unroll
    for (int k = 0; k < kOperands; ++k) loaded[k] = load(k, lane);
    Array<Value, N> values[kOperands];
#pragma unroll
    for (int k = 0; k < kOperands; ++k) values[k] = widen(k, loaded[k]);
    Array<Value, N> results{};
    family.visit([&]<class Functor>(const Functor& functor) {
      if constexpr (operands_for(Functor::kInputs) == kOperands) {
#pragma unroll
        for (int i = 0; i < N; ++i) results[i] = call_with(functor, [&](int k) { return values[k][i]; });
      }
    });
    auto parts = bits_as<Parts>(results);
    if constexpr (!std::is_same_v<Part, Wide>) finishing(parts);
    store(lane, parts);
  }

  Widened(const Family& family, const ArithmeticJob& job)
      : family(family), dst(job.dst), result(job.operation.result), finishing(job.operation) {
    result.bytes *= job.operation.result_is_complex ? 2 : 1;
    for (int k = 0; k < kOperands; ++k) {
      inputs[k] = job.inputs[k];
      elements[k] = Element(inputs[k].type);
      periods[k] = inputs[k].period / elements[k].bytes;
      last_stored[k] =
          (inputs[k].kind == Input::Kind::constant ? inputs[k].period : inputs[k].stored_bytes) / elements[k].bytes - 1;
    }
  }

  Family family;
  Array<Input, kOperands> inputs;
  Array<Element, kOperands> elements;
  /// A constant's channels, and the last that can be read.
  Array<int, kOperands> periods;
  Array<int, kOperands> last_stored;
  SinkRows dst;
  Element result;
  Finishing<std::conditional_t<std::is_same_v<Part, Wide>, float, Part>> finishing;
};

struct CountInputs {
  template <class Functor>
  OPP_HD void operator()(const Functor& /*functor*/) const {
    count = Functor::kInputs;
  }

  int& count;
};

}  // namespace

void compute_in(Domain domain, const ArithmeticJob& job, Stream stream) {
  visit_domain(domain, job.operation, [&]<class Family>(const Family& family) {
    int inputs = 0;
    family.visit(CountInputs{inputs});
    constexpr int kFewest = std::is_same_v<Family, WideFamily> ? WideFunctor::kInputs : 1;
    const auto run = [&]<class Work>(const Work& work) { map_strided<Work::N>(job.size, stream, work); };
    operands_for(inputs) == kMaxOperands ? run(Widened<Family, kMaxOperands>(family, job))
                                         : run(Widened<Family, operands_for(kFewest)>(family, job));
  });
}

}  // namespace opp::cuda
