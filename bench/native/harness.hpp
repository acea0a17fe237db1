#pragma once

#include <functional>
#include <opp/opp.hpp>
#include <string>

namespace opp::bench {

inline constexpr Size k4K{3840, 2160};

struct Shape {
  Size size;
  Type type;
  int channels;
};

using Operation = std::function<void(const ImageView& src, const ImageView& dst, Stream stream)>;

/// Registers an operation for the CPU and for the GPU, if there is one. It reports the bytes of src and dst per second.
/// With `unaligned`, both are regions that start one pixel into rows of odd length.
void add(const std::string& name, Shape src, Shape dst, const Operation& operation, bool unaligned = false);

using Call = std::function<void(Stream stream)>;
/// Makes whatever a call needs beyond its images, outside the time that is measured.
using Preparation = std::function<Call(const ImageView& src, const ImageView& dst)>;

void add_prepared(const std::string& name, Shape src, Shape dst, const Preparation& prepare, bool unaligned = false);

/// "u8x3"
std::string label(Type type, int channels);

void add_pointwise();
void add_operands();
void add_geometry();
void add_frames();
void add_colors();
void add_filters();
void add_statistics();
void add_segmentation();
void add_warps();
void add_textures();

}  // namespace opp::bench
