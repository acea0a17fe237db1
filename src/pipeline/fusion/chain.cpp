#include "pipeline/fusion/chain.hpp"

#include "ops/statistics/formulas.hpp"

namespace opp::pipeline {
namespace {

using std::to_string;

template <class... Parts>
std::string text(const Parts&... parts) {
  std::string all;
  const auto append = [&]<class Part>(const Part& part) {
    if constexpr (std::is_integral_v<Part>) {
      all += to_string(part);
    } else {
      all += part;
    }
  };
  (append(parts), ...);
  return all;
}

std::string format_in_code(const ConstImageView& view) {
  return text(name_in_code(view.type()), ", ", view.channels());
}

/// The stages on one side of the core, or those of a band that have one lag.
struct Side {
  /// The members of the struct of loaded runs, and what they are loaded with.
  std::string runs;
  std::string loads;
  /// What sends for the inputs of a later row.
  std::string prefetches;
  /// The loads of constants, which stay outside a band's loop.
  std::string prologue;
  std::string body;
  int lag = 0;
  /// What each value, with the shifts of its chroma, is called here.
  std::map<std::array<int, 3>, std::string> names;
  s64 widest_pixel = 1;
  int smallest_element = 4;
};

class Writer {
 public:
  using Use = Chain::Image::Use;

  Writer(const Graph& graph, const Cores& cores, const Roles& roles, Span span, const std::vector<bool>& uses_texels)
      : graph_(graph),
        cores_(cores),
        core_(roles.core != kAbsent ? &*cores.cores[roles.core] : nullptr),
        roles_(roles),
        span_(span),
        uses_texels_(uses_texels) {}

  Chain write() {
    add_member("extent", Code(FusedExtent{}));
    if (roles_.statistic == kAbsent) declarations_ += "  static constexpr NoTotals measuring{};\n";
    const std::string functions = roles_.bands ? write_bands(*roles_.bands) : write_sides();
    chain_.definition = text("#include \"pipeline/kernels/", header_, ".cuh\"\n",
                             roles_.statistic != kAbsent ? "#include \"pipeline/kernels/measuring.cuh\"\n" : "",
                             "namespace opp::cuda {\nstruct Chain {\n  static constexpr int kRun = ", chain_.run,
                             ", kSourceRun = ", source_run_, ", kWidestResult = ", widest_result_, ";\n", declarations_,
                             "  OPP_DEVICE void prepare() const {\n", preparation_,
                             preparation_.empty() ? "" : "    __syncthreads();\n", "  }\n",
                             loader("After", "load_after", after_), functions, "};\n}\n");
    return std::move(chain_);
  }

 private:
  /// The functions before() and after().
  std::string write_sides() {
    std::string functions;
    if (core_ != nullptr) {
      add_member("core", core_->code);
      add_stages(roles_.before, before_);
      const Node& core = graph_.nodes[roles_.core];
      const std::string source = read(core, 0, before_);
      functions = text(loader("Before", "load_before", before_),
                       "  template <int N>\n  OPP_DEVICE auto before(const Before<N>& loaded) const {\n",
                       before_.prologue, before_.body, "    return ", source, ";\n  }\n");
      if (roles_.before.empty() && !is_array(core.reads[0]))
        functions +=
            text("  OPP_DEVICE SourceRows source_rows() const { return ", inputs_[core.reads[0]], ".rows; }\n");
    }
    add_stages(roles_.after, after_);
    add_stores(after_);
    choose_run();
    return text(functions, "  template <int N, class Place, class Totals>\n",
                "  OPP_DEVICE void after(const After<N>& loaded, const Place& place, Totals& totals) const {\n",
                after_.prologue, after_.body, "  }\n");
  }

