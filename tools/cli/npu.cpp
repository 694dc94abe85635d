#include "tools/cli/npu.h"

#include <algorithm>

#include "ir/text/printer.h"
#include "tuner/npu_records.h"

namespace hone {
namespace {

bool has_own_records(const Options& options, const Log& log, const Setting& setting) {
  try {
    return !is_npu_target(setting.target) &&
           std::ranges::any_of(selected_workload(options).tasks, [&](const ListedTask& listed) {
             return listed.task && log.best(task_key(*listed.task), setting);
           });
  } catch (const InputError&) {
    return false;  // An NPU's tools take operators that Hone does not.
  }
}

// Estimates hold for any board, unless the flags name a device in the log.
std::function<bool(const Setting&)> fitting_flags(const Options& options, const Log& log) {
  const std::string wanted =
      options.records_from.empty() && !options.devices.empty() ? options.devices[0] : options.records_from;
  std::string identity;
  if (!wanted.empty())
    identity = identity_of(is_address(wanted) ? board_for(options, "").second
                                              : device_named(log.settings(), wanted));
  return [=](const Setting& each) {
    const bool is_wanted = identity.empty() || identity == identity_of(each.device);
    return (options.target.empty() || options.target == each.target) &&
           (each.device.is_estimated ? is_wanted || is_address(wanted)
                                     : is_wanted && options.threads.value_or(each.threads) == each.threads);
  };
}

}  // namespace

std::vector<Setting> records_for(const Options& options, const Log* log, const NpuModel& model) {
  if (log != nullptr) return npu_settings(*log, subject_of_file(model), fitting_flags(options, *log));
  if (!options.records_from.empty() || !std::ranges::all_of(options.devices, is_address))
    throw InputError("a device's name means something only in a log; add --log");
  return {};
}

bool is_for_npu(const Options& options, const Log* log) {
  if (!options.target.empty() || log == nullptr || !is_tflite_file(options.input))
    return is_npu_target(options.target);
  std::vector<Setting> settings = log->settings();
  if (std::ranges::none_of(settings, is_npu_target, &Setting::target)) return false;
  const std::vector<Setting> found = records_for(options, log, read_npu_model(options.input));
  if (found.empty()) return false;
  std::erase_if(settings, std::not_fn(fitting_flags(options, *log)));
  const auto own = std::ranges::find_if(
      settings, [&](const Setting& each) { return has_own_records(options, *log, each); });
  if (own != settings.end()) {
    throw InputError(
        "the log has records of this model for an NPU and for Hone's own code; choose one:\n  --target {}\n  "
        "--target {}",
        found[0].target, own->target);
  }
  return true;
}

NpuModel npu_model_for(const Options& options) {
  for (const auto& [flag, is_given] : std::initializer_list<std::pair<const char*, bool>>{
           {"--task", !options.tasks.empty() && options.tasks != "1"},
           {"--shape", !options.shapes.empty()},
           {"--signature", !options.signature.empty()},
           {"--inputs", !options.tensors.empty()},
           {"--shard", !options.shard.empty()},
           {"--precision", !options.precision.empty()},
           {"--gpu", !options.gpu.empty()},
           {"--host", !options.host.empty()},
           {"--freestanding", options.freestanding},
           {"--emit", options.emit},
           {"--naive", options.naive},
           {"a second --device", options.devices.size() > 1}}) {
    if (is_given) throw InputError("an NPU's tools take the model whole and as it is; leave {} out", flag);
  }
  if (!delegate_in(options.target).empty() && options.sram_bytes > 0)
    throw InputError("--sram is for Ethos-U and CPUs; a delegate plans its own memory");
  return read_npu_model(options.input);
}

std::string delegate_in(const std::string& target) {
  constexpr std::string_view kPrefix = "delegate:";
  if (!target.starts_with("delegate")) return "";
  if (!target.starts_with(kPrefix) || target == kPrefix)
    throw InputError("--target {} names no delegate; write delegate:PATH, with its path on the device",
                     target);
  return target.substr(kPrefix.size());
}

Vela vela_for(const Options& options, const std::string& target, const NpuModel& model) {
  VelaSetup setup = options.vela;
  setup.accelerator = target;
  setup.cutoff = options.cutoff;
  return {setup, model};
}

std::pair<Board, Device> board_for(const Options& options, const std::string& delegate_path) {
  constexpr double kMostSeconds = 3000;  // An agent ends a request after an hour.
  const double seconds = parse_seconds(options.delegate_timeout, "--delegate-timeout");
  if (seconds < 1 || seconds > kMostSeconds) throw InputError("--delegate-timeout must be from 1s to 50m");
  const TargetChoice cores{.threads = options.threads, .cores = options.cores};
  const Endpoint endpoint = programs_for(options).runners[0];
  Device device = probe_device(endpoint, cores, true);
  device.name = options.device_name;
  const DelegateSetup delegate{delegate_path, options.python, options.threads.value_or(device.cores),
                               static_cast<int>(seconds), options.tolerance};
  return {{endpoint, cores, delegate}, device};
}

}  // namespace hone
