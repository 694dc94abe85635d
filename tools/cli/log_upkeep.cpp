// hone log merge, import, export and prune
#include <fmt/format.h>

#include <fstream>
#include <iostream>

#include "support/output.h"
#include "tools/cli/commands.h"

namespace hone {

Printout merge_command(const MergeRequest& request) {
  const auto [added, trials] = merge_logs(request);
  return {{{"trials", trials}, {"added_trials", added.trials}, {"added_final_rounds", added.final_rounds}},
          fmt::format("Added {} trials and {} final rounds to {}, which now has {} trials.\n", added.trials,
                      added.final_rounds, request.log, trials)};
}

Printout export_command(const ExportFlags& flags) {
  require_other_file(flags.file, flags.log);

  Printout printout;
  RowCounts counts;
  const auto write = [&](const auto& sink) { counts = export_log(flags.log, flags.is_best_only, sink); };
  const auto write_to = [&](std::ostream& stream) {
    write([&](std::string_view line) { stream << line << '\n'; });
  };
  if (!flags.file.empty() && flags.file != "-") {
    write_in_place(flags.file, write_to);
    printout.text = fmt::format("Wrote {} trials and {} final rounds to {}.\n", counts.trials,
                                counts.final_rounds, flags.file);
  } else if (flags.wants_json) {
    write([&](std::string_view line) { printout.json["lines"].push_back(Json::parse(line)); });
  } else {
    // A reader such as a pager may take any time, and must not hold the log's lock meanwhile.
    const WorkFolder folder;
    write_in_place(folder.path_of("export"), write_to);
    if (!(std::cout << std::ifstream(folder.path_of("export")).rdbuf() << std::flush) ||
        std::ferror(stdout) != 0)
      throw Failure("cannot write the export: {}", std::generic_category().message(errno));
  }
  printout.json.update({{"trials", counts.trials}, {"final_rounds", counts.final_rounds}});
  return printout;
}

Printout prune_command(const PruneRequest& request) {
  const auto [removed, trials] = prune_log(request);
  return {{{"trials", trials},
           {"removed_trials", removed.trials},
           {"removed_final_rounds", removed.final_rounds}},
          fmt::format("{} {} trials and {} final rounds; {} has {} trials.\n",
                      request.is_dry_run ? "It would remove" : "Removed", removed.trials,
                      removed.final_rounds, request.log, trials)};
}

}  // namespace hone