  /// The function walk(). The stages with no lag get the loaded runs, as those after a core do.
  std::string write_bands(const BandPlan& plan) {
    header_ = "bands";
    chain_.skeleton = "run_bands";
    chain_.threads = kFusedThreads;
    chain_.run = plan.run;
    declarations_ +=
        text("  using Band = ChainBand<kRun, ", plan.margin_lanes, ", ", plan.lag, ", ", plan.shared_bytes, ">;\n");
    std::string start;
    for (const auto& [value, ring] : plan.rings) {
      start += text("    const Ring<", format_in_code(graph_.values[value].view), ", N, ", ring.rows, "> ",
                    rings_[value] = new_name("ring"), "{band.memory + ", ring.offset, "};\n");
    }
    std::string later;
    for (int lag = 0; lag <= plan.lag; ++lag) {
      std::vector<int> nodes;
      std::ranges::copy_if(roles_.after, std::back_inserter(nodes),
                           [&](int n) { return plan.lags[n - span_.begin] == lag; });
      Side lagging;
      lagging.lag = lag;
      Side& side = lag == 0 ? after_ : lagging;
      std::string advances;
      s64 tallest = 0;
      for (const int n : nodes) {
        if (!cores_.stencils[n]) continue;
        advances += text("    ", add_window(n, side), ".advance(y);\n");
        tallest = larger(tallest, graph_.nodes[n].stage.reads[0].reach.window.height);
      }
      add_stages(nodes, side);
      for (const auto& [value, ring] : plan.rings) {
        if (ring.lag != lag) continue;
        const std::string run = read(value, {}, side);
        side.body += text("    ", rings_[value], ".put(y, ", run, ");\n");
      }
      if (lag == plan.lag) add_stores(side);
      start += side.prologue;
      if (lag == 0 || side.body.empty()) continue;
      later += text("    if (const int y = step - ", lag, "; band.needs(y, ", lag, ", ", larger<s64>(tallest - 1, 0),
                    ")) {\n", advances, "    if (band.needs(y, ", lag, ")) {\n    const auto place = band.place(y);\n",
                    side.body, "    }}\n");
    }
    for (const std::string& image : walked_)
      start = text("    const auto ", image, " = pinned(this->", image, ");\n", start);
    return text("  template <int N, class Totals>\n  OPP_DEVICE void walk(const Band& band, Totals& totals) const {\n",
                start, "    band.walk([&]<Access kAccess>(s64 x, s64 y, int count) { return After<N>{", after_.loads,
                "}; },\n    [&](s64 x, s64 y) {", after_.prefetches, " },\n    [&](const After<N>& loaded, int y) {\n",
                after_.body, "    }, [&](int step) {\n", later, "    });\n  }\n");
  }

  /// Returns the name of a stencil's sliding window.
  const std::string& add_window(int n, Side& side) {
    const Node& node = graph_.nodes[n];
    const Rect& window = node.stage.reads[0].reach.window;
    const std::string stencil = new_name("stencil");
    const std::string border = new_name("border");
    add_member(stencil, cores_.stencils[n]->code);
    add_member(border, Code(cores_.stencils[n]->border));
    side.prologue += text("    auto ", windows_[n] = new_name("window"), " = slide_down<", window.width / 2, ", ",
                          window.height / 2, ">(band, ", stencil, ", ", border, ", ", rings_[node.reads[0]], ");\n");
    return windows_[n];
  }

  std::size_t add_member(const std::string& name, const Code& code) {
    const std::size_t offset = chain_.members.size();
    chain_.members.insert(chain_.members.end(), code.bytes.begin(), code.bytes.end());
    chain_.members.resize(round_up(chain_.members.size(), 16));
    declarations_ += text("  alignas(16) ", code.type, " ", name, ";\n  static_assert(sizeof(", name,
                          ") == ", code.bytes.size(), ");\n");
    return offset;
  }

  /// Members and runs are numbered as they come, so that equal chains have equal sources.
  std::string new_name(const char* kind) { return text(kind, names_given_++); }

  std::string add_image(int value, const std::string& type, Use use, s64 skipped = 0) {
    const FusedImage members{};
    std::string name = new_name("image");
    chain_.images.push_back({value, add_member(name, {type, &members, sizeof(members)}), use, skipped});
    if (use != Use::numbers && !is_array(value)) walked_.push_back(name);
    return name;
  }

  bool is_array(int value) const { return uses_texels_[graph_.values[value].block]; }

  /// The run that a stage reads.
  std::string read(const Node& node, std::size_t k, Side& side) {
    return read(node.reads[k], node.stage.reads[k].reach, side);
  }

