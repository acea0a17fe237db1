#include "cpu/instruction_set.hpp"

#include <algorithm>
#include <atomic>

#include "core/check.hpp"
#include "opp/runtime.hpp"

#include <hwy/foreach_target.h>
#include <hwy/highway.h>

namespace opp::cpu::HWY_NAMESPACE {

std::int64_t own_target() { return HWY_TARGET; }

}  // namespace opp::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace opp::cpu {

HWY_EXPORT(own_target);

namespace {

/// That which a kernel would run on now.
std::int64_t target_in_use() { return HWY_DYNAMIC_DISPATCH(own_target)(); }

}  // namespace

}  // namespace opp::cpu

namespace opp {
namespace {

/// Highway's targets that are both compiled in and runnable here, best first, as they were before any was disabled.
/// It is asked only once, because hwy::SupportedTargets() sends all later calls to the best, even if that is disabled.
const std::vector<std::int64_t>& usable_targets() {
  static const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

std::atomic<int> changes{0};

}  // namespace

int cpu::instruction_set_changes() { return changes; }

std::vector<std::string> cpu_instruction_sets() {
  std::vector<std::string> names;
  for (const std::int64_t target : usable_targets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

std::string cpu_instruction_set() { return hwy::TargetName(cpu::target_in_use()); }

void set_cpu_instruction_set(std::string_view name) {
  const std::vector<std::string> names = cpu_instruction_sets();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    std::string choices;
    for (const std::string& choice : names) choices += " " + choice;
    Check("set_cpu_instruction_set")
        .fail(ErrorCode::option, "name is \"", name, "\", but the choices here are", choices);
  }
  // A better target has a lower bit.
  hwy::DisableTargets(usable_targets()[found - names.begin()] - 1);
  // Left to the next kernel, the choice would be made while other threads run theirs.
  cpu::target_in_use();
  ++changes;
}

}  // namespace opp
#endif
