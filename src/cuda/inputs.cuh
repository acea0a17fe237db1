#pragma once

// The map skeleton for the inputs of a PointwiseJob, each of which is an image, a broadcast one or a constant at run
// time. One kernel serves a family of operations: it loads, chooses the functor, and stores, so that the long code for
// loads and stores is compiled once for each type and not for each operation.

#include "core/pointwise_job.hpp"
#include "cuda/map.cuh"

namespace opp::cuda {

/// A row of an input, and the end of what may be read.
struct InputRow {
  const u8* first;
  const u8* end;
};

/// What differs between the images of a list, for runs of N units and M inputs. Its Grid gives a thread its run.
template <int N, int M, class Grid = AlignedRuns>
struct PointwiseItem {
  /// All that a thread needs of it.
  struct Place {
    AlignedRun run;
    u8* dst_row;
    int alpha_bytes;
    Array<InputRow, M> inputs;
  };

  PointwiseItem(const Grid& grid, const PointwiseJob& job) : grid(grid), dst(job.dst) {
    std::copy_n(job.rows.values, M, rows.values);
  }

  OPP_DEVICE Place own_place() const {
    const AlignedRun run = grid.template own_run<N>();
    Place place{run, dst.row(run.y), dst.alpha_bytes, {}};
#pragma unroll
    for (int k = 0; k < M; ++k) place.inputs[k] = {rows[k].row(run.y), rows[k].end()};
    return place;
  }

