#pragma once

// Arrays, and tuples of them, as the planes of frames.

#include "options.hpp"

namespace opp::python {

/// The frames in one argument, and the array that the result is to be like.
struct Frames {
  std::vector<ConstFrame> frames;
  std::optional<Images> first;
  bool is_batch = false;
};

int plane_count(PixelFormat format);

/// With no format, the number of channels tells it. `form` is what a format of one plane may be left in.
void add_frames(Call& call, nb::handle source, const char* name, std::optional<PixelFormat> format, nb::handle layout,
                Form form, Frames& result);

/// A frame for each of `like`, in `out` or in new arrays.
std::vector<Frame> result_frames(Call& call, nb::handle out, const Frames& like, PixelFormat format, Type type);

}  // namespace opp::python
