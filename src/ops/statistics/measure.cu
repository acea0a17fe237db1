// Each block of a pass leaves its totals in scratch memory, and they are merged in a fixed order. A short kernel's last
// block does that itself, because a second launch would take as long as a 4K image does.

#include "core/atomics.hpp"
#include "cuda/reduce.cuh"
#include "ops/statistics/formulas.hpp"

namespace opp::cuda {
namespace {

constexpr int kThreads = 512;
constexpr int kWarps = kThreads / kWarp;
/// One for each multiprocessor of an H100. It is the same on every GPU, and so are the results.
constexpr int kMostBlocks = 132;
static_assert(7 * 4 * kMostBlocks * sizeof(Total) + sizeof(u64) + alignof(Total) <= kMeasureScratchBytes);

/// kPossible are the parts that a kernel can make. The fewer, the shorter it is.
template <u32 kPossible>
OPP_DEVICE bool makes(const Pass& pass, int part) {
  return (kPossible >> part & 1) != 0 && pass.has(part);
}

OPP_DEVICE Total merge_totals(int part, const Total& total, int channels, int lanes) {
  if (part < kLow) return {merge_lanes(total.value, channels, [](Precise a, Precise b) { return a + b; }, lanes)};
  return merge_lanes(
      total, channels, [&](const Total& a, const Total& b) { return merged(part == kLow ? kLow : kHigh, a, b); },
      lanes);
}

/// warp_total(part) gives the total of each channel in the warp's first lanes.
template <u32 kPossible, class WarpTotal>
OPP_DEVICE void leave_totals(const MeasureJob& job, const Pass& pass, Total* totals, const WarpTotal& warp_total) {
  __shared__ Words<sizeof(Total)> of_warps[kParts][4][kWarps];
  const int warp = static_cast<int>(threadIdx.x / kWarp);
  const int lane = lane_in_warp();
#pragma unroll
  for (int part = 0; part < kParts; ++part) {
    if (!makes<kPossible>(pass, part)) continue;
    const Total total = warp_total(part);
    if (lane < job.lanes) of_warps[part][lane][warp] = bits_as<Words<sizeof(Total)>>(total);
  }
  __syncthreads();
#pragma unroll 1
  for (int item = warp; item < job.lanes * kParts; item += kWarps) {
    const int part = item % kParts;
    const int channel = item / kParts;
    if (!makes<kPossible>(pass, part)) continue;
    const Total total = merge_totals(part, bits_as<Total>(of_warps[part][channel][lane % kWarps]), 1, kWarps);
    if (lane == 0)
      totals[((s64{blockIdx.y} * job.slots + pass.slots[part]) * job.lanes + channel) * gridDim.x + blockIdx.x] = total;
  }
}

/// A thread's totals: in integers for types of up to 16 bits, and in doubles for the others.
template <class T, Term kTerm, u32 kPossible>
class TypedTotals {
  static constexpr bool kWhole = sizeof(T) <= 2;
  static constexpr int kRun = kChunkBytes / sizeof(T);
  using Value =
      std::conditional_t<kWhole, std::conditional_t<kTerm == Term::product && sizeof(T) == 2, s64, s32>, double>;
  using Sum = std::conditional_t<kWhole, s64, double>;
  using Extreme = std::conditional_t<std::is_same_v<T, float> && kTerm == Term::value, float, Value>;

  struct Found {
    Extreme value;
    s64 place;
  };

 public:
  OPP_DEVICE TypedTotals(const Pass& pass, double low, double high)
      : pass_(pass),
        least_(saturate<Value>(kWhole ? std::ceil(low) : low)),
        most_(saturate<Value>(kWhole ? std::floor(high) : high)) {
    if (kWhole && !(low <= high)) least_ = kHighest<Value>;
  }

  template <int kImages, class Selected>
  OPP_DEVICE void add(const Array<Words<kChunkBytes>, kImages>& runs, Selected selected, s64 place, int stride) {
    if constexpr (std::is_same_v<T, u8> && kPossible == kMoments) {
      add_packed(runs[0], runs[kImages - 1], bits_of(selected));
    } else {
      add_each(runs[0], runs[kImages - 1], selected, place, stride);
    }
    count_ += __popc(bits_of(selected));
  }

