#pragma once

#include <stdexcept>
#include <string>

#include "opp/export.hpp"

namespace opp {

enum class ErrorCode {
  null_pointer,
  size,       ///< Negative, past a limit, or not the size that another argument calls for.
  step,       ///< Shorter than a row.
  alignment,  ///< A pointer or a step that is not a multiple of the element's size.
  type,
  channels,
  device,   ///< No such device, or arguments on different ones.
  overlap,  ///< A source and a destination share memory in a way that the operation cannot handle.
  option,
  out_of_memory,
  cuda,  ///< CUDA reported a failure, which may stem from earlier work on the device.
};

/// What OPP throws. A bad argument is reported before anything is written, and what() names it.
class OPP_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace opp
