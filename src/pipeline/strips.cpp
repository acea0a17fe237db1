#include "pipeline/strips.hpp"

#include "cpu/parallel.hpp"
#include "opp/exchange.hpp"
#include "opp/memory.hpp"
#include "opp/runtime.hpp"
#include "ops/geometry/resample/resample_cpu.hpp"
#include "ops/geometry/resize_plan.hpp"
#include "ops/statistics/formulas.hpp"

namespace opp::pipeline {
namespace {

/// Half of the second-level cache of a server's core.
constexpr s64 kScratchBytes = 512 << 10;
/// Strips start at multiples of this, and so with whole blocks of chroma.
constexpr s64 kRowMultiple = 4;
constexpr s64 kColumnMultiple = 128;

bool is_empty(const Rect& rect) { return rect.width == 0; }

Rect joined(const Rect& a, const Rect& b) {
  if (is_empty(a) || is_empty(b)) return is_empty(a) ? b : a;
  const s64 x = smaller(a.x, b.x);
  const s64 y = smaller(a.y, b.y);
  return {x, y, larger(a.x + a.width, b.x + b.width) - x, larger(a.y + a.height, b.y + b.height) - y};
}

/// The start and the length of a range that gives the positions from `begin` to `end` what the whole axis does.
std::pair<s64, s64> covering(s64 begin, s64 end, s64 length, Border border) {
  if (border == Border::wrap && (begin < 0 || end > length)) return {0, length};
  const bool reflects = border >= Border::mirror;
  const s64 first =
      clamped<s64>(reflects && end > length ? smaller(begin, 2 * length - end - 1) : begin, 0, length - 1);
  const s64 last = clamped<s64>(reflects && begin < 0 ? larger(end, 1 - begin) : end, first + 1, length);
  return {first, last - first};
}

/// Null for any stage but a resize, which can make whole rows of its results.
const ResizePlan* resize_of(const Stage& stage) { return std::any_cast<ResizePlan>(&stage.job); }

/// What a stage needs of one of its reads for a part of its results.
Rect needed(const Stage& stage, std::size_t k, const Rect& part) {
  const Read& read = stage.reads[k];
  if (const ResizePlan* resize = resize_of(stage)) {
    const Axis& axis = resize->y;
    const auto start = [&](s64 y) {
      return clamped(Footprint<float>(axis, static_cast<int>(y)).first, 0, axis.src_length - axis.taps);
    };
    const auto [first, last] = std::minmax({start(part.y), start(part.y + part.height - 1)});
    return {0, first, read.view.width(), last + axis.taps - first};
  }
  const auto& [kind, shift_x, shift_y, window, border] = read.reach;
  const Size size = read.view.size();
  if (kind == Reach::Kind::everything) return {0, 0, size.width, size.height};
  if (kind == Reach::Kind::pixel)
    return {part.x >> shift_x, part.y >> shift_y, divide_up(part.width, 1 << shift_x),
            divide_up(part.height, 1 << shift_y)};
  const auto [x, width] =
      covering(part.x + window.x, part.x + part.width + window.x + window.width - 1, size.width, border);
  const auto [y, height] =
      covering(part.y + window.y, part.y + part.height + window.y + window.height - 1, size.height, border);
  return {x, y, width, height};
}

/// The part grown to start with a whole block of a stage's chroma, or to the whole rows of a resize.
Rect from_whole_block(const Stage& stage, Rect part) {
  if (resize_of(stage) != nullptr) return {0, part.y, stage.writes[0].width(), part.height};
  for (const Read& read : stage.reads) {
    const s64 left = part.x & ((1 << read.reach.shift_x) - 1);
    const s64 top = part.y & ((1 << read.reach.shift_y) - 1);
    part = {part.x - left, part.y - top, part.width + left, part.height + top};
  }
  return part;
}

/// ImageView::crop() without its checks, for a view of the region `held`.
ImageView part_of(const ImageView& view, const Rect& held, const Rect& part) {
  return {view.row(part.y - held.y) + (part.x - held.x) * view.pixel_bytes(), part.size(), view.step(), view.type(),
          view.channels()};
}

class StripPass final : public JointPass {
 public:
  StripPass(const Graph& graph, Span span, Size size)
      : graph_(graph), span_(span), size_(size), rooms_(graph.values.size(), -1) {
    if (is_statistic(graph.nodes[span.end - 1]))
      measuring_ = std::any_cast<MeasurePlan>(&graph.nodes[span.end - 1].stage.job);
    for (int n = span.begin; n < span.end; ++n) {
      if (const ResizePlan* resize = resize_of(graph.nodes[n].stage)) {
        has_resize_ = true;
        margin_.height += s64{resize->y.taps} * resize->y.dst_length / resize->y.src_length;
      }
      for (const Read& read : graph.nodes[n].stage.reads) {
        const auto [x, y, width, height] = read.reach.window;
        margin_ = {margin_.width + larger<s64>(width - 1, 0), margin_.height + larger<s64>(height - 1, 0)};
        cost_ += bytes_per_pixel(read.view) * (read.reach.kind == Reach::Kind::pixel ? 1 : 4);
      }
      cost_ += graph.nodes[n].stage.writes[0].pixel_bytes();
    }
    assign_rooms();
  }