  OPP_DEVICE Total of_warp(int part, int channels) const {
    const int lanes = busy_lanes(channels);
    if (part >= kLow) {
      const auto better = [&](const Found& a, const Found& b) {
        const bool takes_b =
            replaces(part == kLow ? b.value < a.value : b.value > a.value, a.value == b.value, a.place, b.place);
        return Found{takes_b ? b.value : a.value, takes_b ? b.place : a.place};
      };
      const Found best = merge_lanes(part == kLow ? low_ : high_, channels, better, lanes);
      return {Precise::of(best.value), best.place};
    }
    const Sum sum = part == kCount     ? count_
                    : part == kInside  ? inside_
                    : part == kSum     ? sum_
                    : part == kSquares ? squares_
                                       : magnitudes_;
    if constexpr (kWhole) {
      return {Precise::of(merge_lanes(sum, channels, [](s64 a, s64 b) { return a + b; }, lanes))};
    } else {
      const PivotedSums sums{pivot_, static_cast<double>(count_), sum_, squares_};
      const Precise own = part == kSum ? sums.of_values() : part == kSquares ? sums.of_squares() : Precise{sum, 0};
      return {merge_lanes(own, channels, [](Precise a, Precise b) { return a + b; }, lanes)};
    }
  }

 private:
  OPP_DEVICE bool has(int part) const { return makes<kPossible>(pass_, part); }

  OPP_DEVICE void add_packed(const Words<kChunkBytes>& a, const Words<kChunkBytes>& b, u32 selected) {
    u32 sum = 0;
    u32 squares = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const u32 ones = (selected >> 4 * i & 15) * 0x00204081 & 0x01010101;
      const u32 terms = (kTerm == Term::distance ? __vabsdiffu4(a[i], b[i]) : a[i]) & ones * 255;
      sum = __dp4a(terms, kTerm == Term::product ? b[i] : ones, sum);
      squares = __dp4a(terms, terms, squares);
    }
    sum_ += sum;
    squares_ += squares;
  }

  template <class Selected>
  OPP_DEVICE void add_each(const Words<kChunkBytes>& first, const Words<kChunkBytes>& second, Selected selected,
                           s64 place, int stride) {
    const auto counts = [&](int i) { return is_selected(selected, i); };
    Array<Value, kRun> terms;
    Array<Extreme, kRun> candidates;
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      const Value a = element_of<T>(first, i);
      const Value b = element_of<T>(second, i);
      terms[i] = !counts(i) ? 0 : kTerm == Term::value ? a : kTerm == Term::product ? a * b : std::abs(a - b);
      candidates[i] =
          kTerm == Term::value ? static_cast<Extreme>(element_of<T>(first, i)) : static_cast<Extreme>(terms[i]);
    }
    const auto sum_of = [&](const auto& addend) {
      decltype(addend(0)) sum = addend(0);
#pragma unroll
      for (int i = 1; i < kRun; ++i) sum += addend(i);
      return sum;
    };
    if constexpr (kTerm != Term::product) {
      if (has(kMagnitudes)) magnitudes_ += sum_of([&](int i) { return std::abs(terms[i]); });
      if (has(kInside))
        inside_ += sum_of([&](int i) { return int{counts(i) && terms[i] >= least_ && terms[i] <= most_}; });
      if (has(kLow)) follow(candidates, counts, place, stride, low_, [](Extreme a, Extreme b) { return a >= b; });
      if (has(kHigh)) follow(candidates, counts, place, stride, high_, [](Extreme a, Extreme b) { return a <= b; });
      if (has(kSquares)) {
        if constexpr (!kWhole) {
          if (count_ == 0) {
#pragma unroll
            for (int i = 0; i < kRun; ++i) pivot_ = counts(i) && std::isfinite(terms[i]) ? terms[i] : pivot_;
          }
#pragma unroll
          for (int i = 0; i < kRun; ++i) terms[i] = counts(i) ? terms[i] - pivot_ : 0;
        }
        using Square = std::conditional_t<sizeof(T) == 1, s32, Sum>;
        squares_ += sum_of([&](int i) { return Square{terms[i]} * terms[i]; });
      }
    }
    if (kPossible != kExtremes) sum_ += sum_of([&](int i) { return terms[i]; });
  }

  static OPP_DEVICE bool is_nan(Extreme value) {
    return !kWhole && std::isnan(static_cast<std::conditional_t<kWhole, float, Extreme>>(value));
  }

  template <class Counts, class Loses>
  static OPP_DEVICE void follow(const Array<Extreme, kRun>& terms, const Counts& counts, s64 place, int stride,
                                Found& best, const Loses& loses) {
    int found = -1;
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      if (counts(i) && !loses(terms[i], best.value) && !is_nan(terms[i])) {
        best.value = terms[i];
        found = i;
      }
    }
    if (found >= 0) best.place = place + found * stride;
  }

  const Pass& pass_;
  Value least_;
  Value most_;
  /// No thread gets 2^32 elements.
  u32 count_ = 0;
  u32 inside_ = 0;
  Sum sum_ = 0;
  Sum magnitudes_ = 0;
  Sum squares_ = 0;
  double pivot_ = 0;
  /// Nothing loses to NaN.
  Found low_{kWhole ? kHighest<Extreme> : saturate<Extreme>(kNotANumber<double>), -1};
  Found high_{kWhole ? kLowest<Extreme> : saturate<Extreme>(kNotANumber<double>), -1};
};

