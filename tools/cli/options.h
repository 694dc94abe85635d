#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/task.h"
#include "tuner/lookup.h"

namespace hone {

// The command line, as typed. Each command reads the fields of its own flags.
struct Options {
  std::string input;  // A task list, a compiled folder or a log.
  std::vector<std::string> tensors;
  std::string output;
  std::string log;
  std::string tasks;
  std::string device;
  std::string device_name;
  std::string records_from;
  std::string target = "cpu";
  std::optional<int> threads;
  std::string time;
  std::optional<int64_t> trials;
  uint64_t seed = 0;
  std::string ranker = "model";
  std::string prefix = "kernels";
  bool require_tuned = false;
  bool json = false;
};

// All of these throw InputError.

// "90s", "10m", "1h30m", "0.5", ...
double parse_seconds(std::string_view text);

// The indices that "3", "1,4" or "2-5" names, rising; each must be in `available`. An empty text names them
// all.
std::vector<int> parse_task_selection(std::string_view text, const std::vector<int>& available);

// The tasks of the input that --task names.
std::vector<ListedTask> selected_tasks(const Options& options);

// The same for commands that work on them: warns of skipped ones, and needs at least one that is not.
std::vector<ListedTask> usable_tasks(const Options& options);

// Makes the folder that -o names, with its parents.
void make_output_folder(const std::string& folder);

TargetChoice target_choice(const Options& options);

// For commands that run code: checks --device, and finds Hone's other programs beside this one.
Programs programs_for(const Options& options);
Programs local_programs();

// From the log where there is one, else from this machine.
ChosenSetting setting_from(const Options& options, const Log* log, const std::vector<ListedTask>& tasks);

}  // namespace hone