  std::string read(int value, const Reach& reach, Side& side) {
    std::string& name = side.names[{value, reach.shift_x, reach.shift_y}];
    if (name.empty() && side.lag > 0) define(value, text(rings_[value], ".get(y)"), side);
    if (!name.empty()) return name;
    const ImageView& view = graph_.values[value].view;
    const std::string member = new_name("run");
    const bool is_subsampled = reach.shift_x + reach.shift_y != 0;
    std::string& image = inputs_[value];
    if (image.empty()) {
      image = add_image(value, text(is_array(value) ? "TextureInput<" : "ImageInput<", format_in_code(view), ">"),
                        is_subsampled ? Use::subsampled : Use::read);
    }
    side.runs += text(" Run<", format_in_code(view), ", N> ", member, ";");
    side.loads += is_subsampled ? text("load_subsampled<", reach.shift_x, ", ", reach.shift_y, ", N, kAccess>(", image,
                                       ", x, y, count), ")
                                : text(image, ".template load<N, kAccess>(x, y, count), ");
    if (!is_subsampled && !is_array(value)) side.prefetches += text(" ", image, ".prefetch_run(x, y);");
    side.widest_pixel = larger(side.widest_pixel, view.pixel_bytes());
    side.smallest_element = smaller(side.smallest_element, opp::size_of(view.type()));
    return name = "loaded." + member;
  }

  void define(int value, const std::string& expression, Side& side) {
    const std::string& name = side.names[{value, 0, 0}] = new_name("value");
    side.body += text("    const auto ", name, " = ", expression, ";\n");
    side.widest_pixel = larger(side.widest_pixel, graph_.values[value].view.pixel_bytes());
  }

  /// One input of a formula, as a run. A constant gets so many channels.
  std::string term(const Node& node, const Input& given, int channels, Side& side) {
    if (given.kind == Input::Kind::constant) {
      const std::string name = new_name("constant");
      add_member(name, {text("Array<", name_in_code(given.type), ", 4>"), given.pattern.values,
                        std::size_t{4} * opp::size_of(given.type)});
      return text("repeated<", channels, ", N>(", name, ")");
    }
    const bool is_image = given.kind == Input::Kind::image;
    const auto skipped_in = [&](const Read& other) { return given.rows.first - other.view.row<u8>(0); };
    const auto is_meant = [&](const Read& other) {
      if (other.view.type() != given.type || (other.reach.kind == Reach::Kind::pixel) != is_image) return false;
      return is_image ? skipped_in(other) == 0 && other.view.step() == given.rows.step
                      : skipped_in(other) >= 0 && skipped_in(other) < other.view.row_bytes();
    };
    const std::size_t k = std::ranges::find_if(node.stage.reads, is_meant) - node.stage.reads.begin();
    if (is_image) return read(node, k, side);
    const int count = given.period / opp::size_of(given.type);
    const std::string stored =
        add_image(node.reads[k], text("StoredNumbers<", name_in_code(given.type), ", ", count, ">"), Use::numbers,
                  skipped_in(node.stage.reads[k]));
    const std::string numbers = new_name("numbers");
    side.prologue += text("    const auto ", numbers, " = ", stored, ".load();\n");
    return text("repeated<", larger(channels, count), ", N>(", numbers, ")");
  }

  std::string applied(int n, const Formula& formula, int channels, Side& side) {
    const Node& node = graph_.nodes[n];
    const std::string functor = new_name("functor");
    const std::size_t offset = add_member(functor, formula.functor);
    if (formula.bind) chain_.bound.push_back({n, offset});
    constexpr const char* kForms[] = {"on_elements<", "on_channels<", "on_pixels<"};
    std::string call = text(kForms[static_cast<int>(formula.form)], name_in_code(node.stage.writes[0].type()), ", ",
                            channels, ", N>(", functor);
    for (const Input& given : formula.inputs)
      call += ", " + term(node, given, formula.form == Formula::Form::pixels ? 4 : channels, side);
    return call + ")";
  }

