#include "cpu/parallel.hpp"

#include <hwy/cache_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <pthread.h>

#include <atomic>
#include <utility>

#include "core/check.hpp"
#include "opp/runtime.hpp"

namespace opp {
namespace {

std::atomic<int> chosen_threads{0};
thread_local bool is_alone = false;

// fork() copies no worker thread, but does copy the locks that they hold, so a child keeps out of the pool.
std::atomic<bool> forked{false};
[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] { forked = true; });

}  // namespace

int cpu_threads() noexcept {
  if (forked || is_alone) return 1;
  static const int processors = tbb::info::default_concurrency();
  const int chosen = chosen_threads;
  return chosen == 0 ? processors : smaller(chosen, processors);
}

void set_cpu_threads(int count) {
  if (count < 0) Check("set_cpu_threads").fail(ErrorCode::option, "count is ", count, ", but cannot be negative");
  chosen_threads = count;
}

namespace cpu {

OneThread::OneThread() : was_alone_(std::exchange(is_alone, true)) {}

OneThread::~OneThread() { is_alone = was_alone_; }

void parallel_for(s64 count, s64 cost, const std::function<void(s64, s64)>& work, Load load) {
  // Handing a thread its work takes about as long as moving this much, and going to the pool at all four times that.
  constexpr s64 kCostPerThread = 128 << 10;
  // More ranges than threads let fast cores take work from slow ones.
  constexpr s64 kRangesPerThread = 4;
  const s64 worthwhile = smaller(count, cost / kCostPerThread);
  const s64 threads = worthwhile < 4 ? 1 : smaller<s64>(worthwhile, cpu_threads());
  if (threads == 1) {
    work(0, count);
    // Stores past the caches keep no order with later ones unless they are flushed.
    return hwy::FlushStream();
  }
  const s64 ranges_each =
      clamped<s64>(worthwhile / (8 * threads), 1, kRangesPerThread) * (load == Load::uneven ? 8 : 1);
  const s64 ranges = smaller(count, threads * ranges_each);
  std::atomic<s64> next{0};
  tbb::parallel_for(s64{0}, threads, [&](s64 /*thread*/) {
    for (s64 range = next++; range < ranges; range = next++) work(count * range / ranges, count * (range + 1) / ranges);
    hwy::FlushStream();
  });
}

void for_each_stretch(Size size, s64 cost_per_unit, const std::function<void(s64, s64, s64)>& work) {
  constexpr s64 kPiece = s64{192} * 64;
  const s64 pieces_per_row = divide_up(size.width, kPiece);
  parallel_for(pieces_per_row * size.height, size.width * size.height * cost_per_unit, [&](s64 begin, s64 end) {
    s64 piece = begin % pieces_per_row;
    for (s64 y = begin / pieces_per_row; y * pieces_per_row < end; ++y, piece = 0) {
      const s64 x_end = smaller((end - y * pieces_per_row) * kPiece, size.width);
      work(piece * kPiece, y, x_end - piece * kPiece);
    }
  });
}

}  // namespace cpu
}  // namespace opp