  Grid grid;
  SinkRows dst;
  Array<SourceRows, M> rows;
};

/// All addresses are found before any pixel is loaded: a later load from a list's table would share a scoreboard with
/// those of pixels, and so make one input wait for another. One image has a branch of its own, in which the arithmetic
/// on its steps stays in uniform registers.
template <class Item>
OPP_DEVICE typename Item::Place own_place(const PerItem<Item>& item) {
  if (item.table == nullptr) return item.value.own_place();
  return item.entry().own_place();
}

/// The first pixel in a row of an input that is not dense.
OPP_DEVICE const u8* first_pixel(const InputLayout& input, const u8* row) {
  return input.kind == InputLayout::Kind::constant ? input.numbers.values + blockIdx.y * input.plane_step : row;
}

/// The bytes from `byte` on of a constant that all planes share. Its period is a power of two, or three times one.
template <int kBytes>
OPP_DEVICE Words<kBytes> load_constant(const InputLayout& input, s64 byte) {
  static_assert(kBytes + 32 <= sizeof(input.numbers), "a run may start anywhere in four elements of 8 bytes");
  const auto* numbers = reinterpret_cast<const u32*>(input.numbers.values);
  const int period = input.pixel_bytes;
  const int power = period & -period;
  Words<kBytes> words;
  // A run starts at a multiple of its size, which most periods divide.
  if (kBytes == 3 * kChunkBytes && power <= kChunkBytes) {
#pragma unroll
    for (int i = 0; i < kBytes / 4; ++i) words[i] = numbers[i];
    return words;
  }
  if (power == period && period <= kChunkBytes) {
#pragma unroll
    for (int i = 0; i < kBytes / 4; ++i) words[i] = numbers[i % 4];
    return words;
  }
  // Lanes that read the parameters at different places take turns, so each chooses among the words of three channels.
  if (power != period && power <= 4) {
    // The words are loaded first, or the compiler would choose among their addresses.
    const u32 a = numbers[0];
    const u32 b = numbers[1];
    const u32 c = numbers[2];
    const int first = modulo_three(byte);
    const auto choose = [&](u32 at_0, u32 at_1, u32 at_2) { return first == 0 ? at_0 : first == 1 ? at_1 : at_2; };
    const Array<u32, 3> turned{choose(a, b, c), choose(b, c, a), choose(c, a, b)};
#pragma unroll
    for (int i = 0; i < kBytes / 4; ++i) words[i] = turned[i % 3];
    return words;
  }
  const int thirds = power == period ? 0 : modulo_three(byte >> (__ffs(power) - 1));
  const int phase = (static_cast<int>(byte) & (power - 1)) + thirds * power;
#pragma unroll
  for (int i = 0; i < kBytes / 4; ++i) {
    const int word = phase / 4 + i;
    words[i] = __funnelshift_r(numbers[word], numbers[word + 1], 8 * phase);
  }
  return words;
}

/// A chunk of any input that is not dense, from `byte` on in the row that it is broadcast to. `wanted` bytes matter.
inline __device__ __noinline__ uint4 load_broadcast(const InputLayout& input, const u8* first, int channels, u64 byte,
                                                    int wanted) {
  const int whole_pixel = channels * input.element_bytes;
  const int step = input.pixel_step;
  const int last_element = input.pixel_bytes - input.element_bytes;
  const int in_element = input.element_bytes - 1;
  const u64 pixel = byte / whole_pixel;
  int in_pixel = static_cast<int>(byte - pixel * whole_pixel);
  first += pixel * step;
  Words<kChunkBytes> words{};
  const auto gather = [&]<class Piece>(Piece) {
#pragma unroll
    for (int i = 0; i < kChunkBytes; i += sizeof(Piece)) {
      const int offset = smaller(in_pixel & ~in_element, last_element) | (in_pixel & in_element);
      if (i < wanted) words[i / 4] |= u32{*reinterpret_cast<const Piece*>(first + offset)} << (8 * (i % 4));
      in_pixel += sizeof(Piece);
      if (in_pixel == whole_pixel) {
        in_pixel = 0;
        first += step;
      }
    }
  };
  input.part_bytes == 1 ? gather(u8{}) : input.part_bytes == 2 ? gather(u16{}) : gather(u32{});
  return get_chunk(words, 0);
}

/// A run of N units of T.
template <class T, int N, bool kMayBeDense>
OPP_DEVICE Words<N * sizeof(T)> load_input(const InputLayout& input, InputRow row, int channels,
                                           const AlignedRun& run) {
  const s64 x = run.x;
  const int count = run.own_count<N>();
  constexpr int kSize = sizeof(T);
  constexpr int kBytes = N * kSize;
  if (kMayBeDense && input.kind == InputLayout::Kind::dense) {
    __builtin_assume(__isGlobal(row.first));
    return load_run<kBytes>(row.first + x * kSize, count * kSize, row.end);
  }
  if (input.kind == InputLayout::Kind::none) return {};
  if (input.kind == InputLayout::Kind::constant && input.plane_step == 0)
    return load_constant<kBytes>(input, (x - run.origin) * kSize);
  const u8* first = first_pixel(input, row.first);
  if (input.pixel_step == 0 && input.pixel_bytes == kSize && input.element_bytes == kSize) {
    const T only = *reinterpret_cast<const T*>(first);
    Array<T, N> units;
#pragma unroll
    for (int i = 0; i < N; ++i) units[i] = only;
    return bits_as<Words<kBytes>>(units);
  }
  Words<kBytes> words;
#pragma unroll
  for (int i = 0; i < kBytes; i += kChunkBytes)
    set_chunk(words, i / kChunkBytes, load_broadcast(input, first, channels, x * kSize + i, count * kSize - i));
  return words;
}

/// Whether load_channels() takes this input.
inline bool has_few_floats(const InputLayout& input, int channels) {
  return input.type == Type::f32 && input.kind != InputLayout::Kind::dense && input.pixel_step == 0 &&
         (input.pixel_bytes == input.element_bytes || channels <= InputLayout::kMostChannels);
}

/// The floats from x on of an input that has one pixel for a row. x is a multiple of 4.
template <int N>
OPP_DEVICE Array<float, N> load_channels(const InputLayout& input, const u8* pixel, int channels, s64 x) {
  const auto* numbers = reinterpret_cast<const float*>(pixel);
  const int last = input.pixel_bytes / 4 - 1;
  Array<float, N> values;
  if (last == 0) {
    const float only = numbers[0];
#pragma unroll
    for (int i = 0; i < N; ++i) values[i] = only;
    return values;
  }
  const bool has_three = channels == 3;
  const int phase = has_three ? modulo_three(x) : 0;
  float rotated[4];
#pragma unroll
  for (int i = 0; i < 4; ++i)
    rotated[i] = numbers[smaller(phase + i < channels ? phase + i : phase + i - channels, last)];
#pragma unroll
  for (int i = 0; i < N; ++i) values[i] = has_three ? rotated[i % 3] : rotated[i % 4];
  return values;
}

/// A functor's on_words(), as a functor.
template <class Functor>
struct ByWords {
  static constexpr int kInputs = Functor::kInputs;

