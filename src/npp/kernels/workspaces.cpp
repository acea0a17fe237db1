#include "npp/kernels/workspaces.hpp"

#include <map>
#include <mutex>

namespace opp::npp {
namespace {

struct Table {
  std::mutex mutex;
  std::map<std::uint32_t, Workspace> workspaces;
  std::uint32_t last_handle = 0;
};

/// It is never destroyed, because a program's static objects may hold workspaces.
Table& table() {
  static auto* const only = new Table;
  return *only;
}

}  // namespace

std::uint32_t add_workspace() {
  Table& all = table();
  const std::lock_guard lock(all.mutex);
  do ++all.last_handle;
  while (all.last_handle == 0 || !all.workspaces.try_emplace(all.last_handle).second);
  return all.last_handle;
}

bool remove_workspace(std::uint32_t handle) {
  const std::lock_guard lock(table().mutex);
  return table().workspaces.erase(handle) > 0;
}

bool visit_workspace(std::uint32_t handle, const std::function<void(Workspace&)>& visit) {
  const std::lock_guard lock(table().mutex);
  const auto found = table().workspaces.find(handle);
  if (found == table().workspaces.end()) return false;
  visit(found->second);
  return true;
}

}  // namespace opp::npp
