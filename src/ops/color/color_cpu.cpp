#include <cstring>
#include <numeric>
#include <vector>

#include "cpu/parallel.hpp"
#include "cpu/prefetch.hpp"
#include "ops/color/decode_cpu.hpp"
#include "ops/color/fixed_point_cpu.hpp"
#include "ops/color/rows_cpu.hpp"

namespace opp::cpu {
namespace {

/// Some pixels of the one or two rows that are made together.
struct Piece {
  Piece after(int pixels) const { return {image, x + pixels, y, count - pixels, rows}; }
  Piece part(int first, int most) const { return {image, x + first, y, smaller(most, count - first), rows}; }

  s64 image;
  s64 x;
  s64 y;
  int count;
  int rows;
};

constexpr int kNarrowPixels = 64;
/// For work that passes nothing through buffers.
constexpr int kLongestPiece = 1 << 24;

int samples_of(const PictureLayout& picture, int component, int pixels) {
  return divide_up(pixels, 1 << picture.shift_of(component));
}

constexpr int kLevels = 256;

/// Fills whole vectors, as ColorPasses::widen does.
void look_up_levels(const float* table, const u8* levels, s64 count, float* out) {
#pragma GCC unroll 8
  for (s64 i = 0; i < count; ++i) out[i] = table[levels[i]];
  std::fill(out + count, out + round_up(count, 16), 0.0F);
}

class Converter {
 public:
  Converter(const ColorJob& job, const ColorImages& images, const ExtraPass* extra)
      : job_(job), src_(job.src), dst_(job.dst), program_(job.program), images_(images), extra_(extra) {
    for (int k = 0; k < src_.plane_count * dst_.plane_count; ++k)
      in_place_ |= images.src[k / dst_.plane_count].row(0) == images.dst[k % dst_.plane_count].row(0);
    const bool fixed = program_.is_fixed_point;
    const bool has_plain_alpha = dst_.component_count < 4 || src_.component_count == 4 || is_integer(dst_.type);
    const int first = dst_.components[0].offset;
    const bool decodes = src_.shift_x == 1 && dst_.packing == Packing::interleaved && dst_.component_count >= 3 &&
                         first + dst_.components[2].offset == 2 && job.alpha_bytes == 0 &&
                         program_.out[3].offset == 255;
    const bool has_pixels = src_.packing == Packing::interleaved && src_.component_count >= 3;
    if (extra == nullptr && only_moves() && has_plain_alpha) {
      make_ = &Converter::move;
    } else if (extra == nullptr && only_scales_yuv()) {
      make_ = &Converter::rescale;
    } else if (fixed && decodes) {
      make_ = &Converter::decode_bytes;
      decoding_ = YuvToRgb(program_.mixings[0], first != 0);
    } else if (fixed && has_pixels && dst_.packing == Packing::interleaved && dst_.component_count % 2 == 1) {
      make_ = &Converter::mix_in_pixels;
      for (int c = 0; c < dst_.component_count; ++c) stored_mixing_[dst_.components[c].offset] = mixing_[c];
    } else if (fixed && src_.shift_x == 0 &&
               (dst_.shift_x == 0 || (dst_.shift_x == 1 && job.averages && !program_.quantizer.rounds_first))) {
      make_ = &Converter::mix_in_bytes;
      if (has_pixels && dst_.shift_x == 1 && dst_.component_count == 3 && !in_place_) make_ = &Converter::encode_bytes;
      if (is_in_planes(src_) && src_.component_count >= 3 && is_in_planes(dst_) && dst_.component_count < 4 &&
          !in_place_)
        make_ = &Converter::mix_planes;
    } else if (extra == nullptr && src_.shift_x <= 1 && dst_.shift_x == 0 && src_.component_count >= 3) {
      if (src_.type == Type::u8 && dst_.type == Type::u8 && keeps_alpha_level())
        of_bytes_ = passes_.of_bytes(program_, dst_.component_count);
      if (of_bytes_ != nullptr) make_ = &Converter::step_in_bytes;
      if (of_bytes_ != nullptr && decodes && program_.steps[0] == ColorStep::from_differences &&
          (program_.mixings[0][1][2] == 0 || program_.mixings[0][1][3] == 0)) {
        make_ = &Converter::decode_bytes_as_floats;
        differences_ = DifferencesToRgb(program_.mixings[0], first != 0);
      }
      if (of_bytes_ != nullptr && program_.steps[0] == ColorStep::mix && passes_.mix_interleaved_bytes != nullptr &&
          is_plain_rgb(src_) && is_plain_rgb(dst_))
        make_ = &Converter::mix_bytes_as_floats;
      if (program_.is_one_mixing() && program_.steps[0] <= ColorStep::mix_first && !program_.quantizer.bounds &&
          src_.component_count == 3 && is_plain_floats(src_) && is_plain_floats(dst_))
        make_ = &Converter::mix_floats;
    }
    if (make_ == &Converter::compute && src_.type == Type::u8 && src_.shift_x == 0 && src_.component_count >= 3 &&
        program_.count > 0 && program_.steps[0] == ColorStep::to_linear &&
        images.size.width * images.size.height > 2 * kLevels)
      tabulate_light();
  }

