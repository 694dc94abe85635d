// hone-runner: loads, checks and times generated code for the host at the other end of its standard streams.

#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <exception>

#include "rpc/frame.h"
#include "rpc/runner/device.h"
#include "rpc/runner/session.h"

namespace {

// SIGALRM ends the process, whatever a kernel is doing.
void end_after(int64_t ms) {
  const itimerval timer{.it_value = {.tv_sec = static_cast<time_t>(ms / 1000),
                                     .tv_usec = static_cast<suseconds_t>(ms % 1000 * 1000)}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

hone::Response respond(hone::Session& session, const std::string& frame) {
  try {
    const auto request = hone::decode<hone::Request>(frame);
    end_after(request.timeout_ms);
    std::string body = session.answer(request);
    if (body.size() > hone::kMaxFrameBytes - 16)
      return {.error = "the outputs take over 2 GiB, more than one message holds"};
    return {.body = std::move(body), .notices = session.take_notices()};
  } catch (const std::exception& error) {
    return {.error = error.what()};
  }
}

}  // namespace

int main(int argc, char** /*argv*/) {
  if (argc > 1 || isatty(STDIN_FILENO) != 0) {
    std::fputs("hone-runner takes no arguments: hone starts it and talks to it on its standard streams.\n",
               stderr);
    return 2;
  }
  std::signal(SIGALRM, SIG_DFL);
  hone::limit_resources();

  // Whatever a driver prints must not get between the frames.
  const int answers = dup(STDOUT_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);

  hone::Session session;
  while (const auto frame = hone::read_frame(STDIN_FILENO)) {
    const hone::Response response = respond(session, *frame);
    end_after(0);
    if (!hone::write_frame(answers, hone::encode(response))) break;
  }
  return 0;
}
