#include "npp/adapters/adapters.hpp"

namespace opp::npp {
namespace {

/// NPP's results are premultiplied, and its names with PREMUL say that the sources are too.
CompositeOptions options_for(int operation) {
  if (operation < NPPI_OP_ALPHA_OVER || operation > NPPI_OP_ALPHA_PREMUL)
    throw Refusal(NPP_NOT_SUPPORTED_MODE_ERROR, "eAlphaOp is " + std::to_string(operation));
  if (operation == NPPI_OP_ALPHA_PREMUL) return {.operation = Compositing::top_only, .dst_premultiplied = true};
  return {.operation = static_cast<Compositing>(operation % NPPI_OP_ALPHA_OVER_PREMUL),
          .src_premultiplied = operation >= NPPI_OP_ALPHA_OVER_PREMUL,
          .dst_premultiplied = true};
}

}  // namespace

void composite_pixels(Call& call, const Pixels& src1, const Pixels& src2, const Pixels& dst, Extent roi,
                      int operation) {
  const ImageView to = call.view(dst, roi);
  composite(call.source(src1, to), call.source(src2, to), to, options_for(operation), call.stream());
}

void composite_with_opacities(Call& call, const Pixels& src1, const Pixels& src2, const Pixels& dst, double alpha1,
                              double alpha2, Extent roi, int operation) {
  const ImageView to = call.view(dst, roi);
  CompositeOptions options = options_for(operation);
  options.opacities = {alpha1 / full_scale(dst.type()), alpha2 / full_scale(dst.type())};
  options.keep_alpha = dst.keeps_alpha();
  composite(call.source(src1, to), call.source(src2, to), to, options, call.stream());
}

void replace_key(Call& call, const Pixels& src1, const Pixels& src2, const Pixels& dst, Extent roi,
                 const Constants& key) {
  const ImageView to = call.view(dst, roi);
  const ConstImageView first = call.source(src1, to);
  const ConstImageView second = call.apart(call.view(src2, roi), to);
  const Image keyed = Image::temporary(to.size(), Type::u8, 1, to.device(), call.stream());
  compare(first, Comparison::equal, key.scalar(), keyed, {}, call.stream());
  copy(first, to, {}, call.stream());
  copy_where(second, keyed, to, {}, call.stream());
}

void composite_key(Call& call, const Pixels& src1, const Pixels& src2, const Pixels& dst, double alpha1, double alpha2,
                   Extent roi, const Npp8u* key, int operation) {
  require_pointer(key, "aColorKey");
  const ImageView to = call.view(dst, roi);
  const ConstImageView second = call.apart(call.view(src2, roi), to);
  const Image keyed = Image::temporary(to.size(), Type::u8, 1, to.device(), call.stream());
  compare(call.source(src1, to), Comparison::equal, Constants("aColorKey", key, Type::u8, 4).scalar(), keyed, {},
          call.stream());
  composite_with_opacities(call, src1, src2, dst, alpha1, alpha2, roi, operation);
  copy_where(second, keyed, to, {}, call.stream());
}

void premultiply_pixels(Call& call, const Pixels& src, const Pixels& dst, Extent roi) {
  const ImageView to = call.view(dst, roi);
  premultiply(call.source(src, to), to, call.stream());
}

void premultiply_by(Call& call, const Pixels& src, const Pixels& dst, double alpha, Extent roi) {
  const ImageView to = call.view(dst, roi);
  multiply_normalized(call.source(src, to), alpha, to, {}, call.stream());
  if (dst.keeps_alpha())
    shuffle_channels(to, to, {kKeepChannel, kKeepChannel, kKeepChannel, kFillChannel}, {.fill = alpha}, call.stream());
}

}  // namespace opp::npp
