#include "codegen/opencl/kernel.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "codegen/toolchain.h"
#include "cost_model/prior.h"
#include "ir/text/printer.h"
#include "ir/text/task_parser.h"
#include "support/checks.h"
#include "support/random_task.h"

namespace hone {
namespace {

using testing::HasSubstr;

// A runner whose OpenCL is Oclgrind, which reports races, stray accesses and the use of unwritten memory.
// It lacks some of the instructions that its own optimiser makes.
class Oclgrind {
 public:
  Endpoint endpoint() const {
    return command_endpoint(
        "oclgrind", {"env", "HONE_OPENCL_LIBRARY=/usr/lib/oclgrind/liboclgrind-rt.so",
                     "OCLGRIND_DATA_RACES=1", "OCLGRIND_BUILD_OPTIONS=-cl-opt-disable",
                     "OCLGRIND_UNIFORM_WRITES=1", "OCLGRIND_UNINITIALIZED=1", "OCLGRIND_MAX_ERRORS=2",
                     "OCLGRIND_LOG=" + folder_.path_of("log"), std::string(HONE_BIN) + "/hone-runner"});
  }
  std::string report() const { return folder_.read("log"); }

 private:
  WorkFolder folder_;
};

Task small_convolution(Rng& rng) {
  const auto upto = [&](size_t most) { return 1 + static_cast<int64_t>(random_below(most, rng)); };
  const int64_t groups = upto(3);
  return convolution_task({.height = 3 + upto(4),
                           .width = 3 + upto(4),
                           .channels = groups * upto(4),
                           .filters = groups * upto(7),
                           .groups = groups,
                           .taps = 2 * upto(2) - 1,
                           .stride = upto(2),
                           .pad_before = upto(2) - 1,
                           .pad_after = upto(2) - 1});
}

class SampledSchedules : public testing::TestWithParam<int> {};

TEST_P(SampledSchedules, MatchTheEvaluatorOnTheSystemsDriver) {
  Rng rng(GetParam() + 1000 * GTEST_FLAG_GET(random_seed));
  for (size_t k = 0; k < 5; ++k) {
    Task task = k % 2 == 0 ? random_task(rng) : small_convolution(rng);
    if (k == 3) task.precision = Precision::Fp16;
    const Target target{gpu_profiles()[random_below(gpu_profiles().size(), rng)]};
    Space space(task, target, prior_cycles);
    EXPECT_TRUE(
        matches_evaluator(task, k == 0 ? space.default_schedule() : random_schedule(space, rng), target));
  }
}

// 200 in all, for each profile in turn.
TEST_P(SampledSchedules, PassOclgrind) {
  Rng rng(100 + GetParam() + 1000 * GTEST_FLAG_GET(random_seed));
  for (size_t k = 0; k < 25; ++k) {
    const Task task = k % 2 == 0 ? random_task(rng) : small_convolution(rng);
    const Target target{gpu_profiles()[(k + GetParam()) % gpu_profiles().size()]};
    Space space(task, target, prior_cycles);
    const ScheduledTask scheduled = random_schedule(space, rng);
    const Oclgrind oclgrind;
    EXPECT_TRUE(matches_evaluator(task, scheduled, target, oclgrind.endpoint()));
    EXPECT_EQ(oclgrind.report(), "") << to_text(task) << to_text(scheduled.schedule()) << "\non "
                                     << target.isa.name;
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, SampledSchedules, testing::Range(0, 8));

TEST(Oclgrind, WouldReportEachKindOfFault) {
  const Task task = parse_task("task t { input x: f32[8] output y[i: 8] = x[i] }");
  for (const auto& [statement, report] :
       {std::pair("y[0] = x[i];", "data race"), std::pair("y[i] = x[i + 1];", "Invalid read"),
        std::pair("y[i] = scratch[i];", "Uninitialized")}) {
    const Oclgrind oclgrind;
    {
      RunnerClient runner(oclgrind.endpoint());
      runner.call(UseGpu{.has_guard_zones = false});
      runner.call(describe_tensors(task, {-1, 1}, 1));
      const std::string source = fmt::format(
          "kernel void k(global float* x, global float* y, global float* packed, global float* scratch, uint "
          "a, uint b, uint c, uint d) "
          "{{ size_t i = get_global_id(0); {} }}",
          statement);
      runner.call(AddCode{0, encode(GpuCode{source, {}, {{"k", {8, 1, 1}, {4, 1, 1}}}})});
      runner.call(AddKernel{.scratch_bytes = 32});
      runner.call(hone::Run());
    }
    EXPECT_THAT(oclgrind.report(), HasSubstr(report));
  }
}

TEST(LocalMemory, IsUsedOnOtherGpusAndNeverOnAMali) {
  const Task task = convolution_task({.height = 6, .width = 6, .channels = 5, .filters = 8, .pad_before = 1});
  for (const Isa& isa : gpu_profiles()) {
    Space space(task, {isa}, prior_cycles);
    Rng rng(1);
    int staged = 0;
    for (int k = 0; k < 300 && staged < 6; ++k) {
      const ScheduledTask scheduled = space.sample(rng);
      if (!std::ranges::any_of(scheduled.tilings, &Tiling::local)) continue;
      ++staged;
      const Oclgrind oclgrind;
      EXPECT_TRUE(matches_evaluator(task, scheduled, {isa}, oclgrind.endpoint()));
      EXPECT_EQ(oclgrind.report(), "");
    }
    EXPECT_EQ(staged, isa.name == "opencl-gpu" ? 6 : 0) << isa.name;
  }
}

TEST(GpuSchedules, StayLegalWhenTheyDescendFromOneWithoutGroups) {
  const Task task = convolution_task({.pad_before = 1});
  for (const Isa& isa : gpu_profiles()) {
    Space space(task, {isa}, prior_cycles);
    Rng rng(1);
    for (int k = 0; k < 100; ++k)
      EXPECT_NO_THROW(space.apply(space.mutate(space.plain_schedule(), rng).schedule()));
  }
}

TEST(OpenClSource, IsTheSameEachTime) {
  const Isa isa = isa_named("mali-valhall");
  const KernelPlan plan =
      plan_kernel(Space(convolution_task({.pad_before = 1}), {isa}, prior_cycles).default_schedule(), isa);
  EXPECT_EQ(compile_opencl(plan), compile_opencl(plan));
}

TEST(GpuProfiles, FollowFromNames) {
  for (const auto& [name, profile] :
       {std::pair("Mali-T860", "mali-midgard"), std::pair("Mali-G72 r0p3", "mali-bifrost4"),
        std::pair("Mali-G52 r1p0", "mali-bifrost8"), std::pair("Mali-G610 r0p0", "mali-valhall"),
        std::pair("Immortalis-G715", "mali-valhall"), std::pair("QUALCOMM Adreno(TM)", "opencl-gpu")})
    EXPECT_EQ(gpu_profile_for(name).name, profile);
}

}  // namespace

}  // namespace hone
