#pragma once

// A fused kernel has one parameter: a struct whose members are its images, functors and constants, and whose functions
// are its stages. Only types and the order of stages go into its source, never a number or a name that a user gave.

#include "pipeline/fusion/fusion.hpp"

namespace opp::pipeline {

struct Chain {
  /// A FusedImage among the members.
  struct Image {
    enum class Use {
      /// It has a pixel for each of the pass's, which the kernel takes in runs.
      read,
      written,
      /// It is a plane of chroma.
      subsampled,
      /// It has a constant, which starts `skipped` bytes into it.
      numbers,
    };

    int value;
    std::size_t offset;
    Use use;
    s64 skipped;
  };

  /// A functor that holds addresses.
  struct Bound {
    int node;
    std::size_t offset;
  };

  /// The kernel for so many such chains, which lie on the grid's y axis. That for the images of a list reads its
  /// members from a table, which would slow the other down.
  std::string source(std::size_t chains, bool is_for_lists) const;

  /// That of the struct.
  std::string definition;
  /// It starts with a FusedExtent.
  std::vector<u8> members;
  std::vector<Image> images;
  std::vector<Bound> bound;
  /// The offsets of the FusedMeasuring, if there is a statistic, and of the RunGrid, if it is a map.
  std::size_t measuring = 0;
  std::size_t grid = 0;
  /// The pixels that a thread makes at once.
  int run = 0;
  int threads = 0;
  /// For a multiprocessor, which limits the registers. With 0 the compiler chooses; 1 would make it lavish.
  int least_blocks = 0;
  const char* skeleton = nullptr;
};

Chain write_chain(const Graph& graph, const Cores& cores, const Roles& roles, Span span,
                  const std::vector<bool>& uses_texels);

}  // namespace opp::pipeline