struct Requests {
  static constexpr int kMost = 8;

  Formulas formulas;
  Array<Request, kMost> each;
  int count;
};

/// A block merges the totals of an image, and writes its results.
__device__ __noinline__ void finish(const MeasureJob& job, const Requests& requests, const Total* totals, int blocks,
                                    int image) {
  __shared__ alignas(Total) u8 memory[kMostSlots * 4 * sizeof(Total)];
  auto* merged_totals = reinterpret_cast<Total*>(memory);
  const int warp = static_cast<int>(threadIdx.x / kWarp);
  const int warps = static_cast<int>(blockDim.x / kWarp);
  for (int item = warp; item < job.slots * job.lanes; item += warps) {
    const int part = requests.formulas.parts[item / job.lanes];
    const Total* first = totals + (s64{image} * job.slots * job.lanes + item) * blocks;
    Total loaded[divide_up(kMostBlocks, kWarp)];
#pragma unroll
    for (int i = 0; i < divide_up(kMostBlocks, kWarp); ++i) {
      if (i * kWarp + lane_in_warp() < blocks) loaded[i] = first[i * kWarp + lane_in_warp()];
    }
    Total total = loaded[0];
#pragma unroll
    for (int i = 1; i < divide_up(kMostBlocks, kWarp); ++i) total = merged(part, total, loaded[i]);
    total = merge_totals(part, total, 1, smaller(blocks, kWarp));
    if (lane_in_warp() == 0) merged_totals[item] = total;
  }
  __syncthreads();
  const Size size = job.images.at(image).size;
  for (int i = warp; i < requests.count && lane_in_warp() < requests.formulas.results(); i += warps)
    requests.formulas.write(requests.each[i], merged_totals, image, lane_in_warp(), size.width * size.height);
}

__global__ void __launch_bounds__(kThreads)
    finish_kernel(const __grid_constant__ MeasureJob job, const __grid_constant__ Requests requests,
                  const Total* totals, int blocks) {
  await_earlier_work();
  finish(job, requests, totals, blocks, static_cast<int>(blockIdx.x));
}

/// Counts the blocks that are done, in a word that may hold anything at first. A mark in its upper 56 bits tells a
/// count from junk, and no call leaves the mark with any count but 0.
/// `seen` is what the first thread has read there at any time.
OPP_DEVICE bool is_last_block(unsigned long long* counter, u64 seen) {
  constexpr u64 kMark = 0x9e3779b97f4a7c00;
  static_assert(kMostBlocks < 256);
  __syncthreads();
  bool is_last = false;
  if (threadIdx.x == 0) {
    if ((seen ^ kMark) >= gridDim.x) atomicCAS(counter, seen, kMark);
    __threadfence();
    is_last = atomicAdd(counter, 1ULL) == kMark + gridDim.x - 1;
    if (is_last) *counter = kMark;
    if (is_last) __threadfence();
  }
  return __syncthreads_or(int{is_last}) != 0;
}

template <class T, Term kTerm, u32 kPossible>
__global__ void __launch_bounds__(kThreads, 1)
    typed_kernel(const __grid_constant__ MeasureJob job, const __grid_constant__ Pass pass,
                 const __grid_constant__ Requests requests, Total* totals) {
  constexpr int kImages = kTerm == Term::value ? 1 : 2;
  const int channel = lane_in_warp() % job.lanes;
  TypedTotals<T, kTerm, kPossible> own(pass, job.low[channel], job.high[channel]);
  if (job.images.is_listed()) await_earlier_work();
  const ImagesToCompare images = job.images.at(static_cast<int>(blockIdx.y));
  Array<Walked, kImages> walked;
#pragma unroll
  for (int m = 0; m < kImages; ++m) {
    const Reading& reading = m == 0 ? pass.a : pass.b;
    walked[m] = {reading.image == Reading::none  ? SourceRows()
                 : reading.image == Reading::src ? images.src
                                                 : images.other,
                 reading.offset, reading.channel_bytes, reading.pixel_bytes};
  }
  walk_elements<T, kPossible != kEverything>(
      walked, job.mask, images.size, job.lanes,
      [&](const auto& runs, auto selected, s64 place, int stride) { own.add(runs, selected, place, stride); });
  auto* counter =
      reinterpret_cast<unsigned long long*>(totals + s64{gridDim.y} * job.slots * job.lanes * gridDim.x) + blockIdx.y;
  const u64 seen = threadIdx.x == 0 ? load_atomically(*counter) : 0;
  leave_totals<kPossible>(job, pass, totals, [&](int part) { return own.of_warp(part, job.lanes); });
  if constexpr (kPossible != kEverything) {
    if (requests.count > 0 && is_last_block(counter, seen))
      finish(job, requests, totals, static_cast<int>(gridDim.x), static_cast<int>(blockIdx.y));
  }
}

