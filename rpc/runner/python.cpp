#include "rpc/runner/python.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <stdexcept>

#include "rpc/frame.h"

namespace hone {
namespace {

constexpr int kNotStarted = 127;
constexpr off_t kMostMessageBytes = 2000;

// Unlike a pipe, it never makes either side wait.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes = {})
      : descriptor_(static_cast<int>(syscall(SYS_memfd_create, "hone", 0))) {
    if (descriptor_ >= 0 && write_all(descriptor_, bytes, Deadline::max()) &&
        lseek(descriptor_, 0, SEEK_SET) == 0)
      return;
    close(descriptor_);
    throw std::runtime_error("there is no memory for the interpreter's input");
  }
  ~MemoryFile() { close(descriptor_); }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;

  void become(int stream) const { dup2(descriptor_, stream); }

  std::string tail(off_t most_bytes) const {
    const off_t size = lseek(descriptor_, 0, SEEK_END);
    std::string bytes(std::clamp<off_t>(size, 0, most_bytes), '\0');
    bytes.resize(
        std::max<ssize_t>(pread(descriptor_, bytes.data(), bytes.size(), size - std::ssize(bytes)), 0));
    return bytes;
  }

 private:
  int descriptor_;
};

}  // namespace

PythonResult run_python(const RunPython& request) {
  const MemoryFile input(request.input);
  const MemoryFile output;
  const MemoryFile messages;
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("cannot start a process");
  if (child == 0) {
    input.become(STDIN_FILENO);
    output.become(STDOUT_FILENO);
    messages.become(STDERR_FILENO);
    // Both outlast exec, so a delegate that hangs never outlives its time or the runner.
    alarm(request.timeout_seconds);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    execlp(request.program.c_str(), request.program.c_str(), "-c", request.script.c_str(), nullptr);
    _exit(kNotStarted);
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  std::string said = messages.tail(kMostMessageBytes);
  return {status != kNotStarted || !said.empty(), status, output.tail(kMaxFrameBytes), std::move(said)};
}

}  // namespace hone
