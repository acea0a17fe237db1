#include "opp/view.hpp"

#include "core/check.hpp"
#include "core/rows.hpp"

namespace opp {

template <class Void>
BasicImageView<Void> BasicImageView<Void>::crop(Rect region) const {
  constexpr Check check("crop");
  check.view({"view", *this});
  check.inside("region", region, size_);
  return {empty() ? data_ : row(region.y) + region.x * pixel_bytes(), region.size(), step_, type_, channels_, device_};
}

template ImageView ImageView::crop(Rect) const;
template ConstImageView ConstImageView::crop(Rect) const;

bool overlap(const ConstImageView& a, const ConstImageView& b) {
  if (a.empty() || b.empty()) return false;
  const ConstImageView upright_a = a.step() < 0 ? a.upside_down() : a;
  const ConstImageView upright_b = b.step() < 0 ? b.upside_down() : b;
  const auto address = [](const void* pointer) { return reinterpret_cast<std::intptr_t>(pointer); };
  const s64 b_start = address(upright_b.data());
  const s64 b_step = upright_b.step();
  if (address(end_of(a)) <= b_start || address(end_of(b)) <= address(upright_a.data())) return false;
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
