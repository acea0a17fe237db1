#pragma once

#include <functional>
#include <map>

#include "options.hpp"

namespace opp::python {

/// The images of an array, or of a list of arrays, each with its destination.
struct Batch {
  struct Group {
    std::vector<ImagePair> pairs;
    /// Which image of the batch each pair belongs to.
    std::vector<Index> images;
  };

  /// size_for(source, its out) gives a destination's size. With `keeps`, some pixels of `out` stay as they are.
  Batch(Call& call, nb::handle src, nb::handle out, nb::handle layout, bool keeps,
        const std::function<Size(const Images&, nb::handle)>& size_for);

  Index count = 0;
  /// Interleaved images are under -1, and the planes of planar ones under their channel.
  std::map<int, Group> groups;
};

}  // namespace opp::python
