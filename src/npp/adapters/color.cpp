#include "npp/adapters/color.hpp"

#include "npp/adapters/color_programs.hpp"
#include "npp/adapters/lists.hpp"
#include "npp/adapters/toolkit.hpp"
#include "ops/color/regroup.hpp"
#include "ops/exchange/copy_rows.hpp"

namespace opp::npp {
namespace {

/// What a conversion does with a size that is not a whole number of blocks of chroma.
struct OddSizes {
  /// Cuts a ROI down, and warns if something is cut and something is left.
  Size usable(Call& call, NppiSize roi) const {
    if (roi.width < 0 || roi.height < 0) return Extent(roi);
    const Size size{roi.width - roi.width % columns, roi.height - roi.height % rows};
    if (warns && size != Size(Extent(roi)) && size.width > 0 && size.height > 0) call.warn(NPP_DOUBLE_SIZE_WARNING);
    return size;
  }

  /// The ROI is cut to multiples of these.
  int columns = 1;
  int rows = 1;
  bool warns = true;
};

/// This one family takes each block's first chroma, and so can finish a row that ends within a block.
bool picks_jpeg_chroma(const ConversionName& name, const Arrangement& from) {
  return has(name.whole, "411_JPEG") && from.packing == Packing::planar;
}

/// Callers size their planes for what NPP touches, and take its statuses as they come, so this follows it family by
/// family. Where it refuses an odd size, as from NV12 to RGB, all of the ROI is converted.
OddSizes odd_sizes_of(const ConversionName& name, const Pixels& dst, const Arrangement& from, const Arrangement& to) {
  if (from.is_subsampled() && to.is_subsampled())
    return {1 << to.shift_x, 1 << larger(from.shift_y, to.shift_y), false};
  if (to.packing == Packing::pairs) return {from.packing == Packing::planar ? 2 : 1};
  if (to.is_subsampled())
    return picks_jpeg_chroma(name, from) ? OddSizes() : OddSizes{1 << to.shift_x, 1 << to.shift_y};
  if (from.packing == Packing::pairs) return {to.packing == Packing::planar ? 2 : 1};
  if (!from.is_subsampled() || from.packing != Packing::planar || (to.components == 4 && !dst.keeps_alpha())) return {};
  // It takes the rows of 4:2:2 in pairs, as those of 4:2:0.
  return from.shift_x == 2 ? OddSizes{4, 1} : OddSizes{1, 2};
}

/// What follows from a function's name and formats.
struct Conversion {
  Conversion() = default;
  Conversion(const ConversionName& name, const Pixels& src, const Pixels& dst)
      : from(name.from.arrangement(src)),
        to(name.to.arrangement(dst)),
        odd_sizes(odd_sizes_of(name, dst, from, to)),
        averages(!from.is_subsampled() && !picks_jpeg_chroma(name, from)),
        program(program_for(name, from.components == 4)) {
    // NPP 13.2 rounds on the way from NV12 to RGB. All three channels get the half that is added to luma.
    if (from.packing == Packing::semi_planar && !to.is_subsampled() && kRelease.is_at_least(13, 2))
      program.mixings[0][3][0] += 0.5F / program.mixings[0][0][0];
    // From planes, AC4's alpha is not left alone, but set to 0.
    if (from.components < 4) program.out[3] = {0, dst.keeps_alpha() ? 0.0F : 255.0F};
  }

