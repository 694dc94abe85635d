#include "rpc/child.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>
#include <thread>
#include <utility>

#include "support/error.h"

namespace hone {

namespace {

using Clock = std::chrono::steady_clock;

constexpr int kAfterSignal = 128;
constexpr int kSilent = 124;  // Not even its own watchdog was heard, so the link may be at fault.
constexpr off_t kMostLastWords = 600;
constexpr std::chrono::milliseconds kBetweenQuestions(200);
// A relay closes its streams a moment before it exits with the status that matters.
constexpr std::chrono::milliseconds kToExit(500);

std::string describe(int status, const std::string& last_words) {
  if (status == kSilent || status == kAfterSignal + SIGALRM) return "no answer in time";
  const char* signal = sigabbrev_np(status - kAfterSignal);
  if (status > kAfterSignal && signal != nullptr)
    return fmt::format("ended by SIG{}{}{}", signal, last_words.empty() ? "" : ": ", last_words);
  return last_words.empty() ? fmt::format("exited with status {}", status) : last_words;
}

std::string tail_of(int file) {
  std::string text(kMostLastWords, '\0');
  text.resize(std::max<ssize_t>(
      pread(file, text.data(), text.size(), std::max<off_t>(lseek(file, 0, SEEK_END) - kMostLastWords, 0)),
      0));
  return text;
}

std::string trimmed(std::string text) {
  std::erase(text, '\r');
  text.resize(text.find_last_not_of("\n ") + 1);
  return text.substr(text.size() - std::min<size_t>(text.size(), kMostLastWords));
}

bool has_exited(pid_t process) {
  siginfo_t info{};
  return waitid(P_PID, process, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

}  // namespace

ChildLost::ChildLost(int status, std::string last_words)
    : ProcessLost(describe(status, last_words)), status_(status), last_words_(std::move(last_words)) {}

bool ChildLost::timed_out() const {
  return status_ == kSilent || status_ == kAfterSignal + SIGALRM;
}

bool ChildLost::is_own_fault() const {
  return std::ranges::count(std::array{SIGALRM, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT},
                            status_ - kAfterSignal) > 0;
}

Child::Child(std::vector<std::string> command, Deadline cutoff) : cutoff_(cutoff) {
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
  messages_ = memfd_create("messages", MFD_CLOEXEC);
  posix_spawn_file_actions_adddup2(&actions, messages_, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawnp(&process_, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error != 0) {
    close(ends[0]);
    close(messages_);
    throw Failure("cannot start {}: {}; install it, or check the PATH", command[0],
                  std::generic_category().message(error));
  }
  socket_ = ends[0];
  fcntl(socket_, F_SETFL, O_NONBLOCK);
}

Child::~Child() {
  end();
  close(messages_);
}

int Child::end() {
  if (socket_ < 0) return kAfterSignal + SIGKILL;
  close(std::exchange(socket_, -1));
  // A process that is already dying keeps its own status.
  kill(-process_, SIGKILL);
  int status = 0;
  while (waitpid(process_, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFSIGNALED(status) ? kAfterSignal + WTERMSIG(status) : WEXITSTATUS(status);
}

Deadline Child::deadline_in(std::chrono::milliseconds timeout) const {
  return std::min(Clock::now() + timeout, cutoff_);
}

void Child::hear_out(Deadline deadline) {
  constexpr size_t kMostHeard = size_t{1} << 16;
  for (char next = 0; heard_.size() < kMostHeard && read_exactly(socket_, &next, 1, deadline);)
    heard_ += next;
  while (Clock::now() < deadline && !has_exited(process_))
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

void Child::give_up(bool is_late) {
  if (!is_late) hear_out(Clock::now() + kToExit);
  const int status = end();
  if (is_late && Clock::now() >= cutoff_) throw OutOfTime();

  // Reading a frame's length has taken the farewell's first bytes.
  const std::string_view words = kFarewell.substr(kFarewell.find(' '));
  if (const size_t farewell = heard_.find(words); farewell != std::string::npos) {
    char* rest = nullptr;
    const auto told = static_cast<int>(std::strtol(&heard_[farewell + words.size()], &rest, 10));
    throw ChildLost(told, trimmed(rest + std::strspn(rest, "\r\n")));
  }
  // adb has some of its errors on standard output, and then may exit with 0.
  const std::string messages = trimmed(tail_of(messages_));
  throw ChildLost(is_late ? kSilent : status,
                  messages.empty() || status == 0 ? trimmed(heard_.empty() ? messages : heard_) : messages);
}

std::string Child::exchange(std::string_view request, std::chrono::milliseconds timeout,
                            const std::function<bool()>& is_wanted) {
  if (request.size() > kMaxFrameBytes)
    throw InputError("over 2 GiB of tensors cannot be sent at once; use smaller ones");
  Deadline deadline = deadline_in(timeout);
  for (bool is_open = write_frame(socket_, request, deadline); is_open; deadline = deadline_in(timeout)) {
    while (is_wanted && Clock::now() < deadline && !await_bytes(socket_, Clock::now() + kBetweenQuestions)) {
      if (!is_wanted()) give_up(true);
    }
    std::optional<std::string> response = read_frame(socket_, deadline);
    if (!response) break;
    if (!response->empty()) return *std::move(response);
  }
  give_up(Clock::now() >= deadline);
}

std::string Child::await_line(std::string_view prefix, std::chrono::milliseconds timeout) {
  const Deadline deadline = deadline_in(timeout);
  std::string line;
  for (char next = 0; read_exactly(socket_, &next, 1, deadline);) {
    line += next;
    if (next != '\n') continue;
    if (const size_t start = line.find(prefix); start != std::string::npos) {
      heard_.clear();
      return trimmed(line.substr(start + prefix.size()));
    }
    heard_ = heard_.substr(heard_.size() - std::min<size_t>(heard_.size(), kMostLastWords)) +
             std::exchange(line, {});
  }
  heard_ += line;
  give_up(Clock::now() >= deadline);
}

void Child::send(std::string_view bytes, std::chrono::milliseconds timeout) {
  const Deadline deadline = deadline_in(timeout);
  if (!write_all(socket_, bytes, deadline)) give_up(Clock::now() >= deadline);
}

void Child::finish(std::chrono::milliseconds timeout) {
  const Deadline deadline = deadline_in(timeout);
  shutdown(socket_, SHUT_WR);
  hear_out(deadline);
  siginfo_t info{};
  waitid(P_PID, process_, &info, WEXITED | WNOHANG | WNOWAIT);
  if (info.si_code != CLD_EXITED || info.si_status != 0) give_up(Clock::now() >= deadline);
}

}  // namespace hone