  void add_pointwise(int n, Side& side) {
    const Node& node = graph_.nodes[n];
    const std::vector<Formula>& formulas = node.stage.formulas;
    const bool splits = node.writes.size() > 1;
    const int channels = splits ? static_cast<int>(node.writes.size()) : node.stage.writes[0].channels();
    const std::string choice = new_name("choice");
    if (formulas.size() > 1) add_member(choice, Code(node.stage.chosen));
    std::string expression;
    for (std::size_t i = 0; i < formulas.size(); ++i) {
      const std::string call = applied(n, formulas[i], channels, side);
      expression += i + 1 < formulas.size() ? text(choice, " == ", i, " ? ", call, " : ") : call;
    }
    if (!splits) return define(node.writes[0], expression, side);
    const std::string pixels = new_name("pixels");
    side.body += text("    const auto ", pixels, " = ", expression, ";\n");
    for (int c = 0; c < channels; ++c) define(node.writes[c], text("channel_of(", pixels, ", ", c, ")"), side);
  }

  void add_stages(std::span<const int> nodes, Side& side) {
    // More would take the shared memory that a stencil counts on.
    constexpr int kMostTables = 4;
    for (std::size_t count = 0; !nodes.empty(); nodes = nodes.subspan(larger<std::size_t>(count, 1))) {
      const int n = nodes[0];
      count = tables_ < kMostTables ? worth_a_table(graph_, nodes, span_) : 0;
      if (count > 0) {
        add_table(nodes.first(count), side);
      } else if (windows_.contains(n)) {
        define(graph_.nodes[n].writes[0], text(windows_[n], ".results(y)"), side);
      } else {
        n == roles_.core ? add_core() : n == roles_.statistic ? add_statistic(side) : add_pointwise(n, side);
      }
    }
  }

  /// The stages become a function, which each block calls for all 256 levels.
  void add_table(std::span<const int> nodes, Side& side) {
    const Node& first = graph_.nodes[nodes.front()];
    const int result = graph_.nodes[nodes.back()].writes[0];
    const int channels = first.stage.writes[0].channels();
    Side inside;
    inside.names[{first.reads[0], 0, 0}] = "levels";
    for (const int n : nodes) add_pointwise(n, inside);
    const std::string table = text("ByteTable<", tables_++, ", ", channels, ">::");
    preparation_ += text("    ", table, "fill([&]<int N>(const Run<u8, ", channels, ", N>& levels) {\n",
                         inside.prologue, inside.body, "    return ", inside.names[{result, 0, 0}], ";\n    });\n");
    define(result, text(table, "look_up(", read(first, 0, side), ")"), side);
  }

  void add_core() {
    const Node& node = graph_.nodes[roles_.core];
    std::string call = "core.template make<N>(*this, place";
    for (std::size_t k = 1; k < node.reads.size(); ++k) {
      if (node.reads[k] != kAbsent) call += ", " + read(node, k, after_);
    }
    define(node.writes[0], call + ")", after_);
  }

  void add_statistic(Side& side) {
    const Node& node = graph_.nodes[roles_.statistic];
    const MeasurePlan& plan = *std::any_cast<MeasurePlan>(&node.stage.job);
    const opp::Pass& pass = plan.passes[0];
    // Bytes have packed sums, which come as all three moments.
    const u32 parts = pass.has_only(kMoments) ? kMoments : pass.parts;
    const std::vector arguments{name_in_code(pass.a.type), text("Term(", static_cast<int>(pass.term), ")"),
                                to_string(parts), to_string(pass.a.offset / pass.a.channel_bytes),
                                to_string(plan.job.lanes)};
    chain_.measuring = add_member("measuring", {"Measuring", arguments, FusedMeasuring{plan.job, pass}});
    const auto optional = [&](std::size_t k, bool is_used) { return is_used ? read(node, k, side) : "Absent{}"; };
    const std::string first = read(node, pass.a.image == Reading::other ? 1 : 0, side);
    const std::string second = optional(1, pass.b.image != Reading::none);
    const std::string mask = optional(2, node.reads[2] != kAbsent);
    side.body += text("    totals.add(place, extent.size.width, ", first, ", ", second, ", ", mask, ");\n");
  }