  template <std::size_t... kIndex>
  static OPP_HD constexpr bool exists(std::index_sequence<kIndex...> /*indices*/) {
    return requires(Functor each) { on_words(each, u32{kIndex}...); };
  }

  template <class... Word>
  OPP_DEVICE u32 operator()(Word... words) const {
    return on_words(functor, words...);
  }

  const Functor& functor;
};

/// A family of one.
template <class Functor>
struct Only {
  template <class Visitor>
  OPP_DEVICE void visit(const Visitor& visitor) const {
    visitor(functor);
  }

  Functor functor;
};

/// Gives N results of the functor that family.visit() chooses, for up to M inputs of T. Only the first kImages may be
/// dense. With kAsFloats the functor takes floats, and an input may instead be one that has_few_floats(), as those
/// after the first kImages are.
template <class T, class Out, int N, int M, class Family, int kImages = M, bool kAsFloats = false>
struct Evaluator {
  using Unit = Out;
  static constexpr int kRun = N;
  static constexpr int kInputs = M;
  using Results = Words<N * sizeof(Out)>;

  Evaluator(const Family& family, const PointwiseJob& job) : family(family), channels(job.channels) {
    std::copy_n(job.layouts.values, M, layouts.values);
  }

  OPP_DEVICE bool is_few_floats(int k) const {
    if constexpr (kAsFloats)
      return kImages < M ? k >= kImages : layouts[k].type != kTypeOf<T> || layouts[k].kind == InputLayout::Kind::none;
    return false;
  }

  /// Loads the first two inputs if both are whole aligned runs. After load_input()'s branches the compiler may move a
  /// word to another register, which waits for the first image before the second is asked for, and takes 15% longer.
  OPP_DEVICE bool load_aligned_pair(const Array<InputRow, M>& rows, const AlignedRun& run,
                                    Words<N * sizeof(T)> (&runs)[M]) const {
    const auto is_dense = [&](int k) { return layouts[k].kind == InputLayout::Kind::dense && !is_few_floats(k); };
    if (!is_dense(1) || !is_dense(0)) return false;
    const u8* first = rows[0].first + run.x * sizeof(T);
    const u8* second = rows[1].first + run.x * sizeof(T);
    if (run.count < N || (misalignment(first, kChunkBytes) | misalignment(second, kChunkBytes)) != 0) return false;
    __builtin_assume(__isGlobal(first));
    __builtin_assume(__isGlobal(second));
    runs[0] = load_aligned<N * sizeof(T)>(first);
    runs[1] = load_aligned<N * sizeof(T)>(second);
    return true;
  }

