#pragma once

namespace opp::cpu {

/// How often set_cpu_instruction_set() has been called. Whatever was chosen for one set is stale once this changes.
int instruction_set_changes();

}  // namespace opp::cpu
