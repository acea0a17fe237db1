#include "ops/tone/equalize.hpp"

#include "opp/lookup.hpp"
#include "opp/statistics.hpp"
#include "ops/each_place.hpp"
#include "ops/submit.hpp"

namespace opp {
namespace {

constexpr Check kCheck("equalize");

/// Its sources are the histograms, and `where`.
struct EqualizingTables {
  void check(const Check& check, const Task& task) const {
    if (task.has_src(1)) check_each(check, {"options.where", task.src[1]}, 1);
  }

  void run(const Task& task) const {
    const ImageView& table = task.dst[0];
    const DeviceCopy where(task.src[1], task.device, task.stream);
    const MakeEqualizingTable work{SourceRows(task.src[0]), ItemPointer<u8>(table), table.channels(), rule,
                                   ItemValue(where.view())};
    for_each_place(task.device, {table.channels(), 1}, task.stream, work);
  }

  EqualizeRule rule;
};

}  // namespace

void equalize(const ConstImageBatch& src, const ImageBatch& dst, const EqualizeOptions& options, Stream stream) {
  constexpr Type kBytes[] = {Type::u8};
  constexpr s64 kLevels = MakeEqualizingTable::kLevels;
  const s64 images = dst.count();
  if (images == 0 && src.count() <= 1) return;
  const ConstImageView& first = src.stack();
  kCheck.enumerator("options.rule", options.rule, EqualizeRule::pillow);
  kCheck.view({"src", first});
  kCheck.type_among({"src", first}, kBytes);
  kCheck.type_among({"dst", dst.stack()}, kBytes);
  if (src.count() != images && src.count() != 1)
    kCheck.fail(ErrorCode::size, "`src` has ", src.count(), " images and `dst` has ", images);
  const auto channels_of = [](const ConstImageView& image) { return image.channels() * image.spacing().planes; };
  const s64 channels = channels_of(first);
  for (s64 i = 1; src.is_list() && i < src.count(); ++i) {
    if (channels_of(src.image(i)) != channels)
      kCheck.fail(ErrorCode::channels, Name("src", i), " must have the ", channels, " channels of ", Name("src", 0));
  }

  const Image all_counts = Image::temporary({kLevels, images * channels}, Type::u64, 1, first.device(), once(stream));
  const Image all_tables =
      Image::temporary({kLevels, images}, Type::u8, static_cast<int>(channels), first.device(), once(stream));
  const auto counts =
      ImageBatch::spaced(all_counts.crop({0, 0, kLevels, channels}), images, channels * all_counts.step());
  const auto tables = ImageBatch::spaced(all_tables.crop({0, 0, kLevels, 1}), images, all_tables.step());
  histogram(src, {{counts}}, {}, stream);
  submit({.name = kCheck.operation(), .channels = Channels::either}, EqualizingTables{options.rule},
         {{"src", counts, Role::other}, {"options.where", options.where}}, {{"dst", tables, Role::other}}, stream);
  lookup(src, tables, dst, {}, stream);
}

}  // namespace opp
