// Copying and padding, which wait for memory on any instruction set.

#include <cstring>

#include "cpu/copy_bytes.hpp"
#include "cpu/parallel.hpp"
#include "ops/exchange/backends.hpp"

namespace opp::cpu {
namespace {

/// One pixel many times over, to copy from.
class PixelBlock {
 public:
  PixelBlock(const u8* pixel, int pixel_bytes, s64 count) : size_(smaller(count, kMostPixels) * pixel_bytes) {
    std::memcpy(bytes_, pixel, pixel_bytes);
    for (s64 filled = pixel_bytes; filled < size_; filled *= 2)
      std::memcpy(bytes_ + filled, bytes_, smaller(filled, size_ - filled));
  }

  void fill(u8* to, s64 bytes, int alpha_bytes) const {
    for (s64 done = 0; done < bytes; done += size_)
      copy_bytes(bytes_, to + done, smaller(size_, bytes - done), alpha_bytes);
  }

 private:
  static constexpr s64 kMostPixels = 256;

  s64 size_;
  u8 bytes_[kMostPixels * Padding::kMaxPixelBytes];
};

/// Writes pixels `begin` to `end`, counted from the source's first column, of a row that shows source row `row`.
void pad_row(const Padding& padding, const PixelBlock& constant, const u8* row, s64 begin, s64 end, u8* to,
             int alpha_bytes) {
  const s64 width = padding.src_size.width;
  const int pixel_bytes = padding.pixel_bytes;
  for (s64 x = begin, count = 0; x < end; x += count, to += count * pixel_bytes) {
    const s64 column = row == nullptr ? -1 : border_index(x, width, padding.border);
    if (column >= 0 && (column == x || padding.border == Border::wrap)) {
      count = smaller(width - column, end - x);
      copy_bytes(row + column * pixel_bytes, to, count * pixel_bytes, alpha_bytes,
                 width * padding.src_size.height * pixel_bytes);
    } else if (column < 0 || padding.border == Border::replicate) {
      count = (x < 0 && row != nullptr ? smaller<s64>(end, 0) : end) - x;
      if (column < 0) constant.fill(to, count * pixel_bytes, alpha_bytes);
      if (column >= 0)
        PixelBlock(row + column * pixel_bytes, pixel_bytes, count).fill(to, count * pixel_bytes, alpha_bytes);
    } else {
      count = 1;
      copy_bytes(row + column * pixel_bytes, to, pixel_bytes, alpha_bytes);
    }
  }
}

}  // namespace

void copy(const ConstImageView& src, const ImageView& dst, bool keep_alpha) {
  const SinkRows to(dst, keep_alpha);
  for_each_stretch(walk_size(src.pixel_bytes(), src, dst), 2, [&](s64 x, s64 y, s64 count) {
    copy_bytes(src.row<u8>(y) + x, to.row(y) + x, count, to.alpha_bytes, src.row_bytes() * src.height());
  });
}

void pad(const Padding& padding, const ImageView& dst, bool keep_alpha) {
  const SinkRows to(dst, keep_alpha);
  const PixelBlock constant(padding.pattern.values, padding.pixel_bytes, dst.width());
  for_each_stretch(dst.size(), 2 * dst.pixel_bytes(), [&](s64 x, s64 y, s64 count) {
    const s64 row = border_index(y - padding.top, padding.src_size.height, padding.border);
    pad_row(padding, constant, row < 0 ? nullptr : padding.src.row(row), x - padding.left, x - padding.left + count,
            to.row(y) + x * padding.pixel_bytes, to.alpha_bytes);
  });
}

}  // namespace opp::cpu
