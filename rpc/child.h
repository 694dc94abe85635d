#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "rpc/frame.h"
#include "support/error.h"

namespace hone {

// A child died or had to be ended.
class ChildLost : public ProcessLost {
 public:
  // The status is a shell's: 128 + N after signal N, also where the child only relays to the process that
  // died.
  ChildLost(int status, std::string last_words);

  int status() const { return status_; }
  const std::string& last_words() const { return last_words_; }
  bool timed_out() const;
  // Whether it was what the process ran that ended it, as opposed to a dropped link, a reboot or a kill.
  bool is_own_fault() const;

 private:
  int status_;
  std::string last_words_;
};

// Where a relay has one stream and no exit status, this follows its last frame, with the status, a new line
// and the last words. No frame starts with six bytes that have their high bit set.
constexpr std::string_view kFarewell = "\u2026\u2026 hone-ended ";

// A process that answers frames on its standard streams. It has a process group of its own, so Ctrl-C does
// not reach it, and it is expected to end when its input does. The end of its standard error is kept for
// messages.
class Child {
 public:
  // No shell is involved. Throws Failure if the program cannot start. A wait that reaches `cutoff` ends the
  // child, and throws OutOfTime.
  explicit Child(std::vector<std::string> command, Deadline cutoff = Deadline::max());
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  // All of these throw ChildLost, after which the child is gone.

  // An empty frame from the child starts the time-out again. `is_wanted` is asked now and then, and may end
  // the wait.
  std::string exchange(std::string_view request, std::chrono::milliseconds timeout,
                       const std::function<bool()>& is_wanted = {});

  // For what is said before the frames begin. Passes over lines without the prefix, and gives the rest of the
  // first with it.
  std::string await_line(std::string_view prefix, std::chrono::milliseconds timeout);
  void send(std::string_view bytes, std::chrono::milliseconds timeout);
  // Ends its input, and waits for it to exit with 0.
  void finish(std::chrono::milliseconds timeout);

 private:
  int end();  // Gives the status.
  Deadline deadline_in(std::chrono::milliseconds timeout) const;
  void hear_out(Deadline deadline);
  [[noreturn]] void give_up(bool is_late);

  Deadline cutoff_;
  std::string heard_;  // The end of what it said outside frames, and was not waited for.
  pid_t process_ = 0;
  int socket_ = -1;
  int messages_ = -1;
};

}  // namespace hone
