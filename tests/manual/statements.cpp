// Runs the C++ statements of the manual and of the headers' comments, which test_code_in_pages.py gathers.

#include <cassert>
#include <cstdio>
#include <functional>
#include <opp/opp.hpp>

#include "includes.inc"

int main() {
// These are the names that docs/reference-cpp.md declares.
#include "images.inc"

  int failures = 0;
  const auto run = [&](const char* place, const std::function<void()>& statements) {
    for (const opp::Image* image :
         {&photo, &picture, &thumbnail, &sprite, &gray, &mask, &values, &labels, &luma, &chroma, &voxels}) {
      opp::fill(1, *image, {}, stream);
    }
    try {
      statements();
      opp::synchronize(device, stream);
    } catch (const std::exception& error) {
      std::printf("%s: %s\n", place, error.what());
      ++failures;
    }
  };
#include "statements.inc"
  return failures == 0 ? 0 : 1;
}