  /// They come last, so that a pipeline works in place.
  void add_stores(Side& side) {
    for (const int value : stored_by(graph_, span_)) {
      if (graph_.values[value].producer == roles_.statistic) continue;
      const ImageView& view = graph_.values[value].view;
      const std::string image = add_image(value, is_array(value) ? "SurfaceOutput" : "ImageOutput", Use::written);
      const std::string run = read(value, {}, side);
      side.body += text("    place.store(", image, ", ", run, ");\n");
      side.smallest_element = smaller(side.smallest_element, opp::size_of(view.type()));
      widest_result_ = larger(widest_result_, view.pixel_bytes());
      largest_result_element_ = larger(largest_result_element_, opp::size_of(view.type()));
    }
  }

  /// Halves a run until its widest pixels fit so many bytes.
  static int shortened(int run, const Side& side, s64 most_bytes) {
    while (run > 4 && run * side.widest_pixel > most_bytes) run /= 2;
    return run;
  }

  void choose_run() {
    const bool reduces = roles_.statistic != kAbsent;
    chain_.threads = reduces && core_ == nullptr ? kFusedReduceThreads : kFusedThreads;
    if (core_ == nullptr) {
      chain_.skeleton = reduces ? "run_reduction" : "run_map";
      const Array<u8, kRunGridBytes> grid{};
      if (!reduces) chain_.grid = add_member("grid", {"RunGrid<1>", &grid, sizeof(grid)});
      chain_.least_blocks = reduces && after_.widest_pixel <= 2 ? 2 : 0;
      // Single bytes take two chunks, which spreads what a thread does to start.
      chain_.run = shortened(after_.widest_pixel == 1 ? 32 : 16 / after_.smallest_element, after_, reduces ? 64 : 192);
      return;
    }
    const Stage& stage = graph_.nodes[roles_.core].stage;
    if (core_->kind == Core::Kind::tile) {
      header_ = "tile";
      chain_.skeleton = "run_tile";
      chain_.threads = kFusedTileThreads;
      chain_.least_blocks = 4;
      // A thread stores for itself, and so takes no more than a chunk of each channel.
      chain_.run =
          shortened(larger(16 / larger(largest_result_element_, opp::size_of(stage.writes[0].type())), 4), after_, 96);
      source_run_ = shortened(16 / opp::size_of(stage.reads[0].view.type()), before_, 64);
    } else {
      header_ = "gather";
      chain_.skeleton = "run_gather";
      chain_.run = kGatherRun;
    }
  }

  static std::string loader(const char* type, const char* function, const Side& side) {
    return text("  template <int N> struct ", type, " {", side.runs,
                " };\n  template <int N, Access kAccess>\n  OPP_DEVICE ", type, "<N> ", function,
                "(s64 x, s64 y, int count) const { return {", side.loads, "}; }\n");
  }

  const Graph& graph_;
  const Cores& cores_;
  const Core* core_;
  const Roles& roles_;
  Span span_;
  const std::vector<bool>& uses_texels_;
  Chain chain_;
  std::string declarations_;
  std::string preparation_;
  Side before_;
  Side after_;
  /// The names of the members and the rings of values, and of the windows of nodes.
  std::map<int, std::string> inputs_;
  std::map<int, std::string> rings_;
  std::map<int, std::string> windows_;
  /// The members for the images in memory.
  std::vector<std::string> walked_;
  int names_given_ = 0;
  int tables_ = 0;
  s64 widest_result_ = 1;
  int largest_result_element_ = 1;
  int source_run_ = 0;
  const char* header_ = "stages";
};

}  // namespace

std::string Chain::source(std::size_t chains, bool is_for_lists) const {
  const std::string all = text("opp::Array<opp::cuda::Chain, ", chains, ">");
  return text(definition, "extern \"C\" __global__ void __launch_bounds__(", threads,
              least_blocks > 0 ? text(", ", least_blocks) : "", ") fused(const __grid_constant__ ",
              is_for_lists ? text("opp::cuda::PerItem<", all, ">") : all, " chains) {\n  opp::cuda::", skeleton,
              "(chains", is_for_lists ? ".own_in_place()" : "", chains > 1 ? "[blockIdx.y]" : "[0]", ");\n}\n");
}

Chain write_chain(const Graph& graph, const Cores& cores, const Roles& roles, Span span,
                  const std::vector<bool>& uses_texels) {
  return Writer(graph, cores, roles, span, uses_texels).write();
}

}  // namespace opp::pipeline
