#include "pipeline/compiler/disk_cache.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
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

/// An entry is code that will run, so a folder in which anybody else can write is not used.
std::optional<fs::path> private_folder() {
  const std::string chosen = variable("OPP_CACHE_DIR");
  const fs::path caches = variable("XDG_CACHE_HOME");
  const fs::path home = variable("HOME");
  if (most_bytes() == 0 || (chosen.empty() && !caches.is_absolute() && !home.is_absolute())) return std::nullopt;
  const fs::path folder =
      (!chosen.empty() ? fs::path(chosen) : (caches.is_absolute() ? caches : home / ".cache") / "opp") / "kernels";
  std::error_code ignored;
  fs::create_directories(folder.parent_path(), ignored);
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status{};
  const bool is_private = lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
                          status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  return is_private ? std::optional(folder) : std::nullopt;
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

}  // namespace

std::string read_cached(const std::string& key) {
  const std::optional<fs::path> folder = private_folder();
  if (!folder) return {};
  const fs::path path = entry_path(*folder, key);
  std::error_code error;
  const std::uintmax_t bytes = fs::file_size(path, error);
  if (error || bytes > kMostEntryBytes || bytes <= kHashDigits + key.size() + 1) return {};
  std::string entry(bytes, 0);
  std::ifstream(path, std::ios::binary).read(entry.data(), static_cast<std::streamsize>(bytes));
  const std::string_view content = std::string_view(entry).substr(kHashDigits);
  if (!entry.starts_with(hash_of(content)) || !content.starts_with(key) || content[key.size()] != 0) return {};
  fs::last_write_time(path, fs::file_time_type::clock::now(), error);
  return std::string(content.substr(key.size() + 1));
}

void write_cached(const std::string& key, const std::string& value) {
  const std::optional<fs::path> folder = private_folder();
  if (!folder) return;
  const fs::path path = entry_path(*folder, key);
  std::string draft = path.string() + ".XXXXXX";
  const int file = mkstemp(draft.data());
  if (file < 0) return;
  const std::string content = key + '\0' + value;
  const std::string entry = hash_of(content) + content;
  const bool is_whole = write(file, entry.data(), entry.size()) == std::ssize(entry);
  if (close(file) != 0 || !is_whole || rename(draft.c_str(), path.c_str()) != 0) unlink(draft.c_str());
  trim(*folder);
}

}  // namespace opp::pipeline
