// Each block of a pass leaves its totals in scratch memory, and they are merged in a fixed order. A short kernel's last
// block does that itself, because a second launch would take as long as a 4K image does.

#include "core/atomics.hpp"
#include "ops/statistics/formulas.hpp"
#include "ops/statistics/terms.cuh"
#include "ops/statistics/totals.cuh"

namespace opp::cuda {
namespace {

/// Kernels of run-time types wait more, and gain from more warps. The others would run out of registers.
constexpr int kMostThreads = 640;
constexpr int kMostTypedThreads = 512;
constexpr int kMostWarps = kMostThreads / kWarp;
/// One for each multiprocessor of an H100. It is the same on every GPU, and so are the results.
constexpr int kMostBlocks = 132;
/// The elements of a thread in one stretch, in the kernel for any types.
constexpr int kRounds = 8;
static_assert(7 * 4 * kMostBlocks * sizeof(Total) + sizeof(u64) + alignof(Total) <= kMeasureScratchBytes);

struct Requests {
  static constexpr int kMost = 8;

  Formulas formulas;
  Array<Request, kMost> each;
  int count;
};

/// A block merges the totals of an image, and writes its results.
__device__ __noinline__ void finish(const MeasureJob& job, const Requests& requests, const Total* totals, int blocks,
                                    int image) {
  constexpr int kAtOnce = divide_up(kMostBlocks, kWarp);
  __shared__ alignas(Total) u8 memory[kMostSlots * 4 * sizeof(Total)];
  auto* merged_totals = reinterpret_cast<Total*>(memory);
  const int warp = static_cast<int>(threadIdx.x / kWarp);
  const int warps = static_cast<int>(blockDim.x / kWarp);
  for (int item = warp; item < job.slots * job.lanes; item += warps) {
    const int part = requests.formulas.parts[item / job.lanes];
    const Total* first = totals + (s64{image} * job.slots * job.lanes + item) * blocks;
    Total total;
#pragma unroll 1
    for (int next = lane_in_warp(); next < blocks; next += kAtOnce * kWarp) {
      Total loaded[kAtOnce];
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        if (next + i * kWarp < blocks) loaded[i] = first[next + i * kWarp];
      }
      total = next < kWarp ? loaded[0] : merged(part, total, loaded[0]);
#pragma unroll
      for (int i = 1; i < kAtOnce; ++i) total = merged(part, total, loaded[i]);
    }
    total = merge_totals(part, total, 1, smaller(blocks, kWarp));
    if (lane_in_warp() == 0) merged_totals[item] = total;
  }
  __syncthreads();
  const Size size = job.images.at(image).size;
  for (int i = warp; i < requests.count && lane_in_warp() < requests.formulas.results(); i += warps)
    requests.formulas.write(requests.each[i], merged_totals, image, lane_in_warp(), size.width * size.height);
}

__global__ void __launch_bounds__(kMostThreads)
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
    u64 before = 0;
    // This is quicker than an atomicAdd() between two fences.
    asm volatile("atom.acq_rel.gpu.add.u64 %0, [%1], 1;" : "=l"(before) : "l"(counter) : "memory");
    is_last = before == kMark + gridDim.x - 1;
    if (is_last) *counter = kMark;
  }
  return __syncthreads_or(int{is_last}) != 0;
}

template <u32 kPossible, bool kCanFinish, class Own>
OPP_DEVICE void end_pass(const MeasureJob& job, const Pass& pass, const Requests& requests, Total* totals,
                         const Own& own) {
  auto* counter =
      reinterpret_cast<unsigned long long*>(totals + s64{gridDim.y} * job.slots * job.lanes * gridDim.x) + blockIdx.y;
  const u64 seen = threadIdx.x == 0 ? load_atomically(*counter) : 0;
  leave_totals<kPossible, kMostWarps>(job, pass, totals, [&](int part) { return own.of_warp(part, job.lanes); });
  if constexpr (kCanFinish) {
    if (requests.count > 0 && is_last_block(counter, seen))
      finish(job, requests, totals, static_cast<int>(gridDim.x), static_cast<int>(blockIdx.y));
  }
}

