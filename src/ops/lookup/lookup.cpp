#include <bit>
#include <cstring>

#include "core/channel_rows.hpp"
#include "core/operands.hpp"
#include "opp/exchange.hpp"
#include "ops/exchange/constant.hpp"
#include "ops/items.hpp"
#include "ops/lookup/job.hpp"

namespace opp {
namespace {

constexpr s64 kMostEntries = 65536;

/// The tables or the curves of all channels, which a function is given the addresses of.
using Stored = std::span<const ConstImageView>;

Name table_name(s64 count, s64 index) { return count == 1 ? Name("table") : Name("tables", index); }

/// Each curve's levels come before its values.
Name points_name(s64 index) { return {"curves", index / 2, index % 2 == 0 ? ".levels" : ".values"}; }

void check_count(const Check& check, const char* name, s64 count, const Argument& dst, bool keep_alpha) {
  const int written = dst.view.channels() - (keep_alpha ? 1 : 0);
  if (count != 1 && count != written)
    check.fail(ErrorCode::channels, "there are ", count, " ", name, ", but `dst` needs 1 or ", written);
}

struct TableLookup {
  using Function = Tables;

  void check(const Check& check, const Argument& src, Stored tables, const Argument& dst, bool keep_alpha) const {
    constexpr Type kIndexTypes[] = {Type::u8, Type::u16};
    check.type_among(src, kIndexTypes);
    check.type_among(dst, RealTypes::kTypes);
    check_count(check, "tables", std::ssize(tables), dst, keep_alpha);
    for (s64 index = 0; const ConstImageView& view : tables) {
      const Argument table{table_name(std::ssize(tables), index++), view};
      check.same_type(table, dst);
      if (view.channels() != 1 && tables.size() == 1) check.same_channels(table, dst);
      if (tables.size() > 1) check.channels_within(table, 1, 1);
      if (smaller(view.width(), view.height()) != 1)
        check.fail(ErrorCode::size, table.name, " is ", view.size(), ", but must be one row or one column");
      if (const s64 length = view.width() * view.height(); wraps && !std::has_single_bit(static_cast<u64>(length)))
        check.fail(ErrorCode::size, table.name, " has ", length, " entries, but `options.wrap` needs a power of two");
    }
  }

  static bool is_uniform(Stored tables) { return tables.size() == 1 && tables[0].channels() == 1; }

  Tables function(Stored tables, s64 first_channel) const {
    Tables function;
    for (int c = 0; c < 4; ++c) {
      const ConstImageView& view = tables[smaller(first_channel + c, std::ssize(tables) - 1)];
      const s64 element = size_of(view.type());
      const auto last = static_cast<u32>(smaller(view.width() * view.height(), kMostEntries) - 1);
      // The planes of a planar image take the table's channels in turn.
      const ItemPointer first(view.row<u8>(0) + (first_channel + c) % view.channels() * element,
                              view.spacing().image_step, view.channels() > 1 ? element : view.spacing().plane_step);
      function.tables[c] = {first, view.height() == 1 ? view.pixel_bytes() : view.step(), last,
                            wraps ? last : kHighest<u32>};
    }
    return function;
  }

  bool wraps;
};

struct CurveLookup {
  using Function = Curves;

  void check(const Check& check, const Argument& src, Stored points, const Argument& dst, bool keep_alpha) const {
    constexpr Type kPointTypes[] = {Type::s32, Type::f32};
    check.same_channels(src, dst);
    check.type_among(src, CurveTypes::kTypes);
    check.same_type(src, dst);
    check.enumerator("options.shape", options.shape, CurveShape::cubic);
    check_count(check, "curves", std::ssize(points) / 2, dst, keep_alpha);
    const Argument first{points_name(0), points[0]};
    check.type_among(first, kPointTypes);
    for (s64 index = 0; index < std::ssize(points); index += 2) {
      const Argument levels{points_name(index), points[index]};
      const Argument values{points_name(index + 1), points[index + 1]};
      check.same_type(first, levels);
      check.same_type(first, values);
      check.same_size(levels, values);
      if (levels.view.width() < 2 || levels.view.width() > kMostEntries)
        check.fail(ErrorCode::size, levels.name, " has ", levels.view.width(), " points, but must have 2 to ",
                   kMostEntries);
    }
  }

