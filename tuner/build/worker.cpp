#include "tuner/build/worker.h"

#include <sys/resource.h>
#include <unistd.h>

#include "rpc/frame.h"

namespace hone {

void serve_builds(const std::function<Built(const BuildJob&)>& builder) {
  // If the tuner is killed, a build that hangs must still end.
  constexpr unsigned kLongestBuildSeconds = 15 * 60;
  const rlimit no_core_files{};
  setrlimit(RLIMIT_CORE, &no_core_files);
  // Whatever a library prints must not get between the frames.
  const int answers = dup(STDOUT_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);

  while (const std::optional<std::string> frame = read_frame(STDIN_FILENO)) {
    alarm(kLongestBuildSeconds);
    Built built;
    try {
      built = builder(decode<BuildJob>(*frame));
    } catch (const std::exception& error) {
      built.error = error.what();
    }
    alarm(0);
    if (!write_frame(answers, encode(built))) return;
  }
}

}  // namespace hone
