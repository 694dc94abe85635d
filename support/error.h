// Hone's three kinds of error. A failed trial is none of them: it is a result, and is logged.
#pragma once

#include <fmt/format.h>

#include <chrono>
#include <stdexcept>
#include <utility>

namespace hone {

// The user's input is at fault (exit status 2). The message gives the place, the cause and the remedy.
class InputError : public std::runtime_error {
 public:
  template <typename... Args>
  explicit InputError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// The input is fine but the work could not be done, as with a full disk (exit status 1).
class Failure : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Failure(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// A process of Hone's ended or stopped answering (exit status 1). rpc/child.h tells how.
class ProcessLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using Deadline = std::chrono::steady_clock::time_point;

// The run's --time is up, and work in flight was abandoned. It says nothing of that work, or of the device.
class OutOfTime : public std::runtime_error {
 public:
  OutOfTime() : std::runtime_error("--time ran out before anything was timed; give it more") {}
};

// Throws std::logic_error unless `holds`: Hone itself is at fault. On in every build.
void ensure(bool holds, const char* what);

[[noreturn]] void bug(const char* what);

}  // namespace hone
