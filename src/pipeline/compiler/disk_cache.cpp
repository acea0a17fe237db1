#include "pipeline/compiler/disk_cache.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <utility>
#include <vector>

#include "core/check.hpp"

namespace opp::pipeline {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "opp-kernel-";
constexpr std::uintmax_t kMostEntryBytes = 16 << 20;
constexpr std::size_t kHashDigits = 16;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::uintmax_t most_bytes() {
  const std::string given = variable("OPP_CACHE_MB");
  std::uint32_t megabytes = 256;
  const auto [end, error] = std::from_chars(given.data(), given.data() + given.size(), megabytes);
  if (!given.empty() && (error != std::errc() || end != given.data() + given.size()))
    Check("Pipeline").fail(ErrorCode::option, "OPP_CACHE_MB is '", given, "', but must be a whole number of megabytes");
  return std::uintmax_t{megabytes} << 20;
}

/// An entry is code that will run, so nobody but the user and root may be able to change it or its folder.
bool is_trusted(const struct stat& status) {
  return (status.st_uid == geteuid() || status.st_uid == 0) && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

/// The owner of a folder that can be trusted. It is made if it is missing.
std::optional<uid_t> open_folder(const fs::path& folder) {
  if (folder.empty()) return std::nullopt;
  std::error_code ignored;
  fs::create_directories(folder.parent_path(), ignored);
  // Only root's kernels are of use to others.
  mkdir(folder.c_str(), geteuid() == 0 ? 0755 : 0700);
  struct stat status{};
  const bool is_sound = lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && is_trusted(status);
  return is_sound ? std::optional(status.st_uid) : std::nullopt;
}

struct Folders {
  /// The user's, which is read and written.
  std::optional<fs::path> own = {};
  /// Root's, which is only read.
  std::optional<fs::path> shared = {};
};

Folders find_folders() {
  if (most_bytes() == 0) return {};
  const fs::path chosen = variable("OPP_CACHE_DIR");
  const fs::path caches = variable("XDG_CACHE_HOME");
  const fs::path home = variable("HOME");
  const fs::path usual = caches.is_absolute() ? caches / "opp/kernels"
                         : home.is_absolute() ? home / ".cache/opp/kernels"
                                              : fs::path();
  const fs::path folder = chosen.empty() ? usual : chosen / "kernels";
  const std::optional<uid_t> owner = open_folder(folder);
  if (!owner) return {};
  if (owner == geteuid()) return {.own = folder};
  return {open_folder(usual) == geteuid() ? std::optional(usual) : std::nullopt, folder};
}

std::string hash_of(std::string_view text) {
  std::string digits(kHashDigits, '_');
  std::to_chars(digits.data(), digits.data() + digits.size(), std::hash<std::string_view>()(text), 16);
  return digits;
}

fs::path entry_path(const fs::path& folder, const std::string& key) {
  return folder / (std::string(kPrefix) + hash_of(key));
}

/// What a killed process has left counts like an entry, and so goes in its turn.
void trim(const fs::path& folder) {
  struct Entry {
    fs::file_time_type used;
    std::uintmax_t bytes;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator file(folder, error); !error && file != fs::directory_iterator(); file.increment(error)) {
    std::error_code gone;
    const Entry entry{file->last_write_time(gone), file->file_size(gone), file->path()};
    if (!gone && entry.path.filename().string().starts_with(kPrefix)) entries.push_back(entry);
  }
  std::ranges::sort(entries, std::greater(), &Entry::used);
  const std::uintmax_t most = most_bytes();
  for (std::uintmax_t kept = 0; const Entry& entry : entries) {
    kept += entry.bytes;
    if (kept > most) fs::remove(entry.path, error);
  }
}

/// It is the open file that is judged, so that nobody can put another in its place meanwhile.
std::string read_trusted(const fs::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return {};
  struct stat status{};
  const bool is_sound = fstat(file, &status) == 0 && S_ISREG(status.st_mode) && is_trusted(status) &&
                        std::cmp_less_equal(status.st_size, kMostEntryBytes);
  std::string bytes(is_sound ? status.st_size : 0, 0);
  if (read(file, bytes.data(), bytes.size()) != std::ssize(bytes)) bytes.clear();
  close(file);
  return bytes;
}

std::string read_entry(const fs::path& folder, const std::string& key) {
  const fs::path path = entry_path(folder, key);
  const std::string entry = read_trusted(path);
  if (entry.size() <= kHashDigits + key.size() + 1) return {};
  const std::string_view content = std::string_view(entry).substr(kHashDigits);
  if (!entry.starts_with(hash_of(content)) || !content.starts_with(key) || content[key.size()] != 0) return {};
  std::error_code read_only;
  fs::last_write_time(path, fs::file_time_type::clock::now(), read_only);
  return std::string(content.substr(key.size() + 1));
}

}  // namespace

std::string read_cached(const std::string& key) {
  const auto [own, shared] = find_folders();
  const std::string value = own ? read_entry(*own, key) : "";
  return value.empty() && shared ? read_entry(*shared, key) : value;
}

void write_cached(const std::string& key, const std::string& value) {
  const std::optional<fs::path> folder = find_folders().own;
  if (!folder) return;
  const fs::path path = entry_path(*folder, key);
  std::string draft = path.string() + ".XXXXXX";
  const int file = mkstemp(draft.data());
  if (file < 0) return;
  if (geteuid() == 0) fchmod(file, 0644);
  const std::string content = key + '\0' + value;
  const std::string entry = hash_of(content) + content;
  const bool is_whole = write(file, entry.data(), entry.size()) == std::ssize(entry);
  if (close(file) != 0 || !is_whole || rename(draft.c_str(), path.c_str()) != 0) unlink(draft.c_str());
  trim(*folder);
}

}  // namespace opp::pipeline
