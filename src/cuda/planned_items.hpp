#pragma once

#include "core/items.hpp"

namespace opp::cuda {

/// The number of items to plan a launch for: those that the stream carries, times the images of the list that they
/// belong to, whose launches become one.
s64 planned_items(Stream stream);

}  // namespace opp::cuda
