#include "tuner/measure/measurer.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "ir/work.h"
#include "support/error.h"
#include "support/units.h"
#include "tuner/measure/memory.h"
#include "tuner/verify/test_inputs.h"

namespace hone {
namespace {

using std::chrono::milliseconds;

// Other tasks stay on the device between rounds while all takes at most this, and half of the usable memory.
constexpr int64_t kResidentBytes = int64_t{768} << 20;

constexpr int64_t kMostColdBytes = int64_t{96} << 20;  // Past the size of any cache, more would be no colder.
constexpr int64_t kShareForColdBytes = 32;
constexpr int kMostAttempts = 6;
constexpr double kMsToWakeCores = 20;

// Found before the device is asked, so the runner is sound.
class NoRoom : public Failure {
 public:
  using Failure::Failure;
};

// Time-outs scale with the task, and leave room for a busy machine.
milliseconds plain_timeout(const Task& task) {
  constexpr int64_t kSlowestPerMs = 20'000;
  return milliseconds(20'000 + (flops_of(task) + compulsory_bytes(task)) / kSlowestPerMs);
}

// Some OpenCL drivers compile a kernel at its first launch.
milliseconds run_timeout(const TestCase& test_case, const Isa& isa) {
  return milliseconds((isa.arch->compiles_at_launch ? 20'000 : 2000) +
                      static_cast<int64_t>(30 * test_case.plain_ms));
}

}  // namespace

Verdict verdict_on(const ChildLost& lost) {
  if (!lost.is_own_fault()) return {Status::DeviceLost, lost.what()};
  return {lost.timed_out() ? Status::TimedOut : Status::Crashed, lost.what()};
}

Measurer::Measurer(Connection connection)
    : connection_(std::move(connection)),
      threads_(connection_.setup.cores.threads.value()),
      runner_(connection_.endpoint),
      device_(runner_->device()),
      usable_bytes_(usable_bytes({device_.free_memory_bytes, device_.thread_bytes}, threads_,
                                 connection_.setup.isa.arch->has_own_memory)) {
  cold_bytes_ =
      std::min({connection_.setup.model_weight_bytes, kMostColdBytes, usable_bytes_ / kShareForColdBytes});
  usable_bytes_ -= cold_bytes_;
  connection_.setup.prepare(*runner_);
}

RunnerClient& Measurer::runner() {
  const auto start = std::chrono::steady_clock::now();
  while (!runner_) {
    try {
      runner_.emplace(connection_.endpoint);
    } catch (const Unreachable& reason) {
      if (connection_.waits(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()))
        continue;
      throw DeviceGone(connection_.endpoint, reason.what());
    } catch (const Failure& reason) {
      throw DeviceGone(connection_.endpoint, reason.what());
    }
    const std::string difference =
        difference_between(device_from(device_, connection_.setup.cores),
                           device_from(runner_->device(), connection_.setup.cores));
    if (!difference.empty())
      throw DeviceGone(connection_.endpoint, "it came back as another device, with " + difference);
    try {
      connection_.setup.prepare(*runner_);
    } catch (const InputError& reason) {
      throw DeviceGone(connection_.endpoint, reason.what());
    }
  }
  return *runner_;
}

template <typename Action>
auto Measurer::attempt(OnLoss on_loss, const Action& action) {
  for (int attempts = 1;; ++attempts) {
    try {
      return action();
    } catch (const ChildLost& lost) {
      reset();
      if (lost.is_own_fault() || on_loss == OnLoss::Blame || attempts == kMostAttempts) throw;
    }
  }
}

void Measurer::reset() {
  runner_.reset();
  residents_.clear();
  loaded_code_bytes_ = 0;
}

Roofline Measurer::measure_roofline() {
  return attempt(OnLoss::Repeat, [&] { return runner().call(MeasureRoofline()); });
}

// For long enough that a governor has raised the clock.
double Measurer::time_arithmetic() {
  std::vector<double> samples;
  while (std::reduce(samples.begin(), samples.end()) < kMsToWakeCores) {
    std::ranges::copy(attempt(OnLoss::Repeat, [&] { return runner().call(TimeArithmetic()).ms; }),
                      std::back_inserter(samples));
  }
  return std::ranges::min(samples);
}

void Measurer::evict(std::list<Resident>::iterator which) {
  Drop drop{{which->id}};
  for (const auto& [kernel, id] : which->kernels) drop.ids.push_back(id);
  residents_.erase(which);
  runner().call(drop);
}

int64_t Measurer::bytes_of(const Kernel& kernel) const {
  return kernel_bytes({kernel->packed_bytes, kernel->shared_scratch_bytes, kernel->thread_scratch_bytes},
                      threads_);
}

int64_t Measurer::held_bytes() const {
  int64_t bytes = 0;
  for (const Resident& each : residents_) bytes += each.bytes;
  return bytes;
}

void Measurer::drop_kernels(Resident& resident, const std::vector<Kernel>& kept) {
  Drop drop;
  std::erase_if(resident.kernels, [&](const auto& entry) {
    if (std::ranges::count(kept, entry.first) > 0) return false;
    drop.ids.push_back(entry.second);
    resident.bytes -= bytes_of(entry.first);
    return true;
  });
  runner().call(drop);
}

void Measurer::make_room(int64_t bytes, Resident* current, const std::vector<Kernel>& in_use) {
  while (held_bytes() + bytes > std::min(kResidentBytes, usable_bytes_ / 2) && !residents_.empty() &&
         &residents_.back() != current)
    evict(std::prev(residents_.end()));
  if (current != nullptr && held_bytes() + bytes > usable_bytes_) drop_kernels(*current, in_use);
  if (held_bytes() + bytes > usable_bytes_)
    throw NoRoom("it needs {} on the device, which has {} to spare", format_mib(held_bytes() + bytes),
                 format_mib(usable_bytes_));
}

CheckResult Measurer::admit(const TestCase& test_case) {
  const int64_t bytes = tensor_bytes(*test_case.task);
  make_room(bytes + bytes_of(test_case.plain), nullptr, {});

  AddTask tensors = test_case.tensors;
  tensors.id = next_id_++;
  runner().call(tensors, plain_timeout(*test_case.task));
  Resident& added = residents_.emplace_front(Resident{&test_case, tensors.id, bytes});
  return runner().call(SetReference{id_of(added, test_case.plain), sample_points(*test_case.task)},
                       plain_timeout(*test_case.task));
}

Measurer::Resident& Measurer::resident(const TestCase& test_case) {
  const auto found = std::ranges::find(residents_, &test_case, &Resident::test_case);
  if (found == residents_.end()) {
    // The same code on the same inputs gives the same bits on any sound device.
    if (!std::ranges::equal(admit(test_case).outputs, test_case.outputs, {}, &OutputSummary::samples,
                            &OutputSummary::samples)) {
      throw DeviceGone(connection_.endpoint,
                       "it gives another result for a kernel that was verified; check the hardware");
    }
  } else {
    residents_.splice(residents_.begin(), residents_, found);
  }
  return residents_.front();
}

int64_t Measurer::id_of(Resident& resident, const Kernel& kernel, const std::vector<Kernel>& in_use) {
  if (const auto known = resident.kernels.find(kernel); known != resident.kernels.end()) return known->second;
  make_room(bytes_of(kernel), &resident, in_use);
  const int64_t id = next_id_++;
  loaded_code_bytes_ += std::ssize(kernel->code);
  runner().call(AddCode{id, kernel->code});
  runner().call(
      AddKernel{.id = id,
                .task = resident.id,
                .code = id,
                .packed_bytes = kernel->packed_bytes,
                .scratch_bytes = kernel->shared_scratch_bytes + threads_ * kernel->thread_scratch_bytes,
                .cold_bytes = cold_bytes_},
      plain_timeout(*resident.test_case->task));
  resident.bytes += bytes_of(kernel);
  return resident.kernels[kernel] = id;
}

void Measurer::find_inputs(TestCase& test_case) {
  std::optional<TestCase> best;
  std::set<double> results;
  bool has_one_value = true;
  try_inputs(*test_case.task, test_case.samples, [&](AddTask tensors) {
    test_case.tensors = std::move(tensors);
    const CheckResult result = admit(test_case);
    if (!result.fault.empty()) throw Untunable("running the plain kernel", result.fault);
    test_case.plain_ms = result.ms;
    test_case.outputs = result.outputs;
    test_case.evidence = evidence_in(*test_case.task, result.outputs);
    if (test_case.evidence == Evidence::Enough) return true;
    evict(residents_.begin());
    if (!best || test_case.evidence > best->evidence) best = test_case;
    has_one_value = has_one_value && test_case.evidence == Evidence::OneValue;
    const Scalar first = load_scalar(test_case.task->tensors[test_case.task->outputs()[0]].dtype,
                                     result.outputs[0].samples.data());
    if (has_one_value) results.insert(first.real + static_cast<double>(first.integer));
    return false;
  });
  if (test_case.evidence == Evidence::Enough) return;
  test_case = std::move(best).value();
  test_case.is_constant = has_one_value && results.size() == 1;
}

void Measurer::establish(TestCase& test_case) {
  try {
    attempt(OnLoss::Repeat, [&] { find_inputs(test_case); });
  } catch (const ChildLost& lost) {
    throw Untunable("running the plain kernel", lost.what());
  } catch (const Failure& refusal) {
    reset();
    throw Untunable("loading the plain kernel", refusal.what());
  }
  Expectation expected(*test_case.task, test_case.tensors, kStepsForReference, cutoff());
  const std::string departure = expected.departure_of(test_case.outputs);
  if (!departure.empty()) throw Untunable("checking the plain kernel", departure);

  // Real inputs may be ill-conditioned, and then right kernels differ by more.
  constexpr double kMostTolerance = 0.02;
  const double needed = test_case.samples.empty() ? 0 : expected.share_for_rounding(test_case.outputs);
  if (needed <= test_case.tensors.tolerance) return;
  test_case.tensors.tolerance = std::min(needed, kMostTolerance);
  reset();
}

Verdict Measurer::check(const TestCase& test_case, const Kernel& kernel, OnLoss on_loss) {
  try {
    attempt(OnLoss::Repeat, [&] { resident(test_case); });
    const CheckResult result = attempt(on_loss, [&] {
      const int64_t id = id_of(resident(test_case), kernel);
      return runner().call(Check{id}, run_timeout(test_case, connection_.setup.isa));
    });
    if (result.fault.empty())
      return {result.refusal.empty() ? Status::Ok : Status::Refused, result.refusal, result.ms};
    // A wrong kernel may have written anywhere.
    reset();
    return {Status::WrongOutput, result.fault};
  } catch (const ChildLost& lost) {
    return verdict_on(lost);
  } catch (const NoRoom& lack) {
    return {Status::Refused, lack.what()};
  } catch (const Failure& refusal) {
    reset();
    return {Status::Refused, refusal.what()};
  }
}

std::string Measurer::departure_on(const Task& task, const Kernel& kernel, Expectation& expected) {
  const TestCase visitor{.task = &task, .plain = kernel, .tensors = expected.tensors()};
  try {
    const CheckResult result = attempt(OnLoss::Repeat, [&] {
      CheckResult own = admit(visitor);
      evict(residents_.begin());
      return own;
    });
    return result.fault.empty() ? expected.departure_of(result.outputs) : result.fault;
  } catch (const ChildLost& lost) {
    return lost.what();
  } catch (const Failure& refusal) {
    reset();
    return refusal.what();
  }
}

std::vector<std::vector<double>> Measurer::time_together(const TestCase& test_case,
                                                         const std::vector<Kernel>& kernels, int rounds) {
  Time request{.rounds = rounds};
  for (const Kernel& kernel : kernels) request.kernels.push_back(id_of(resident(test_case), kernel, kernels));
  std::vector<std::vector<double>> samples;
  for (Samples& each :
       runner()
           .call(request, run_timeout(test_case, connection_.setup.isa) * rounds * std::ssize(kernels))
           .kernels)
    samples.push_back(std::move(each.ms));
  return samples;
}

std::vector<std::vector<double>> Measurer::time(const TestCase& test_case, const std::vector<Kernel>& kernels,
                                                int rounds, OnLoss on_loss) {
  int64_t bytes = tensor_bytes(*test_case.task);
  for (const Kernel& kernel : kernels) bytes += bytes_of(kernel);
  return attempt(on_loss, [&] {
    if (bytes <= usable_bytes_) return time_together(test_case, kernels, rounds);
    // The first run after loading only warms the caches.
    std::vector<std::vector<double>> samples(kernels.size());
    for (int round = 0; round < rounds; ++round) {
      for (size_t k = 0; k < kernels.size(); ++k)
        samples[k].push_back(time_together(test_case, {kernels[k]}, 2)[0].back());
    }
    return samples;
  });
}

void Measurer::keep_only(const TestCase& test_case, const Kernel& kept) {
  const auto found = std::ranges::find(residents_, &test_case, &Resident::test_case);
  if (found == residents_.end()) return;
  try {
    drop_kernels(*found, {kept});
  } catch (const ChildLost&) {
    reset();
  }
  // musl never unloads code, so only a fresh runner gets that memory back.
  constexpr int64_t kShareForCode = 64;
  if (loaded_code_bytes_ > usable_bytes_ / kShareForCode) reset();
}

}  // namespace hone
