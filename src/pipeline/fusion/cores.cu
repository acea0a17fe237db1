// The stages that can be a kernel's core or one of its stencils, as the skeletons of pipeline/kernels take them. This
// file has no kernel.

#include "cuda/tiling.cuh"
#include "ops/color/demosaic.hpp"
#include "ops/filter/dense.cuh"
#include "ops/filter/network.cuh"
#include "ops/filter/running.cuh"
#include "ops/filter/separable.cuh"
#include "ops/filter/work.hpp"
#include "ops/geometry/resample/arithmetic.hpp"
#include "ops/geometry/resize_plan.hpp"
#include "ops/geometry/warp.hpp"
#include "pipeline/fusion/fusion.hpp"
#include "pipeline/kernels/filter_members.cuh"

namespace opp::pipeline {
namespace {

using std::to_string;

double area_of(Size size) { return static_cast<double>(size.width) * static_cast<double>(size.height); }

/// Finds a filter's operation on tiles.
class TileFinder {
 public:
  explicit TileFinder(const WindowJob& job) : job_(job) {}

  void operator()(const SeparableJob& taps) { on_reals<cuda::Separable>(taps); }
  void operator()(const DenseJob& dense) { on_reals<cuda::Dense>(dense); }
  void operator()(const BilateralJob& bilateral) { on_reals<cuda::Bilateral>(bilateral); }
  void operator()(const WienerJob& /*wiener*/) {}
  void operator()(const OpeningJob& /*opening*/) {}

  void operator()(const BoxJob& box) {
    size_of(job_.src_type) == 2 ? take(cuda::Box<u16>(job_, job_, box.finish))
                                : take(cuda::Box<u8>(job_, job_, box.finish));
  }

  void operator()(const ExtremeJob& extreme) {
    if (size_of(job_.src_type) <= 4)
      visit_keys(job_.src_type, [&]<class Key>(Key) { take(cuda::Least<Key>(extreme)); });
  }

  void operator()(const RankJob& selection) {
    if (!has_network(job_.width, job_.height, selection.rank)) return;
    const Keying keying(job_.src_type, false);
    visit_keys(job_.src_type, [&]<class Key>(Key) {
      job_.width == 3 ? take(cuda::Network<Key, 3>{{keying}}) : take(cuda::Network<Key, 5>{{keying}});
    });
  }

  std::optional<Core> core;

 private:
  template <template <class> class Operation, class Filter>
  void on_reals(const Filter& filter) {
    if (!computes_in_floats(job_)) return;
    cuda::visit_reals(job_.src_type, [&]<class T>(T) {
      take(Operation<T>(job_, filter));
      return true;
    });
  }

  template <class Operation>
  void take(const Operation& operation) {
    // With what tables and totals add, this is within the 48 KiB that any launch may have.
    constexpr int kMostBytes = 38 << 10;
    const std::optional<cuda::Tiling> tiling = choose_tiling(job_, operation, false, kMostBytes);
    if (!tiling || is_wasteful(job_, *tiling)) return;
    bool compares = false;
    if constexpr (requires { operation.finish; }) compares = operation.finish.kind != Finish::Kind::plain;
    const std::vector<std::string> arguments{
        name_in_code<Operation>(), name_in_code(job_.src_type), name_in_code(job_.dst_type), to_string(job_.channels),
        to_string(job_.width),     to_string(job_.height),      compares ? "true" : "false"};
    core = {Core::Kind::tile,
            {"opp::cuda::TileCore", arguments, cuda::TileMembers<Operation>{job_, *tiling, operation}},
            1,
            tiling->blocks,
            tiling->bytes};
  }

  const WindowJob& job_;
};

/// Whether a stage's window suits a band, where a lane puts one element of the border beside each row.
bool fits_bands(const Stage& stage) {
  constexpr s64 kLongestSide = 11;
  constexpr s64 kLongestImage = s64{1} << 30;
  const auto& [source, reach] = stage.reads[0];
  const auto [x, y, width, height] = reach.window;
  return 2 * x + width == 1 && 2 * y + height == 1 && larger(width, height) <= kLongestSide &&
         (width - 1) * source.channels() <= cuda::kWarp && reach.border != Border::wrap &&
         source.size() == stage.writes[0].size() && larger(source.width(), source.height()) < kLongestImage;
}

/// Finds a filter's sliding window.
class StencilFinder {
 public:
  explicit StencilFinder(const WindowJob& job) : job_(job) {}

