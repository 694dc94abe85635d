// The queue in which an agent's clients wait for the device.
#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>

namespace hone {

// Lets one request at a time use the device, in the order of arrival. Any thread may call it, and neither
// callback runs under its lock.
class Turns {
 public:
  // Runs `action` when its turn comes. Until then `keeps_waiting` is asked about every second; if it says no,
  // this gives false.
  bool take(const std::function<bool()>& keeps_waiting, const std::function<void()>& action);

 private:
  std::mutex mutex_;
  std::condition_variable moved_;
  std::list<int> queue_;  // Only the positions matter. The front has the device.
};

}  // namespace hone
