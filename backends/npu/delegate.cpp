#include "backends/npu/delegate.h"

#include <re2/re2.h>

#include <nlohmann/json.hpp>
#include <set>

namespace hone {
namespace {

using nlohmann::json;
using Outcome = DelegateAnswer::Outcome;

constexpr int kRounds = 11;
constexpr const char* kScript =
#include "interpret_script.inc"
    ;

std::string input_for(const DelegateSetup& setup, const NpuModel& original,
                      const std::vector<DelegateCandidate>& candidates) {
  json job{{"delegate", setup.path},
           {"threads", setup.threads},
           {"rounds", kRounds},
           {"tolerance", setup.tolerance},
           {"sizes", {original.bytes.size()}}};
  std::string models = original.bytes;
  for (const DelegateCandidate& candidate : candidates) {
    job["options"].push_back(candidate.options);
    job["sizes"].push_back(candidate.model.size());
    models += candidate.model;
  }
  return job.dump(-1, ' ', true, json::error_handler_t::replace) + "\n" + models;
}

DelegateRun run_from(const json& described) {
  DelegateRun run{{}, described.at("first_run_ms"), described.at("error"), described.at("samples_ms")};
  for (const json& part : described.at("parts")) run.parts.push_back({part.at("inputs"), part.at("outputs")});
  return run;
}

}  // namespace

std::string delegate_name(const std::string& path) {
  std::string name;
  RE2::FullMatch(path, R"((?s)(?:.*/)?(?:lib)?([^/]+?)(?:[_-]delegate)?(?:\.so[.\d]*)?)", &name);
  return name.empty() || name == kCpu ? "delegate" : name;
}

DelegateAnswer run_delegate(RunnerClient& runner, const DelegateSetup& setup, const NpuModel& original,
                            const std::vector<DelegateCandidate>& candidates) {
  const PythonResult python = runner.call(
      RunPython{setup.python, kScript, input_for(setup, original, candidates), setup.timeout_seconds},
      std::chrono::seconds(setup.timeout_seconds) + RunnerClient::kUsualTimeout);
  if (!python.has_started)
    throw InputError(
        "the device has no {}, which runs its TFLite interpreter; install it, or name another with --python",
        setup.python);
  const json said = json::parse(python.output, nullptr, false);
  if (python.status != 0 || !said.is_object()) {
    const ChildLost lost(python.status,
                         python.messages.substr(0, python.messages.find_last_not_of('\n') + 1));
    return {lost.timed_out() ? Outcome::TimedOut : Outcome::Crashed, lost.what()};
  }
  if (said.at("status") == "missing")
    throw InputError("on the device, {}", said.at("message").get<std::string>());
  if (said.at("status") != "ok") return {Outcome::Refused, said.at("message")};

  DelegateAnswer answer{.cpu_samples_ms = said.at("runs").back().at("samples_ms")};
  for (size_t k = 0; k < candidates.size(); ++k) answer.runs.push_back(run_from(said.at("runs").at(k)));
  return answer;
}

std::vector<int> parts_by_operator(const Outline& outline, const std::vector<DelegatePart>& parts) {
  std::map<int64_t, const Outline::Operator*> writers;
  for (const Outline::Operator& op : outline.operators) {
    for (const int64_t tensor : op.outputs) writers[tensor] = &op;
  }
  std::vector<int> taken(outline.operators.size());
  for (int number = 0; number < std::ssize(parts); ++number) {
    std::set<int64_t> seen(parts[number].inputs.begin(), parts[number].inputs.end());
    for (std::vector<int64_t> waiting = parts[number].outputs; !waiting.empty();) {
      const int64_t tensor = waiting.back();
      waiting.pop_back();
      if (!seen.insert(tensor).second || !writers.contains(tensor)) continue;
      const Outline::Operator& op = *writers[tensor];
      taken[op.layer.number] = number + 1;
      waiting.insert(waiting.end(), op.inputs.begin(), op.inputs.end());
    }
  }
  return taken;
}

Offloads offloads_to(const std::string& delegate_path, const Outline& outline,
                     const std::vector<int>& part_of_operator) {
  const std::string name = delegate_name(delegate_path);
  Offloads offloads;
  std::vector<bool> is_on_npu;
  for (const Outline::Operator& op : outline.operators) {
    const int part = part_of_operator.at(op.layer.number);
    is_on_npu.push_back(part > 0);
    offloads.operators.push_back(
        part > 0 ? Offload{op.layer, name, part, part}
                 : Offload{op.layer, std::string(kCpu), 0, 0,
                           "the delegate did not take it, and TFLite passes on no reason"});
  }
  offloads.crossings = crossings_in(outline, is_on_npu);
  return offloads;
}

}  // namespace hone