  void run(s64 images) const {
    const bool floats = make_ == &Converter::compute || make_ == &Converter::rescale || make_ == &Converter::mix_floats;
    const bool needs_no_room =
        make_ == &Converter::decode_bytes || make_ == &Converter::mix_in_pixels || make_ == &Converter::mix_floats;
    const s64 most = needs_no_room ? kLongestPiece : floats ? kFloatPixels : kComponentBytes / size_of(src_.type);
    const auto [width, height] = images_.size;
    const int band = 1 << job_.band_shift();
    const s64 cost =
        (floats || of_bytes_ != nullptr ? 8 + 8 * program_.count + (extra_ != nullptr ? 200 : 0) : 6) * s64{band};
    const s64 bands = divide_up(height, band);
    const bool has_whole_blocks = width % (1 << larger(src_.shift_x, dst_.shift_x)) == 0 && height % band == 0;
    if (width <= kNarrowPixels && bands * images > 1 && has_whole_blocks && job_.alpha_bytes == 0 && extra_ == nullptr)
      return parallel_for(bands * images, bands * images * width * cost,
                          [&](s64 begin, s64 end) { run_narrow(begin, end); });
    for_each_segment({width, bands * images}, cost, [&](s64 x, s64 index, s64 length) {
      const s64 image = images > 1 ? index / bands : 0;
      const s64 y = (index - image * bands) * band;
      const int rows = y + 1 < images_.size.height ? band : 1;
      for (s64 done = 0; done < length; done += most)
        (this->*make_)({image, x + done, y, static_cast<int>(smaller(most, length - done)), rows});
    });
  }

 private:
  /// A narrow band costs more in calls than in work, so those from `begin` to `end` are copied side by side into a wide
  /// one, and back.
  void run_narrow(s64 begin, s64 end) const {
    constexpr s64 kStep = kFloatPixels * sizeof(Color);
    alignas(64) u8 buffers[2][2][kStep];
    ColorImages wide{};
    for (int p = 0, start = 0; p < src_.plane_count; start += src_.planes[p++].bytes_of(kFloatPixels))
      wide.src[p] = {buffers[0][0] + start, kStep, 0, 0};
    for (int p = 0, start = 0; p < dst_.plane_count; start += dst_.planes[p++].bytes_of(kFloatPixels)) {
      wide.dst[p].first = buffers[1][0] + start;
      wide.dst[p].step = kStep;
    }
    const Converter converter(job_, wide, nullptr);
    const auto width = static_cast<int>(images_.size.width);
    const int rows = 1 << job_.band_shift();
    const s64 bands = images_.size.height / rows;
    for (s64 first = begin; first < end; first += kFloatPixels / width) {
      const auto count = static_cast<int>(smaller<s64>(end - first, kFloatPixels / width));
      const auto each_row = [&](const PictureLayout& layout, const auto& planes, const auto& copy) {
        for (int p = 0; p < layout.plane_count; ++p) {
          const s64 bytes = layout.planes[p].bytes_of(width);
          const int own_rows = rows >> layout.planes[p].shift_y;
          for (s64 k = 0, image = first / bands, band = first % bands; k < count; ++k) {
            auto* start = planes[p].item(image, 0).row(band * own_rows);
            for (int row = 0; row < own_rows; ++row)
              copy(start + row * planes[p].step, p, row * kStep + k * bytes, bytes);
            if (++band < bands) continue;
            band = 0;
            ++image;
          }
        }
      };
      each_row(src_, images_.src, [&](const u8* row, int p, s64 offset, s64 bytes) {
        std::memcpy(const_cast<u8*>(wide.src[p].row(0)) + offset, row, bytes);
      });
      (converter.*converter.make_)({0, 0, 0, count * width, rows});
      each_row(dst_, images_.dst,
               [&](u8* row, int p, s64 offset, s64 bytes) { std::memcpy(row, wide.dst[p].row(0) + offset, bytes); });
    }
  }

