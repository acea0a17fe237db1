#pragma once

// The library's own device code, as text for the compiler. embed_headers.py writes the definitions.

#include <span>

namespace opp::pipeline {

std::span<const char* const> header_names();
std::span<const char* const> header_texts();

/// Changes with any of them.
const char* headers_digest();

}  // namespace opp::pipeline
