#include "rpc/child.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>
#include <utility>

#include "ir/error.h"
#include "rpc/frame.h"

namespace hone {

Child::Child(std::vector<std::string> command) {
  std::signal(SIGPIPE, SIG_IGN);
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Failure("cannot make a socket pair: {}", std::generic_category().message(errno));
  }
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error = posix_spawnp(&process_, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error != 0) {
    close(ends[0]);
    throw Failure("cannot start {}: {}; tools/setup builds it", command[0],
                  std::generic_category().message(error));
  }
  socket_ = ends[0];
}

Child::~Child() {
  end();
}

int Child::end() {
  int status = 0;
  if (socket_ < 0) return status;
  close(std::exchange(socket_, -1));
  // A process that is already dying keeps its own status.
  kill(-process_, SIGKILL);
  while (waitpid(process_, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

std::string Child::exchange(std::string_view request, std::chrono::milliseconds timeout) {
  if (request.size() > kMaxFrameBytes)
    throw InputError("over 2 GiB of tensors cannot be sent at once; use smaller ones");
  const Deadline deadline = std::chrono::steady_clock::now() + timeout;
  if (write_frame(socket_, request)) {
    if (std::optional<std::string> response = read_frame(socket_, deadline)) return *std::move(response);
  }
  const bool is_late = std::chrono::steady_clock::now() >= deadline;
  const int status = end();
  if (is_late || (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM))
    throw ChildLost("no answer in time", true);
  if (WIFSIGNALED(status))
    throw ChildLost(fmt::format("ended by SIG{}", sigabbrev_np(WTERMSIG(status))), false);
  throw ChildLost(fmt::format("exited with status {}", WEXITSTATUS(status)), false);
}

}  // namespace hone
