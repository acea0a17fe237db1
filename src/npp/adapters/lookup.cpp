#include "core/check.hpp"
#include "npp/adapters/adapters.hpp"
#include "ops/lookup/job.hpp"

namespace opp::npp {
namespace {

int written_channels(const Format& format) { return format.keeps_alpha() ? 3 : format.channels_per_plane(); }

const void* pointer_at(const void* array, int index, const char* name) {
  require_pointer(array, name);
  return static_cast<const void* const*>(array)[index];
}

void check_level_count(int count, int most) {
  if (count < 2 || count > most)
    throw Refusal(NPP_LUT_NUMBER_OF_LEVELS_ERROR,
                  "there are " + std::to_string(count) + " levels, but must be 2 to " + std::to_string(most));
}

/// BT.709's curve as NPP undoes it, with the exponent and the slope rounded. A trace is added so that white stays
/// white.
TransferOfBytes inverse_gamma() {
  TransferCurve curve{0.018F, 4.5F, 1.099F, 0.45F};
  curve.inverse_slope = 0.22222F;
  curve.inverse_exponent = 2.22F;
  return {curve, {1.0F / 255}, {255 + 0x1p-13F}, true};
}

void look_up_palette(Call& call, const Pixels& src, const ImageView& to, bool keep_alpha, const void* tables,
                     int bits) {
  const ConstImageView from = call.source(src, to);
  if (bits < 1 || bits > 8 * size_of(src.type()))
    throw Refusal(NPP_LUT_PALETTE_BITSIZE_ERROR, "nBitSize is " + std::to_string(bits));
  const int count = written_channels(src);
  std::array<ConstImageView, 4> views;
  for (int c = 0; c < count; ++c) {
    const void* entries =
        call.table("pTable", count == 1 ? tables : pointer_at(tables, c, "pTables"), 0, to.type()).data();
    const int channels = count == 1 ? to.channels() : 1;
    views[c] = {entries, {1, 1 << bits}, std::int64_t{channels} * size_of(to.type()), to.type(), channels, to.device()};
  }
  lookup(from, std::span(views).first(count), to, {.wrap = true, .keep_alpha = keep_alpha}, call.stream());
}

}  // namespace

void apply_curve(Call& call, const Pixels& src, const Pixels& dst, CurveShape shape, NppiSize roi, const void* values,
                 const void* levels, int count) {
  apply_channel_curves(call, src, dst, shape, roi, static_cast<const void*>(&values), static_cast<const void*>(&levels),
                       &count);
}

void apply_channel_curves(Call& call, const Pixels& src, const Pixels& dst, CurveShape shape, NppiSize roi,
                          const void* values, const void* levels, const int* counts) {
  const ImageView to = call.view(dst, roi);
  const ConstImageView from = call.source(src, to);
  require_pointer(counts, "nLevels");
  const Type type = dst.type() == Type::f32 ? Type::f32 : Type::s32;
  std::array<Curve, 4> curves;
  for (int c = 0; c < written_channels(dst); ++c) {
    curves[c] = {call.table("pLevels", pointer_at(levels, c, "pLevels"), counts[c], type),
                 call.table("pValues", pointer_at(values, c, "pValues"), counts[c], type)};
    check_level_count(counts[c], 1 << 16);
  }
  const auto apply = shape == CurveShape::cubic ? detail::apply_truncated_curves : apply_curves;
  apply(from, std::span(curves).first(written_channels(dst)), to, {shape, true, dst.keeps_alpha()}, call.stream());
}

void apply_palette(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, const void* tables, int bits) {
  look_up_palette(call, src, call.view(dst, roi), dst.keeps_alpha(), tables, bits);
}

void apply_palette_reversed(Call& call, const Pixels& src, const Pixels& dst, int alpha, NppiSize roi,
                            const void* tables, int bits) {
  const ImageView to = call.view(dst, roi);
  const Image looked_up = Image::temporary(to.size(), to.type(), 3, to.device(), call.stream());
  // For 16 bits, the tables are in the order of dst's channels.
  const auto table = [&](int c) { return pointer_at(tables, dst.type() == Type::u16 ? 2 - c : c, "pTables"); };
  const void* ordered[] = {table(0), table(1), table(2)};
  look_up_palette(call, src, looked_up, false, static_cast<const void*>(ordered), bits);
  const bool sets_alpha = alpha >= 0 && alpha <= full_scale(dst.type());
  shuffle_channels(looked_up, to, {2, 1, 0, sets_alpha ? kFillChannel : kKeepChannel}, {.fill = alpha}, call.stream());
}

void apply_cube(Call& call, const Pixels& src, const Pixels& dst, NppiSize roi, const void* values, Npp8u** levels,
                const int* counts) {
  const ImageView to = call.view(dst, roi);
  require_pointer(static_cast<const void*>(levels), "pLevels");
  require_pointer(counts, "aLevels");
  Lookup3dOptions options{.keep_alpha = dst.keeps_alpha()};
  for (int axis = 0; axis < 3; ++axis) {
    require_pointer(levels[axis], "pLevels");
    check_level_count(counts[axis], 256);
    options.points[axis] = counts[axis];
    options.levels[axis] = {levels[axis], static_cast<std::size_t>(counts[axis])};
  }
  const ConstImageView cube(call.table("pValues", values, 0, Type::u32).data(),
                            {counts[0], std::int64_t{counts[1]} * counts[2]}, std::int64_t{4} * counts[0], Type::u8, 4,
                            to.device());
  lookup_3d(call.source(src, to), cube, to, options, call.stream());
}

void apply_gamma(Call& call, const Pixels& src, const Pixels& dst, bool forward, NppiSize roi) {
  std::array<std::pair<ConstImageView, ImageView>, 3> planes;
  for (int p = 0; p < dst.planes(); ++p) planes[p] = {call.view(src, roi, p), call.view(dst, roi, p)};
  for (const auto& [given, to] : std::span(planes).first(dst.planes())) {
    const ConstImageView from = call.apart_or_in_place(given, to);
    forward ? from_linear(from, to, {Transfer::bt709, true, dst.keeps_alpha()}, call.stream())
            : run_transfer_of_bytes(Check("to_linear"), inverse_gamma(), from, to, dst.keeps_alpha(), call.stream());
  }
}

void convert_with_gamma(Call& call, const Pixels& src, const Pixels& dst, const char* text, NppiSize roi) {
  const ConstImageView linear = call.view(src, roi);
  call.view(dst, roi);
  if (linear.empty()) return;
  const ImageView encoded = call.temporary_like(linear);
  from_linear(linear, encoded, {Transfer::bt709, true}, call.stream());
  convert_colors(call, {"pSrc", encoded.data(), static_cast<int>(encoded.step()), Type::u8, Layout::C3}, dst, text, roi,
                 {});
}

}  // namespace opp::npp
