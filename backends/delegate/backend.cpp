#include "backends/delegate/backend.h"

#include <algorithm>

#include "backends/cpu/backend.h"
#include "backends/delegate/search.h"
#include "backends/npu/backend.h"
#include "backends/npu/records.h"

namespace hone {
namespace {

std::string delegate_in(const Query& query) {
  constexpr std::string_view kPrefix = "delegate:";
  const std::string& target = query.destination.target;
  if (!target.starts_with(kPrefix) || target == kPrefix)
    throw InputError("--target {} names no delegate; write delegate:PATH, with its path on the device",
                     target);
  if (query.source.sram_bytes > 0)
    throw InputError("--sram is for Ethos-U and CPUs; a delegate plans its own memory");
  return target.substr(kPrefix.size());
}

// With what is left of the limits. That it fails is no failure of the delegate's.
void tune_own_code(TuneRequest request, const Listener& listener, DelegateTuning& tuning) {
  request.query.destination.target = kCpu;
  request.query.destination.delegate = {};
  std::optional<int64_t>& trials = request.limits.trials;
  if (trials) trials = std::max<int64_t>(*trials - std::ssize(tuning.report.trials), 0);
  try {
    tuning.own = std::get<KernelTuning>(cpu_backend().tune(request, listener));
  } catch (const InputError& error) {
    tuning.own_problem = error.what();
  } catch (const OutOfTime&) {
    tuning.own_problem = "--time ran out";
  }
}

class DelegateBackend final : public NpuBackend {
 public:
  std::string_view name() const override { return "delegate"; }
  bool owns(std::string_view target) const override { return target.starts_with(name()); }

 private:
  TuneResult tune_model(const TuneRequest& request, const NpuModel& model,
                        const Listener& listener) const override {
    const Destination& flags = request.query.destination;
    const std::string path = delegate_in(request.query);
    if (!flags.delegate.path.empty())
      throw InputError("--delegate is for an Ethos-U board; --target names this one");
    const std::vector<DelegateOptions> candidates = delegate_candidates(flags.delegate.options);
    const auto [board, device] = board_for(flags, path, request.device_name);
    Log log(request.query.log, Log::Mode::Write);
    DelegateTuning tuning{log.add_setting({device, flags.target, board.delegate.threads})};
    tuning.report = tune_delegate(board, model, candidates, &log, tuning.setting, request.limits);
    tuning.offloads = offloads_to(path, model.outline, tuning.report.best.part_of_operator);
    if (!request.limits.is_interrupted()) tune_own_code(request, listener, tuning);
    return tuning;
  }

  // Only the board knows what a delegate takes, so without a record it is asked.
  NpuArtifact build_model(const Query& query, const NpuModel& model, const Log* log,
                          std::vector<Setting> recorded) const override {
    require_one(recorded, query, [](const Setting& each) { return describe(each); });
    const std::string path = delegate_in(query);
    Device device;
    DelegateRecord record;
    if (recorded.empty()) {
      Board board;
      std::tie(board, device) = board_for(query.destination, path);
      record = tune_delegate(board, model, delegate_candidates(query.destination.delegate.options), nullptr,
                             {}, {})
                   .best;
    } else {
      device = recorded[0].device;
      record = delegate_record_in(log->best(subject_of_file(model).key, recorded[0]).value());
    }
    const DelegateFacts facts{device, path, record.options, record.first_run_ms};
    return {{facts, offloads_to(path, model.outline, record.part_of_operator), !recorded.empty(), record.ms},
            ".tflite",
            model.bytes};
  }
};

}  // namespace

const Backend& delegate_backend() {
  static const DelegateBackend backend;
  return backend;
}

}  // namespace hone
