#include "timer.hpp"

#include <algorithm>
#include <cstdio>

namespace bench {
namespace {

/// A turn is a call on each set of buffers. Once turns prove slow, the first few are enough.
constexpr int kTurns = 11;
constexpr int kSlowTurns = 3;
constexpr float kSlowMilliseconds = 300;

}  // namespace

Timer::Timer(NppiSize size, const std::string& only) : width_(size.width), only_(only) {
  cudaDeviceProp gpu{};
  check(cudaGetDeviceProperties(&gpu, 0));
  check(cudaStreamCreate(&context_.hStream));
  context_.nMultiProcessorCount = gpu.multiProcessorCount;
  context_.nMaxThreadsPerMultiProcessor = gpu.maxThreadsPerMultiProcessor;
  context_.nMaxThreadsPerBlock = gpu.maxThreadsPerBlock;
  context_.nSharedMemPerBlock = gpu.sharedMemPerBlock;
  context_.nCudaDevAttrComputeCapabilityMajor = gpu.major;
  context_.nCudaDevAttrComputeCapabilityMinor = gpu.minor;
  check(cudaEventCreate(&start_));
  check(cudaEventCreate(&end_));
  for (Buffers& set : sets_) {
    set = {allocate<u8>(kBufferBytes), allocate<u8>(kBufferBytes), allocate<u8>(kBufferBytes),
           allocate<u8>(4 * kBufferBytes)};
    check(cudaMemset(set.scratch, 0, 4 * kBufferBytes));
  }
  checksum_ = allocate<unsigned long long>(1);
  std::printf("# %s, %dx%d\ncase\tus\tcopy_us\tstatus\toutput_sum\n", gpu.name, size.width, size.height);
}

void Timer::fill_inputs(Content content) {
  for (unsigned i = 0; i < sets_.size(); ++i) {
    fill(sets_[i].a, kBufferBytes, content, i, width_);
    fill(sets_[i].b, kBufferBytes, content, 99 + i, width_);
  }
  check(cudaDeviceSynchronize());
}

float Timer::median_microseconds(const Call& call) {
  call(sets_[0]);
  check(cudaDeviceSynchronize());
  std::vector<float> times;
  for (int turn = 1; turn <= kTurns; ++turn) {
    check(cudaEventRecord(start_, context_.hStream));
    for (const Buffers& set : sets_) call(set);
    check(cudaEventRecord(end_, context_.hStream));
    check(cudaEventSynchronize(end_));
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start_, end_));
    times.push_back(milliseconds * 1000 / static_cast<float>(sets_.size()));
    if (milliseconds > kSlowMilliseconds && turn >= kSlowTurns) break;
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void Timer::run(const std::string& name, double bytes_moved, const Call& call) {
  if (!std::regex_search(name, only_)) return;
  check(cudaMemset(sets_[0].dst, 0, kBufferBytes));
  check(cudaMemset(checksum_, 0, sizeof(*checksum_)));
  check(cudaDeviceSynchronize());
  const int status = call(sets_[0]);
  const float time = median_microseconds(call);
  add_bytes(sets_[0].dst, kBufferBytes, checksum_);
  unsigned long long sum = 0;
  check(cudaMemcpy(&sum, checksum_, sizeof(sum), cudaMemcpyDeviceToHost));
  const float copy_time = median_microseconds([&](const Buffers& set) {
    copy_words(set.a, set.scratch, static_cast<std::size_t>(bytes_moved / 2), context_.hStream);
    return 0;
  });
  std::printf("%s\t%.1f\t%.1f\t%d\t%llu\n", name.c_str(), time, copy_time, status, sum);
  std::fflush(stdout);
}

}  // namespace bench