  std::optional<Stencil> operator()(const SeparableJob& separable) const {
    std::vector<float> taps;
    taps.reserve(job_.height + job_.width);
    for (int k = 0; k < job_.height; ++k) taps.push_back(separable.down.at<float>(k, 0));
    for (int k = 0; k < job_.width; ++k) taps.push_back(separable.across.at<float>(k, 0));
    return linear(taps, separable.finish, false, job_.height - 1);
  }

  std::optional<Stencil> operator()(const DenseJob& dense) const {
    std::vector<float> taps;
    double total = 0;
    for (int k = 0; k < job_.area(); ++k)
      total += std::fabs(taps.emplace_back(dense.taps.at<float>(k / job_.height, k % job_.height)));
    const bool needs_doubles =
        dense.is_of_integers(job_.src_type) && total * magnitude_of(job_.src_type) >= kExactInFloat;
    if (dense.accumulation != Accumulation::sum_of_products || needs_doubles) return std::nullopt;
    // It widens all its rows at once.
    return linear(taps, dense.finish, true, job_.height * (size_of(job_.src_type) < 4 ? 1.5 : 1));
  }

  std::optional<Stencil> operator()(const BoxJob& box) const {
    const Finish& finish = box.finish;
    if (job_.src_type != Type::u8 || job_.dst_type != Type::u8 || finish.kind != Finish::Kind::plain ||
        finish.divisor != job_.area())
      return (*this)(SeparableJob{Taps::ones(), Taps::ones(), finish});
    return with({"opp::cuda::BoxStencil", shape_after({}), finish.truncates}, (job_.height - 1) / 2.0);
  }

  std::optional<Stencil> operator()(const ExtremeJob& extreme) const {
    return extreme.is_rectangle ? std::optional(rank(extreme.keying, false, job_.height - 1)) : std::nullopt;
  }

  std::optional<Stencil> operator()(const RankJob& selection) const {
    if (job_.width != 3 || !has_network(job_.width, job_.height, selection.rank)) return std::nullopt;
    return rank(Keying(job_.src_type, false), true, 6);
  }

  template <class Other>
  std::optional<Stencil> operator()(const Other& /*filter*/) const {
    return std::nullopt;
  }

 private:
  /// The arguments of a stencil's template, of which the channels and the window follow its types.
  std::vector<std::string> shape_after(std::vector<std::string> types, std::initializer_list<bool> flags = {}) const {
    for (const int number : {job_.channels, job_.width, job_.height}) types.push_back(to_string(number));
    for (const bool flag : flags) types.emplace_back(flag ? "true" : "false");
    return types;
  }

  /// It keeps so many registers for each element.
  Stencil with(const Code& code, double registers) const {
    return {code, {*reinterpret_cast<const Array<u8, 16>*>(&job_.fill), job_.border}, registers * job_.channels};
  }

  std::optional<Stencil> linear(std::span<const float> taps, const Finish& finish, bool is_dense, double rows) const {
    std::optional<Stencil> stencil;
    cuda::visit_reals(job_.src_type, [&]<class T>(T) {
      cuda::LinearMembers<T> members{{job_, finish}, {}};
      if (std::ssize(taps) > members.kMostTaps) return false;
      std::ranges::copy(taps, members.taps.values);
      const auto arguments = shape_after({name_in_code<T>(), name_in_code(job_.src_type), name_in_code(job_.dst_type)},
                                         {is_dense, finish.kind != Finish::Kind::plain});
      stencil = with({"opp::cuda::LinearStencil", arguments, members}, rows);
      return true;
    });
    return stencil;
  }

