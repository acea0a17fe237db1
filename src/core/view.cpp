#include "opp/view.hpp"

#include "core/byte_range.hpp"
#include "core/check.hpp"
#include "core/rows.hpp"
#include "core/texel_store.hpp"

namespace opp {
namespace {

bool overlap_in_array(const ConstImageView& a, const ConstImageView& b) {
  const detail::TexelPlace p = upright(a).texel_place();
  const detail::TexelPlace q = upright(b).texel_place();
  return p.store->array == q.store->array && p.slice == q.slice && p.left < q.left + b.width() &&
         q.left < p.left + a.width() && p.top < q.top + b.height() && q.top < p.top + a.height();
}

}  // namespace

template <class Void>
BasicImageView<Void> BasicImageView<Void>::crop(Rect region) const {
  constexpr Check check("crop");
  check.view_or_array({"view", *this});
  check.inside("region", region, size());
  BasicImageView view = empty() ? *this : moved_to(region.x, region.y);
  view.size_ = region.size();
  return view;
}

template ImageView ImageView::crop(Rect) const;
template ConstImageView ConstImageView::crop(Rect) const;

bool coincide(const ConstImageView& a, const ConstImageView& b) {
  if (a.data() != b.data() || a.step() != b.step() || a.pixel_bytes() != b.pixel_bytes()) return false;
  if (!a.is_opaque() || !b.is_opaque()) return a.is_opaque() == b.is_opaque();
  const detail::TexelPlace& p = a.texel_place();
  const detail::TexelPlace& q = b.texel_place();
  return p.store->array == q.store->array && p.slice == q.slice && p.left == q.left && p.top == q.top;
}

bool overlap(const ConstImageView& a, const ConstImageView& b) {
  if (a.empty() || b.empty()) return false;
  if (a.is_opaque() || b.is_opaque()) return a.is_opaque() && b.is_opaque() && overlap_in_array(a, b);
  if (!ByteRange(a).meets(ByteRange(b))) return false;
  const ConstImageView upright_a = upright(a);
  const ConstImageView upright_b = upright(b);
  const auto address = [](const void* pointer) { return reinterpret_cast<std::intptr_t>(pointer); };
  const s64 b_start = address(upright_b.data());
  const s64 b_step = upright_b.step();
  if (b_step == 0) return true;

  const auto row_meets_b = [&](s64 y) {
    const s64 start = address(upright_a.row(y)) - b_start;
    const s64 end = start + a.row_bytes();
    if (end <= 0) return false;
    const s64 last_row_before_end = smaller((end - 1) / b_step, b.height() - 1);
    return last_row_before_end * b_step + b.row_bytes() > start;
  };
  s64 y = 0;
  s64 y_end = a.height();
  if (upright_a.step() == b_step) {
    // With one step, the pattern repeats from the first row of `a` that reaches `b`.
    y = larger<s64>((b_start - address(upright_a.data())) / b_step, 0);
    y_end = smaller(y + 2, y_end);
  }
  for (; y < y_end; ++y) {
    if (row_meets_b(y)) return true;
  }
  return false;
}

}  // namespace opp
