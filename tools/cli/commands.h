// Each command gives its result in both forms, and main() prints one. Errors are thrown.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "tools/cli/options.h"

namespace hone {

using Json = nlohmann::ordered_json;

constexpr int kExitFailed = 1;
constexpr int kExitBadInput = 2;

// "measured" only if all of these settings' times are.
inline std::string basis_of(const std::vector<Setting>& settings) {
  std::string basis = "measured";
  for (const Setting& setting : settings) {
    if (basis != "estimated" && basis_of(setting.device) != "measured") basis = basis_of(setting.device);
  }
  return basis;
}

struct Result {
  Json json = Json::object();
  std::string text;
  // For a command that has something to show although it failed.
  std::string error;
  int exit_status = 0;
};

// Of something that is no failure, and that the user must not miss.
inline void warn(Result& result, const std::string& warning) {
  result.json["warnings"].push_back(warning);
  result.text += warning + "\n";
}

Result list_tasks(const Options& options);
Result tune_tasks(const Options& given);
Result compile_tasks(const Options& options);
Result run_task(const Options& options);
Result bench_tasks(const Options& options);
Result validate_library(const Options& options);
Result list_operators(const Options& options);
Result list_devices(const Options& options);
Result list_targets(const Options& options);
Result examine_device(const Options& options);
Result show_log(const Options& options);
Result merge_logs(const Options& options);

Result export_log(const Options& options);
Result prune_log(const Options& options);
Result write_report(const Options& options);

// Names may come from anywhere, so bytes that are not UTF-8 are replaced.
inline std::string to_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

inline Json to_json(const Setting& setting) {
  return {{"device", setting.device.name},
          {"target", setting.target},
          {"threads", setting.threads},
          {"accelerator", setting.accelerator}};
}

inline Json to_json(const std::vector<Layer>& layers) {
  Json list = Json::array();
  for (const Layer& layer : layers) list.push_back({{"name", layer.name}, {"op", layer.op}});
  return list;
}

// A time of 0 was not measured.
inline Json if_measured(double ms) {
  return ms > 0 ? Json(ms) : Json();
}

}  // namespace hone
