#include "tuner/search/context.h"

#include <fstream>

namespace hone {

std::unique_lock<std::mutex> SearchContext::occupy(const std::string& boot) {
  std::mutex& machine = machines[boot];
  return waiting([&] { return std::unique_lock(machine); });
}

std::vector<Kernel> SearchContext::build(const std::vector<BuildJob>& jobs) {
  const std::unique_lock host = occupy(host_boot());
  std::vector<Kernel> kernels;
  for (Built& built : waiting([&] { return builders.build_all(jobs, build_timeout); }))
    kernels.push_back(std::make_shared<const Built>(std::move(built)));
  return kernels;
}

std::string host_boot() {
  std::string id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id;
}

}  // namespace hone
