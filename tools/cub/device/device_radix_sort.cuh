// Stands for CUB's header when clang-tidy reads CUDA files as plain C++. Nothing is compiled with it.

#pragma once

namespace cub {

struct DeviceRadixSort {
  template <class... Arguments>
  static cudaError_t SortPairs(void* scratch, std::size_t& bytes, Arguments... arguments);
};

}  // namespace cub
