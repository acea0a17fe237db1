#include "ops/features/hog.hpp"

#include "ops/device_copy.hpp"
#include "ops/each_place.hpp"
#include "ops/filter/call.hpp"
#include "ops/regions/arguments.hpp"

namespace opp {

s64 hog_length(Size window, const Hog& hog) {
  constexpr Check check("hog");
  const auto within = [&](const Name& name, s64 value, s64 least, s64 most) {
    if (value < least || value > most)
      check.fail(ErrorCode::option, name, " is ", value, ", but must be from ", least, " to ", most);
  };
  within("hog.cell", hog.cell, 1, kMaxWindowLength);
  within("hog.block", hog.block, 1, 16);
  within("hog.bins", hog.bins, 1, VoteInCell::kMostBins);
  within("window.width", window.width, hog.cell * hog.block, 1 << 24);
  within("window.height", window.height, hog.cell * hog.block, 1 << 24);
  return (window.width / hog.cell - hog.block + 1) * (window.height / hog.cell - hog.block + 1) * hog.block *
         hog.block * hog.bins;
}

namespace {

/// Its sources are the images, and a row with the x and the y of each corner, on the host.
struct DescribeWindows {
  Size window_in(const ConstImageView& src) const { return window == Size() ? src.size() : window; }

  void check(const Check& check, const Task& task) const {
    WindowCall(check, task, options, WindowCall::Channels::joined).refuse_anchor();
    check.type_among({"src", task.src[0]}, FloatSizedTypes::kTypes);
    check.type_among({"dst", task.dst[0]}, TypeSet<float>::kTypes);
    const Size size{hog_length(window_in(task.src[0]), hog), task.src[1].width()};
    if (task.dst[0].size() != size)
      check.fail(ErrorCode::size, "`dst` is ", task.dst[0].size(), ", but must be ", size);
  }

  void run(const Task& task) const {
    WindowCall call(Check("hog"), task, options, WindowCall::Channels::joined);
    const ImageView& dst = task.dst[0];
    if (dst.empty()) return;
    const DeviceCopy corners(task.src[1], task.device, task.stream);
    const Size cells{window_in(task.src[0]).width / hog.cell, window_in(task.src[0]).height / hog.cell};
    const Temporary<float> histograms(dst.height() * cells.width * cells.height * hog.bins, task.device, task.stream);
    const HogCells all{hog, cells, histograms.items()};
    const VoteInCell vote{all, call.job_for({1, 1}, {}), corners.view().row<Offset>(0)};
    const auto vote_in_cells = [&](s64 first, s64 row, s64 count) {
      for (s64 cell = first; cell < first + count; ++cell) vote(cell, row);
    };
    const Size places{cells.width * cells.height, dst.height()};
    run_on(
        task.device, [&] { cpu::for_each_segment(places, s64{128} * hog.cell * hog.cell, vote_in_cells); },
        [&] { cuda::vote(vote, dst.height(), task.stream); });
    const s64 in_block = s64{hog.block} * hog.block * hog.bins;
    for_each_place(task.device, {dst.width() / in_block, dst.height()}, task.stream,
                   NormalizeBlock{all, SinkRows(dst), order}, 32 * in_block);
  }

  Size window;
  Hog hog;
  HogOrder order;
  WindowOptions options;
};

}  // namespace

void detail::hog(const ConstImageBatch& src, const std::vector<Offset>& corners, Size window, const Hog& hog,
                 HogOrder order, const ImageBatch& dst, const WindowOptions& options, Stream stream) {
  const s64 count = std::ssize(corners);
  for (s64 i = 0; i < count; ++i) {
    if (larger(corners[i].x, corners[i].y) > kMaxBytes || smaller(corners[i].x, corners[i].y) < -kMaxBytes)
      Check("hog").fail(ErrorCode::option, Name("corners", i), " is past the limit of 2^48");
  }
  const ConstImageBatch row(corners.data(), {count, 1}, count * s64{sizeof(Offset)}, Type::s64, 2);
  submit(on_whole_pixels("hog", true), DescribeWindows{window, hog, order, options},
         {{"src", src}, {"corners", row, Role::other}}, {{"dst", dst}}, stream);
}

void hog(const ConstImageBatch& src, const std::vector<Offset>& corners, Size window, const Hog& hog,
         const ImageBatch& dst, const WindowOptions& options, Stream stream) {
  detail::hog(src, corners, window, hog, HogOrder::by_blocks, dst, options, stream);
}

}  // namespace opp
