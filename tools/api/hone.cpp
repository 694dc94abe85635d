#include "hone/hone.h"

#include <nlohmann/json.hpp>

#include "support/error.h"
#include "support/work_folder.h"

namespace hone {
namespace {

using nlohmann::json;

constexpr int kExitBadInput = 2;

json run(const Job& job, const std::string& name, const std::vector<std::string>& own_flags = {}) {
  std::vector<std::string> command{job.program, name, "--json"};
  for (const auto& [flag, value] :
       {std::pair("--log=", job.log.string()), std::pair("--device=", job.device),
        std::pair("--target=", job.target),
        std::pair("--threads=", job.threads == 0 ? "" : std::to_string(job.threads))}) {
    if (!value.empty()) command.push_back(flag + value);
  }
  for (const std::vector<std::string>* flags : {&own_flags, &job.flags})
    command.insert(command.end(), flags->begin(), flags->end());
  command.push_back(std::filesystem::current_path() / job.input);

  Finished finished;
  try {
    finished = WorkFolder().run(command, {}, std::filesystem::current_path());
  } catch (const Failure& failure) {
    throw Error(failure.what(), false);
  }
  json result = json::parse(finished.output, nullptr, false);
  if (!result.is_object())
    throw Error(fmt::format("hone ended with status {}: {}", finished.status, finished.messages), false);
  if (finished.status != 0)
    throw Error(result.value("error", finished.messages), finished.status == kExitBadInput);
  return result;
}

template <typename Number>
Number number_in(const json& object, const char* name) {
  const json value = object.value(name, json());
  return value.is_number() ? value.get<Number>() : 0;
}

}  // namespace

TaskListing list_tasks(const Job& job) {
  const json result = run(job, "tasks");
  TaskListing listing{.json = result.dump()};
  for (const json& task : result.at("tasks")) {
    listing.tasks.push_back({task.at("index"), task.at("name"), task.value("key", ""),
                             number_in<int64_t>(task, "weight"), number_in<int64_t>(task, "flops"),
                             task.value("skipped", "")});
  }
  return listing;
}

TuneResult tune(const Job& job, const Budget& budget) {
  std::vector<std::string> flags;
  if (budget.time) flags.push_back(fmt::format("--time={:.3f}s", budget.time->count()));
  if (budget.trials) flags.push_back(fmt::format("--trials={}", *budget.trials));
  const json result = run(job, "tune", flags);
  return {result.at("trials"),
          result.at("seconds"),
          number_in<double>(result, "default_ms"),
          number_in<double>(result, "best_ms"),
          result.at("basis"),
          result.dump()};
}

CompileResult compile(const Job& job, const std::filesystem::path& folder) {
  const json result = run(job, "compile", {"--output=" + folder.string()});
  return {result.at("tuned"), result.at("untuned"), result.dump()};
}

}  // namespace hone