  Stencil rank(const Keying& keying, bool is_median, int rows) const {
    std::string key;
    visit_keys(job_.src_type, [&]<class Key>(Key) { key = name_in_code<Key>(); });
    const int size = size_of(job_.src_type);
    Stencil stencil =
        with({"opp::cuda::RankStencil", shape_after({key, name_in_code(job_.src_type)}, {is_median}), keying},
             size < 4 ? rows / 2.0 : rows);
    if (size == 1 && job_.channels % 2 != 0) stencil.least_run = 8;
    return stencil;
  }

  const WindowJob& job_;
};

std::optional<Stencil> stencil_of(const Stage& stage) {
  const auto* work = std::any_cast<WindowWork>(&stage.job);
  const auto* mosaic = std::any_cast<DemosaicJob>(&stage.job);
  if ((work == nullptr && mosaic == nullptr) || !fits_bands(stage)) return std::nullopt;
  if (work != nullptr) return std::visit(StencilFinder(work->job), work->filter);
  const ImageView& dst = stage.writes[0];
  const int run = cuda::kChunkBytes / size_of(dst.type());
  const std::vector arguments{name_in_code(dst.type()), to_string(dst.channels()),
                              "opp::Demosaicing(" + to_string(static_cast<int>(mosaic->method)) + ")",
                              to_string(mosaic->first_channel_x)};
  return Stencil{{"opp::cuda::MosaicStencil", arguments, *mosaic}, {{}, Border::mirror}, 40.0 / run, run, run};
}

std::optional<Core> warp_core(WarpJob job, const Stage& stage) {
  if (!is_ordinary(job)) return std::nullopt;
  // The images before a warp may have smaller pixels than its source.
  job.spare_bytes = 3 * job.pixel_bytes;
  job.set_image(WarpImage(job.image));
  const int taps = job.taps();
  return Core{Core::Kind::gather,
              {"opp::cuda::WarpCore", {name_in_code(job.type), to_string(job.channels), to_string(taps)}, job},
              taps * taps * area_of(stage.writes[0].size()) / area_of(stage.reads[0].view.size())};
}

std::optional<Core> resize_core(const ResizePlan& plan, const Stage& stage) {
  // With more, two passes over a tile beat a window for each pixel.
  constexpr int kMostTaps = 4;
  const ImageView& dst = stage.writes[0];
  const int taps = larger(plan.x.taps, plan.y.taps);
  if (taps > std::min({kMostTaps, plan.x.src_length, plan.y.src_length})) return std::nullopt;
  const ArithmeticKind kind = arithmetic_for(dst.type(), plan.x, plan.y);
  std::string arithmetic = instance_in_code("opp::NearestArithmetic", {name_in_code(dst.type())});
  if (kind != ArithmeticKind::nearest) {
    ResampleTypes::visit(dst.type(), [&]<class T>(T) {
      visit_arithmetic<T>(kind, [&]<class Arithmetic>(Arithmetic) { arithmetic = name_in_code<Arithmetic>(); });
    });
  }
  return Core{Core::Kind::gather,
              {"opp::cuda::ResizeCore",
               {arithmetic, to_string(dst.channels()), to_string(taps)},
               Array<Axis, 2>{plan.x, plan.y}},
              taps * taps * area_of(dst.size()) / area_of(stage.reads[0].view.size())};
}

std::optional<Core> core_of(const Stage& stage) {
  if (const auto* work = std::any_cast<WindowWork>(&stage.job)) {
    TileFinder finder(work->job);
    std::visit(finder, work->filter);
    return finder.core;
  }
  if (const auto* job = std::any_cast<WarpJob>(&stage.job)) return warp_core(*job, stage);
  if (const auto* plan = std::any_cast<ResizePlan>(&stage.job)) return resize_core(*plan, stage);
  return std::nullopt;
}

}  // namespace

Cores cores_of(const Graph& graph) {
  Cores cores;
  for (const Node& node : graph.nodes) {
    cores.cores.push_back(core_of(node.stage));
    cores.stencils.push_back(stencil_of(node.stage));
  }
  return cores;
}

}  // namespace opp::pipeline