  OPP_DEVICE Results operator()(const Array<InputRow, M>& rows, const AlignedRun& run) const {
    // Nothing is used before all is loaded, so that the loads are in flight together.
    Words<N * sizeof(T)> runs[M];
    const auto load_each = [&](int first, int end) {
#pragma unroll
      for (int k = first; k < end; ++k) {
        if (is_few_floats(k)) continue;
        runs[k] = k < kImages ? load_input<T, N, true>(layouts[k], rows[k], channels, run)
                              : load_input<T, N, false>(layouts[k], rows[k], channels, run);
      }
    };
    if constexpr (kImages >= 2) {
      if (!load_aligned_pair(rows, run, runs)) load_each(0, 2);
      load_each(2, M);
    } else {
      load_each(0, M);
    }
    if constexpr (kAsFloats) {
      Array<float, N> values[M];
#pragma unroll
      for (int k = 0; k < M; ++k) {
        if (!is_few_floats(k)) {
#pragma unroll
          for (int i = 0; i < N; ++i) values[k][i] = as_float(element_of<T>(runs[k], i));
        } else if (layouts[k].kind != InputLayout::Kind::none) {
          values[k] =
              load_channels<N>(layouts[k], first_pixel(layouts[k], rows[k].first), channels, run.x - run.origin);
        }
      }
      return compute([&](int k, int i) { return values[k][i]; }, runs);
    } else {
      return compute([&](int k, int i) { return element_of<T>(runs[k], i); }, runs);
    }
  }

  template <class ValueOf>
  OPP_DEVICE Results compute(const ValueOf& value_of, const Words<N * sizeof(T)> (&runs)[M]) const {
    Results words{};
    family.visit([&]<class Functor>(const Functor& functor) {
      if constexpr (ByWords<Functor>::exists(std::make_index_sequence<Functor::kInputs>())) {
#pragma unroll
        for (int i = 0; i < N * int{sizeof(T)} / 4; ++i)
          words[i] = call_with(ByWords<Functor>{functor}, [&](int k) { return runs[k][i]; });
      } else {
        Array<Out, sizeof(Results) / sizeof(Out)> results{};
#pragma unroll
        for (int i = 0; i < N; ++i)
          results[i] = saturate<Out>(call_with(functor, [&](int k) { return value_of(k, i); }));
        words = bits_as<Results>(results);
      }
    });
    return words;
  }

  Array<InputLayout, M> layouts;
  Family family;
  int channels;
};

/// Small blocks leave fewer of a multiprocessor's registers unused.
inline constexpr int kEvaluateWarps = 4;

template <class Evaluator>
__global__ void __launch_bounds__(kEvaluateWarps* kWarp)
    evaluate_kernel(const __grid_constant__ PerItem<PointwiseItem<Evaluator::kRun, Evaluator::kInputs>> item,
                    const __grid_constant__ Evaluator evaluator) {
  constexpr int N = Evaluator::kRun;
  constexpr int kSize = sizeof(typename Evaluator::Unit);
  extern __shared__ uint4 map_stages[];
  const auto [run, dst_row, alpha_bytes, inputs] = own_place(item);
  await_earlier_work();
  typename Evaluator::Results results;
  if (run.count > 0) results = evaluator(inputs, run);
  __builtin_assume(__isGlobal(dst_row));
  store_run<kSize>(dst_row, run, alpha_bytes, results, map_stages + threadIdx.x / kWarp * stage_chunks(N * kSize));
}

/// The job's size counts the evaluator's units, of which a pixel has `pixel_units`. An evaluator has a Unit, kRun,
/// kInputs, and the operator() of the one above, which gives its Results.
template <class Evaluator>
void evaluate(const Evaluator& evaluator, const PointwiseJob& job, int pixel_units) {
  constexpr int N = Evaluator::kRun;
  const PointwiseItem<N, Evaluator::kInputs> item({job.size, N, job.dst, sizeof(typename Evaluator::Unit), pixel_units},
                                                  job);
  const int stage_bytes = stage_chunks(N * sizeof(typename Evaluator::Unit)) * kChunkBytes;
  launch(evaluate_kernel<Evaluator>, shape_for_warps(item.grid.warps(), kEvaluateWarps, job.stream, stage_bytes),
         job.stream, item, evaluator);
}

}  // namespace opp::cuda