  static bool is_uniform(Stored points) { return points.size() == 2; }

  Curves function(Stored points, s64 first_channel) const {
    Curves function{{}, points[0].type() == Type::f32, options.shape, options.as_npp, options.as_npp, truncates_value};
    for (int c = 0; c < 4; ++c) {
      const Stored own = points.subspan(smaller(2 * (first_channel + c), std::ssize(points) - 2));
      function.curves[c] = {ItemPointer<const u8>(own[0]), ItemPointer<const u8>(own[1]),
                            static_cast<int>(own[0].width())};
    }
    return function;
  }

  CurveOptions options;
  bool truncates_value;
};

struct TransferLookup {
  using Function = TransferOfBytes;

  void check(const Check& /*check*/, const Argument& /*src*/, Stored /*none*/, const Argument& /*dst*/,
             bool /*keep_alpha*/) const {}
  bool is_uniform(Stored /*none*/) const { return !has_alpha; }
  TransferOfBytes function(Stored /*none*/, s64 /*first_channel*/) const { return transfer; }

  TransferOfBytes transfer;
  bool has_alpha;
};

/// Its sources are the images, and then what its Kind has stored.
template <class Kind>
struct Lookup {
  void check(const Check& check, const Task& task) const {
    const Argument src = with_all_channels("src", task.src[0], task);
    const Argument dst = with_all_channels("dst", task.dst[0], task);
    check.same_size(src, dst);
    if (!is_palette) check.same_channels(src, dst);
    if (is_palette) check.channels_within({"src", task.src[0]}, 1, 1);
    check.alpha(dst, keep_alpha);
    kind.check(check, is_palette ? Argument{"src", task.src[0]} : src, task.src.subspan(1), dst, keep_alpha);
  }

  void run(const Task& task) const {
    if (!task.device.is_cuda() && item_count(task.stream) > 1) return run_each_item(task);
    std::vector<ConstImageView> stored(task.src.begin() + 1, task.src.end());
    std::vector<DeviceCopy> copies;
    for (ConstImageView& view : stored) {
      if (view.device() != task.device) view = copies.emplace_back(view, task.device, task.stream).view();
    }
    const LookupJob job(task.src[0], task.dst[0], keep_alpha, kind.is_uniform(stored));
    const auto function = kind.function(stored, task.first_plane);
    run_on(task.device, [&] { cpu::look_up(job, function); }, [&] { cuda::look_up(job, function, task.stream); });
  }

  /// The CPU makes a table of all levels for each run. So images that share their function, and have no gaps, become
  /// the rows of one.
  void run_each_item(const Task& task) const {
    const auto is_shared = [](const ConstImageView& view) { return view.spacing().image_step == 0; };
    const ImageView& results = task.dst[0];
    const bool as_rows =
        !has_gaps(task.src[0]) && !has_gaps(results) && std::ranges::all_of(task.src.subspan(1), is_shared);
    const s64 bytes = bytes_of_items(results.row_bytes() * results.height(), task.stream);
    run_items((as_rows ? 1 : task.images()) * task.planes(), bytes, task.device, task.stream, [&](s64 i, Stream own) {
      const s64 plane = i % task.planes();
      const auto part = [&]<class View>(const View& view, bool joins) {
        const Size rows{view.width() * view.height(), task.images()};
        const View all =
            joins ? reinterpreted(view, rows, view.spacing().image_step, view.type(), view.channels()) : view;
        return all.item(i / task.planes(), plane);
      };
      std::vector<ConstImageView> src;
      for (const ConstImageView& view : task.src) src.push_back(part(view, as_rows && src.empty()));
      const ImageView dst = part(results, as_rows);
      run({src, {&dst, 1}, own, task.device, 0, task.first_plane + plane, task.all_planes});
    });
  }

  void describe(const Task& task, Stage& stage) const {
    if (task.dst[0].channels() > 4 || !std::ranges::all_of(task.src, is_recorded)) return;
    const auto bind = [kind = kind, plane = task.first_plane](void* functor, Stored reads) {
      const auto bound = kind.function(reads.subspan(1), plane);
      std::memcpy(functor, &bound, sizeof(bound));
    };
    const Code functor("opp::LookedUp", {name_in_code<typename Kind::Function>(), name_in_code(task.dst[0].type())},
                       kind.function(task.src.subspan(1), task.first_plane));
    stage.formulas = {{functor, {image_input(task.src[0])}, Formula::Form::channels, bind}};
  }