__global__ void __launch_bounds__(kThreads)
    any_kernel(const __grid_constant__ MeasureJob job, const __grid_constant__ Pass pass,
               const __grid_constant__ Requests /*requests*/, Total* totals) {
  constexpr int kRounds = 8;
  const int lanes = busy_lanes(job.lanes);
  const int pixels = lanes / job.lanes;
  const int channel = lane_in_warp() % job.lanes;
  AnyTotals own;
  await_earlier_work();
  const ImagesToCompare images = job.images.at(static_cast<int>(blockIdx.y));
  for_each_stretch(images.size, kRounds * pixels, [&](s64 left, s64 y) {
    const s64 end = lane_in_warp() < lanes ? smaller(left + kRounds * pixels, images.size.width) : 0;
    const s64 first = left + lane_in_warp() / job.lanes;
    for (s64 x = first + pixels; x < end; x += pixels) {
      prefetch(pass.a.element(images, x, y, channel));
      prefetch(pass.b.element(images, x, y, channel));
    }
#pragma unroll 1
    for (s64 x = first; x < end; x += pixels) own.add(job, pass, images, x, y, channel);
  });
  leave_totals<kEverything>(job, pass, totals,
                            [&](int part) { return merge_totals(part, own.totals[part], job.lanes, lanes); });
}

struct Kernel {
  void (*function)(MeasureJob, Pass, Requests, Total*);
  bool can_finish;
};

template <class T, Term kTerm, u32 kPossible>
Kernel typed() {
  return {typed_kernel<T, kTerm, kPossible>, kPossible != kEverything};
}

Kernel kernel_for(const Pass& pass) {
  Kernel kernel{any_kernel, false};
  if (!has_own_kernel(pass)) return kernel;
  MeasuredTypes::visit(pass.a.type, [&]<class T>(T) {
    using enum Term;
    const auto makes_only = [&](Term term, u32 parts) { return pass.term == term && pass.has_only(parts); };
    kernel = pass.term == value ? typed<T, value, kEverything>() : typed<T, distance, kEverything>();
    if constexpr (!std::is_same_v<T, s32>) {
      if (pass.term == product) kernel = typed<T, product, kMoments>();
    }
    if constexpr (is_among(TypeSet<u8, u16, s16, float>{}, kTypeOf<T>)) {
      if (makes_only(value, kExtremes)) kernel = typed<T, value, kExtremes>();
      if (makes_only(value, kMoments)) kernel = typed<T, value, kMoments>();
      if (makes_only(distance, kMoments)) kernel = typed<T, distance, kMoments>();
    }
  });
  return kernel;
}

}  // namespace

void measure(const MeasurePlan& plan, const SignalView& scratch, Stream stream) {
  const MeasureJob& job = plan.job;
  const auto images = static_cast<unsigned>(job.images.count);
  const Pass& first_pass = plan.passes[0];
  const int element_bytes = std::ranges::all_of(plan.passes, has_own_kernel)
                                ? size_of(first_pass.a.type) * (first_pass.term == Term::value ? 1 : 2)
                                : 16;
  const int blocks = blocks_to_walk(job.images.single.size, job.lanes, element_bytes, kThreads,
                                    larger(kMostBlocks / job.images.count, 4));
  const std::size_t bytes = (sizeof(Total) * job.slots * job.lanes * blocks + sizeof(u64)) * images;
  void* memory = scratch.data();
  std::size_t room = scratch.row_bytes();
  Buffer temporary;
  if (std::align(alignof(Total), bytes, memory, room) == nullptr) {
    temporary = Buffer::temporary(bytes, Device::best(), stream);
    memory = temporary.data();
  }
  auto* totals = static_cast<Total*>(memory);
  std::span waiting(plan.requests);
  const auto take = [&](std::size_t most) {
    Requests requests{plan.formulas, {}, static_cast<int>(smaller(waiting.size(), most))};
    std::copy_n(waiting.begin(), requests.count, requests.each.values);
    waiting = waiting.subspan(requests.count);
    return requests;
  };
  for (const Pass& pass : plan.passes) {
    const Kernel kernel = kernel_for(pass);
    launch(kernel.function, {{static_cast<unsigned>(blocks), images}, kThreads}, stream, job, pass,
           take(kernel.can_finish && &pass == &plan.passes.back() ? Requests::kMost : 0), totals);
  }
  while (!waiting.empty()) {
    const Requests requests = take(Requests::kMost);
    const auto warps = static_cast<unsigned>(clamped(job.slots * job.lanes, requests.count, kWarps));
    launch(finish_kernel, {images, warps * kWarp}, stream, job, requests, totals, blocks);
  }
}

}  // namespace opp::cuda
