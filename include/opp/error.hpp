#pragma once

/// @file
/// The exception that OPP throws.

#include <stdexcept>
#include <string>

#include "opp/export.hpp"

namespace opp {

/// The kind of fault that an Error reports.
enum class ErrorCode {
  null_pointer,   ///< An image that has pixels but no address.
  size,           ///< A size that is negative, past a limit, or not the one that another argument calls for.
  step,           ///< A step that is shorter than a row.
  alignment,      ///< A pointer or a step that is not a multiple of the element's size.
  type,           ///< An element type that the operation does not take.
  channels,       ///< A number of channels that the operation does not take.
  device,         ///< No such device, or arguments on different ones.
  overlap,        ///< A source and a destination share memory in a way that the operation cannot handle.
  option,         ///< An option or another parameter that is out of range.
  out_of_memory,  ///< Memory could not be allocated.
  cuda,           ///< CUDA reported a failure, which may stem from earlier work on the device.
};

/// What OPP throws. A bad argument is reported before anything is written, and what() names it.
/// @code
/// try {
///   copy(photo, gray);
/// } catch (const Error& error) {
///   assert(error.code() == ErrorCode::channels);
/// }
/// @endcode
class OPP_API Error : public std::runtime_error {
 public:
  /// Makes an error of the kind `code`, whose what() is `message`.
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code), marked_("") {}
  /// The kind of fault.
  ErrorCode code() const noexcept { return code_; }

  // For the library's own use.
  /// @cond
  Error(ErrorCode code, const char* operation, const std::string& marked);
  /// The message without the operation, and with the names of arguments and types between backquotes, which lets a
  /// binding put its own in their place. It is empty if the message has no such form.
  const char* marked() const noexcept { return marked_.what(); }
  Error followed_by(const std::string& text) const;
  /// @endcond

 private:
  ErrorCode code_;
  /// A string that copies without throwing.
  std::runtime_error marked_;
};

}  // namespace opp
