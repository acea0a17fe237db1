#pragma once

// Compiled kernels in a folder of the user's own, or in one that root has filled, as in the image of a container. The
// cache only saves time, so any trouble with it counts as a miss.
//
// An entry is written under another name and then renamed, so a process that is killed leaves no half of one, and
// several need no lock. It holds a checksum, its key and its value.

#include <string>

namespace opp::pipeline {

/// Returns nothing if there is no sound entry.
std::string read_cached(const std::string& key);

/// Makes room by removing the entries that were used longest ago.
void write_cached(const std::string& key, const std::string& value);

}  // namespace opp::pipeline