/// With room for two blocks on a multiprocessor, a signal takes a quarter longer.
template <class T, Term kTerm, u32 kPossible, AtOnce kAtOnce>
__global__ void __launch_bounds__(kMostTypedThreads, 1)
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
  walk_elements<T, kAtOnce>(
      walked, job.mask, images.size, job.lanes,
      [&](const auto& runs, auto selected, s64 place, int stride) { own.add(runs, selected, place, stride); });
  end_pass<kPossible, kPossible != kEverything>(job, pass, requests, totals, own);
}

/// Own is TermTotals or ProductTotals.
template <class Own>
__global__ void __launch_bounds__(kMostThreads, 1)
    doubles_kernel(const __grid_constant__ MeasureJob job, const __grid_constant__ Pass pass,
                   const __grid_constant__ Requests requests, Total* totals) {
  using Elements = typename Own::Elements;
  constexpr int kAtOnce = Elements::kCount;
  const int lanes = busy_lanes(job.lanes);
  const int pixels = per_channel(lanes, job.lanes);
  const int own_x = per_channel(lane_in_warp(), job.lanes);
  const int channel = lane_in_warp() - own_x * job.lanes;
  Own own(job, pass, channel);
  if (job.images.is_listed()) await_earlier_work();
  const ImagesToCompare images = job.images.at(static_cast<int>(blockIdx.y));
  const s64 width = lane_in_warp() < lanes ? images.size.width - int{pass.term == Term::crossing} : 0;
  for_each_stretch(images.size, kAtOnce * pixels, [&](s64 left, s64 y) {
    const s64 x = left + own_x;
    if (x >= width) return;
    const int count = x + (kAtOnce - 1) * pixels < width ? kAtOnce : divide_up(static_cast<int>(width - x), pixels);
    const auto load = [&](const Reading& reading) {
      const SourceRows rows = reading.image == Reading::other ? images.other : images.src;
      return Elements::load(reading,
                            rows.row(y) + x * reading.pixel_bytes + (reading.offset + channel * reading.channel_bytes),
                            pixels * reading.pixel_bytes, count);
    };
    const auto first = load(pass.a);
    const auto second = load(pass.b);
    const u32 selected =
        job.mask.first == nullptr ? (1U << count) - 1 : gather_mask<kAtOnce>(job.mask.row(y) + x, count, pixels);
    own.add(Elements(pass.a, first), Elements(pass.b, second), selected, y * images.size.width + x, pixels);
  });
  end_pass<Own::kPossible, true>(job, pass, requests, totals, own);
}

__global__ void __launch_bounds__(kMostThreads)
    any_kernel(const __grid_constant__ MeasureJob job, const __grid_constant__ Pass pass,
               const __grid_constant__ Requests /*requests*/, Total* totals) {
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
  leave_totals<kEverything, kMostWarps>(
      job, pass, totals, [&](int part) { return merge_totals(part, own.totals[part], job.lanes, lanes); });
}

struct Kernel {
  void (*function)(MeasureJob, Pass, Requests, Total*);
  bool can_finish;
  /// A lane's, in one stretch.
  int elements;
  int most_threads = kMostThreads;
};

template <class T, Term kTerm, u32 kPossible>
Kernel typed(const Pass& pass) {
  const int elements = walked_elements(sizeof(T) * (kTerm == Term::value ? 1 : 2));
  if constexpr (kPossible == kEverything) {
    return {typed_kernel<T, kTerm, kPossible, AtOnce::none>, false, elements, kMostTypedThreads};
  } else {
    return {pass.a.pixel_bytes == sizeof(T) ? typed_kernel<T, kTerm, kPossible, AtOnce::dense>
                                            : typed_kernel<T, kTerm, kPossible, AtOnce::strided>,
            true, elements, kMostTypedThreads};
  }
}

template <class T, Term kTerm>
Kernel typed_for_parts(const Pass& pass) {
  if constexpr (!std::is_same_v<T, s8>) {
    if (pass.has_only(kExtremes)) return typed<T, kTerm, kExtremes>(pass);
    if (pass.has_only(kSums)) return typed<T, kTerm, kSums>(pass);
  }
  return typed<T, kTerm, kEverything>(pass);
}

