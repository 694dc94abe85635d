// trial-overhead PROGRAMS ADDRESS: what a transport adds to a trial. Puts a tiny kernel through the calls of
// the longest kind of trial, on this machine's runner and on the one at ADDRESS in turns, and prints the
// median difference in ms.
#include <cstdio>

#include "backends/cpu/backend.h"
#include "cost_model/statistics.h"
#include "ir/text/printer.h"
#include "ir/text/task_parser.h"
#include "tuner/measure/measurer.h"
#include "tuner/search/history.h"

namespace hone {
namespace {

constexpr int kTrials = 200;

double overhead_ms(const std::filesystem::path& programs, const std::string& address) {
  const Task task = parse_task(
      "task t { input x: f32[16, 64] const w: f32[64, 64] output y[i: 16, j: 64] = sum(k: 64) x[i, k] * w[k, "
      "j] }");
  const Endpoint local = endpoint_at("local", programs, "");
  const Setting setting = cpu_backend().setting_for(probe_device(cpu_backend(), local), {.threads = 1});
  const Built built = build(
      {to_text(task), to_text(make_space(task, setting).default_schedule().schedule()), setting.target});
  TestCase test_case{&task, std::make_shared<const Built>(built)};
  const RunnerSetup setup{isa_named(setting.target), {.threads = 1}};
  Measurer near({local, setup});
  Measurer far({endpoint_at(address, programs, ""), setup});
  near.establish(test_case);

  const auto trial_ms = [&](Measurer& measurer) {
    const auto start = std::chrono::steady_clock::now();
    const Kernel candidate = std::make_shared<const Built>(built);
    ensure(measurer.check(test_case, candidate, OnLoss::Blame).status == Status::Ok,
           "the default must be right");
    for (int heat = 0; heat < 4; ++heat)
      measurer.time(test_case, {test_case.plain, candidate}, 1, OnLoss::Blame);
    measurer.keep_only(test_case, test_case.plain);
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  };
  std::vector<double> differences;
  for (int trial = 0; trial < kTrials; ++trial) {
    const double near_ms = trial_ms(near);
    differences.push_back(trial_ms(far) - near_ms);
  }
  return median(differences);
}

}  // namespace
}  // namespace hone

int main(int argc, char** argv) try {
  const std::span arguments(argv, argc);
  if (arguments.size() != 3) throw std::invalid_argument("usage: trial-overhead PROGRAMS ADDRESS");
  fmt::print("{}\n", hone::overhead_ms(arguments[1], arguments[2]));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
