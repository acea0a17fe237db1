#pragma once

#include "opp/similarity.hpp"

namespace opp::detail {

/// opp::match_template(), except that each score goes to a float, is truncated to s32, and is then divided by
/// 2^late_shift.
OPP_API void match_whole_scores(const ConstImageView& src, const ConstImageView& pattern, const ImageView& dst,
                                const MatchOptions& options, int late_shift, Stream stream);

}  // namespace opp::detail
