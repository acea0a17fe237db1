#include "files.hpp"

#include <libexif/exif-data.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <iterator>
#include <memory>
#include <stdexcept>

#include "codecs.hpp"

namespace demo {
namespace {

std::string content_of(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error(std::strerror(errno));
  return {std::istreambuf_iterator<char>(file), {}};
}

Decoded decode(std::string_view file) {
  if (file.starts_with("\xFF\xD8")) return decode_jpeg(file);
  if (file.starts_with("\x89PNG")) return decode_png(file);
  throw std::runtime_error(file.empty() ? "it holds no data" : "its image file format is neither JPEG nor PNG");
}

/// From 1 to 8, as Exif counts them. A picture that names none of those is upright.
int orientation_in(const std::string& exif) {
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(exif.data()), exif.size()), exif_data_unref);
  const ExifEntry* entry = data ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->size < 2) return 1;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
  return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

opp::Image upright(opp::Image picture, int orientation) {
  // Orientations 5 to 8 are those from 1 to 4 of the transposed picture.
  if (orientation > 4) {
    opp::Image transposed({picture.height(), picture.width()}, picture.type(), picture.channels());
    opp::transpose(picture, transposed);
    return upright(std::move(transposed), orientation - 4);
  }
  constexpr opp::Flip kFlips[] = {opp::Flip::left_right, opp::Flip::both, opp::Flip::top_bottom};
  if (orientation > 1) opp::mirror(picture, picture, kFlips[orientation - 2]);
  return picture;
}

}  // namespace

opp::Image read_photo(const std::filesystem::path& path) try {
  Decoded stored = decode(content_of(path));
  return upright(std::move(stored.rgb), orientation_in(stored.exif));
} catch (const std::exception& error) {
  throw std::runtime_error("cannot read " + path.string() + ": " + error.what());
}

void write_png(const std::filesystem::path& path, const opp::ConstImageView& picture) {
  const std::string content = encode_png(picture);
  std::ofstream file(path, std::ios::binary);
  if (!(file << content << std::flush))
    throw std::runtime_error("cannot write " + path.string() + ": " + std::strerror(errno));
}

}  // namespace demo
