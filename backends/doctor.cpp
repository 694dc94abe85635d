#include "backends/doctor.h"

#include <array>

#include "backends/cpu/backend.h"
#include "backends/opencl/backend.h"
#include "cost_model/statistics.h"
#include "ir/text/printer.h"
#include "ir/text/task_parser.h"
#include "tuner/build/build_pool.h"
#include "tuner/measure/paired_timing.h"
#include "tuner/search/history.h"
#include "tuner/verify/reference.h"

namespace hone {
namespace {

using Outcome = Finding::Outcome;

constexpr std::string_view kTask = R"(task dense {
  input x: f32[64, 48]
  const w: f32[48, 40]
  output y[i: 64, j: 40] = sum(k: 48) x[i, k] * w[k, j]
})";
constexpr int64_t kId = 1;
constexpr int kRounds = 25;
constexpr std::chrono::seconds kPatience(40);

// Each step, with what to do when it fails for a reason that has no remedy of its own.
struct PlannedStep {
  const char* name;
  const char* remedy;
};
constexpr auto kSteps = std::to_array<PlannedStep>({
    {"connect", "check the address, and that you can reach the device by hand"},
    {"copy", "make room on the device, in a folder of yours from which programs may run"},
    {"start", "the runner does not suit this system; report this text"},
    {"load", "mount /proc on the device, or make room beside the runner; else report this text"},
    {"verify", "try another --target, check the device's power and cooling, and report this text"},
    {"time", "check the device's clock source, power and cooling"},
    {"opencl",
     "check the driver with clinfo, or name its library in HONE_OPENCL_LIBRARY on the device; --target cpu "
     "needs none"},
});

class Doctor {
 public:
  explicit Doctor(const Destination& flags)
      : flags_(flags), cpu_(native_backend_named_by(flags).calling_cpu(flags)) {}

  Examination run() && {
    try {
      examine_cpu();
      examine_gpu();
    } catch (const std::runtime_error& error) {
      const bool has_remedy = std::string_view(error.what()).find("; ") != std::string_view::npos;
      conclude(Outcome::Failed, error.what(), has_remedy ? "" : kSteps.at(result_.findings.size()).remedy);
    }
    while (result_.findings.size() < kSteps.size()) conclude(Outcome::Skipped, "");
    return std::move(result_);
  }

 private:
  // Of the step that is under way.
  void conclude(Outcome outcome, std::string detail, std::string remedy = "") {
    result_.findings.push_back(
        {kSteps.at(result_.findings.size()).name, outcome, std::move(detail), std::move(remedy)});
  }

  RunnerClient connect() {
    const Endpoint& endpoint = programs_.runners[0];
    const auto needs_no_copy = [&] {
      conclude(Outcome::Passed, endpoint.address);
      conclude(Outcome::Skipped, "the runner is there already");
    };
    if (endpoint.address == "local") needs_no_copy();
    RunnerClient runner(
        endpoint, [&](Preparation /*step*/, const std::string& found) { conclude(Outcome::Passed, found); });
    if (result_.findings.empty()) needs_no_copy();  // An agent has its own.
    return runner;
  }

  void examine_cpu() {
    RunnerClient runner = connect();
    result_.device = device_from(runner, flags_);
    const Setting setting =
        cpu_backend().setting_for(*result_.device, {.target = std::string(cpu_ ? cpu_->name : "")});
    require_runnable(setting);
    pin_threads(runner, flags_.cores, setting.threads);
    conclude(Outcome::Passed, fmt::format("{} on {} thread(s)", setting.target, setting.threads));

    load(runner, setting);
    conclude(Outcome::Passed, "a small matrix product");
    verify(runner);
    conclude(Outcome::Passed, "it agrees with the evaluator");
    const std::vector<double> samples = time(runner);
    const double noise = noise_of({samples});
    const bool is_noisy = noise > kMostTrustedNoise;
    conclude(is_noisy ? Outcome::Warned : Outcome::Passed,
             fmt::format("{:.3g} us {}, spread {:.0f}%", 1e3 * median(samples),
                         to_text(basis_of(setting.device)), 100 * noise),
             is_noisy ? "stop other programs on the device before tuning" : "");
  }

  void examine_gpu() {
    RunnerClient runner(programs_.runners[0]);
    Device& device = result_.device.value();
    device.opencl_devices = runner.call(ListOpenCl(), kPatience).names;
    const NativeBackend& opencl = opencl_backend();
    if (device.opencl_devices.empty() && !opencl.is_named_by(flags_)) {
      conclude(Outcome::Skipped, "there is no driver, which only --target opencl needs");
      return;
    }
    const Destination on_gpu = opencl.is_named_by(flags_) ? flags_ : Destination();
    const Setting setting = opencl.setting_for(opencl.open(runner, on_gpu, 1), on_gpu);
    load(runner, setting);
    verify(runner);
    conclude(Outcome::Passed, fmt::format("{} as {}: right, in {:.3g} us", setting.accelerator,
                                          setting.target, 1e3 * median(time(runner))));
  }

  void load(RunnerClient& runner, const Setting& setting) {
    const BuildJob job{canonical_text(task_),
                       to_text(make_space(task_, setting).default_schedule().schedule()), setting.target};
    const Built built = BuildPool(programs_.worker).build_all({job}, kPatience)[0];
    if (!built.error.empty())
      throw Failure("this machine cannot build a kernel ({}); install Hone again", built.error);
    tensors_.id = kId;
    runner.call(tensors_, kPatience);
    runner.call(AddCode{kId, built.code}, kPatience);
    runner.call(
        AddKernel{.id = kId,
                  .task = kId,
                  .code = kId,
                  .packed_bytes = built.packed_bytes,
                  .scratch_bytes = built.shared_scratch_bytes + setting.threads * built.thread_scratch_bytes},
        kPatience);
  }

  void verify(RunnerClient& runner) const {
    const std::vector<Offsets> points = sample_points(task_);
    const CheckResult result = runner.call(SetReference{kId, points}, kPatience);
    const std::string fault =
        result.fault.empty()
            ? Expectation(task_, tensors_, kStepsForReference, Deadline::max()).departure_of(result.outputs)
            : result.fault;
    if (!fault.empty()) throw Failure("the kernel's result is wrong: {}", fault);
  }

  static std::vector<double> time(RunnerClient& runner) {
    const std::vector<double> samples = runner.call(Time{{kId}, kRounds}, kPatience).kernels.at(0).ms;
    if (!(median(samples) > 0)) throw Failure("the device's clock does not advance");
    return samples;
  }

  const Destination& flags_;
  std::optional<Isa> cpu_;
  Programs programs_ = programs_for(flags_, cpu_);
  Task task_ = parse_task(kTask);
  AddTask tensors_ = describe_tensors(task_, {-1, 1}, 1);
  Examination result_{programs_.runners[0].address};
};

}  // namespace

Examination examine(const Destination& destination) {
  return Doctor(destination).run();
}

}  // namespace hone
