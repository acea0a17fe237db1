#include "frame_batches.hpp"

namespace opp::python {
namespace {

/// Rows of U, V pairs, whether the array has them as pairs or as plain samples.
ImageBatch as_pairs(const ImageBatch& batch) {
  const ImageView rows = detail::writable(batch.stack());
  if (rows.channels() != 1) return batch;
  if (rows.is_opaque())
    fail(ErrorCode::channels, "nv12 in CUDA arrays is a tuple (y, uv), of which the second has two channels");
  return ImageView(rows.data(), {rows.width() / 2, rows.height()}, rows.step(), rows.type(), 2, rows.device())
      .with_spacing(rows.spacing());
}

/// The rows of one array that holds all planes of a picture, or -1 if they do not fill whole rows.
Index stacked_rows(PixelFormat format, Size size) {
  const auto [chroma, channels] = plane_shape(format, size, 1);
  const Index samples = 2 * chroma.width * chroma.height;
  const bool whole = size.width > 0 && samples % size.width == 0 && (channels == 1 || 2 * chroma.width == size.width);
  return whole ? size.height + samples / size.width : -1;
}

/// The planes that follow one another in each image. Chroma that has a plane of its own has no gaps between its rows.
FrameBatch unstacked(PixelFormat format, const Images& images, Index height) {
  const ImageView rows = detail::writable(images.batch().stack());
  const Size size{rows.width(), height};
  const auto [chroma, channels] = plane_shape(format, size, 1);
  const ImageView luma = rows.crop({0, 0, size.width, height});
  if (channels == 2) return {format, luma, as_pairs(rows.crop({0, height, size.width, chroma.height}))};
  if (rows.is_opaque() || rows.step() != rows.row_bytes())
    fail(ErrorCode::step, name_of(format), " in one array has no gaps between its rows; give the planes as a tuple");
  const Index step = chroma.width * size_of(rows.type());
  const auto plane = [&](Index index) {
    return ImageView(rows.row(height) + index * chroma.height * step, chroma, step, rows.type(), 1, rows.device())
        .with_spacing(rows.spacing());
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

/// The images of an argument that the work changes in place.
Images as_result(Call& call, nb::handle array, const Images& images) {
  const Images result = call.output_like(array, images, images.type());
  call.keep_old_values();
  return result;
}

/// A tuple of planes, or one array with all of them.
Frames planes_input(Call& call, nb::handle source, const char* name, PixelFormat format, bool changed) {
  const bool separate = nb::isinstance<nb::tuple>(source);
  if (separate) check_tuple(source, name, format);
  nb::object array = separate ? nb::object(source[0]) : nb::borrow(source);
  if (!separate && !changed && plane_count(format) == 3) array = call.dense(array, name);
  const Array& shape = call.array(array, name);
  const bool is_batch = shape.dimensions == 3 && shape.shape[2] != 1;
  const auto read = [&](nb::handle plane) {
    const bool flat = call.array(plane, name).dimensions == 3 && is_batch;
    const Images images = call.input(plane, name, flat ? std::optional<std::string_view>("NHW") : std::nullopt,
                                     Form::interleaved, Channels::any());
    return changed ? as_result(call, plane, images) : images;
  };
  const Images first = read(array);
  if (!separate) return {unstacked(format, first, height_in(format, first, name)), first};
  const auto chroma = [&](int p) {
    const Images plane = read(source[p]);
    if (plane.count() != first.count())
      fail(ErrorCode::size, name, " has planes for ", first.count(), " and for ", plane.count(), " frames");
    return plane;
  };
  const Images second = chroma(1);
  if (plane_count(format) == 3) return {{format, first.batch(), second.batch(), chroma(2).batch()}, first};
  if (second.channels() == 1 && second.size().width % 2 != 0) {
    fail(ErrorCode::size, name, "'s second plane has rows of ", second.size().width, " samples, but in ",
         name_of(format), " they are U, V pairs");
  }
  return {{format, first.batch(), as_pairs(second.batch())}, first};
}

/// Whether frames_output() gives the call a result for each plane, and not just one.
bool has_separate_planes(nb::handle out, PixelFormat format) {
  return plane_count(format) > 1 && (out.is_none() || nb::isinstance<nb::tuple>(out));
}

/// Frames for those whose first array is `first`, in `out` or in new arrays. With a `count`, there are so many along a
/// leading axis.
FrameBatch frames_output(Call& call, nb::handle out, const Images& first, Size size, PixelFormat format, Type type,
                         std::optional<Index> count) {
  const auto output = [&](nb::handle array, const PlaneShape& shape) {
    const bool follows = shape.channels >= 3 && first.channels() >= 3;
    std::string letters = follows ? first.layout.letters() : shape.channels > 1 ? "HWC" : "HW";
    if (letters[0] != 'N' && (count || first.layout.has(kImages))) letters.insert(letters.begin(), 'N');
    const Layout layout(letters);
    Form form = follows ? first.form() : Form::interleaved;
    if (shape.channels >= 3 && !array.is_none() && call.array(array, "out").dimensions == layout.dimensions())
      form = Images(call.array(array, "out"), layout).form();
    return call.output(array, first, layout,
                       {count.value_or(first.count()), shape.size.height, shape.size.width, shape.channels}, type,
                       form);
  };
  if (plane_count(format) == 1) return {format, output(out, plane_shape(format, size, 0)).batch()};
  if (!has_separate_planes(out, format)) {
    const Index rows = stacked_rows(format, size);
    if (rows < 0)
      fail(ErrorCode::size, "out is one array, which the planes of this size do not fill; give a tuple of them");
    return unstacked(format, output(out, {{size.width, rows}, 1}), size.height);
  }
  if (!out.is_none()) check_tuple(out, "out", format);
  std::array<ImageBatch, 3> planes;
  for (int p = 0; p < plane_count(format); ++p)
    planes[p] = output(out.is_none() ? out : nb::handle(out[p]), plane_shape(format, size, p)).batch();
  return {format, planes[0], planes[1], planes[2]};
}

}  // namespace

int plane_count(PixelFormat format) {
  int count = 1;
  while (plane_shape(format, {}, count).channels != 0) ++count;
  return count;
}

bool is_list_of_frames(nb::handle source, std::optional<PixelFormat> format) {
  return nb::isinstance<nb::list>(source) ||
         (nb::isinstance<nb::tuple>(source) && !(format && plane_count(*format) > 1));
}

Frames frames_input(Call& call, nb::handle source, const char* name, std::optional<PixelFormat> format,
                    nb::handle layout, bool changed) {
  if (format && plane_count(*format) > 1) {
    // The format settles the axes of planes.
    if (const auto letters = get_layout(layout)) check_layout_name(*letters);
    return planes_input(call, source, name, *format, changed);
  }
  const int channels = format ? plane_shape(*format, {}, 0).channels : 0;
  // This refuses a list, which Call::input() would take.
  call.array(source, name);
  const Images images =
      call.input(source, name, get_layout(layout), channels == 2 ? Form::interleaved : Form::either, {channels});
  const PixelFormat usual = images.channels() == 1   ? PixelFormat::gray
                            : images.channels() == 4 ? PixelFormat::rgba
                                                     : PixelFormat::rgb;
  return {{format.value_or(usual), (changed ? as_result(call, source, images) : images).batch()}, images};
}

Size unpacked_size(Size plane, RawPacking packing) {
  return {plane.width * 8 / (packing == RawPacking::raw10 ? 10 : packing == RawPacking::raw12 ? 12 : 8), plane.height};
}

std::optional<nb::object> FrameCall::of_no_frames(nb::handle src, PixelFormat format, nb::handle out) {
  if (!is_list_of_frames(src, format)) return std::nullopt;
  if (nb::isinstance<nb::list>(out) && nb::len(out) != nb::len(src))
    fail(ErrorCode::type, "src is a list of ", nb::len(src), ", but out is one of ", nb::len(out));
  if (nb::len(src) != 0) return std::nullopt;
  return out.is_none() ? nb::list() : nb::borrow(out);
}

FrameCall::FrameCall(nb::handle src, PixelFormat format, nb::handle layout) : is_list_(is_list_of_frames(src, format)) {
  std::vector<Images> firsts;
  for (const nb::handle part : is_list_ ? nb::tuple(src) : nb::make_tuple(src)) {
    const std::string name = is_list_ ? "src[" + std::to_string(parts_.size()) + "]" : "src";
    const auto [batch, first] = frames_input(call, part, name.c_str(), format, layout);
    parts_.push_back(batch);
    firsts.push_back(first);
  }
  frames = is_list_ ? FrameBatch::list(parts_) : parts_[0];
  arrays = as_list(firsts.front(), firsts);
  call.return_list();
}

FrameBatch FrameCall::add_results(nb::handle out, PixelFormat format, nb::handle dtype, std::optional<Type> usual,
                                  const std::function<Size(Size)>& size_for) {
  // The results of a list are a list, unless `out` has room for all.
  gives_list_ = is_list_ && (out.is_none() || nb::isinstance<nb::list>(out));
  if (format == PixelFormat::p010 || format == PixelFormat::p016) usual = Type::u16;
  std::vector<FrameBatch> results(gives_list_ ? parts_.size() : 1);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const nb::object own = gives_list_ && !out.is_none() ? nb::object(out[i]) : nb::borrow(out);
    const nb::object first_out = nb::isinstance<nb::tuple>(own) && nb::len(own) > 0 ? nb::object(own[0]) : own;
    results[i] = frames_output(call, own, arrays->parts()[i], size_for(parts_[i].plane(0).stack().size()), format,
                               get_type(call, dtype, first_out, usual.value_or(arrays->parts()[i].type())),
                               is_list_ && !gives_list_ ? std::optional(arrays->count()) : std::nullopt);
    tuples_.push_back(has_separate_planes(own, format) ? plane_count(format) : 0);
  }
  return gives_list_ ? FrameBatch::list(results) : results[0];
}

nb::object FrameCall::returned(nb::handle made) const {
  nb::list results;
  for (std::size_t next = 0; const int count : tuples_) {
    nb::list planes;
    for (int p = 0; p < std::max(count, 1); ++p) planes.append(made[next++]);
    results.append(count > 0 ? nb::tuple(planes) : nb::object(planes[0]));
  }
  return gives_list_ ? results : nb::object(results[0]);
}

}  // namespace opp::python
