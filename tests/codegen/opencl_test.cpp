#include <gmock/gmock.h>

#include <filesystem>

#include "codegen/opencl/kernel.h"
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
  Endpoint endpoint(bool tracks_unwritten = true) const {
    return command_endpoint(
        "oclgrind",
        {"env", "HONE_OPENCL_LIBRARY=/usr/lib/oclgrind/liboclgrind-rt.so", "OCLGRIND_DATA_RACES=1",
         "OCLGRIND_BUILD_OPTIONS=-cl-opt-disable", "OCLGRIND_UNIFORM_WRITES=1",
         fmt::format("OCLGRIND_UNINITIALIZED={:d}", tracks_unwritten), "OCLGRIND_MAX_ERRORS=2",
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
    if (k == 3) task.precision = GetParam() % 2 == 0 ? Precision::Fp16 : Precision::Bf16;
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
    ScheduledTask scheduled = random_schedule(space, rng);
    const auto expect_clean = [&](bool tracks_unwritten) {
      const Oclgrind oclgrind;
      EXPECT_TRUE(matches_evaluator(task, scheduled, target, oclgrind.endpoint(tracks_unwritten)));
      EXPECT_EQ(oclgrind.report(), "")
          << to_text(task) << to_text(scheduled.schedule()) << "\non " << target.isa.name;
    };
    // Oclgrind 21.10 takes any texel at a computed place for unwritten. So that check gets the same tiles
    // without images.
    if (to_text(scheduled.schedule()).find("image") != std::string::npos) expect_clean(false);
    for (Tiling& tiling : scheduled.tilings) tiling.image = tiling.data_image = false;
    expect_clean(true);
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
    EXPECT_EQ(staged, isa.name == "opencl-gpu" || isa.name == "adreno" ? 6 : 0) << isa.name;
  }
}

// Runs some sampled schedules of random tasks that have all of these fields.
void expect_sampled_match(const std::function<Task(Rng&)>& draw, const std::vector<std::string>& fields,
                          int count, const std::optional<Endpoint>& driver) {
  Rng rng(7 + 1000 * GTEST_FLAG_GET(random_seed));
  const Target target{isa_named("mali-valhall")};
  for (int attempt = 0; attempt < 500 && count > 0; ++attempt) {
    const Task task = draw(rng);
    Space space(task, target, prior_cycles);
    const ScheduledTask scheduled = attempt % 4 == 0 ? space.default_schedule() : random_schedule(space, rng);
    const std::string text = to_text(scheduled.schedule());
    if (!std::ranges::all_of(fields,
                             [&](const std::string& field) { return text.find(field) != std::string::npos; }))
      continue;
    EXPECT_TRUE(matches_evaluator(task, scheduled, target, driver));
    --count;
  }
  EXPECT_EQ(count, 0);
}

auto convolutions_in(Precision precision) {
  return [=](Rng& rng) {
    Task task = random_below(2, rng) == 0 ? small_convolution(rng) : random_convolution(rng);
    task.precision = precision;
    return task;
  };
}

TEST(Images, OfFloatsHalvesAndWordsAreRight) {
  expect_sampled_match(convolutions_in(Precision::Fp32), {" image"}, 3, std::nullopt);
  expect_sampled_match(convolutions_in(Precision::Fp16), {" image"}, 2, std::nullopt);
  expect_sampled_match(random_integer_product, {" image", "dot="}, 3, std::nullopt);
}

TEST(Images, OfDataAreRight) {
  expect_sampled_match(convolutions_in(Precision::Fp32), {"data_image"}, 4, std::nullopt);
  expect_sampled_match(convolutions_in(Precision::Fp16), {"data_image"}, 2, std::nullopt);
}

// A softmax, a long mean or a thin product.
Task few_long_reductions(Rng& rng) {
  constexpr std::array kBodies{
      "let top[i: 3] = max(k: {0}) x[i, k] let total[i: 3] = sum(k: {0}) exp(x[i, k] - top[i]) output y[i: "
      "3, k: {0}] = exp(x[i, k] - top[i]) / total[i]",
      "output y[i: 1] = sum(j: 3, k: {0}) abs(x[j, k])",
      "const w: f32[{0}, 6] output y[i: 3, j: 6] = sum(k: {0}) x[i, k] * w[k, j]"};
  const std::string text =
      std::string("task t {{ input x: f32[3, {0}] ") + kBodies.at(random_below(kBodies.size(), rng)) + " }}";
  return parse_task(fmt::format(fmt::runtime(text), 60 + random_below(1500, rng)));
}

TEST(SharedReductions, AreRightAndFreeOfRaces) {
  expect_sampled_match(few_long_reductions, {"share="}, 3, std::nullopt);
  const Oclgrind oclgrind;
  expect_sampled_match(few_long_reductions, {"share="}, 12, oclgrind.endpoint(false));  // Some have images.
  EXPECT_EQ(oclgrind.report(), "");
}

// PoCL has neither half arithmetic nor integer dots.
TEST(IntelsDriver, RunsHalfArithmeticImagesAndDots) {
  const std::string library = HONE_TESTS "/../.venv/lib/libintelocl.so";
  if (!std::filesystem::exists(library)) GTEST_SKIP() << "tools/setup --mali installs it";
  const Endpoint intel = command_endpoint(
      "intel", {"env", "OCL_ICD_VENDORS=" + library, std::string(HONE_BIN) + "/hone-runner"});
  ASSERT_TRUE(RunnerClient(intel).call(UseGpu()).has_half_arithmetic);
  for (const char* field : {" image", "loops"}) {
    for (const Precision precision : {Precision::Fp32, Precision::Fp16, Precision::Fp16Math})
      expect_sampled_match(convolutions_in(precision), {field}, 8, intel);
    expect_sampled_match(random_integer_product, {field, "dot="}, 8, intel);
  }
  expect_sampled_match(convolutions_in(Precision::Fp16Math), {"data_image"}, 8, intel);
  expect_sampled_match(few_long_reductions, {"share="}, 8, intel);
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
        std::pair("Immortalis-G715", "mali-valhall"), std::pair("QUALCOMM Adreno(TM)", "adreno"),
        std::pair("NVIDIA H100", "opencl-gpu")})
    EXPECT_EQ(gpu_profile_for(name).name, profile);
}

}  // namespace

}  // namespace hone
