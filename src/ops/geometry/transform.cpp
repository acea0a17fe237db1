#include "opp/transform.hpp"

#include <numbers>

#include "core/check.hpp"
#include "core/image_list.hpp"

namespace opp {
namespace {

/// Whether the determinant is more than what rounding could leave of a zero.
bool invert(const Transform& transform, Transform& inverse) {
  // Scaling by a power of two is exact, and keeps the products of tiny or huge numbers in range.
  auto m = bits_as<Array<double, 9>>(transform.m);
  int exponent = 0;
  std::frexp(std::fabs(*std::ranges::max_element(m.values, {}, [](double value) { return std::fabs(value); })),
             &exponent);
  for (double& value : m.values) value = std::ldexp(value, -exponent);

  Array<double, 9> result;
  const double determinant = adjugate(m, result);
  double terms = 0;
  for (int i = 0; i < 3; ++i)
    terms += std::fabs(m[i]) *
             (std::fabs(m[3 + (i + 1) % 3] * m[6 + (i + 2) % 3]) + std::fabs(m[3 + (i + 2) % 3] * m[6 + (i + 1) % 3]));
  for (int i = 0; i < 9; ++i) inverse.m[i / 3][i % 3] = std::ldexp(result[i] / determinant, -exponent);
  return std::fabs(determinant) > terms * 0x1p-50;
}

/// The transform from the unit vectors to three points, which is invertible unless they lie on a line.
Transform basis_of(const Check& check, const char* name, Point a, Point b, Point c, Transform& inverse) {
  const Transform basis{{{a.x, b.x, c.x}, {a.y, b.y, c.y}, {1, 1, 1}}};
  if (!invert(basis, inverse))
    check.fail(ErrorCode::option, "three points of ", name, " lie on a line, or are not finite");
  return basis;
}

/// The transform that also takes (1, 1, 1) to the fourth point.
Transform projective_basis_of(const Check& check, const char* name, const std::array<Point, 4>& points) {
  Transform inverse;
  for (int i = 1; i < 4; ++i) basis_of(check, name, points[i], points[(i + 1) % 4], points[(i + 2) % 4], inverse);
  Transform basis = basis_of(check, name, points[0], points[1], points[2], inverse);
  for (int column = 0; column < 3; ++column) {
    const double* row = inverse.m[column];
    for (auto& basis_row : basis.m) basis_row[column] *= row[0] * points[3].x + row[1] * points[3].y + row[2];
  }
  return basis;
}

}  // namespace

Transform Transform::rotation(double degrees, Point center) {
  if (!std::isfinite(degrees))
    Check("rotation").fail(ErrorCode::option, "degrees is ", degrees, ", but must be finite");
  int quarters = 0;
  const double rest = std::remquo(degrees, 90.0, &quarters) * (std::numbers::pi / 180);
  double cosine = std::cos(rest);
  double sine = std::sin(rest);
  for (int i = 0; i < (quarters & 3); ++i) cosine = 0 - std::exchange(sine, cosine);
  return translation(center.x, center.y) * affine(cosine, sine, 0, -sine, cosine, 0) *
         translation(-center.x, -center.y);
}

Transform Transform::rotation(double degrees, Size from, Size to) {
  const auto middle = [](s64 length) { return (static_cast<double>(length) - 1) / 2; };
  return translation(middle(to.width), middle(to.height)) * rotation(degrees) *
         translation(-middle(from.width), -middle(from.height));
}

Transform Transform::from_triangles(const std::array<Point, 3>& from, const std::array<Point, 3>& to) {
  constexpr Check check("from_triangles");
  Transform inverse;
  const Transform target = basis_of(check, "to", to[0], to[1], to[2], inverse);
  basis_of(check, "from", from[0], from[1], from[2], inverse);
  const Transform product = target * inverse;
  return affine(product.m[0][0], product.m[0][1], product.m[0][2], product.m[1][0], product.m[1][1], product.m[1][2]);
}

Transform Transform::from_quads(const std::array<Point, 4>& from, const std::array<Point, 4>& to) {
  constexpr Check check("from_quads");
  Transform result = projective_basis_of(check, "to", to) * projective_basis_of(check, "from", from).inverse();
  const double last = result.m[2][2];
  for (int i = 0; i < 9 && last != 0; ++i) result.m[i / 3][i % 3] /= last;
  return result;
}

Point Transform::operator()(Point point) const noexcept {
  const auto row = [&](int i) { return m[i][0] * point.x + m[i][1] * point.y + m[i][2]; };
  return {row(0) / row(2), row(1) / row(2)};
}

Transform Transform::operator*(const Transform& first) const noexcept {
  Transform product;
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column)
      product.m[row][column] =
          m[row][0] * first.m[0][column] + m[row][1] * first.m[1][column] + m[row][2] * first.m[2][column];
  }
  return product;
}

Transform Transform::inverse() const {
  Transform result;
  if (!invert(*this, result))
    Check("inverse").fail(ErrorCode::option, "the transform is singular or not finite, so it has no inverse");
  return result;
}

}  // namespace opp
