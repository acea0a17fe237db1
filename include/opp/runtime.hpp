#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "opp/export.hpp"

namespace opp {

/// The library's version, as "major.minor.patch".
OPP_API const char* version() noexcept;

/// The most threads that one call uses on the CPU. Results do not depend on it.
OPP_API int cpu_threads() noexcept;

/// Sets that number for the whole process. 0 restores the default, which is the variable OPP_NUM_THREADS, or else one
/// for each processor that the process may use, within a container's CPU quota. No number exceeds the processors.
OPP_API void set_cpu_threads(int count);

/// The instruction sets that this build has and this CPU runs, best first.
OPP_API std::vector<std::string> cpu_instruction_sets();

/// The one in use: the best, unless another has been set.
OPP_API std::string cpu_instruction_set();

/// Chooses one of cpu_instruction_sets() for the whole process, to test or to measure it. Results do not depend on it.
OPP_API void set_cpu_instruction_set(std::string_view name);

}  // namespace opp
