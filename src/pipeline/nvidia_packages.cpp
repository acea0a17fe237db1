#include "pipeline/nvidia_packages.hpp"

#include <mutex>

namespace opp {
namespace {

std::mutex folders_mutex;

std::vector<std::string>& known_folders() {
  // Never destroyed, because other static objects may still run pipelines while the process ends.
  static auto* const folders = new std::vector<std::string>;
  return *folders;
}

}  // namespace

void detail::set_nvidia_package_folders(const std::vector<std::string>& folders) {
  const std::scoped_lock lock(folders_mutex);
  known_folders() = folders;
}

std::vector<std::string> pipeline::nvidia_package_folders() {
  const std::scoped_lock lock(folders_mutex);
  return known_folders();
}

}  // namespace opp
