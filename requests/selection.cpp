#include "requests/selection.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "support/error.h"

namespace hone {

std::vector<int> parse_task_selection(std::string_view text, const std::vector<int>& available) {
  if (text.empty()) return available;
  static const RE2 item(R"(\s*(\d+)\s*(?:-\s*(\d+)\s*)?(?:,|$))");
  std::set<int> chosen;
  for (re2::StringPiece rest(text.data(), text.size()); !rest.empty();) {
    int first = 0;
    std::string last_text;
    const bool parses = RE2::Consume(&rest, item, &first, &last_text);
    int last = first;
    if (!parses || (!last_text.empty() && !RE2::FullMatch(last_text, "(.*)", &last)) || last < first) {
      throw InputError("--task '{}' is no list of tasks; write 3, 1,4 or 2-5", text);
    }
    for (const int end : {first, last}) {
      if (std::ranges::binary_search(available, end)) continue;
      const bool has_gaps = available.back() - available.front() + 1 > std::ssize(available);
      throw InputError("--task {}: there is no task {}; choose from {}", text, end,
                       has_gaps ? fmt::to_string(fmt::join(available, ", "))
                                : fmt::format("{} to {}", available.front(), available.back()));
    }
    chosen.insert(std::ranges::lower_bound(available, first), std::ranges::upper_bound(available, last));
  }
  return {chosen.begin(), chosen.end()};
}

void keep_selected(std::vector<ListedTask>& tasks, std::string_view selection) {
  std::vector<int> indices(tasks.size());
  std::ranges::transform(tasks, indices.begin(), &ListedTask::index);
  const std::vector<int> chosen = parse_task_selection(selection, indices);
  std::erase_if(tasks,
                [&](const ListedTask& listed) { return !std::ranges::binary_search(chosen, listed.index); });
}

}  // namespace hone
