// The `hone` command: how results and errors are printed.
#include <algorithm>
#include <cstdio>
#include <span>

#include "rpc/child.h"
#include "support/error.h"
#include "tools/cli/command_line.h"
#include "tools/cli/format.h"
#include "tools/cli/interrupts.h"
#include "tuner/build/worker.h"

namespace hone {
namespace {

int run_command(std::span<char*> arguments) {
  const bool wants_json = std::ranges::count(arguments, std::string_view("--json")) > 0;
  Result result;
  try {
    const std::function<Result()> command = parse_command_line(arguments);
    if (!command) return 0;
    result = command();
  } catch (const InputError& error) {
    result = {.error = error.what(), .exit_status = kExitBadInput};
  } catch (const ChildLost& lost) {
    result = {.error = fmt::format("the runner was lost: {}", lost.what()), .exit_status = kExitFailed};
  } catch (const Json::exception& error) {
    result = {.error = fmt::format("a record is damaged ({}); restore a copy of the log, or tune again",
                                   error.what()),
              .exit_status = kExitBadInput};
  } catch (const std::exception& error) {
    result = {.error = error.what(), .exit_status = kExitFailed};
  }
  if (!result.error.empty()) result.json["error"] = result.error;
  const std::string output = wants_json ? to_text(result.json) : printable(result.text);
  const bool is_written = std::fputs(output.c_str(), stdout) >= 0 && std::fflush(stdout) == 0;
  if (!result.error.empty()) fmt::print(stderr, "hone: {}\n", printable(result.error));
  return is_written ? result.exit_status : kExitFailed;
}

}  // namespace
}  // namespace hone

int main(int argc, char** argv) try {
  if (argc == 2 && std::string_view(argv[1]) == "build-worker") {
    hone::serve_builds();
    return 0;
  }
  if (argc > 2 && std::string_view(argv[1]) == hone::kTidyUp) hone::tidy_up({argv + 2, argv + argc});
  hone::handle_interrupts();
  return hone::run_command({argv, static_cast<size_t>(argc)});
} catch (const std::exception& error) {
  std::fprintf(stderr, "hone: %s\n", error.what());
  return hone::kExitFailed;
}
