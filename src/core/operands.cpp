#include "core/operands.hpp"

#include <cstring>

namespace opp {
namespace {

template <class T>
T element_from(Exact value) {
  if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
    return static_cast<T>(clamped<Exact>(std::isnan(value) ? 0 : std::nearbyint(value), kLowest<T>, kHighest<T>));
  } else {
    return saturate<T>(static_cast<double>(value));
  }
}

}  // namespace

void write_number(u8* element, Type type, std::complex<Exact> number) {
  RealTypes::visit(part_type(type), [&]<class T>(T) {
    const auto write = [](u8* to, T part) { std::memcpy(to, &part, sizeof(T)); };
    write(element, element_from<T>(number.real()));
    if (is_complex(type)) write(element + sizeof(T), element_from<T>(number.imag()));
  });
}

void repeat_bytes(std::span<u8> bytes, int period) {
  // All copies have one size, which makes each a single store.
  using Piece = Array<u8, 16>;
  constexpr int kPiece = sizeof(Piece);
  const auto size = static_cast<int>(bytes.size());
  if (period > kPiece) {
    for (int i = period; i < size; ++i) bytes[i] = bytes[i - period];
    return;
  }
  Piece piece;
  int stride = period;
  std::memcpy(&piece, bytes.data(), kPiece);
  for (; stride < kPiece; stride += period) std::memcpy(&bytes[stride], &piece, kPiece);
  if (stride > kPiece) stride -= period;
  std::memcpy(&piece, bytes.data(), kPiece);
  int start = stride;
  for (; start + kPiece <= size; start += stride) std::memcpy(&bytes[start], &piece, kPiece);
  for (int i = 0; start + i < size; ++i) bytes[start + i] = piece[i];
}

Constant::Constant(const Scalar& scalar) : count(scalar.count()) {
  if (count > Scalar::kMaxValues)
    Check("Scalar").fail(ErrorCode::channels, count, " values were given, but this operation takes 1 to 4");
  for (int c = 0; c < count; ++c) values[c] = scalar.exact(c);
}

Input Constant::input(Type type, int channels) const {
  const int element_bytes = size_of(type);
  Input input{Input::Kind::constant, type, {}, (count == 1 ? 1 : channels) * element_bytes, 0, {}};
  for (int byte = 0, c = 0; byte < input.period; byte += element_bytes, ++c)
    write_number(&input.pattern[byte], type, values[smaller(c, count - 1)]);
  repeat_bytes(input.pattern.values, input.period);
  return input;
}

Input image_input(const ConstImageView& image) { return {Input::Kind::image, image.type(), SourceRows(image), 0, {}}; }

Input stored_input(const ConstImageView& pixel, int channels) {
  Input input = image_input(pixel);
  input.kind = Input::Kind::stored_constant;
  input.period = (pixel.channels() == 1 ? 1 : channels) * size_of(pixel.type());
  return input;
}

void check_mask(const Check& check, const Argument& mask, const Argument& dst) {
  constexpr Type kBytes[] = {Type::u8};
  check.view(mask);
  check.type_among(mask, kBytes);
  check.channels_within(mask, 1, 1);
  check.same_device(mask, dst);
  check.same_size(mask, dst);
  check.disjoint_or_in_place(mask, dst);
}

}  // namespace opp
