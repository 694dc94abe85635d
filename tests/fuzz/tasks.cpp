// Any bytes must give tasks or an InputError.
#include "frontend/input.h"
#include "ir/text/printer.h"
#include "ir/text/task_parser.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const std::string_view bytes(data, size);
  std::vector<hone::ListedTask> list;
  try {
    list = hone::tasks_from_bytes(bytes, "input");
  } catch (const hone::InputError&) {
    return 0;
  }
  for (const hone::ListedTask& listed : list) {
    if (!listed.task) continue;
    hone::ensure(
        hone::task_key(hone::parse_task(hone::to_text(*listed.task))) == hone::task_key(*listed.task),
        "a task's text must round-trip");
  }
  return 0;
}
