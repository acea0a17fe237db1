// Counts the pixels that moved between two frames, in one pass and with no image in between.

#include <cstdio>
#include <opp/opp.hpp>

int main() {
  const opp::ImageFormat frame{{1920, 1080}, opp::Type::u8, 1};
  opp::Pipeline motion({frame, frame}, [](opp::Stages& stages) {
    const opp::ImageView change = stages.image_like(stages.input(0));
    const opp::ImageView smooth = stages.image_like(change);
    const opp::SignalView count = stages.signal(1, opp::Type::s64);
    opp::absolute_difference(stages.input(0), stages.input(1), change);
    opp::box_filter(change, {3, 3}, smooth);
    opp::measure_into(smooth, {{opp::Statistic::count_in_range, count}},
                      {.low = stages.constant("level", 30), .high = 255});
    stages.output(count);
  });

  const opp::Device device = opp::Device::best();
  const opp::Image before(frame.size, frame.type, 1, device);
  const opp::Image after(frame.size, frame.type, 1, device);
  const opp::Signal count(1, opp::Type::s64, device);
  opp::fill(10, before);
  opp::fill(10, after);
  opp::fill(100, after.crop({500, 300, 10, 10}));

  for (const double level : {30, 90}) {
    motion.set("level", level);
    motion.run({{before, after}, {count}});
    std::printf("%.0f pixels moved by %.0f or more\n", opp::measure(count, opp::Statistic::sum)[0], level);
  }
}