  const u8* source(const Piece& piece, int plane = 0, int row = 0) const {
    return src_.planes[plane].at(images_.src[plane].item(piece.image, 0), piece.x, piece.y + row);
  }

  u8* sink(const Piece& piece, int plane = 0, int row = 0) const {
    return dst_.planes[plane].at(images_.dst[plane].item(piece.image, 0), piece.x, piece.y + row);
  }

  /// One channel, or three in their own order.
  static bool is_plain(const PictureLayout& picture) {
    return picture.packing == Packing::interleaved && picture.component_count % 2 == 1 &&
           picture.components[0].offset == 0;
  }
  static bool is_plain_floats(const PictureLayout& picture) { return picture.type == Type::f32 && is_plain(picture); }
  static bool is_plain_rgb(const PictureLayout& picture) { return picture.component_count == 3 && is_plain(picture); }

  /// Whether each component is a plane of the picture's own size.
  static bool is_in_planes(const PictureLayout& picture) {
    return picture.plane_count == picture.component_count && picture.shift_x == 0 && picture.shift_y == 0;
  }

  /// Whether dst's alpha of bytes is src's, or a constant.
  bool keeps_alpha_level() const {
    const Scaling in = program_.in[3];
    const Scaling out = program_.out[3];
    if (dst_.component_count < 4) return true;
    return src_.component_count == 4 ? in.is_identity() && out.factor == 1 && out.offset >= 0 && out.offset <= 0.5F
                                     : out.offset >= 0 && out.offset < 256;
  }

  /// Whether each sample of subsampled YUV becomes one of dst by itself, as from P010 to NV12.
  bool only_scales_yuv() const {
    return program_.count == 0 && src_.shift_x != 0 && src_.shift_x == dst_.shift_x && src_.shift_y == dst_.shift_y;
  }

  bool only_moves() const {
    const Quantizer& quantizer = program_.quantizer;
    bool moves = program_.count == 0 && src_.type == dst_.type && src_.shift_x == dst_.shift_x &&
                 src_.shift_y == dst_.shift_y &&
                 (!quantizer.bounds || quantizer.high + 1 == static_cast<float>(s64{1} << (8 * size_of(dst_.type)))) &&
                 src_.component_count >= smaller(dst_.component_count, 3);
    for (int c = 0; c < smaller(src_.component_count, dst_.component_count); ++c) {
      const auto [factor, offset] = program_.out[c];
      moves = moves && program_.in[c].is_identity() && factor == 1 &&
              (quantizer.bounds ? offset >= 0 && offset <= 0.5F : offset == 0);
    }
    return moves;
  }

  SourceComponents read(const Piece& piece, int row, ComponentBuffers& buffers, bool chroma = true) const {
    SourceComponents planes{};
    for (int p = 0; p < src_.plane_count; ++p) planes[p] = source(piece, p, row);
    SourceComponents from = read_components(src_, planes, piece.count, chroma, buffers);
    for (int c = 0; in_place_ && c < src_.component_count; ++c) {
      if (from[c] == buffers.rows[c]) continue;
      std::memcpy(buffers.rows[c], from[c], s64{samples_of(src_, c, piece.count)} * size_of(src_.type));
      from[c] = buffers.rows[c];
    }
    return from;
  }

  /// Where to make each component: in dst if it has a plane of its own there.
  SinkComponents places(const Piece& piece, int row, ComponentBuffers& buffers) const {
    SinkComponents to{};
    for (int c = 0; c < dst_.component_count; ++c) {
      const auto [plane, offset, stride] = dst_.components[c];
      to[c] = stride == size_of(dst_.type) ? sink(piece, plane, row) : buffers.rows[c];
    }
    return to;
  }

  void write(const Piece& piece, int row, const SourceComponents& from, bool chroma = true) const {
    SinkComponents planes{};
    for (int p = 0; p < dst_.plane_count; ++p) planes[p] = sink(piece, p, row);
    write_components(dst_, job_.alpha_bytes, planes, piece.count, from, chroma);
  }

