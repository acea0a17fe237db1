#include "cpu/processor.hpp"

namespace opp::cpu {

#ifdef __x86_64__
const bool kIsAmd = __builtin_cpu_is("amd") != 0;
#else
const bool kIsAmd = false;
#endif

}  // namespace opp::cpu
