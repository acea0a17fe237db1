#pragma once

// The library's errors in Python's words.

#include <string_view>

#include "opp/error.hpp"

namespace opp::python {

/// The same error with `to` in place of `from`, both marked as Error::marked() is. It is for a term whose name in
/// Python depends on the call.
Error with_term(const Error& error, std::string_view from, std::string_view to);

/// Raises the exception that Python code expects for an error, with the arguments under their names in Python.
[[noreturn]] void raise_in_python(const char* function, const Error& error);

}  // namespace opp::python
