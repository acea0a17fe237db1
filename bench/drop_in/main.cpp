// opp_npp_bench WIDTH HEIGHT [REGEX]: times the cases on whichever libraries with NPP's API the loader finds.

#include <cstdio>

#include "cases.hpp"

int main(int argc, char** argv) try {
  if (argc < 3 || argc > 4) throw std::invalid_argument("the arguments are WIDTH HEIGHT [REGEX]");
  const NppiSize size{std::stoi(argv[1]), std::stoi(argv[2])};
  // The largest pixel is three floats.
  if (size.width < 64 || size.height < 64 || std::size_t{12} * size.width * size.height > bench::kBufferBytes)
    throw std::invalid_argument("an image must be at least 64 x 64, and have at most 13.9 million pixels");
  bench::Timer timer(size, argc > 3 ? argv[3] : "");
  bench::run_cases(timer, size);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "opp_npp_bench: %s\n", error.what());
  return 1;
}
