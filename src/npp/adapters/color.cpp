#include "npp/adapters/color.hpp"

#include <string_view>

#include "npp/adapters/lists.hpp"
#include "ops/color/regroup.hpp"
#include "ops/exchange/copy_rows.hpp"

namespace opp::npp {
namespace {

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// One side of a conversion's name, such as "YCrCb420".
struct Side {
  ColorModel model() const {
    constexpr std::pair<std::string_view, ColorModel> kModels[] = {
        {"RGB", ColorModel::rgb}, {"BGR", ColorModel::rgb}, {"HSV", ColorModel::hsv}, {"HLS", ColorModel::hls},
        {"XYZ", ColorModel::xyz}, {"Lab", ColorModel::lab}, {"LUV", ColorModel::luv}};
    const auto* found = std::ranges::find(kModels, word, [](const auto& entry) { return entry.first; });
    return found != std::end(kModels) ? found->second : ColorModel::yuv;
  }

  Arrangement arrangement(const Format& format) const {
    const bool v_first = word.starts_with("YCrCb") || word == "NV21";
    const int shift_y = has(word, "420") || word.starts_with("NV") ? 1 : 0;
    const int shift_x = has(word, "411") ? 2 : has(word, "422") ? 1 : shift_y;
    if (format.channels_per_plane() == 2)
      return facts_of(word.starts_with("Cb") ? PixelFormat::uyvy
                      : v_first              ? PixelFormat::yvyu
                                             : PixelFormat::yuyv)
          .arrangement;
    Arrangement result = format.planes() == 2 ? facts_of(v_first ? PixelFormat::nv21 : PixelFormat::nv12).arrangement
                                              : plain_arrangement(format);
    if (v_first && format.planes() != 2) result.order = {0, 2, 1, 3};
    if (word == "BGR") result.order = {2, 1, 0, 3};
    result.shift_x = shift_x;
    result.shift_y = shift_y;
    return result;
  }

  std::string_view word;
};

struct ConversionName {
  explicit ConversionName(std::string_view name) : whole(name) {
    const std::string_view sides = name.substr(0, name.find('_'));
    const std::size_t middle = sides.find("To");
    from.word = sides.substr(0, middle);
    to.word = middle == std::string_view::npos ? sides : sides.substr(middle + 2);
  }

  /// All of NPP's conversions truncate, and those to CIE's models take RGB to be linear.
  ColorOptions options() const {
    const bool analogue = has(whole, "YUV") || has(whole, "NV12");
    ColorOptions result{.matrix = has(whole, "709") ? ColorMatrix::bt709() : ColorMatrix::bt601(),
                        .range = ColorRange::full,
                        .truncate = true,
                        .transfer = Transfer::linear};
    if (has(whole, "709CSC") || !(analogue || has(whole, "HDTV") || has(whole, "JPEG") || has(whole, "NV21"))) {
      result.range = ColorRange::limited;
    } else if (analogue) {
      result.matrix.u_max = 0.436;
      result.matrix.v_max = 0.615;
    } else if (has(whole, "HDTV")) {
      // The chroma of limited range, beside luma that is not scaled.
      result.matrix.u_max = result.matrix.v_max = 112.0 / 219;
    }
    return result;
  }