  /// src's alpha, or dst's constant one if that is an integer.
  const u8* alpha_of(const SourceComponents& from, int count, ComponentBuffers& buffers) const {
    if (src_.component_count == 4 || dst_.component_count < 4) return from[3];
    const auto level = static_cast<u16>(program_.out[3].offset);
    if (size_of(dst_.type) == 1) std::memset(buffers.rows[3], level, count);
    if (size_of(dst_.type) == 2) std::fill_n(reinterpret_cast<u16*>(buffers.rows[3]), count, level);
    return buffers.rows[3];
  }

  void move(const Piece& piece) const {
    ComponentBuffers buffers;
    for (int row = 0; row < piece.rows; ++row) {
      SourceComponents from = read(piece, row, buffers, row == 0);
      from[3] = alpha_of(from, piece.count, buffers);
      write(piece, row, from, row == 0);
    }
  }

  void rescale(const Piece& piece) const {
    ComponentBuffers read_buffers;
    ComponentBuffers buffers;
    alignas(64) float values[kFloatPixels + 16];
    for (int row = 0; row < piece.rows; ++row) {
      const SourceComponents from = read(piece, row, read_buffers, row == 0);
      const SinkComponents to = places(piece, row, buffers);
      for (int c = 0; c < (row == 0 ? 3 : 1); ++c) {
        const int count = samples_of(src_, c, piece.count);
        passes_.widen(src_.type, from[c], program_.in[c], count, values);
        passes_.narrow(dst_.type, values, program_.out[c], program_.quantizer, count, to[c]);
      }
      write(piece, row, {to[0], to[1], to[2]}, row == 0);
    }
  }

  DecodedRows decoded_rows(const Piece& piece) const {
    const auto sample = [&](int c) { return source(piece, src_.components[c].plane) + src_.components[c].offset; };
    return {sample(0),           sample(1),   sample(2),           src_.components[1].stride,
            images_.src[0].step, sink(piece), images_.dst[0].step, dst_.component_count,
            piece.rows,          piece.count};
  }

  /// YUV whose chroma has half the width, to interleaved RGB.
  void decode_bytes(const Piece& piece) const { decode_rows(decoding_, decoded_rows(piece)); }

  void decode_bytes_as_floats(const Piece& piece) const {
    DecodedRows rows = decoded_rows(piece);
    if (dst_.components[0].offset != 0) std::swap(rows.u, rows.v);
    decode_rows(differences_, rows);
  }

  void mix_in_bytes(const Piece& piece) const {
    ComponentBuffers read_buffers[2];
    ComponentBuffers buffers;
    SourceComponents from[2];
    for (int row = 0; row < piece.rows; ++row) {
      from[row] = read(piece, row, read_buffers[row]);
      if (src_.component_count == 1) from[row][1] = from[row][2] = from[row][0];
      const SinkComponents to = places(piece, row, buffers);
      const bool last = row + 1 == piece.rows;
      mix_bytes(mixing_, dst_.shift_x == 0 && dst_.component_count > 1 ? 3 : 1, from[row].values, to.values,
                piece.count, 0);
      if (dst_.shift_x != 0 && last) mix_blocks(mixing_, from[0].values, from[row].values, to.values, piece.count);
      write(piece, row, {to[0], to[1], to[2], alpha_of(from[row], piece.count, buffers)}, last);
    }
  }

  void mix_planes(const Piece& piece) const {
    const SourceComponents from{source(piece, 0), source(piece, 1), source(piece, 2)};
    SinkComponents to{};
    for (int c = 0; c < dst_.component_count; ++c) to[c] = sink(piece, c);
    mix_bytes(mixing_, dst_.component_count, from.values, to.values, piece.count, ahead_);
  }

  /// Interleaved RGB to YUV whose chroma has half the width.
  void encode_bytes(const Piece& piece) const {
    ComponentBuffers buffers;
    const int last = piece.rows - 1;
    const SinkComponents to = places(piece, last, buffers);
    const EncodedRows rows{{source(piece), source(piece, 0, last)},
                           piece.rows * images_.src[0].step,
                           {last == 0 ? to[0] : sink(piece), to[0]},
                           to[1],
                           to[2]};
    Piece made = piece;
    made.count = static_cast<int>(encode_rows(mixing_, rows, places_, piece.count));
    if (made.count > 0 && dst_.plane_count < 3) write(made, last, {to[0], to[1], to[2]});
    if (made.count < piece.count) mix_in_bytes(piece.after(made.count));
  }

