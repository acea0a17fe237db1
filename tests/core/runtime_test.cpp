#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "support/harness.hpp"

namespace opp::test {
namespace {

OPP_TEST_SUITE(Concurrency);

Pixels shrunk(const TestImage& src, Random& random) {
  const TestImage dst(Pixels({333, 250}, 3), Type::u8, src.device(), random);
  const OwnedStream stream(src.device());
  resize(src, dst, {.filter = Filter::lanczos3, .antialias = true}, stream);
  stream.synchronize();
  return dst.read();
}

TEST_P(Concurrency, ManyCallersAndAnyThreadCountAgree) {
  const TestImage src = noise({700, 600}, Type::u8, 3);
  set_cpu_threads(1);
  const Pixels expected = shrunk(src, random);
  set_cpu_threads(0);
  std::vector<std::jthread> callers(8);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      Random own;
      EXPECT_TRUE(matches(shrunk(src, own), expected));
    });
  }
}

TEST(Runtime, WorksInTheChildOfAFork) {
  Random random;
  const TestImage src(random.noise({700, 600}, Type::u8, 3), Type::u8, Device::cpu(), random);
  const Pixels expected = shrunk(src, random);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(matches(shrunk(src, random), expected) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Runtime, ChoosesAnInstructionSet) {
  const std::vector<std::string> names = cpu_instruction_sets();
  for (const std::string& name : names) {
    set_cpu_instruction_set(name);
    EXPECT_EQ(cpu_instruction_set(), name);
    EXPECT_EQ(cpu_instruction_sets(), names);
    // Asking must not change where the kernels go.
    EXPECT_EQ(cpu_instruction_set(), name);
  }
  set_cpu_instruction_set(names.front());
  EXPECT_EQ(cpu_instruction_set(), names.front());
  EXPECT_TRUE(refuses(ErrorCode::option, names.front(), [] { set_cpu_instruction_set("MMX"); }));
  EXPECT_TRUE(refuses(ErrorCode::option, "count", [] { set_cpu_threads(-1); }));
}

}  // namespace
}  // namespace opp::test
