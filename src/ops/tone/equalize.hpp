#pragma once

#include "opp/tone.hpp"
#include "ops/device_copy.hpp"

namespace opp {

/// Makes the table of one channel from its histogram.
struct MakeEqualizingTable {
  static constexpr int kLevels = 256;

  OPP_HD void operator()(s64 channel, s64 /*y*/) const {
    const auto* bins = reinterpret_cast<const u64*>(counts.row(channel));
    u64 all = 0;
    u64 of_lowest = 0;
    u64 of_highest = 0;
    for (int level = 0; level < kLevels; ++level) {
      all += bins[level];
      if (of_lowest == 0) of_lowest = bins[level];
      if (bins[level] != 0) of_highest = bins[level];
    }
    const bool is_pillows = rule == EqualizeRule::pillow;
    const u64 span = is_pillows ? (all - of_highest) / (kLevels - 1) : all - of_lowest;
    const bool stays = span == 0 || (where.is_given() && where[0] == 0);
    const float scale = (kLevels - 1) / static_cast<float>(larger<u64>(span, 1));
    u8* entries = table + channel;
    u64 below = 0;
    for (int level = 0; level < kLevels; below += bins[level++]) {
      u8& entry = entries[s64{level} * channels];
      if (stays) {
        entry = static_cast<u8>(level);
      } else if (is_pillows) {
        entry = saturate<u8>((below + span / 2) / span);
      } else {
        entry = saturate<u8>(static_cast<float>(larger(below + bins[level], of_lowest) - of_lowest) * scale);
      }
    }
  }

  /// A row for each channel.
  SourceRows counts;
  ItemPointer<u8> table;
  int channels;
  EqualizeRule rule;
  ItemValue where;
};

}  // namespace opp
