// Goes with parallel_for.h, whose threads belong to no arena.

#pragma once

namespace tbb {

class task_arena {
 public:
  task_arena(int /*places*/, unsigned /*places_for_callers*/) {}

  template <class Work>
  void execute(const Work& work) {
    work();
  }
};

}  // namespace tbb