  void mix_in_pixels(const Piece& piece) const {
    auto done = static_cast<int>(
        mix_pixels(stored_mixing_, source(piece), places_, sink(piece), dst_.component_count, piece.count));
    for (; done < piece.count; done += kComponentBytes) mix_in_bytes(piece.part(done, kComponentBytes));
  }

  void step_in_bytes(const Piece& piece) const {
    ComponentBuffers buffers;
    u8* const made[] = {buffers.rows[0], buffers.rows[1], buffers.rows[2]};
    ComponentBuffers doubled;
    for (int row = 0; row < piece.rows; ++row) {
      SourceComponents from = read(piece, row, buffers, row == 0);
      for (int c = 0; c < 3; ++c) {
        if (src_.shift_of(c) != 0) {
          if (row == 0) merge_pairs(from[c], from[c], doubled.rows[c], divide_up(piece.count, 2));
          from[c] = doubled.rows[c];
        } else {
          if (from[c] != made[c]) std::memcpy(made[c], from[c], piece.count);
          from[c] = made[c];
        }
      }
      of_bytes_(program_, from.values, made, piece.count);
      write(piece, row, {made[0], made[1], made[2], alpha_of(from, piece.count, buffers)});
    }
  }

  void mix_bytes_as_floats(const Piece& piece) const {
    passes_.mix_interleaved_bytes(program_.mixings[0], source(piece), sink(piece), piece.count);
  }

  void mix_floats(const Piece& piece) const {
    int done = passes_.mix_interleaved(program_.mixings[0], reinterpret_cast<const float*>(source(piece)),
                                       reinterpret_cast<float*>(sink(piece)), dst_.component_count, piece.count);
    for (; done < piece.count; done += kFloatPixels) compute(piece.part(done, kFloatPixels));
  }

  struct alignas(64) FloatRows {
    float rows[4][kFloatPixels + 16];
    float spare[kFloatPixels + 16];
    float above[2][kFloatPixels + 16];
  };
  using Floats = Array<const float*, 4>;

  Floats widened(const SourceComponents& from, int count, FloatRows& floats) const {
    static constexpr float kZeros[kFloatPixels] = {};
    Floats result{kZeros, kZeros, kZeros, kZeros};
    for (int c = 0; c < src_.component_count; ++c) {
      const int shift = src_.shift_of(c);
      if (c < 3 && !light_.empty()) {
        look_up_levels(light_[c].values, from[c], count, floats.rows[c]);
        result[c] = floats.rows[c];
        continue;
      }
      if (src_.type == Type::f32 && shift == 0 && count % 16 == 0 && program_.in[c].is_identity()) {
        result[c] = reinterpret_cast<const float*>(from[c]);
        continue;
      }
      float* turns[] = {floats.rows[c], floats.spare};
      passes_.widen(src_.type, from[c], program_.in[c], samples_of(src_, c, count), turns[shift % 2]);
      for (int left = shift; left > 0; --left)
        passes_.repeat(turns[left % 2], divide_up(count, 1 << left), turns[(left - 1) % 2]);
      result[c] = floats.rows[c];
    }
    return result;
  }

  /// A transfer curve takes three times as long as looking its result up.
  void tabulate_light() {
    u8 levels[kLevels];
    std::iota(levels, levels + kLevels, 0);
    light_.resize(4);
    float* const tables[] = {light_[0].values, light_[1].values, light_[2].values, light_[3].values};
    for (int c = 0; c < 3; ++c) passes_.widen(Type::u8, levels, program_.in[c], kLevels, tables[c]);
    passes_.step(ColorStep::to_linear, program_, program_.mixings[0], tables, tables, kLevels);
  }

  /// Makes chroma component c of dst, if `row` completes it. The GPU's kernel takes the same steps.
  void subsample(const Piece& piece, int row, int c, const float* values, FloatRows& floats, u8* to) const {
    const Quantizer& quantizer = program_.quantizer;
    const Scaling scaling = program_.out[c];
    const bool completes = dst_.shift_y == 0 || (job_.averages ? row + 1 == piece.rows : row == 0);
    float* turns[] = {floats.rows[c], floats.spare};
    float* kept = floats.above[c - 1];
    int count = piece.count;
    if (!job_.averages) {
      for (int i = 0; i < samples_of(dst_, c, count); ++i) floats.spare[i] = values[i << dst_.shift_x];
      if (completes) passes_.narrow(dst_.type, floats.spare, scaling, quantizer, samples_of(dst_, c, count), to);
      return;
    }
    float* scaled = dst_.shift_y != 0 && row == 0 ? kept : turns[0];
    passes_.settle(values, scaling, quantizer, count, scaled);
    if (!completes) return;
    if (dst_.shift_y != 0) passes_.add(kept, scaled, count, turns[0]);
    for (int round = 0; round < dst_.shift_x; ++round, count = divide_up(count, 2))
      passes_.add_pairs(turns[round % 2], count, turns[(round + 1) % 2]);
    passes_.narrow(dst_.type, turns[dst_.shift_x % 2], {power_of_two<float>(-dst_.shift_x - dst_.shift_y)}, quantizer,
                   count, to);
  }