  std::string_view whole;
  Side from;
  Side to;
};

/// Kodak's PhotoYCC, whose way back is not the inverse: it keeps room for highlights.
ColorTwist photo_ycc(bool forward) {
  constexpr double kKr = 0.299;
  constexpr double kKg = 0.587;
  constexpr double kKb = 0.114;
  if (forward) {
    constexpr double kC1 = 111.4 / 255;
    constexpr double kC2 = 135.64 / 255;
    return {{{{kKr / 1.402, kKg / 1.402, kKb / 1.402},
              {-kKr * kC1, -kKg * kC1, (1 - kKb) * kC1},
              {(1 - kKr) * kC2, -kKg * kC2, -kKb * kC2}}},
            {0, 156, 137}};
  }
  ColorTwist twist{{{{1.3584, 0, 1.8215}, {1.3584, -0.194 * 2.2179, -0.509 * 1.8215}, {1.3584, 2.2179, 0}}}};
  for (int c = 0; c < 3; ++c) twist.offset[c] = -156 * twist.matrix[c][1] - 137 * twist.matrix[c][2];
  return twist;
}

ColorProgram make_program(const ConversionName& name, bool has_alpha) {
  if (name.from.word == "YCC" || name.to.word == "YCC")
    return twist_program(photo_ycc(name.to.word == "YCC"), 3, Type::u8, true);
  if (name.from.word == "CMYKOrYCCK") {
    ColorProgram program = unit_program(Type::u8, true, Type::u8, true);
    program.steps[program.count++] = ColorStep::from_inks;
    return program;
  }
  const ColorModel to = name.to.word == "CMYK" ? ColorModel::rgb : name.to.model();
  ColorProgram program = conversion_program({name.from.model(), Type::u8, has_alpha}, {to, Type::u8}, name.options());
  // NPP's lightness has no straight toe.
  program.constants.toe = 1e-9F;
  program.constants.toe_root = kLowest<float>;
  for (int k = 0; name.to.word == "CMYK" && k < 15; ++k) {
    float& number = program.mixings[0][k / 5][k % 5];
    number = (k % 5 == 4 ? 255.0F : 0.0F) - number;
  }
  return program;
}

/// Making a program takes half of a call's time before its launch, so a thread keeps its last few. Names are literals.
const ColorProgram& program_for(const ConversionName& name, bool has_alpha) {
  struct Known {
    const char* name = nullptr;
    bool has_alpha = false;
    ColorProgram program;
  };
  thread_local Known recent[7];
  const char* literal = &name.whole.front();
  Known& known = recent[reinterpret_cast<std::uintptr_t>(literal) % std::size(recent)];
  if (known.name != literal || known.has_alpha != has_alpha)
    known = {literal, has_alpha, make_program(name, has_alpha)};
  return known.program;
}

/// Callers size their chroma planes for NPP, which leaves out, with a warning, the blocks that it would write in part
/// and a last row that it would read. It refuses odd NV12 sources, so those are converted whole.
Size usable_size(Call& call, NppiSize roi, const Arrangement& from, const Arrangement& to) {
  const int columns = to.packing == Packing::pairs ? 1 : 1 << to.shift_x;
  const int rows = 1 << larger(to.shift_y, from.packing == Packing::planar ? from.shift_y : 0);
  if (roi.width < 0 || roi.height < 0) return Extent(roi);
  if (roi.width % columns != 0 || roi.height % rows != 0) call.warn(NPP_DOUBLE_SIZE_WARNING);
  return {roi.width - roi.width % columns, roi.height - roi.height % rows};
}

void run_program(Call& call, Picture src, const Picture& dst, const ColorProgram& program, bool averages,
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
    for (const ConstImageView& written : dst.used_planes())
      src.planes[p] =
          p < in_place ? call.apart_or_in_place(src.planes[p], written) : call.apart(src.planes[p], written);
  }
}

Picture picture_of(const Call& call, const Pixels& pixels, const Arrangement& arrangement, Size size) {
  Picture picture{arrangement, size, {}};
  for (int p = 0; p < arrangement.planes(); ++p) {
    const PlaneShape shape = arrangement.shape(size, p);
    picture.planes[p] = call.view(pixels, size.width < 0 ? size : shape.size, p, shape.channels);
  }
  return picture;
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
  const ConversionName name(text);
  const Arrangement from = name.from.arrangement(src);
  const Arrangement to = name.to.arrangement(dst);

  const Size size = usable_size(call, roi, from, to);
  Picture source = picture_of(call, src, from, size);
  const Picture result = picture_of(call, dst, to, size);
  if (from.is_subsampled() && from.shift_x + to.shift_x == 3 && from.shift_y != to.shift_y && size.width % 4 == 0 &&
      size.height % 2 == 0) {
    set_apart(call, source, result, 1);
    return detail::regroup_chroma(source, result, call.stream());
  }

  ColorProgram program = program_for(name, from.components == 4);
  // From planes, AC4's alpha is not left alone, but set to 0.
  if (from.components < 4)
    program.out[3] = {0, alpha.is_given()    ? static_cast<float>(alpha.scalar()[0].real())
                         : dst.keeps_alpha() ? 0.0F
                                             : 255.0F};
  const bool picks_chroma = from.is_subsampled() || (has(name.whole, "411_JPEG") && from.packing == Packing::planar);
  run_program(call, source, result, program, !picks_chroma, src.keeps_alpha() && dst.keeps_alpha());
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
  // On the way to RGB, the offsets are added first.
  for (int c = 0; c < 3 && from.is_subsampled(); ++c)
    twist.offset[c] =
        twist.matrix[c][0] * rows[0][3] + twist.matrix[c][1] * rows[1][3] + twist.matrix[c][2] * rows[2][3];
  twist.offset[3] = alpha.is_given() ? alpha.scalar()[0].real() : full_scale(dst.type());
  const Size size = usable_size(call, roi, from, to);
  run_program(call, picture_of(call, src, from, size), picture_of(call, dst, to, size),
              twist_program(twist, to.components, dst.type(), false), true, false);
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
  list.dst.size = {roi.width, roi.height};
  if (own_sizes) list.dst.sizes = column_of<const ListedSize>(dst, &Entry::oSize);
  detail::map_listed_colors(list, listed_picture(from, roi, Type::u8, device),
                            listed_picture(name.to.arrangement({Type::u8, Layout::C3}), roi, Type::u8, device),
                            program_for(name, false), false, call.stream());
}

}  // namespace opp::npp