  Arrangement from;
  Arrangement to;
  OddSizes odd_sizes;
  bool averages = false;
  ColorProgram program;
};

/// Reading a name and making its program take longer than all else before the launch, so a thread keeps its last few.
/// The text is a literal.
const Conversion& conversion_for(const char* text, const Pixels& src, const Pixels& dst) {
  struct Known {
    const char* text = nullptr;
    int layouts = 0;
    Conversion conversion;
  };
  thread_local Known recent[13];
  const auto number_of = [](const Format& format) {
    return 8 * format.planes() + (format.keeps_alpha() ? 0 : format.channels_per_plane());
  };
  const int layouts = 64 * number_of(src) + number_of(dst);
  Known& known = recent[(reinterpret_cast<std::uintptr_t>(text) + layouts) % std::size(recent)];
  if (known.text != text || known.layouts != layouts) known = {text, layouts, {ConversionName(text), src, dst}};
  return known.conversion;
}

/// A copy of a plane with one more column, which repeats the one that lies `back` columns before it.
ConstImageView with_column_repeated(Call& call, const ConstImageView& plane, s64 back) {
  const auto [width, height] = plane.size();
  const ImageView wider = call.temporary_like(
      {plane.data(), {width + 1, height}, plane.step(), plane.type(), plane.channels(), plane.device()});
  detail::copy_rows(plane, wider.crop({0, 0, width, height}), call.stream());
  detail::copy_rows(plane.crop({larger<s64>(width - back, 0), 0, 1, height}), wider.crop({width, 0, 1, height}),
                    call.stream());
  return wider;
}

/// If a row ends within a block, its last pixels may lack chroma of their own, and then borrow the block's before. That
/// is so for the V of a pair, and for planes whose steps were rounded down.
Picture source_picture(Call& call, const Pixels& pixels, const Arrangement& arrangement, Size size) {
  const s64 whole_blocks = size.width >> arrangement.shift_x;
  if (size.width <= 0 || size.height <= 0 || whole_blocks << arrangement.shift_x == size.width)
    return picture_of(call, pixels, arrangement, size);
  if (arrangement.packing == Packing::pairs)
    return {arrangement, size, {with_column_repeated(call, call.view(pixels, size, 0, 2), 2)}};
  Picture picture{arrangement, size, {call.view(pixels, size, 0, 1)}};
  for (int p = 1; p < arrangement.planes(); ++p) {
    const auto [own_size, channels] = arrangement.shape(size, p);
    const ConstImageView whole = call.view(pixels, {larger<s64>(whole_blocks, 1), own_size.height}, p, channels);
    const bool has_room = std::abs(whole.step()) >= own_size.width * whole.pixel_bytes();
    picture.planes[p] =
        has_room ? ConstImageView(call.view(pixels, own_size, p, channels)) : with_column_repeated(call, whole, 1);
  }
  return picture;
}

void run_program(Call& call, Picture& src, const Picture& dst, const ColorProgram& program, bool averages,
                 bool keep_alpha) {
  const bool alike =
      src.arrangement.shift_x == dst.arrangement.shift_x && src.arrangement.shift_y == dst.arrangement.shift_y;
  set_apart(call, src, dst, alike ? src.arrangement.planes() : 0);
  if (dst.arrangement.packing != Packing::pairs || dst.size.width % 2 == 0)
    return detail::convert_colors(src, dst, program, averages, keep_alpha, call.stream());
  // The pixel that completes the last pair lies outside the ROI.
  const ImageView to = detail::writable(dst.planes[0]);
  const ImageView whole = call.temporary_like(to);
  detail::convert_colors(src, {dst.arrangement, dst.size, {whole}}, program, averages, keep_alpha, call.stream());
  const Rect inside{0, 0, dst.size.width, dst.size.height};
  detail::copy_rows(whole.crop(inside), to.crop(inside), call.stream());
}

}  // namespace

void set_apart(Call& call, Picture& src, const Picture& dst, int in_place) {
  for (int p = 0; p < src.arrangement.planes(); ++p) {
    ConstImageView& plane = src.planes[p];
    for (const ConstImageView& written : dst.used_planes()) {
      if (overlap(plane, written))
        plane = p < in_place ? call.apart_or_in_place(plane, written) : call.apart(plane, written);
    }
  }
}

Picture picture_of(const Call& call, const Pixels& pixels, const Arrangement& arrangement, Size size) {
  const auto plane = [&](int p) {
    if (p >= arrangement.planes()) return ImageView();
    const PlaneShape shape = arrangement.shape(size, p);
    return call.view(pixels, size.width < 0 ? size : shape.size, p, shape.channels);
  };
  return {arrangement, size, {plane(0), plane(1), plane(2), plane(3)}};
}

ColorTwist twist_of(const float (*rows)[4]) {
  require_pointer(rows, "aTwist");
  ColorTwist twist;
  for (int c = 0; c < 3; ++c) {
    std::copy_n(rows[c], 3, twist.matrix[c].begin());
    twist.offset[c] = rows[c][3];
  }
  return twist;
}

void convert_colors(Call& call, const Pixels& src, const Pixels& dst, const char* text, NppiSize roi,
                    const Constants& alpha) {
  const Conversion& conversion = conversion_for(text, src, dst);
  const Arrangement& from = conversion.from;
  const Arrangement& to = conversion.to;
  const Size size = conversion.odd_sizes.usable(call, roi);
  const Picture result = picture_of(call, dst, to, size);
  Picture source = source_picture(call, src, from, size);
  if (from.is_subsampled() && from.shift_x + to.shift_x == 3 && from.shift_y != to.shift_y) {
    set_apart(call, source, result, 1);
    return detail::regroup_chroma(source, result, call.stream());
  }

  ColorProgram program = conversion.program;
  if (from.components < 4 && alpha.is_given()) program.out[3].offset = static_cast<float>(alpha.scalar()[0].real());
  run_program(call, source, result, program, conversion.averages, src.keeps_alpha() && dst.keeps_alpha());
}

void split_nv12(Call& call, const Pixels& src, const Pixels& dst, const char* text, NppiSize roi) {
  const ImageView luma = call.view(dst, roi, 0);
  const ConstImageView given = call.view(src, roi, 0);
  convert_colors(call, src, dst, text, roi, {});
  // Unlike its kin, it copies all of the luma.
  if (!luma.empty() && (roi.width % 2 != 0 || roi.height % 2 != 0) && given.data() != luma.data())
    detail::copy_rows(call.apart(given, luma), luma, call.stream());
}

void twist_between(Call& call, const Pixels& src, const Pixels& dst, const char* text, NppiSize roi,
                   const float (*rows)[4], const Constants& alpha) {
  const ConversionName name(text);
  const auto arrangement = [](const Side& side, const Format& format) {
    return format.channels_per_plane() == 2 ? facts_of(PixelFormat::uyvy).arrangement : side.arrangement(format);
  };
  const Arrangement from = arrangement(name.from, src);
  const Arrangement to = arrangement(name.to, dst);
  ColorTwist twist = twist_of(rows);
  twist.offset[3] = alpha.is_given() ? alpha.scalar()[0].real() : full_scale(dst.type());
  ColorProgram program = twist_program(twist, to.components, dst.type(), false);
  if (from.is_subsampled()) {
    program.steps[0] = ColorStep::mix_then_offset;
    program.mixings[0][3] = {};
  }
  if (from.is_subsampled() && twist_offsets_come_first()) {
    // Only the half that rounds comes last.
    program.mixings[0][3] = {rows[0][3], rows[1][3], rows[2][3]};
    for (int c = 0; c < 3; ++c) program.mixings[0][c][4] = 0.5F;
  }
  // NPP answers an odd size with a warning and no work.
  const Picture result = picture_of(call, dst, to, Extent(roi));
  Picture source = source_picture(call, src, from, Extent(roi));
  run_program(call, source, result, program, true, false);
}

void convert_listed(Call& call, const char* text, bool planar, bool own_sizes, const void* src,
                    NppiImageDescriptor* dst, int count, NppiSize roi) {
  using Entry = NppiImageDescriptor;
  const std::string_view whole = text;
  const ConversionName name(whole.substr(0, whole.find("Batch")));
  const Device device = locate_list(call, dst, "pDstBatchList", count);
  require_pointer(src, "pSrcBatchList");
  if (!own_sizes) check_listed_size(roi);
  const auto described = [&](const Entry* entries) {
    return ListedImages{column_of<u8* const>(entries, &Entry::pData), column_of<const int>(entries, &Entry::nStep)};
  };
  const Arrangement from = name.from.arrangement({Type::u8, planar ? Layout::P3 : Layout::C3});
  ColorList list{{}, described(dst), {}, count, 1};
  for (int p = 0; p < from.planes(); ++p) {
    const Entry* entries = planar ? static_cast<const Entry* const*>(src)[p] : static_cast<const Entry*>(src);
    locate_list(call, entries, "pSrcBatchList", count);
    list.src[p] = described(entries);
  }
  // A batch warns of any odd size, but leaves out only the last row of 4:2:0, and only if all images have one size.
  if (roi.width % (1 << from.shift_x) > 0 || roi.height % (1 << from.shift_y) > 0) call.warn(NPP_DOUBLE_SIZE_WARNING);
  if (!own_sizes && roi.height > 0) roi.height -= roi.height % (1 << from.shift_y);
  list.dst.size = {roi.width, roi.height};
  if (own_sizes) list.dst.sizes = column_of<const ListedSize>(dst, &Entry::oSize);
  const ColorProgram program = program_for(name, false);
  const auto convert = [&](NppiSize largest) {
    detail::map_listed_colors(list, listed_picture(from, largest, Type::u8, device),
                              listed_picture(name.to.arrangement({Type::u8, Layout::C3}), largest, Type::u8, device),
                              program, false, call.stream());
  };
  convert(roi);
  const int block = 1 << from.shift_x;
  list.takes_ragged_ends = true;
  if (block > 1 && (own_sizes || roi.width % block != 0)) convert({block - 1, roi.height});
}

}  // namespace opp::npp