template <class Own>
Kernel in_doubles() {
  return {doubles_kernel<Own>, true, Own::Elements::kCount};
}

template <bool kComplex>
Kernel in_doubles_for_parts(const Pass& pass) {
  return pass.term == Term::product ? in_doubles<ProductTotals<kComplex>>()
         : pass.has_only(kSums)     ? in_doubles<TermTotals<kComplex, kSums>>()
         : pass.has_only(kExtremes) ? in_doubles<TermTotals<kComplex, kExtremes>>()
                                    : in_doubles<TermTotals<kComplex, kEverything>>();
}

Kernel kernel_for(const Pass& pass) {
  if (!has_own_kernel(pass)) {
    if (!suits_doubles(pass)) return {any_kernel, false, kRounds};
    return pass.a.is_complex || pass.b.is_complex ? in_doubles_for_parts<true>(pass)
                                                  : in_doubles_for_parts<false>(pass);
  }
  Kernel kernel{};
  MeasuredTypes::visit(pass.a.type, [&]<class T>(T) {
    using enum Term;
    kernel = pass.term == value ? typed_for_parts<T, value>(pass) : typed_for_parts<T, distance>(pass);
    if constexpr (!std::is_same_v<T, s32>) {
      if (pass.term == product) kernel = typed<T, product, kMoments>(pass);
    }
  });
  return kernel;
}

/// ProductTotals makes both parts of a complex product in the pass of the real one, which comes first.
std::vector<Pass> with_products_joined(std::vector<Pass> passes) {
  const auto imaginary = std::ranges::find_if(passes, &Pass::imaginary);
  if (imaginary == passes.end() || !suits_doubles(*imaginary)) return passes;
  Pass& real = *std::ranges::find(passes, Term::product, &Pass::term);
  real.parts |= 1 << kImaginarySum;
  real.slots[kImaginarySum] = imaginary->slots[kSum];
  passes.erase(imaginary);
  return passes;
}

Requests take(const MeasurePlan& plan, std::span<const Request>& waiting, std::size_t most) {
  Requests requests{plan.formulas, {}, static_cast<int>(smaller(waiting.size(), most))};
  std::copy_n(waiting.begin(), requests.count, requests.each.values);
  waiting = waiting.subspan(requests.count);
  return requests;
}

void finish_requests(const MeasurePlan& plan, std::span<const Request> waiting, const Total* totals, int blocks,
                     Stream stream) {
  const MeasureJob& job = plan.job;
  while (!waiting.empty()) {
    const Requests requests = take(plan, waiting, Requests::kMost);
    const auto warps = static_cast<unsigned>(clamped(job.slots * job.lanes, requests.count, kMostWarps));
    launch(finish_kernel, {static_cast<unsigned>(job.images.count), warps * kWarp}, stream, job, requests, totals,
           blocks);
  }
}

}  // namespace

void write_results(const MeasurePlan& plan, const Total* totals, int blocks, Stream stream) {
  finish_requests(plan, plan.requests, totals, blocks, stream);
}

void measure(const MeasurePlan& plan, const SignalView& scratch, Stream stream) {
  const MeasureJob& job = plan.job;
  const auto images = static_cast<unsigned>(job.images.count);
  const std::vector<Pass> passes = with_products_joined(plan.passes);
  const auto extent_of = [&](const Kernel& kernel) {
    return WalkExtent(job.images.single.size, job.lanes, kernel.elements);
  };
  int blocks = 1;
  for (const Pass& pass : passes)
    blocks = larger(blocks, extent_of(kernel_for(pass)).blocks(larger(kMostBlocks / job.images.count, 4)));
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
  for (const Pass& pass : passes) {
    const Kernel kernel = kernel_for(pass);
    launch(kernel.function,
           {{static_cast<unsigned>(blocks), images}, extent_of(kernel).threads(blocks, kernel.most_threads)}, stream,
           job, pass, take(plan, waiting, kernel.can_finish && &pass == &passes.back() ? Requests::kMost : 0), totals);
  }
  finish_requests(plan, waiting, totals, blocks, stream);
}

}  // namespace opp::cuda
