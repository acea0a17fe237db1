#include "core/pixel_value.hpp"

#include <cstring>

#include "core/dispatch.hpp"

namespace opp {

void repeat_pixel(const Scalar& value, Type type, int channels, std::span<u8> bytes) {
  const int parts = is_complex(type) ? 2 : 1;
  RealTypes::visit(part_type(type), [&]<class T>(T) {
    for (int i = 0; i < channels * parts; ++i) {
      const std::complex<double> number = value[smaller(i / parts, value.count() - 1)];
      const T element = saturate<T>(i % parts == 0 ? number.real() : number.imag());
      std::memcpy(&bytes[i * sizeof(T)], &element, sizeof(T));
    }
  });
  const s64 pixel_bytes = s64{size_of(type)} * channels;
  for (s64 i = pixel_bytes; i < std::ssize(bytes); ++i) bytes[i] = bytes[i - pixel_bytes];
}

}  // namespace opp
