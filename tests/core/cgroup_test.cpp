#include "../../src/cpu/cgroup.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <map>

namespace opp::test {
namespace {

namespace fs = std::filesystem;

/// The quota on a machine that has only these files.
std::optional<int> quota_with(const std::string& groups, const std::string& mounts,
                              std::map<std::string, std::string> files) {
  std::string root = fs::temp_directory_path() / "opp-cgroup-XXXXXX";
  if (mkdtemp(root.data()) == nullptr) throw std::runtime_error("no temporary folder");
  files["proc/self/cgroup"] = groups;
  files["proc/self/mountinfo"] = "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n" + mounts;
  for (const auto& [path, text] : files) {
    fs::create_directories((fs::path(root) / path).parent_path());
    std::ofstream(fs::path(root) / path) << text << '\n';
  }
  const std::optional<int> quota = cpu::cgroup_processors(root);
  fs::remove_all(root);
  return quota;
}

constexpr const char* kVersion2 = "30 22 0:26 / /cg rw,nosuid shared:9 master:2 - cgroup2 cgroup2 rw,nsdelegate";

TEST(Cgroup, RoundsAQuotaUp) {
  EXPECT_EQ(quota_with("0::/", kVersion2, {{"cg/cpu.max", "200000 100000"}}), 2);
  EXPECT_EQ(quota_with("0::/", kVersion2, {{"cg/cpu.max", "125000 50000"}}), 3);
  EXPECT_EQ(quota_with("0::/", kVersion2, {{"cg/cpu.max", "1000 100000"}}), 1);
}

TEST(Cgroup, FindsNoneWhereThereIsNone) {
  for (const char* text : {"max 100000", "", "100000 0", "junk"})
    EXPECT_EQ(quota_with("0::/", kVersion2, {{"cg/cpu.max", text}}), std::nullopt) << text;
  EXPECT_EQ(quota_with("", "", {}), std::nullopt);
  EXPECT_EQ(quota_with("0::/../elsewhere", kVersion2, {{"cg/cpu.max", "100000 100000"}}), std::nullopt);
}

TEST(Cgroup, TakesTheLeastOfNestedGroups) {
  EXPECT_EQ(quota_with("0::/pods/a:b/job", kVersion2,
                       {{"cg/pods/cpu.max", "800000 100000"},
                        {"cg/pods/a:b/cpu.max", "300000 100000"},
                        {"cg/pods/a:b/job/cpu.max", "max 100000"},
                        {"cg/pods/other/cpu.max", "100000 100000"}}),
            3);
}

TEST(Cgroup, ReadsVersion1FromThePartThatAContainerSees) {
  const std::string mounts =
      "31 22 0:27 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
      "32 22 0:28 /docker\\134x2d1 /cg/my\\040cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
      "33 22 0:29 / /cg/unified rw - cgroup2 cgroup2 rw";
  EXPECT_EQ(quota_with("3:cpuset:/\n2:cpu,cpuacct:/docker\\x2d1/job\n0::/", mounts,
                       {{"cg/my cpu/cpu.cfs_quota_us", "-1"},
                        {"cg/my cpu/cpu.cfs_period_us", "100000"},
                        {"cg/my cpu/job/cpu.cfs_quota_us", "400000"},
                        {"cg/my cpu/job/cpu.cfs_period_us", "100000"}}),
            4);
}

}  // namespace
}  // namespace opp::test
