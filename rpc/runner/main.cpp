// hone-runner: loads, checks and times generated code for the host at the other end of its standard streams.

#include <asm/termbits.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <exception>

#include "rpc/frame.h"
#include "rpc/runner/allowance.h"
#include "rpc/runner/session.h"

namespace {

// SIGALRM ends the process, whatever a kernel is doing.
void end_after(int64_t ms) {
  const itimerval timer{.it_value = {.tv_sec = static_cast<time_t>(ms / 1000),
                                     .tv_usec = static_cast<suseconds_t>(ms % 1000 * 1000)}};
  syscall(SYS_setitimer, ITIMER_REAL, &timer, nullptr);
}

hone::Response respond(hone::Session& session, std::string frame) {
  try {
    // A request may hold a model's weights, so the frame is let go.
    const auto request = hone::decode<hone::Request>(std::string(std::move(frame)));
    end_after(request.timeout_ms);
    std::string body = session.answer(request);
    if (body.size() > hone::kMaxFrameBytes - 16)
      return {.error = "the outputs take over 2 GiB, more than one message holds"};
    return {.body = std::move(body), .notices = session.take_notices()};
  } catch (const std::bad_alloc&) {
    return {.error = "the device is out of memory"};
  } catch (const std::exception& error) {
    return {.error = error.what()};
  }
}

// An adbd without shell_v2 offers only a terminal, which would echo bytes, change them and act on them.
bool make_terminal_transparent() {
  termios modes{};
  if (ioctl(STDIN_FILENO, TCGETS, &modes) != 0) return false;
  modes.c_iflag = modes.c_oflag = modes.c_lflag = 0;
  modes.c_cflag = (modes.c_cflag & ~(CSIZE | PARENB)) | CS8;
  modes.c_cc[VMIN] = 1;
  modes.c_cc[VTIME] = 0;
  return ioctl(STDIN_FILENO, TCSETS, &modes) == 0 && dprintf(STDOUT_FILENO, "hone-ready\n") > 0;
}

}  // namespace

int main(int argc, char** argv) {
  const bool is_on_terminal = argc == 2 && std::string_view(argv[1]) == "--terminal";
  if (is_on_terminal ? !make_terminal_transparent() : argc > 1 || isatty(STDIN_FILENO) != 0) {
    dprintf(STDERR_FILENO,
            "hone-runner takes no arguments: hone starts it and talks to it on its standard streams.\n");
    return 2;
  }
  std::signal(SIGALRM, SIG_DFL);
  hone::limit_resources();
  // Whatever a driver prints must not get between the frames.
  const int answers = dup(STDOUT_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);

  hone::Session session;
  while (std::optional<std::string> frame = hone::read_frame(STDIN_FILENO)) {
    const hone::Response response = respond(session, *std::move(frame));
    end_after(0);
    if (!hone::write_frame(answers, hone::encode(response))) break;
  }
  _exit(0);  // Some drivers crash or hang in their destructors.
}
