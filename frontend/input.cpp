#include "frontend/input.h"

#include <re2/re2.h>

#include "frontend/text_file.h"
#include "frontend/tvm/tasks.h"
#include "ir/error.h"
#include "ir/limits.h"
#include "ir/task_parser.h"

namespace hone {

std::vector<ListedTask> load_tasks(const std::filesystem::path& file) {
  if (file.extension() == ".onnx" || file.extension() == ".tflite") {
    throw InputError("{}: this Hone reads task lists, not models; see docs/task-language.md", file.string());
  }
  return tasks_from_bytes(read_input_file(file, kMaxTaskFileBytes), file.string());
}

std::vector<ListedTask> tasks_from_bytes(std::string_view bytes, std::string_view file) {
  static const RE2 own_header(R"((?m)^\s*task\s+(\w+|"[^"]*")\s*(weight\s+\d+\s*)?\{)");
  static const RE2 tvm_input(R"(=\s*PLACEHOLDER\b)");

  const std::string text = decode_text(bytes);
  if (text.find('\0') != std::string::npos)
    throw InputError("{}: this is a binary file; give a task list", file);
  const bool from_tvm = !RE2::PartialMatch(text, own_header) && RE2::PartialMatch(text, tvm_input);
  std::vector<ListedTask> list = from_tvm ? parse_tvm_tasks(text, file) : parse_task_list(text, file);
  if (list.empty()) throw InputError("{}: there is no task in this file; see docs/task-language.md", file);
  return list;
}

}  // namespace hone
