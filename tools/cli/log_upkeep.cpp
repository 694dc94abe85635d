// hone log merge, import, export and prune
#include <fmt/format.h>

#include <fstream>
#include <iostream>

#include "support/error.h"
#include "support/output.h"
#include "tools/cli/commands.h"
#include "tuner/lookup/log_file.h"

namespace hone {
namespace {

namespace fs = std::filesystem;

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code missing;
  return fs::equivalent(a, b, missing);
}

}  // namespace

// Every input is opened first, so that a bad one leaves the log as it was.
Result merge_logs(const Options& options) {
  std::vector<Log> others;
  for (const std::string& file : options.logs) {
    if (is_same_file(file, options.input)) continue;
    others.push_back(file == "-" ? read_export(std::cin, "standard input") : read_log(file));
  }
  Log log(options.input, Log::Mode::Write);
  const RowCounts added = log.merge(others);
  const int64_t trials = log.total_trials();
  return {{{"trials", trials}, {"added_trials", added.trials}, {"added_final_rounds", added.final_rounds}},
          fmt::format("Added {} trials and {} final rounds to {}, which now has {} trials.\n", added.trials,
                      added.final_rounds, options.input, trials)};
}

Result export_log(const Options& options) {
  require_other_file(options.output, options.input);
  const Log log = read_log(options.input);
  Result result;
  RowCounts counts;
  const auto write = [&](const LineSink& sink) {
    counts = log.export_lines(options.best_only ? Log::Extent::BestOnly : Log::Extent::Whole, sink);
  };
  const auto write_to = [&](std::ostream& stream) {
    write([&](std::string_view line) { stream << line << '\n'; });
  };
  if (!options.output.empty() && options.output != "-") {
    write_in_place(options.output, write_to);
    result.text = fmt::format("Wrote {} trials and {} final rounds to {}.\n", counts.trials,
                              counts.final_rounds, options.output);
  } else if (options.json) {
    write([&](std::string_view line) { result.json["lines"].push_back(Json::parse(line)); });
  } else {
    // A reader such as a pager may take any time, and must not hold the log's lock meanwhile.
    const WorkFolder folder;
    write_in_place(folder.path_of("export"), write_to);
    if (!(std::cout << std::ifstream(folder.path_of("export")).rdbuf() << std::flush) ||
        std::ferror(stdout) != 0)
      throw Failure("cannot write the export: {}", std::generic_category().message(errno));
  }
  result.json.update({{"trials", counts.trials}, {"final_rounds", counts.final_rounds}});
  return result;
}

Result prune_log(const Options& options) {
  Pruning pruning{.trials_kept = options.trials_kept, .is_dry_run = options.dry_run};
  const std::vector<Setting> settings = Log(options.input, Log::Mode::Read).settings();
  for (const std::string& name : options.dropped_devices)
    pruning.devices_dropped.push_back(device_named(settings, name));
  Log log(options.input, Log::Mode::Write);
  const RowCounts removed = log.prune(pruning);
  const int64_t trials = log.total_trials();
  return {{{"trials", trials},
           {"removed_trials", removed.trials},
           {"removed_final_rounds", removed.final_rounds}},
          fmt::format("{} {} trials and {} final rounds; {} has {} trials.\n",
                      options.dry_run ? "It would remove" : "Removed", removed.trials, removed.final_rounds,
                      options.input, trials)};
}

}  // namespace hone
