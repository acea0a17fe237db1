// Each block of a pass leaves its totals in scratch memory. A last kernel merges them in a fixed order.

#include "cuda/reduce.cuh"
#include "ops/statistics/formulas.hpp"

namespace opp::cuda {
namespace {

constexpr int kThreads = 512;
constexpr int kWarps = kThreads / kWarp;
/// Two for each multiprocessor of an H100. It is the same on every GPU, and so are the results.
constexpr int kMostBlocks = 264;
static_assert(7 * 4 * kMostBlocks * sizeof(Total) + alignof(Total) <= kMeasureScratchBytes);

OPP_DEVICE Total merge_totals(int part, const Total& total, int channels, int lanes) {
  return merge_lanes(total, channels, [&](const Total& a, const Total& b) { return merged(part, a, b); }, lanes);
}

/// warp_total(part) gives the total of each channel in the warp's first lanes.
template <class WarpTotal>
OPP_DEVICE void leave_totals(const MeasureJob& job, const Pass& pass, Total* totals, const WarpTotal& warp_total) {
  __shared__ Words<sizeof(Total)> of_warps[kParts][4][kWarps];
  const int warp = static_cast<int>(threadIdx.x / kWarp);
  const int lane = lane_in_warp();
#pragma unroll
  for (int part = 0; part < kParts; ++part) {
    if (!pass.has(part)) continue;
    const Total total = warp_total(part);
    if (lane < job.lanes) of_warps[part][lane][warp] = bits_as<Words<sizeof(Total)>>(total);
  }
  __syncthreads();
  for (int item = warp; item < 4 * kParts; item += kWarps) {
    const int part = item % kParts;
    const int channel = item / kParts;
    if (!pass.has(part) || channel >= job.lanes) continue;
    const Total total = merge_totals(part, bits_as<Total>(of_warps[part][channel][lane % kWarps]), 1, kWarps);
    if (lane == 0)
      totals[((s64{blockIdx.y} * job.slots + pass.slots[part]) * job.lanes + channel) * gridDim.x + blockIdx.x] = total;
  }
}

/// A thread's totals: in integers for types of up to 16 bits, and in doubles for the others.
template <class T, Term kTerm>
class TypedTotals {
  static constexpr bool kWhole = sizeof(T) <= 2;
  static constexpr int kRun = kChunkBytes / sizeof(T);
  using Value =
      std::conditional_t<kWhole, std::conditional_t<kTerm == Term::product && sizeof(T) == 2, s64, s32>, double>;
  using Sum = std::conditional_t<kWhole, s64, double>;

 public:
  OPP_DEVICE TypedTotals(const Pass& pass, double low, double high)
      : pass_(pass),
        least_(saturate<Value>(kWhole ? std::ceil(low) : low)),
        most_(saturate<Value>(kWhole ? std::floor(high) : high)) {
    if (kWhole && !(low <= high)) least_ = kHighest<Value>;
  }

  template <int kImages, class Selected>
  OPP_DEVICE void add(const Array<Words<kChunkBytes>, kImages>& runs, Selected selected, s64 place, int stride) {
    const auto counts = [&](int i) { return is_selected(selected, i); };
    Array<Value, kRun> terms;
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      const Value a = element_of<T>(runs[0], i);
      const Value b = element_of<T>(runs[kImages - 1], i);
      terms[i] = !counts(i) ? 0 : kTerm == Term::value ? a : kTerm == Term::product ? a * b : std::abs(a - b);
    }
    const auto sum_of = [&](const auto& addend) {
      decltype(addend(0)) sum = addend(0);
#pragma unroll
      for (int i = 1; i < kRun; ++i) sum += addend(i);
      return sum;
    };
    if constexpr (kTerm != Term::product) {
      if (pass_.has(kMagnitudes)) magnitudes_ += sum_of([&](int i) { return std::abs(terms[i]); });
      if (pass_.has(kInside))
        inside_ += sum_of([&](int i) { return int{counts(i) && terms[i] >= least_ && terms[i] <= most_}; });
      if (pass_.has(kLow))
        follow(terms, counts, place, stride, low_, low_place_, [](Value a, Value b) { return a >= b; });
      if (pass_.has(kHigh))
        follow(terms, counts, place, stride, high_, high_place_, [](Value a, Value b) { return a <= b; });
      if (pass_.has(kSquares)) {
        if constexpr (!kWhole) {
#pragma unroll
          for (int i = 0; i < kRun; ++i)
            pivot_ = count_ == 0 && counts(i) && std::isfinite(terms[i]) ? terms[i] : pivot_;
#pragma unroll
          for (int i = 0; i < kRun; ++i) terms[i] = counts(i) ? terms[i] - pivot_ : 0;
        }
        using Square = std::conditional_t<sizeof(T) == 1, s32, Sum>;
        squares_ += sum_of([&](int i) { return Square{terms[i]} * terms[i]; });
      }
    }
    sum_ += sum_of([&](int i) { return terms[i]; });
    count_ += __popc(bits_of(selected));
  }

