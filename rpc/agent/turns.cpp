#include "rpc/agent/turns.h"

#include "support/at_exit.h"

namespace hone {

bool Turns::take(const std::function<bool()>& keeps_waiting, const std::function<void()>& action) {
  std::unique_lock lock(mutex_);
  const auto place = queue_.emplace(queue_.end());
  const AtExit leaves([&] {
    if (!lock.owns_lock()) lock.lock();
    queue_.erase(place);
    moved_.notify_all();
  });
  while (!moved_.wait_for(lock, std::chrono::seconds(1), [&] { return queue_.begin() == place; })) {
    lock.unlock();
    if (!keeps_waiting()) return false;
    lock.lock();
  }
  lock.unlock();
  action();
  return true;
}

}  // namespace hone
