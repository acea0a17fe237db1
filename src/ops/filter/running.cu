#include "ops/filter/padded.cuh"
#include "ops/filter/running.cuh"

namespace opp::cuda {
namespace {

template <class Key>
struct LeastElement {
  OPP_DEVICE void operator()(s64 x, s64 y) const {
    if (has_holes != nullptr && *has_holes == 0) return;
    Key least = kHighest<Key>;
    for (int j = 0; j < padded.job.height; ++j) {
      for (int i = 0; i < padded.job.width; ++i) {
        if (extreme.is_rectangle || extreme.mask.at<int>(i, j) != 0)
          least = smaller(least, extreme.keying.key<sizeof(Key)>(padded.bits<Key>(x, y, i, j)));
      }
    }
    padded.put_bits(x, y, extreme.keying.bits<sizeof(Key)>(least));
  }

  Padded padded;
  ExtremeJob extreme;
  /// If this is given and 0, the result is there already.
  const int* has_holes;
};

struct FindHoles {
  OPP_DEVICE void operator()(s64 x, s64 y) const {
    if (mask.at<int>(static_cast<int>(x), static_cast<int>(y)) == 0) *has_holes = 1;
  }

  Taps mask;
  int* has_holes;
};

void pick_each_least(WindowJob job, const ExtremeJob& extreme, const int* has_holes, Stream stream) {
  const Image padded = pad_source(job, stream);
  visit_bits(job.src_type, [&]<class Key>(Key) {
    for_each({job.size.width * job.channels, job.size.height}, stream, LeastElement<Key>{{job}, extreme, has_holes});
  });
}

bool pick_in_tiles(const WindowJob& job, const ExtremeJob& extreme, bool may_decline, Stream stream) {
  const auto run = [&]<class Key>(Key) {
    return run_tiles_unless_wasteful(job, Least<Key>(extreme), may_decline, stream);
  };
  const int size = size_of(job.src_type);
  return size == 1 ? run(u8{}) : size == 2 ? run(u16{}) : size == 4 && run(u32{});
}

}  // namespace

void filter(const WindowJob& job, const BoxJob& box, Stream stream) {
  const Finish& finish = box.finish;
  if (has_small_window(job) && finish.kind == Finish::Kind::plain && finish.divisor == job.area() &&
      job.src_type == Type::u8 && job.dst_type == Type::u8)
    return average_in_bands(job, finish.truncates, stream);
  // Small windows are quicker as taps.
  if (!box_needs_doubles(job.src_type, job.area()) && has_small_window(job) && finish.kind == Finish::Kind::plain)
    return filter(job, SeparableJob{Taps::ones(), Taps::ones(), finish}, stream);
  if (filter_line_in_bands(job, Taps::ones(), finish, stream)) return;
  const auto run = [&](const WindowJob& pass, const Finish& last, bool may_decline) {
    const auto as = [&]<class T>(T) {
      return run_tiles_unless_wasteful(pass, Box<T>(pass, job, last), may_decline, stream);
    };
    return pass.src_type == Type::u32 ? as(float{}) : size_of(pass.src_type) == 2 ? as(u16{}) : as(u8{});
  };
  if (run(job, finish, job.width > 1 && job.height > 1)) return;
  WindowJob down;
  WindowJob across;
  const Image columns = split_window(job, Type::u32, down, across, stream);
  run(down, {}, false);
  finish_second_pass(job, across, finish, stream,
                     [&](const WindowJob& pass, const Finish& last) { run(pass, last, false); });
}

void filter(const WindowJob& job, const ExtremeJob& extreme, Stream stream) {
  if (extreme.is_rectangle && has_small_window(job) && size_of(job.src_type) < 8)
    return select_in_bands(job, extreme.keying, false, stream);
  const bool can_split = job.width > 1 && job.height > 1;
  if (pick_in_tiles(job, extreme, can_split && extreme.is_rectangle, stream)) return;
  if (!can_split || has_small_window(job)) return pick_each_least(job, extreme, nullptr, stream);

  // A large mask is first taken for a rectangle. Its own pass then ends at once, unless it has holes.
  WindowJob down;
  WindowJob across;
  const Image columns = split_window(job, job.src_type, down, across, stream);
  for (const WindowJob& pass : {down, across}) filter(pass, ExtremeJob{Taps::ones(), extreme.keying, true}, stream);
  if (extreme.is_rectangle) return;
  const Buffer flag = Buffer::temporary(kChunkBytes, Device::best(), stream);
  constexpr int kNone = 0;
  upload(&kNone, sizeof(kNone), flag.data(), stream);
  for_each({job.width, job.height}, stream, FindHoles{extreme.mask, static_cast<int*>(flag.data())});
  pick_each_least(job, extreme, static_cast<const int*>(flag.data()), stream);
}

}  // namespace opp::cuda