  void compute(const Piece& piece) const {
    ComponentBuffers read_buffers;
    ComponentBuffers buffers;
    FloatRows floats;
    float* const made[] = {floats.rows[0], floats.rows[1], floats.rows[2], floats.rows[3]};
    for (int row = 0; row < piece.rows; ++row) {
      Floats values = widened(read(piece, row, read_buffers), piece.count, floats);
      for (int s = light_.empty() ? 0 : 1, mixings = 0; s < program_.count; ++s) {
        const ColorStep step = program_.steps[s];
        std::copy_n(made, passes_.step(step, program_, program_.mixings[mixings % 2], values.values, made, piece.count),
                    values.values);
        mixings += mixes(step) ? 1 : 0;
      }
      if (extra_ != nullptr) {
        (*extra_)(piece.image, values.values, made, piece.count);
        std::copy_n(made, 3, values.values);
      }
      const SinkComponents to = places(piece, row, buffers);
      SourceComponents results{to[0], to[1], to[2], to[3]};
      for (int c = 0; c < dst_.component_count; ++c) {
        if (dst_.shift_of(c) != 0) {
          subsample(piece, row, c, values[c], floats, to[c]);
        } else if (dst_.type == Type::f32 && program_.out[c].is_identity() && !program_.quantizer.bounds) {
          results[c] = reinterpret_cast<const u8*>(values[c]);
        } else {
          passes_.narrow(dst_.type, values[c], program_.out[c], program_.quantizer, piece.count, to[c]);
        }
      }
      write(piece, row, results, row == (job_.averages ? piece.rows - 1 : 0) || dst_.shift_y == 0);
    }
  }

  const ColorJob& job_;
  const PictureLayout& src_;
  const PictureLayout& dst_;
  const ColorProgram& program_;
  const ColorImages& images_;
  const ExtraPass* extra_;
  bool in_place_ = false;
  YuvToRgb decoding_{};
  DifferencesToRgb differences_{};
  FixedMixing mixing_ = fixed_rows(program_.is_fixed_point ? program_.mixings[0] : Mixing());
  /// With its rows in the order of dst's bytes.
  FixedMixing stored_mixing_ = mixing_;
  PixelPlaces places_{src_.component_count,
                      {src_.components[0].offset, src_.components[1].offset, src_.components[2].offset}};
  /// From some pixels of src to others that are soon read. Small images of planes are a stream for each plane.
  s64 ahead_ = images_.size.height == 1 && images_.size.width <= kComponentBytes
                   ? 2 * (images_.src[0].first.at(1, 0) - images_.src[0].row(0))
                   : s64{kPrefetchDistance};
  ColorPasses passes_ = color_passes();
  ColorPasses::OfBytes of_bytes_ = nullptr;
  /// What the first step makes of each component's levels, if widened() takes that step.
  std::vector<Array<float, kLevels>> light_;
  void (Converter::*make_)(const Piece&) const = &Converter::compute;
};

}  // namespace

void map_colors_with(const ExtraPass& extra, const ColorJob& job, const ColorImages& images, s64 count) {
  Converter(job, images, &extra).run(count);
}

void map_colors(const ColorJob& job, const ColorImages& images, s64 count, const ColorCube* cube) {
  if (cube != nullptr) {
    const auto look_up = [&, pass = color_passes().look_up](s64 image, const float* const* in, float* const* out,
                                                            int length) {
      pass(*cube, images.table.at(image, 0), in, out, length);
    };
    return map_colors_with(look_up, job, images, count);
  }
  if (!job.has_own_mixings) return Converter(job, images, nullptr).run(count);
  ColorJob own = job;
  own.program.mixings[0] = job.mixing_in(images.table);
  Converter(own, images, nullptr).run(1);
}

}  // namespace opp::cpu
