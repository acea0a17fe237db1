// Takes the place of oneTBB's header under TSan, which cannot see how a library that was built without it orders its
// threads, and would report every call. Each index gets a thread, so work that is shared out does run side by side.

#pragma once

#include <future>
#include <vector>

namespace tbb {

template <class Index, class Work>
void parallel_for(Index first, Index end, const Work& work) {
  std::vector<std::future<void>> threads;
  for (Index i = first; i < end; ++i) threads.push_back(std::async(std::launch::async, work, i));
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace tbb