  std::string describe() const override {
    std::ostringstream text;
    text << "in strips of up to " << strip_size(1, 1);
    return text.str();
  }

  void run(const Memory& memory, Stream stream) const override {
    const s64 images = stream.items().images;
    const Size strip = strip_size(images, cpu_threads());
    const s64 across = divide_up(size_.width, strip.width);
    const s64 strips = across * divide_up(size_.height, strip.height);
    std::vector<std::vector<Total>> totals(measuring_ != nullptr ? strips * images : 0);
    const auto make_strips = [&](s64 begin, s64 end) {
      const cpu::OneThread alone;
      Worker worker(*this, memory);
      for (s64 i = begin; i < end; ++i) {
        const s64 x = i % across * strip.width;
        const s64 y = i % strips / across * strip.height;
        const Rect part{x, y, smaller(strip.width, size_.width - x), smaller(strip.height, size_.height - y)};
        cpu::poll_interrupt();
        worker.make(i / strips, part, measuring_ != nullptr ? &totals[i] : nullptr);
      }
    };
    cpu::parallel_for(strips * images, smaller(size_.width * size_.height, s64{1} << 32) * images * cost_, make_strips);
    for (s64 i = 0; measuring_ != nullptr && i < images; ++i)
      write_statistics(memory, i, std::span(totals).subspan(i * strips, strips));
  }

 private:
  /// One thread's scratch, and what it knows of the strip that it is on.
  class Worker {
   public:
    Worker(const StripPass& pass, const Memory& memory)
        : pass_(pass),
          memory_(memory),
          graph_(pass.graph_),
          rooms_(pass.room_count_),
          held_(graph_.values.size()),
          views_(held_.size()),
          parts_(graph_.nodes.size()) {}

    void make(s64 image, const Rect& strip, std::vector<Total>* totals) {
      image_ = image;
      find_parts(strip);
      for (int n = pass_.span_.begin; n < pass_.span_.end; ++n) {
        const Node& node = graph_.nodes[n];
        Task call{.src = {}, .dst = {}, .stream = {}, .left = parts_[n].x, .top = parts_[n].y};
        gather_reads(node, parts_[n], call);
        if (is_statistic(node)) {
          *totals = pass_.measure(call.src, strip);
          continue;
        }
        dst_.clear();
        for (const int value : node.writes)
          dst_.push_back(value == kAbsent ? kAbsentView : room_for(value, parts_[n], strip));
        call.dst = dst_;
        node.stage.run(call);
        for (const int value : node.writes) {
          if (value != kAbsent && parts_[n] != strip && graph_.outlasts(value, pass_.span_.end))
            copy(part_of(views_[value], held_[value], strip), in_memory(value, strip));
        }
      }
    }

   private:
    /// From the last stage back, the part that each has to make.
    void find_parts(const Rect& strip) {
      const auto [begin, end] = pass_.span_;
      for (int n = begin; n < end; ++n) {
        const auto is_stored = [&](int value) { return value != kAbsent && graph_.outlasts(value, end); };
        parts_[n] = std::ranges::any_of(graph_.nodes[n].writes, is_stored) ? strip : Rect();
      }
      for (int n = end - 1; n >= begin; --n) {
        const Node& node = graph_.nodes[n];
        parts_[n] = from_whole_block(node.stage, parts_[n]);
        for (std::size_t k = 0; k < node.reads.size(); ++k) {
          if (!graph_.is_made_from(node.reads[k], begin)) continue;
          Rect& part = parts_[graph_.values[node.reads[k]].producer];
          part = joined(part, needed(node.stage, k, parts_[n]));
        }
      }
    }

