#pragma once

// A container's CPU quota, from Linux's control groups of version 1 or 2. cgroups(7) and proc_pid_mountinfo(5) describe
// the files. It is all in this header, so that a test can run it on a tree of its own.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>

namespace opp::cpu {
namespace cgroup {

namespace fs = std::filesystem;

inline bool lists_cpu(const std::string& names) { return ("," + names + ",").find(",cpu,") != std::string::npos; }

/// mountinfo has a backslash and three octal digits for a space, a tab, a line feed or a backslash in a path.
inline fs::path unescaped(std::string path) {
  for (std::size_t at = 0; (at = path.find('\\', at)) != std::string::npos && at + 3 < path.size(); ++at)
    path.replace(at, 4, 1, static_cast<char>(std::strtol(path.substr(at + 1, 3).c_str(), nullptr, 8)));
  return path;
}

/// The process's group in the hierarchy that has the CPU controller.
inline fs::path own_group(const fs::path& root, bool is_version_2) {
  std::ifstream groups(root / "proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string path;
  while (std::getline(groups, number, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path)) {
    if (is_version_2 ? controllers.empty() : lists_cpu(controllers)) return path;
  }
  return {};
}

/// One group's limit in processors. No limit is written as "max" or as -1.
inline double limit_of(const fs::path& folder, bool is_version_2) {
  long long quota = 0;
  long long period = 0;
  if (is_version_2) {
    std::ifstream(folder / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<double>(quota) / static_cast<double>(period) : HUGE_VAL;
}

}  // namespace cgroup

/// The least quota of the process's group and of those above it, in processors, rounded up.
inline std::optional<int> cgroup_processors(const std::filesystem::path& root = "/") {
  using namespace cgroup;
  double least = HUGE_VAL;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::string skipped;
    std::string top;
    std::string mount_point;
    std::string type;
    std::string options;
    std::istringstream(line) >> skipped >> skipped >> skipped >> top >> mount_point;
    std::istringstream(line.erase(0, line.find(" - "))) >> skipped >> type >> skipped >> options;
    const bool is_version_2 = type == "cgroup2";
    if (!is_version_2 && (type != "cgroup" || !lists_cpu(options))) continue;
    // A container sees only a part of the hierarchy, which begins at `top`.
    const fs::path below = own_group(root, is_version_2).lexically_relative(unescaped(top));
    if (below.empty() || *below.begin() == "..") continue;
    fs::path folder = root / unescaped(mount_point).relative_path();
    least = std::min(least, limit_of(folder, is_version_2));
    for (const fs::path& name : below) least = std::min(least, limit_of(folder /= name, is_version_2));
  }
  constexpr double kBeyondAnyMachine = 1 << 20;
  return least < kBeyondAnyMachine ? std::optional(static_cast<int>(std::ceil(least))) : std::nullopt;
}

}  // namespace opp::cpu
