#pragma once

// A conversion as the kernels see it. One kernel serves every arrangement, because a component is only an address and a
// stride.

#include "core/listed.hpp"
#include "core/rows.hpp"
#include "ops/color/cube.hpp"
#include "ops/color/formats.hpp"

namespace opp {

struct PlaneRows {
  /// Where the block of pixel (x, y) starts.
  OPP_HD u8* at(s64 x, s64 y) const { return first + (y >> shift_y) * step + (x >> shift_x) * block_bytes; }
  template <class Index>
  OPP_HD Index bytes_of(Index pixels) const {
    return (((pixels - 1) >> shift_x) + 1) * block_bytes;
  }

  u8* first;
  s64 step;
  const u8* end;
  /// So many bytes hold the samples of 2^shift pixels.
  int block_bytes;
  int shift_x;
  int shift_y;
};

/// In bytes.
struct Component {
  int plane;
  int offset;
  int stride;
};

struct PictureRows {
  explicit PictureRows(const Picture& picture);

  OPP_HD int shift_of(int component) const { return component == 1 || component == 2 ? shift_x : 0; }

  Array<PlaneRows, 4> planes = {};
  Array<Component, 4> components = {};
  Packing packing;
  Type type;
  int plane_count;
  int component_count;
  int shift_x;
  int shift_y;
};

struct ColorJob {
  /// The rows that are made together.
  OPP_HD int band_shift() const { return larger(src.shift_y, dst.shift_y); }

  PictureRows src;
  PictureRows dst;
  Size size;
  /// As in SinkRows.
  int alpha_bytes;
  /// Whether dst's chroma is the mean of a block, and not its first pixel's.
  bool averages;
  ColorProgram program;
};

/// The images of a batch, which take the place of a job's own. The job's program is one mixing.
struct ColorList {
  /// An entry's size, or none if it makes no sense.
  OPP_HD Size size_of(s64 i, const ColorJob& job) const {
    const ListedSize listed = dst.size_of(i);
    const s64 width = smaller<s64>(listed.width, job.size.width);
    bool sound = width > 0 && dst.is_sound(i, width, job.dst.planes[0].block_bytes, element_bytes) &&
                 (!twists || twists[i] != nullptr);
    for (int p = 0; p < job.src.plane_count; ++p)
      sound = sound && src[p].is_sound(i, job.src.planes[p].bytes_of(width), 1, element_bytes);
    return sound ? Size{width, clamped<s64>(listed.height, 0, job.size.height)} : Size{};
  }

  /// The mixing of entry i, whose matrix has three rows of four numbers, or for ColorStep::mix_four, four of five.
  OPP_HD Mixing mixing_of(s64 i, const ColorProgram& program) const {
    if (!twists) return program.mixings[0];
    const float* numbers = twists[i];
    const int rows = program.steps[0] == ColorStep::mix_four ? 4 : 3;
    Mixing mixing{};
    OPP_UNROLL
    for (int k = 0; k < 20; ++k) {
      if (k / 5 < rows) mixing[k / 5][k % 5] = numbers[k / 5 * (rows + 1) + smaller(k % 5, rows)];
    }
    return mixing;
  }

  Array<ListedImages, 3> src;
  ListedImages dst;
  Column<const float* const> twists;
  s64 count;
  int element_bytes;
};

namespace detail {

/// Checks the planes as views, and runs a program on them. Where they overlap, they coincide.
OPP_API void map_colors(const Picture& src, const Picture& dst, const ColorProgram& program, bool averages,
                        bool keep_alpha, Stream stream);

/// The same for a list. The pictures give the arrangements, the type, the device and the largest size.
OPP_API void map_listed_colors(const ColorList& list, const Picture& src, const Picture& dst,
                               const ColorProgram& program, bool keep_alpha, Stream stream);

}  // namespace detail

struct ColorWork {
  const char* operation;
  ColorProgram program;
  bool keep_alpha = false;
  bool averages = true;
  /// Whether the pictures' size chose the program's matrix.
  bool follows_size = false;
};

/// The pictures have been checked, and have one size. A cube comes after the program's steps.
void run_colors(const ColorWork& work, const Picture& src, const Picture& dst, Stream stream,
                const ColorCube* cube = nullptr);

namespace cpu {
void map_colors(const ColorJob& job, const ColorCube* cube);
}

namespace cuda {
void map_colors(const ColorJob& job, Stream stream);
void map_colors(const ColorJob& job, const ColorCube& cube, Stream stream);
void map_colors(const ColorJob& job, const ColorList& list, Stream stream);

// These do nothing, and return false, if the job is not one for their kernels.
bool mix_pixels(const ColorJob& job, Stream stream);
bool map_byte_colors(const ColorJob& job, Stream stream);
bool map_listed_byte_colors(const ColorJob& job, const ColorList& list, Stream stream);
}  // namespace cuda

}  // namespace opp
