// A scope guard.
#pragma once

#include <utility>

namespace hone {

// Runs an action when its scope ends, however it ends. The action must not throw.
template <typename Action>
class AtExit {
 public:
  explicit AtExit(Action action) : action_(std::move(action)) {}
  ~AtExit() { action_(); }
  AtExit(const AtExit&) = delete;
  AtExit& operator=(const AtExit&) = delete;

 private:
  Action action_;
};

}  // namespace hone
