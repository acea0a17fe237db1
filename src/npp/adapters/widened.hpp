#pragma once

// NVIDIA widened lengths and the results of size queries from int to size_t within NPP 12. toolkit.hpp tells which
// a program passes.

#include <cstddef>

namespace opp::npp {

/// The length of a signal, without the upper half that a caller who passes an int leaves undefined.
std::size_t passed_length(std::size_t length);

/// Takes the result of a size query, and then stores it in the type that the caller has.
class SizeResult {
 public:
  /// The result was an int before CUDA 12.`widened_in`.
  SizeResult(std::size_t* destination, int widened_in) : destination_(destination), widened_in_(widened_in) {}
  SizeResult(const SizeResult&) = delete;
  SizeResult& operator=(const SizeResult&) = delete;
  ~SizeResult();

  operator std::size_t*() { return destination_ == nullptr ? nullptr : &bytes_; }

 private:
  static constexpr std::size_t kUnwritten = ~std::size_t{0};

  void* destination_;
  int widened_in_;
  std::size_t bytes_ = kUnwritten;
};

}  // namespace opp::npp
