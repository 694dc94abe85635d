// trial-overhead PROGRAMS ADDRESS: what a transport adds to a trial. Puts a tiny kernel through the calls of
// the longest kind of trial, on this machine's runner and on the one at ADDRESS in turns, and prints the
// median difference in ms.
#include <cstdio>

#include "cost_model/statistics.h"
#include "ir/printer.h"
#include "ir/task_parser.h"
#include "tuner/history.h"
#include "tuner/testbed.h"

namespace hone {
namespace {

constexpr int kTrials = 200;

double overhead_ms(const std::filesystem::path& programs, const std::string& address) {
  const Task task = parse_task(
      "task t { input x: f32[16, 64] const w: f32[64, 64] output y[i: 16, j: 64] = sum(k: 64) x[i, k] * w[k, "
      "j] }");
  const Endpoint local = endpoint_at("local", programs, "");
  const Setting setting = setting_for(probe_device(local), {.threads = 1});
  const Built built = build(
      {to_text(task), to_text(make_space(task, setting).default_schedule().schedule()), setting.target});
  Specimen specimen{&task, std::make_shared<const Built>(built)};
  Testbed near({local, {.threads = 1}});
  Testbed far({endpoint_at(address, programs, ""), {.threads = 1}});
  near.establish(specimen);

  const auto trial_ms = [&](Testbed& testbed) {
    const auto start = std::chrono::steady_clock::now();
    const Kernel candidate = std::make_shared<const Built>(built);
    ensure(testbed.check(specimen, candidate, OnLoss::Blame).status == Status::Ok,
           "the default must be right");
    for (int heat = 0; heat < 4; ++heat)
      testbed.time(specimen, {specimen.plain, candidate}, 1, OnLoss::Blame);
    testbed.keep_only(specimen, specimen.plain);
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
