// Finds the tasks that TVM's auto_scheduler printed among whatever else a file holds.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ir/text/lexer.h"

namespace hone {

// Text from the dump, without the line number or log prefix before it, and with wrapped lines joined.
struct DumpLine {
  std::string text;
  Place place;
};

// One task's text, not yet parsed. `weight` is how often the model runs it.
struct DumpedTask {
  Place place;
  std::string name;  // Empty if the header has none.
  int64_t weight = 1;
  DumpLine key;  // What follows the hash in the workload key; empty if there is none.
  std::vector<DumpLine> statements;
};

// Takes decoded text, and passes over lines that are neither a header nor a statement. `file` must outlive
// the result, whose places refer to it. Throws SyntaxError for a weight out of range.
std::vector<DumpedTask> split_dump(std::string_view text, std::string_view file);

// The dump does not say enough to rebuild a task, which is then listed with this reason and skipped.
class Unrecoverable : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Unrecoverable(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// Where TVM cut a long expression.
constexpr std::string_view kCutMark = "..(OMITTED)..";

}  // namespace hone
