#include "tools/cli/offloads.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ostream>

#include "support/output.h"
#include "tools/cli/format.h"

namespace hone {
namespace {

struct Counts {
  std::map<std::string, int64_t> by_target{{std::string(kCpu), 0}};
  int64_t folded = 0;
};

Counts counts_of(const Offloads& offloads) {
  Counts counts;
  for (const Offload& each : offloads.operators)
    ++(each.target.empty() ? counts.folded : counts.by_target[each.target]);
  return counts;
}

bool has_estimates(const Offloads& offloads) {
  return std::ranges::any_of(offloads.operators, [](const Offload& each) { return each.cycles > 0; });
}

Json to_json(const Offloads& offloads) {
  const auto or_null = [](const auto& value, bool is_known) { return is_known ? Json(value) : Json(); };
  const bool is_estimated = has_estimates(offloads);
  Json list = Json::array();
  for (const Offload& each : offloads.operators) {
    list.push_back({{"index", each.layer.number + 1},
                    {"name", each.layer.name},
                    {"op", each.layer.op},
                    {"target", or_null(each.target, !each.target.empty())},
                    {"folded", each.target.empty()},
                    {"task", or_null(each.task, each.task > 0)},
                    {"reason", or_null(each.reason, !each.reason.empty())}});
    if (is_estimated && each.task > 0)
      list.back().update({{"cycles", each.cycles}, {"sram_bytes", each.sram_bytes}});
  }
  const Counts counts = counts_of(offloads);
  Json json{{"total", list.size()},
            {"by_target", counts.by_target},
            {"folded", counts.folded},
            {"crossings", offloads.crossings.count},
            {"crossing_bytes", offloads.crossings.bytes},
            {"operators", list}};
  if (is_estimated) json["basis"] = "estimated";
  return json;
}

std::string on_one_line(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return printable(text);
}

Row row_of(const Offload& each, bool with_estimates) {
  Row row{fmt::format("{:>6}", each.layer.number + 1), on_one_line(each.layer.op),
          each.target.empty() ? "folded" : each.target};
  for (const int64_t figure : {each.cycles, each.sram_bytes}) {
    if (with_estimates) row.push_back(each.task > 0 ? std::to_string(figure) : "");
  }
  row.push_back(on_one_line(each.reason.empty() ? each.layer.name
                                                : fmt::format("{}  [{}]", each.layer.name, each.reason)));
  return row;
}

}  // namespace

std::string summary_of(const Offloads& offloads) {
  const Counts counts = counts_of(offloads);
  std::string text = fmt::format("{} operators:", offloads.operators.size());
  for (const auto& [target, count] : counts.by_target) text += fmt::format(" {} on {},", count, target);
  return text + fmt::format(" {} folded away.\n{} crossings between targets, of {} bytes in all.\n",
                            counts.folded, offloads.crossings.count, offloads.crossings.bytes);
}

std::string to_text(const Offloads& offloads) {
  const bool with_estimates = has_estimates(offloads);
  std::vector<Row> rows{with_estimates ? Row{"", "operator", "target", "cycles", "SRAM, B", "name"}
                                       : Row{"", "operator", "target", "name"}};
  std::optional<int> step;
  for (const Offload& each : offloads.operators) {
    if (!each.target.empty() && std::exchange(step, each.step) != each.step)
      rows.push_back(
          {each.task > 0 ? fmt::format("task {} on {}", each.task, each.target) : "left to the CPU"});
    rows.push_back(row_of(each, with_estimates));
  }
  return summary_of(offloads) + (with_estimates ? "Cycles and SRAM are Vela's estimates.\n\n" : "\n") +
         format_table(with_estimates ? "><<>><" : "><<<", rows);
}

void add_offloads(const Offloads& offloads, const CompileFlags& flags, Printout& printout) {
  const Json& json = printout.json["offloads"] = to_json(offloads);
  const std::string& file = flags.offloads_file;
  if (file == "-") {
    printout.text.insert(0, to_text(offloads) + "\n");
  } else if (!file.empty()) {
    for (const std::string& input : {flags.request.query.source.file, flags.request.query.log})
      require_other_file(file, input);
    write_in_place(file, [&](std::ostream& stream) {
      stream << (file.ends_with(".json") ? to_text(json) : to_text(offloads));
    });
  }
}

}  // namespace hone
