#include "planes.hpp"

namespace opp::python {
namespace {

using Planes = std::array<ImageView, Frame::kMaxPlanes>;

Frame frame_of(PixelFormat format, const Planes& planes) {
  return {format, planes[0], planes[1], planes[2], planes[3]};
}

/// Rows of U, V pairs, whether the array has them as pairs or as plain samples.
ImageView as_pairs(const ImageView& rows) {
  if (rows.is_opaque() && rows.channels() == 1)
    fail(ErrorCode::channels, "nv12 in CUDA arrays is a tuple (y, uv), of which the second has two channels");
  return rows.channels() == 1
             ? ImageView(rows.data(), {rows.width() / 2, rows.height()}, rows.step(), rows.type(), 2, rows.device())
             : rows;
}

/// A frame of a format that has one plane, whose channels may lie apart.
Frame whole_frame(PixelFormat format, const Images& images, Index index) {
  if (images.is_interleaved()) return {format, images.image(index)};
  Planes planes;
  for (int c = 0; c < images.channels(); ++c) planes.at(c) = images.plane(index, c);
  return frame_of(format, planes);
}

/// The rows of one array that holds all planes of a picture, or -1 if they do not fill whole rows.
Index stacked_rows(PixelFormat format, Size size) {
  const auto [chroma, channels] = plane_shape(format, size, 1);
  const Index samples = 2 * chroma.width * chroma.height;
  const bool whole = size.width > 0 && samples % size.width == 0 && (channels == 1 || 2 * chroma.width == size.width);
  return whole ? size.height + samples / size.width : -1;
}

/// The planes that follow one another in `rows`. Chroma that has a plane of its own has no gaps between its rows.
Frame unstacked(PixelFormat format, const ImageView& rows, Index height) {
  const Size size{rows.width(), height};
  const auto [chroma, channels] = plane_shape(format, size, 1);
  const ImageView luma = rows.crop({0, 0, size.width, height});
  if (channels == 2) return {format, luma, as_pairs(rows.crop({0, height, size.width, chroma.height}))};
  if (rows.is_opaque() || rows.step() != rows.row_bytes())
    fail(ErrorCode::step, name_of(format), " in one array has no gaps between its rows; give the planes as a tuple");
  const Index step = chroma.width * size_of(rows.type());
  const auto plane = [&](Index index) {
    return ImageView(rows.row(height) + index * chroma.height * step, chroma, step, rows.type(), 1, rows.device());
  };
  return {format, luma, plane(0), plane(1)};
}

/// The height of the picture whose planes fill so many rows.
Index height_in(PixelFormat format, const Images& images, const char* name) {
  const auto [width, rows] = images.size();
  constexpr Size kWholeBlocks{4, 2};
  const Index sixths = 3 * stacked_rows(format, kWholeBlocks);
  const Index height = 6 * rows / sixths;
  if (stacked_rows(format, {width, height}) == rows && images.channels() == 1) return height;
  fail(ErrorCode::size, name, " has shape ", shape_text(images.array->shape, images.array->dimensions), ", but ",
       name_of(format), " in one array has height * ", sixths == 9 ? "3 / 2" : std::to_string(sixths / 6),
       " rows that its planes fill; for an odd size, give the planes as a tuple");
}

void check_tuple(nb::handle planes, const char* name, PixelFormat format) {
  if (std::cmp_not_equal(nb::len(planes), plane_count(format))) {
    fail(ErrorCode::size, name, " is a tuple of ", nb::len(planes), ", but ", name_of(format), " has ",
         plane_count(format), " planes; a batch is a list");
  }
}

void note_first(Frames& result, const Images& images) {
  if (!result.first) result.first = images;
  result.is_batch |= images.layout.has(kImages);
}

/// A tuple of planes, or one array with all of them.
void add_planes(Call& call, nb::handle source, const char* name, PixelFormat format, Frames& result) {
  const bool separate = nb::isinstance<nb::tuple>(source);
  if (separate) check_tuple(source, name, format);
  nb::object first = separate ? nb::object(source[0]) : nb::borrow(source);
  if (!separate && plane_count(format) == 3) first = call.dense(first, name);
  const Array& shape = call.array(first, name);
  const bool batch = shape.dimensions == 3 && shape.shape[2] != 1;
  const auto read = [&](nb::handle array) {
    const bool flat = batch && call.array(array, name).dimensions == 3;
    return call.input(array, name, flat ? std::optional<std::string_view>("NHW") : std::nullopt, Form::interleaved,
                      Channels::any());
  };
  std::vector<Images> planes{read(first)};
  note_first(result, planes[0]);
  const Index count = planes[0].extents[kImages];
  for (int p = 1; separate && p < plane_count(format); ++p) {
    if (planes.emplace_back(read(source[p])).extents[kImages] != count)
      fail(ErrorCode::size, name, " has planes for ", count, " and for ", planes[p].extents[kImages], " frames");
  }
  if (planes.size() == 2 && planes[1].channels() == 1 && planes[1].size().width % 2 != 0) {
    fail(ErrorCode::size, name, "'s second plane has rows of ", planes[1].size().width, " samples, but in ",
         name_of(format), " they are U, V pairs");
  }
  for (Index i = 0; i < count; ++i) {
    Planes views;
    for (std::size_t p = 0; p < planes.size(); ++p)
      views[p] = p == 1 && planes.size() == 2 ? as_pairs(planes[p].image(i)) : planes[p].image(i);
    result.frames.emplace_back(separate ? frame_of(format, views)
                                        : unstacked(format, views[0], height_in(format, planes[0], name)));
  }
}

}  // namespace

int plane_count(PixelFormat format) {
  int count = 1;
  while (plane_shape(format, {}, count).channels != 0) ++count;
  return count;
}

void add_frames(Call& call, nb::handle source, const char* name, std::optional<PixelFormat> format, nb::handle layout,
                Form form, Frames& result) {
  if (format && plane_count(*format) > 1) return add_planes(call, source, name, *format, result);
  const int channels = format ? plane_shape(*format, {}, 0).channels : 0;
  const Images images =
      call.input(source, name, get_layout(layout), channels >= 3 ? form : Form::interleaved, {channels});
  if (!images.is_interleaved() && images.channels() != channels)
    fail(ErrorCode::channels, name, " has ", images.channels(), " channels, but must have ", channels);
  note_first(result, images);
  const PixelFormat usual = images.channels() == 1   ? PixelFormat::gray
                            : images.channels() == 4 ? PixelFormat::rgba
                                                     : PixelFormat::rgb;
  for (Index i = 0; i < images.extents[kImages]; ++i)
    result.frames.emplace_back(whole_frame(format.value_or(usual), images, i));
}

std::vector<Frame> result_frames(Call& call, nb::handle out, const Frames& like, PixelFormat format, Type type) {
  const Size size = like.frames[0].size();
  const Index count = std::ssize(like.frames);
  const Images& first = *like.first;
  const auto output = [&](nb::handle array, const PlaneShape& shape) {
    const bool follows = shape.channels >= 3 && first.channels() >= 3;
    const std::string letters = std::string(like.is_batch ? "NHW" : "HW").append(shape.channels > 1 ? "C" : "");
    return call.output(array, first, follows ? first.layout : Layout(letters),
                       {count, shape.size.height, shape.size.width, shape.channels}, type,
                       follows ? first.form() : Form::interleaved);
  };
  std::vector<Frame> frames(count);
  if (plane_count(format) == 1) {
    const Images images = output(out, plane_shape(format, size, 0));
    for (Index i = 0; i < count; ++i) frames[i] = whole_frame(format, images, i);
  } else if (!out.is_none() && !nb::isinstance<nb::tuple>(out)) {
    const Index rows = stacked_rows(format, size);
    if (rows < 0)
      fail(ErrorCode::size, "out is one array, which the planes of this size do not fill; give a tuple of them");
    const Images images = output(out, {{size.width, rows}, 1});
    for (Index i = 0; i < count; ++i) frames[i] = unstacked(format, images.image(i), size.height);
  } else {
    if (!out.is_none()) check_tuple(out, "out", format);
    call.return_list();
    std::vector<Planes> planes(count);
    for (int p = 0; p < plane_count(format); ++p) {
      const Images images = output(out.is_none() ? out : nb::handle(out[p]), plane_shape(format, size, p));
      for (Index i = 0; i < count; ++i) planes[i][p] = images.image(i);
    }
    for (Index i = 0; i < count; ++i) frames[i] = frame_of(format, planes[i]);
  }
  return frames;
}

}  // namespace opp::python
