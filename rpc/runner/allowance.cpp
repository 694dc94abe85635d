#include "rpc/runner/allowance.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "rpc/frame.h"
#include "rpc/runner/device.h"
#include "rpc/runner/system_files.h"

namespace hone {
namespace {

constexpr int64_t kUnlimited = INT64_MAX;

// The C libraries disagree on struct rlimit.
int64_t limit_of(int resource) {
  rlimit64 limits{RLIM64_INFINITY, RLIM64_INFINITY};
  syscall(SYS_prlimit64, 0, resource, nullptr, &limits);
  return static_cast<int64_t>(std::min<uint64_t>(limits.rlim_cur, kUnlimited));
}

void lower_limit(int resource, int64_t most) {
  const auto value = static_cast<uint64_t>(std::min(limit_of(resource), most));
  const rlimit64 limits{value, value};
  syscall(SYS_prlimit64, 0, resource, &limits, nullptr);
}

// The folders of this process's control group and of those above it, in both versions' hierarchies. In a
// container only the last may exist.
std::vector<std::string> groups_of(const std::string& controller, const std::string& root) {
  std::vector<std::string> folders;
  for (const std::string& line : split(text_of_file(root + "/proc/self/cgroup"), '\n')) {
    const size_t first = line.find(':') + 1;
    const size_t second = line.find(':', first);
    const std::string controllers = line.substr(first, second - first);
    if (!controllers.empty() && std::ranges::count(split(controllers, ','), controller) == 0) continue;
    std::string folder = root + "/sys/fs/cgroup/" + (controllers.empty() ? "" : controller + "/");
    folders.push_back(folder);
    for (const std::string& name : split(line.substr(second + 1), '/'))
      folders.push_back(folder += name + "/");
  }
  return folders;
}

// Files that a group has cached count as free: they make way.
int64_t left_in_group(const std::string& folder) {
  const auto either = [&](const char* newer, const char* older) {
    return number_in(text_of_file(folder + newer) + text_of_file(folder + older));
  };
  const std::optional<int64_t> limit = either("memory.max", "memory.limit_in_bytes");
  if (!limit) return kUnlimited;
  int64_t used = either("memory.current", "memory.usage_in_bytes").value_or(0);
  const std::string counts = text_of_file(folder + "memory.stat");
  for (const std::string list : {"inactive_file ", "active_file "})
    used -= number_after("total_" + list, counts).value_or(number_after(list, counts).value_or(0));
  return *limit - std::max<int64_t>(used, 0);
}

int64_t left_by_own_limits(const std::string& root) {
  const std::string status = text_of_file(root + "/proc/self/status");
  const auto left = [&](int resource, const char* used_kib) {
    return limit_of(resource) - (number_after(used_kib, status).value_or(0) << 10);
  };
  constexpr int64_t kAddressableBytes = sizeof(void*) == 4 ? int64_t{2} << 30 : kUnlimited;
  return std::min({left(RLIMIT_DATA, "VmData:"), left(RLIMIT_AS, "VmSize:"), kAddressableBytes});
}

}  // namespace

int64_t free_memory_bytes(const std::string& root) {
  const std::string info = text_of_file(root + "/proc/meminfo");
  // Linux has made its own estimate since 3.14.
  const int64_t kib =
      number_after("MemAvailable:", info)
          .value_or(number_after("MemFree:", info).value_or(0) + number_after("Cached:", info).value_or(0));
  if (kib == 0) return 0;
  int64_t bytes = std::min(kib << 10, left_by_own_limits(root));
  for (const std::string& folder : groups_of("memory", root)) bytes = std::min(bytes, left_in_group(folder));
  return std::max<int64_t>(bytes, 1);
}

int64_t affordable_bytes(int64_t wanted) {
  const int64_t free_bytes = free_memory_bytes();
  return free_bytes == 0 ? wanted : std::clamp<int64_t>(free_bytes / 6 >> 20, 1, wanted >> 20) << 20;
}

int64_t thread_bytes() {
  constexpr int64_t kUsualStackBytes = int64_t{8} << 20;
  const int64_t stack_bytes =
      limit_of(RLIMIT_STACK) == kUnlimited ? kUsualStackBytes : limit_of(RLIMIT_STACK);
  return left_by_own_limits("") - stack_bytes < free_memory_bytes() ? stack_bytes : 0;
}

double quota_cores(const std::string& root) {
  double least = INFINITY;
  for (const std::string& folder : groups_of("cpu", root)) {
    // "150000 100000" or "max 100000"; or, in version 1, a file for each, with -1 for no limit.
    const std::vector<std::string> words =
        split(text_of_file(folder + "cpu.max") + text_of_file(folder + "cpu.cfs_quota_us") + " " +
                  text_of_file(folder + "cpu.cfs_period_us"),
              ' ');
    const int64_t quota_us = words.size() == 2 ? number_in(words[0]).value_or(0) : 0;
    if (quota_us > 0)
      least = std::min(least,
                       static_cast<double>(quota_us) / static_cast<double>(number_in(words[1]).value_or(1)));
  }
  return std::isfinite(least) ? least : 0;
}

void limit_resources() {
  lower_limit(RLIMIT_CORE, 0);
  lower_limit(RLIMIT_NOFILE, 4096);
  // Room for a frame, and for the sparse file of 4 GiB with which Mesa stands in for a GPU's memory.
  lower_limit(RLIMIT_FSIZE, int64_t{8} << 30);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  // Android's allocator reserves far more than it uses, as the sanitizers do.
  const std::optional<int64_t> total_kib = number_after("MemTotal:", text_of_file("/proc/meminfo"));
  if (total_kib && !is_android()) lower_limit(RLIMIT_DATA, (*total_kib << 10) / 4 * 3);
#endif
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  const int score = open("/proc/self/oom_score_adj", O_WRONLY);
  write_all(score, "1000", Deadline::max());
  close(score);
}

}  // namespace hone