  OPP_DEVICE Total of_warp(int part, int channels) const {
    const int lanes = busy_lanes(channels);
    if (part >= kLow)
      return merge_totals(part, part == kLow ? extreme(low_, low_place_) : extreme(high_, high_place_), channels,
                          lanes);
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
  static OPP_DEVICE Total extreme(Value value, s64 place) { return {Precise::of(value), place}; }

  template <class Counts, class Loses>
  static OPP_DEVICE void follow(const Array<Value, kRun>& terms, const Counts& counts, s64 place, int stride,
                                Value& best, s64& best_place, const Loses& loses) {
    int found = -1;
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      if (counts(i) && !loses(terms[i], best) && (kWhole || !std::isnan(static_cast<double>(terms[i])))) {
        best = terms[i];
        found = i;
      }
    }
    if (found >= 0) best_place = place + found * stride;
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
  Value low_ = kWhole ? kHighest<Value> : saturate<Value>(kNotANumber<double>);
  Value high_ = kWhole ? kLowest<Value> : saturate<Value>(kNotANumber<double>);
  s64 low_place_ = -1;
  s64 high_place_ = -1;
};

template <class T, Term kTerm>
__global__ void __launch_bounds__(kThreads, kTerm == Term::distance ? 1 : 2)
    typed_kernel(const __grid_constant__ MeasureJob job, const __grid_constant__ Pass pass, Total* totals) {
  constexpr int kImages = kTerm == Term::value ? 1 : 2;
  const int channel = lane_in_warp() % job.lanes;
  TypedTotals<T, kTerm> own(pass, job.low[channel], job.high[channel]);
  await_earlier_work();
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
  walk_elements<T>(
      walked, job.mask, images.size, job.lanes,
      [&](const auto& runs, auto selected, s64 place, int stride) { own.add(runs, selected, place, stride); });
  leave_totals(job, pass, totals, [&](int part) { return own.of_warp(part, job.lanes); });
}

__global__ void __launch_bounds__(kThreads)
    any_kernel(const __grid_constant__ MeasureJob job, const __grid_constant__ Pass pass, Total* totals) {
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
  leave_totals(job, pass, totals, [&](int part) { return merge_totals(part, own.totals[part], job.lanes, lanes); });
}

struct Requests {
  static constexpr int kMost = 8;

  Array<Request, kMost> each;
  int count;
};

__global__ void __launch_bounds__(kThreads)
    finish_kernel(const __grid_constant__ MeasureJob job, const __grid_constant__ Formulas formulas,
                  const __grid_constant__ Requests requests, const Total* totals, int blocks) {
  __shared__ alignas(Total) u8 memory[kMostSlots * 4 * sizeof(Total)];
  auto* merged_totals = reinterpret_cast<Total*>(memory);
  const int image = static_cast<int>(blockIdx.x);
  const int warp = static_cast<int>(threadIdx.x / kWarp);
  const int warps = static_cast<int>(blockDim.x / kWarp);
  await_earlier_work();
  for (int item = warp; item < job.slots * job.lanes; item += warps) {
    const int part = formulas.parts[item / job.lanes];
    const Total* first = totals + (s64{image} * job.slots * job.lanes + item) * blocks;
    Total loaded[divide_up(kMostBlocks, kWarp)];
#pragma unroll
    for (int i = 0; i < divide_up(kMostBlocks, kWarp); ++i) {
      if (i * kWarp + lane_in_warp() < blocks) loaded[i] = first[i * kWarp + lane_in_warp()];
    }
    Total total;
#pragma unroll
    for (const Total& next : loaded) total = merged(part, total, next);
    total = merge_totals(part, total, 1, smaller(blocks, kWarp));
    if (lane_in_warp() == 0) merged_totals[item] = total;
  }
  __syncthreads();
  const Size size = job.images.at(image).size;
  for (int i = warp; i < requests.count && lane_in_warp() < formulas.results(); i += warps)
    formulas.write(requests.each[i], merged_totals, image, lane_in_warp(), size.width * size.height);
}

using Kernel = void (*)(MeasureJob, Pass, Total*);

Kernel kernel_for(const Pass& pass) {
  Kernel kernel = any_kernel;
  if (!has_own_kernel(pass)) return kernel;
  MeasuredTypes::visit(pass.a.type, [&]<class T>(T) {
    kernel = pass.term == Term::value ? typed_kernel<T, Term::value> : typed_kernel<T, Term::distance>;
    if constexpr (!std::is_same_v<T, s32>)
      kernel = pass.term == Term::product ? typed_kernel<T, Term::product> : kernel;
  });
  return kernel;
}

}  // namespace

void measure(const MeasurePlan& plan, const SignalView& scratch, Stream stream) {
  const MeasureJob& job = plan.job;
  const auto images = static_cast<unsigned>(job.images.count);
  const int element_bytes = std::ranges::all_of(plan.passes, has_own_kernel) ? size_of(plan.passes[0].a.type) : 8;
  const int blocks = blocks_to_walk(job.images.single.size, job.lanes, element_bytes, kThreads,
                                    larger(kMostBlocks / job.images.count, 4));
  const std::size_t bytes = sizeof(Total) * images * job.slots * job.lanes * blocks;
  void* memory = scratch.data();
  std::size_t room = scratch.row_bytes();
  Buffer temporary;
  if (std::align(alignof(Total), bytes, memory, room) == nullptr) {
    temporary = Buffer::temporary(bytes, Device::best(), stream);
    memory = temporary.data();
  }
  auto* totals = static_cast<Total*>(memory);
  for (const Pass& pass : plan.passes)
    launch(kernel_for(pass), {{static_cast<unsigned>(blocks), images}, kThreads}, stream, job, pass, totals);
  for (std::size_t first = 0; first < plan.requests.size(); first += Requests::kMost) {
    Requests requests{{}, static_cast<int>(smaller<std::size_t>(plan.requests.size() - first, Requests::kMost))};
    std::copy_n(&plan.requests[first], requests.count, requests.each.values);
    const auto warps = static_cast<unsigned>(clamped(job.slots * job.lanes, requests.count, kWarps));
    launch(finish_kernel, {images, warps * kWarp}, stream, job, plan.formulas, requests, totals, blocks);
  }
}

}  // namespace opp::cuda
