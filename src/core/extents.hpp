#pragma once

#include <vector>

#include "core/check.hpp"

namespace opp {

/// The addresses that a view spans. All views of an array stand at the address of its handle.
struct Extent {
  Extent(const Name& name, const ConstImageView& view);

  Argument argument;
  std::uintptr_t begin;
  std::uintptr_t end;
  bool is_written = false;
};

/// That no view which is written overlaps another. None is empty.
void check_apart(const Check& check, std::vector<Extent>& extents);

}  // namespace opp
