#include "npp/adapters/color.hpp"
#include "npp/adapters/lists.hpp"
#include "npp/kernels/listed_twists.hpp"

namespace opp::npp {
namespace {

void run_on_channels(Call& call, const Pixels& src, const Pixels& dst, Extent roi, const ColorProgram& program) {
  Picture source = picture_of(call, src, plain_arrangement(src), roi);
  const Picture result = picture_of(call, dst, plain_arrangement(dst), roi);
  set_apart(call, source, result, source.arrangement.planes());
  detail::mix_colors(source, result, program, dst.keeps_alpha(), call.stream());
}

/// NPP 13.2 rounds the twists of three or four interleaved channels.
bool rounds(const Format& format) {
  return format.channels_per_plane() >= 3 && is_integer(format.type()) && kRelease.is_at_least(13, 2);
}

/// Makes a twist of bytes sum as NPP does. Larger types have quick kernels only for the usual order.
ColorProgram in_order_of_npp(ColorProgram program, Type type) {
  if (type == Type::u8 && program.steps[0] != ColorStep::mix_four) {
    program.steps[0] = ColorStep::mix_then_offset;
    program.mixings[0][3] = {};
  }
  return program;
}

/// The first row of a twist for s16, whose sum is finished before it is scaled and rounded.
ColorProgram scaled_sum_of_shorts(const ColorTwist& twist, float factor, bool truncate) {
  ColorProgram program = twist_program(twist, 1, Type::s16, true);
  program.steps[program.count++] = ColorStep::mix_first;
  program.mixings[1][0] = {factor, 0, 0, 0, truncate ? 0 : 0.5F};
  program.quantizer.toward_zero = truncate;
  return program;
}

/// Copies each source of a list to its destination. Rows count as one channel, so that no value mixes with another.
void copy_listed(Call& call, ColorList list, const Format& format, Device device) {
  list.twists = {};
  list.dst.size.width = saturate<int>(s64{list.dst.size.width} * format.channels_per_plane());
  const Picture rows = listed_picture(plain_arrangement(Format(format.type(), Layout::C1)),
                                      {list.dst.size.width, list.dst.size.height}, format.type(), device);
  detail::map_listed_colors(list, rows, rows, twist_program({}, 1, format.type(), true), false, call.stream());
}

}  // namespace

void twist_pixels(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, const float (*twist)[4]) {
  ColorTwist own = twist_of(twist);
  // The planar forms of integers have whole offsets.
  for (int c = 0; c < 3 && dst.planes() > 1 && is_integer(dst.type()); ++c) own.offset[c] = std::trunc(own.offset[c]);
  for (int c = 0; c < 3 && rounds(dst); ++c) own.offset[c] += 0.5;
  const int components = plain_arrangement(dst).components;
  ColorProgram program = twist_program(own, components, dst.type(), true);
  program.quantizer.toward_zero = true;
  // One channel has its offset in the multiply-add.
  run_on_channels(call, src, dst, roi, components > 1 ? in_order_of_npp(program, dst.type()) : program);
}

void twist_four(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, const float (*rows)[4],
                const float* offsets) {
  require_pointer(rows, "aTwist");
  require_pointer(offsets, "aConstants");
  ColorTwist twist;
  for (int c = 0; c < 4; ++c) std::copy_n(rows[c], 4, twist.matrix[c].begin());
  std::copy_n(offsets, 4, twist.offset.begin());
  run_on_channels(call, src, dst, roi, twist_program(twist, 4, dst.type(), !rounds(dst)));
}

void twist_listed(Call& call, Format format, bool mixes_four, float low, float high, NppiSize roi,
                  NppiColorTwistBatchCXR* entries, int count) {
  using Entry = NppiColorTwistBatchCXR;
  const Device device = locate_list(call, entries, "pBatchList", count);
  check_listed_size(roi);
  // The forms that NPP calls in place also read pSrc and write pDst.
  const ListedImages sources{column_of<u8* const>(entries, &Entry::pSrc),
                             column_of<const int>(entries, &Entry::nSrcStep)};
  const ListedImages results{column_of<u8* const>(entries, &Entry::pDst),
                             column_of<const int>(entries, &Entry::nDstStep)};
  ColorList list{
      {sources}, results, column_of<const float* const>(entries, &Entry::pTwist), count, size_of(format.type())};
  list.dst.size = {roi.width, roi.height};
  ColorProgram program = twist_program({}, format.channels_per_plane(), format.type(), true);
  if (mixes_four) program.steps[0] = ColorStep::mix_four;
  Quantizer& quantizer = program.quantizer;
  quantizer =
      quantizer.bounds ? Quantizer{quantizer.bounded(low), quantizer.bounded(high), true} : Quantizer{low, high, true};
  if (!(quantizer.low <= quantizer.high)) throw Refusal(NPP_BAD_ARGUMENT_ERROR, "nMin is not at most nMax");
  const Picture shared = listed_picture(plain_arrangement(format), roi, format.type(), device);
  // Of the forms that twist three channels of four, that of halves copies the fourth.
  const TwistForm form = mixes_four                         ? TwistForm::all_four
                         : format.channels_per_plane() == 1 ? TwistForm::gray
                         : format.channels_per_plane() == 3 ? TwistForm::colors
                         : format.type() == Type::f16       ? TwistForm::colors_copying_alpha
                                                            : TwistForm::colors_keeping_alpha;
  if (device.is_cuda()) return detail::twist_listed_on_gpu(list, format.type(), form, quantizer, device, call.stream());
  if (form == TwistForm::colors_copying_alpha) copy_listed(call, list, format, device);
  const bool keeps_alpha = format.channels_per_plane() == 4 && !mixes_four;
  detail::map_listed_colors(list, shared, shared, program, keeps_alpha, call.stream());
}

void weigh_channels(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, const float* weights) {
  require_pointer(weights, "aCoeffs");
  ColorTwist twist;
  std::copy_n(weights, src.keeps_alpha() ? 3 : src.channels_per_plane(), twist.matrix[0].begin());
  // No offset rounds ties of both signs away from zero, but a factor just over 1 does.
  run_on_channels(call, src, dst, roi,
                  dst.type() == Type::s16 ? scaled_sum_of_shorts(twist, 1 + 0x1p-23F, false)
                                          : in_order_of_npp(twist_program(twist, 1, dst.type(), false), dst.type()));
}

void weigh_as_luma(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi) {
  constexpr float kBt601[] = {0.299F, 0.587F, 0.114F};
  weigh_channels(call, src, dst, roi, kBt601);
}

void norm_of_channels(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, int norm) {
  if (norm < nppiNormInf || norm > nppiNormL2)
    throw Refusal(NPP_BAD_ARGUMENT_ERROR, "eNorm is " + std::to_string(norm));
  // An integer result is divided so that it fits: a mean, and not a sum. The sixth keeps a whole third from falling
  // short.
  const bool whole = is_integer(dst.type());
  const double share = whole ? 1.0 / 3 : 1;
  // With sums of both signs, a factor just over a third does that instead.
  if (norm == nppiNormL1 && dst.type() == Type::s16)
    return run_on_channels(call, src, dst, roi, scaled_sum_of_shorts({{{{1, 1, 1}}}}, (1 + 0x1p-22F) / 3, true));
  if (norm == nppiNormL1)
    return run_on_channels(call, src, dst, roi,
                           twist_program({{{{share, share, share}}}, {whole ? 1.0 / 6 : 0}}, 1, dst.type(), true));
  ColorProgram program = rounding_program(dst.type(), true);
  program.steps[program.count++] = norm == nppiNormInf ? ColorStep::largest : ColorStep::length;
  if (norm == nppiNormL2) program.out[0].factor = static_cast<float>(std::sqrt(share) * (whole ? 1 + 0x1p-22 : 1));
  run_on_channels(call, src, dst, roi, program);
}

}  // namespace opp::npp
