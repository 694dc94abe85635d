#pragma once

#include <cstdint>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/input.h"
#include "ir/task.h"
#include "npu/vela.h"
#include "tuner/build/cache.h"
#include "tuner/lookup/lookup.h"

namespace hone {

// The command line, as typed. Each command reads the fields of its own flags.
struct Options {
  std::string input;   // A model, a task list or a log.
  std::string folder;  // That `compile` wrote.
  std::vector<std::string> tensors;
  std::vector<std::string> expected;
  std::vector<std::string> shapes;
  std::vector<std::string> logs;  // To add to one.
  std::string output;
  std::string log;
  std::string tasks;
  std::vector<std::string> devices;
  std::string cores;
  std::string credentials;
  std::string patience = "3m";
  std::string device_name;
  std::string records_from;
  std::string target;
  std::string gpu;
  std::string host;
  std::string precision;
  std::optional<double> max_launch_ms;
  int64_t sram_bytes = 0;
  std::optional<int> threads;
  std::string time;
  std::optional<int64_t> trials;
  uint64_t seed = 0;
  std::string ranker = "model";
  std::string shard;
  std::optional<std::string> prefix;
  std::string dump_offloads;
  std::string cache;
  bool no_cache = false;
  bool freestanding = false;
  bool emit = false;
  bool naive = false;
  bool layers = false;
  bool require_tuned = false;
  bool retime = false;
  bool json = false;

  VelaSetup vela;
  std::string delegate;
  std::vector<std::string> delegate_options;
  std::string python = "python3";
  std::string delegate_timeout = "30m";
  double tolerance = 0.01;

  std::vector<std::string> dropped_devices;
  int64_t trials_kept = 32;
  bool best_only = false;
  bool dry_run = false;
  std::string signature;
  bool builds_library = false;
  Deadline cutoff = Deadline::max();  // What --time makes of every wait.
};

// All of these throw InputError.

// "90s", "10m", "1h30m", "0.5", ...
double parse_seconds(std::string_view text, std::string_view flag = "--time");

// The indices that "3", "1,4" or "2-5" names, rising; each must be in `available`. An empty text names them
// all.
std::vector<int> parse_task_selection(std::string_view text, const std::vector<int>& available);

void keep_selected(std::vector<ListedTask>& tasks, std::string_view selection);

// What --shape says.
InputShapes parse_shapes(const std::vector<std::string>& arguments);

// The tasks of the input that --task names. Only without that flag does a model stay one.
Workload selected_workload(const Options& options, Edition edition = Edition::Latest);

// The same for commands that work on them: warns of skipped ones, and needs at least one that is not.
Workload usable_workload(Options options);

// What --log names, if anything, for reading.
std::optional<Log> log_for(const Options& options);

BuildCache cache_for(const Options& options);

TargetChoice target_choice(const Options& options);

// The devices that --device gives the addresses of, or this machine. One that runs programs of two sizes gets
// the runner for `cpu`, or for the CPU that --target names.
Programs programs_for(const Options& options, std::optional<Isa> cpu = std::nullopt);

// From the log where there is one, else from this machine.
ChosenSetting setting_from(const Options& options, const Log* log, const std::vector<ListedTask>& tasks);

}  // namespace hone
