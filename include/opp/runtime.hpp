#pragma once

/// @file
/// The library's version, and how it uses the CPU.

#include <string>
#include <string_view>
#include <vector>

#include "opp/export.hpp"

namespace opp {

/// Gives the library's version, as "major.minor.patch".
/// @code std::printf("OPP %s\n", version()); @endcode
OPP_API const char* version() noexcept;

/// Gives the most threads that one call uses on the CPU. Results do not depend on it.
/// @code assert(cpu_threads() >= 1); @endcode
OPP_API int cpu_threads() noexcept;

/// Limits the threads that one call uses on the CPU, for the whole process.
/// @param count The number of threads, which never exceeds the processors. 0 restores the default, which is the
///   variable OPP_NUM_THREADS, or else one for each processor that the process may use, within a container's CPU quota.
///
/// @code set_cpu_threads(2); @endcode
OPP_API void set_cpu_threads(int count);

/// Lists the instruction sets that this build has and this CPU runs, best first.
/// @code for (const std::string& name : cpu_instruction_sets()) std::puts(name.c_str()); @endcode
OPP_API std::vector<std::string> cpu_instruction_sets();

/// Names the instruction set in use, which is the best unless another has been set.
/// @code std::puts(cpu_instruction_set().c_str()); @endcode
OPP_API std::string cpu_instruction_set();

/// Chooses an instruction set for the whole process, to test or to measure it. Results do not depend on it.
/// @param name One of cpu_instruction_sets().
///
/// @code set_cpu_instruction_set(cpu_instruction_sets().front()); @endcode
OPP_API void set_cpu_instruction_set(std::string_view name);

}  // namespace opp
