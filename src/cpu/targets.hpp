#pragma once

// The instruction sets that Highway compiles for: the baseline, AVX2 and one AVX-512 on x86, and NEON on Arm.
// The build includes this before every C++ file of the library, because all must agree on the list.
// Kernels keep vectors in arrays and classes, which rules out those of no fixed size (SVE and RISC-V's).

#if defined(__x86_64__)
#define HWY_DISABLED_TARGETS ~(HWY_AVX3 | HWY_AVX2 | HWY_SSSE3 | HWY_EMU128 | HWY_SCALAR)
#elif defined(__aarch64__)
// Later releases of Highway have several kinds of NEON, which differ in nothing that the kernels use.
#define HWY_COMPILE_ONLY_STATIC 1
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#else
#define HWY_DISABLED_TARGETS ~(HWY_EMU128 | HWY_SCALAR)
#endif