  Kind kind;
  bool keep_alpha;
  bool is_palette;
};

/// name_of(k) is the name of stored[k].
template <class Kind, class NameOf>
void submit_lookup(const char* name, const Kind& kind, const ConstImageBatch& src, std::vector<ConstImageBatch> stored,
                   const NameOf& name_of, const ImageBatch& dst, bool keep_alpha, Variation by_plane, Stream stream) {
  const bool is_palette = all_channels(src.stack()) == 1 && all_channels(dst.stack()) > 1;
  std::vector<Source> sources{{"src", src, is_palette ? Role::shared_image : Role::image}};
  for (s64 k = 0; ConstImageBatch & batch : stored) {
    // In a pipeline, a table that is one of its images can be part of a fused kernel.
    if (const ConstImageView view = batch.stack();
        is_recorded(dst.stack()) && !view.device().is_cuda() && batch.count() == 1) {
      const Image brought(view.size(), view.type(), view.channels(), kRecordingDevice);
      copy(view, brought);
      batch = brought;
    }
    sources.emplace_back(name_of(k++), batch, Role::other);
  }
  const Destination destination[] = {{"dst", dst}};
  submit({.name = name,
          .channels = independent_unless(keep_alpha),
          .most_channels = by_plane == Variation::none && !is_palette ? kHighest<int> : 4,
          .stacks = Stacks::everywhere,
          .by_plane = by_plane,
          .is_pointwise = true,
          .keeps = keep_alpha},
         Lookup<Kind>{kind, keep_alpha, is_palette}, sources, destination, stream);
}

void look_up_curves(const ConstImageBatch& src, std::span<const Curve> curves, const ImageBatch& dst,
                    const CurveLookup& kind, Stream stream) {
  std::vector<ConstImageBatch> points;
  for (const Curve& curve : curves) points.insert(points.end(), {curve.levels, curve.values});
  submit_lookup("apply_curves", kind, src, std::move(points), points_name, dst, kind.options.keep_alpha,
                curves.size() == 1 ? Variation::none : Variation::by_task, stream);
}

void look_up_tables(const ConstImageBatch& src, const std::vector<ConstImageBatch>& tables, const ImageBatch& dst,
                    const LookupOptions& options, Stream stream) {
  const s64 count = std::ssize(tables);
  const Variation by_plane = count != 1 ? Variation::by_task : in_stack_unless(tables[0].stack().channels() == 1);
  submit_lookup(
      "lookup", TableLookup{options.wrap}, src, tables, [&](s64 k) { return table_name(count, k); }, dst,
      options.keep_alpha, by_plane, stream);
}

}  // namespace

void run_transfer_of_bytes(const Check& check, const TransferOfBytes& transfer, const ConstImageBatch& src,
                           const ImageBatch& dst, bool keep_alpha, Stream stream) {
  submit_lookup(check.operation(), TransferLookup{transfer, dst.stack().channels() == 4 && !keep_alpha}, src, {},
                points_name, dst, keep_alpha, Variation::none, stream);
}

void lookup(const ConstImageBatch& src, const ConstImageBatch& table, const ImageBatch& dst,
            const LookupOptions& options, Stream stream) {
  look_up_tables(src, {table}, dst, options, stream);
}

void lookup(const ConstImageBatch& src, std::span<const ConstImageView> tables, const ImageBatch& dst,
            const LookupOptions& options, Stream stream) {
  look_up_tables(src, {tables.begin(), tables.end()}, dst, options, stream);
}

void apply_curves(const ConstImageBatch& src, std::span<const Curve> curves, const ImageBatch& dst,
                  const CurveOptions& options, Stream stream) {
  look_up_curves(src, curves, dst, {options, false}, stream);
}

void detail::apply_truncated_curves(const ConstImageBatch& src, std::span<const Curve> curves, const ImageBatch& dst,
                                    const CurveOptions& options, Stream stream) {
  look_up_curves(src, curves, dst, {options, true}, stream);
}

}  // namespace opp