    ImageView in_memory(int value, const Rect& part) const {
      return part_of(placed(graph_, value, memory_).item(image_, 0), {}, part);
    }

    void gather_reads(const Node& node, const Rect& part, Task& call) {
      src_.assign(node.reads.size(), kAbsentView);
      for (auto k = std::ssize(src_) - 1; k >= 0; --k) {
        const int value = node.reads[k];
        if (value == kAbsent) continue;
        const Rect read = needed(node.stage, k, part);
        src_[k] = graph_.is_made_from(value, pass_.span_.begin) ? part_of(views_[value], held_[value], read)
                                                                : in_memory(value, read);
        call.src_left = read.x;
        call.src_top = read.y;
      }
      call.src = src_;
    }

    ImageView room_for(int value, const Rect& part, const Rect& strip) {
      held_[value] = part;
      if (part == strip && graph_.outlasts(value, pass_.span_.end)) return views_[value] = in_memory(value, strip);
      const ImageView& format = graph_.values[value].view;
      const s64 step = part.width * format.pixel_bytes();
      auto& [buffer, bytes] = rooms_[pass_.rooms_[value]];
      if (bytes < step * part.height) buffer = Buffer(bytes = step * part.height * 5 / 4, Device::cpu());
      return views_[value] = {buffer.data(), part.size(), step, format.type(), format.channels()};
    }

    const StripPass& pass_;
    const Memory& memory_;
    const Graph& graph_;
    s64 image_ = 0;
    std::vector<std::pair<Buffer, s64>> rooms_;
    /// For each value, the part that has been made, and where.
    std::vector<Rect> held_;
    std::vector<ImageView> views_;
    /// For each node.
    std::vector<Rect> parts_;
    std::vector<ConstImageView> src_;
    std::vector<ImageView> dst_;
  };

  /// Those of an image for each pixel of the pass. One before a resize may have many more pixels.
  s64 bytes_per_pixel(const ConstImageView& view) const {
    return has_resize_ ? divide_up(bytes_of(view), size_.width * size_.height) : view.pixel_bytes();
  }

  /// A value takes over the scratch of one that nothing reads any more.
  void assign_rooms() {
    struct Room {
      int last_reader;
      s64 pixel_bytes;
    };
    std::vector<Room> rooms;
    for (int n = span_.begin; n < span_.end; ++n) {
      for (const int value : graph_.nodes[n].writes) {
        if (value == kAbsent || is_statistic(graph_.nodes[n])) continue;
        auto room = std::ranges::find_if(rooms, [&](const Room& other) { return other.last_reader < n; });
        if (room == rooms.end()) room = rooms.insert(room, {n, 0});
        const s64 pixel_bytes = graph_.outlasts(value, span_.end) ? 0 : bytes_per_pixel(graph_.values[value].view);
        *room = {larger(graph_.block_of(value).last_reader, n), larger(room->pixel_bytes, pixel_bytes)};
        rooms_[value] = static_cast<int>(room - rooms.begin());
      }
    }
    room_count_ = rooms.size();
    for (const Room& room : rooms) scratch_pixel_bytes_ += room.pixel_bytes;
  }

  /// Whole rows stream best, so a strip is narrower only if it would otherwise be mostly margin. One with a resize has
  /// whole rows in any case, and rather outgrows the scratch than filters many rows twice.
  Size strip_size(s64 items, int threads) const {
    const s64 least_rows = smaller(larger(8 * margin_.height, kRowMultiple), size_.height);
    const s64 pixels =
        larger(kScratchBytes / larger<s64>(scratch_pixel_bytes_, 2), has_resize_ ? 2 * least_rows * size_.width : 0);
    const s64 across = divide_up(size_.width, std::max({pixels / least_rows, 8 * margin_.width, kColumnMultiple}));
    const s64 width = smaller(round_up(divide_up(size_.width, across), kColumnMultiple), size_.width);
    const s64 shared_rows = threads == 1 ? size_.height : size_.height * across * items / (s64{4} * threads);
    const s64 rows = larger(smaller(pixels / width, larger(shared_rows, least_rows / 2)),
                            smaller(least_rows, 2 * margin_.height + 1));
    return {width, smaller(round_up(larger<s64>(rows, 1), kRowMultiple), size_.height)};
  }

