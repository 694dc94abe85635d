#pragma once

#include <sys/types.h>

#include <chrono>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace hone {

// A child died or had to be ended.
class ChildLost : public std::runtime_error {
 public:
  ChildLost(const std::string& how, bool timed_out) : std::runtime_error(how), timed_out_(timed_out) {}
  bool timed_out() const { return timed_out_; }

 private:
  bool timed_out_;
};

// A process that answers frames on its standard streams. It has a process group of its own, so Ctrl-C does
// not reach it, and it is expected to end when its input does.
class Child {
 public:
  // No shell is involved. Throws Failure if the program cannot start.
  explicit Child(std::vector<std::string> command);
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  // Throws ChildLost, after which the child is gone.
  std::string exchange(std::string_view request, std::chrono::milliseconds timeout);

 private:
  int end();  // Gives the wait status.

  pid_t process_ = 0;
  int socket_ = -1;
};

}  // namespace hone