  std::vector<Total> measure(std::span<const ConstImageView> src, const Rect& strip) const {
    MeasurePlan plan = *measuring_;
    plan.job.mask = src[2].empty() ? SourceRows() : SourceRows(src[2]);
    const bool is_one_row = std::ranges::none_of(src, [](const ConstImageView& view) { return has_gaps(view); });
    const Size size = is_one_row ? Size{strip.width * strip.height, 1} : strip.size();
    std::vector<Total> totals = cpu::total(plan, {SourceRows(src[0]), SourceRows(src[src[1].empty() ? 0 : 1]), size});
    for (Total& total : totals) {
      if (total.place >= 0)
        total.place = (strip.y + total.place / strip.width) * size_.width + strip.x + total.place % strip.width;
    }
    return totals;
  }

  void write_statistics(const Memory& memory, s64 image, std::span<std::vector<Total>> strips) const {
    MeasurePlan plan = *measuring_;
    std::vector<Total>& totals = strips[0];
    for (const std::vector<Total>& more : strips.subspan(1)) {
      for (int i = 0; i < plan.job.slots * plan.job.lanes; ++i) {
        totals[i] = merged(plan.formulas.parts[i / plan.job.lanes], totals[i], more[i]);
        totals[i].value = totals[i].value.normalized();
      }
    }
    for (std::size_t i = 0; const int value : graph_.nodes[span_.end - 1].writes)
      plan.requests[i++].dst = placed(graph_, value, memory).item(image, 0).row<u8>(0);
    cpu::write_results(plan, totals.data(), 0);
  }

  const Graph& graph_;
  Span span_;
  Size size_;
  const MeasurePlan* measuring_ = nullptr;
  /// For each value that is made here, its place in a thread's scratch.
  std::vector<int> rooms_;
  std::size_t room_count_ = 0;
  s64 scratch_pixel_bytes_ = 0;
  bool has_resize_ = false;
  /// Of both sides together.
  Size margin_;
  /// Of a pixel, in bytes copied.
  s64 cost_ = 0;
};

}  // namespace

bool can_run_in_strips(const Graph& graph, Span span) {
  // Past this, computing margins again costs more than memory does.
  constexpr s64 kMostMargin = 64;
  // The whole rows of a resize must leave a strip some height.
  constexpr s64 kLongestResizedRow = kScratchBytes / 8;
  s64 margin = 0;
  int resizes = 0;
  for (int n = span.begin; n < span.end; ++n) {
    const Node& node = graph.nodes[n];
    if (const ResizePlan* resize = resize_of(node.stage)) {
      // A thread keeps the weights of one.
      if (++resizes > 1 || !cpu::keeps_weights(resize->x, resize->y) ||
          larger(node.stage.reads[0].view.row_bytes(), node.stage.writes[0].row_bytes()) > kLongestResizedRow)
        return false;
      continue;
    }
    if (!node.stage.works_in_parts && !is_statistic(node)) return false;
    for (std::size_t k = 0; k < node.reads.size(); ++k) {
      const auto& [kind, shift_x, shift_y, window, border] = node.stage.reads[k].reach;
      margin += larger<s64>(larger(window.width, window.height) - 1, 0);
      if (!graph.is_made_from(node.reads[k], span.begin)) continue;
      if (kind == Reach::Kind::everything || border == Border::wrap || shift_x + shift_y != 0) return false;
      if (larger(std::abs(window.x), std::abs(window.y)) > kMostMargin) return false;
    }
  }
  return margin <= kMostMargin && common_size(graph, span);
}

std::unique_ptr<const JointPass> in_strips(const Graph& graph, Span span) {
  return std::make_unique<StripPass>(graph, span, size_of(graph.nodes[span.end - 1]));
}

}  // namespace opp::pipeline
