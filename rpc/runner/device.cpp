#include "rpc/runner/device.h"

#include <sched.h>

#include <fstream>

#include "runtime/cpu.h"

namespace hone {
namespace {

std::vector<int> allowed_cores() {
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  return cores;
}

// Arm kernels give a part number in place of a name.
std::string cpu_model() {
  std::string model = "unknown CPU";
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const size_t value = line.find_first_not_of(": ", line.find(':'));
    if (value == std::string::npos) continue;
    if (line.starts_with("model name")) return line.substr(value);
    if (line.starts_with("CPU part")) model = "Arm part " + line.substr(value);
  }
  return model;
}

int64_t data_cache_bytes(int core, int wanted_level) {
  for (int index = 0;; ++index) {
    const std::string folder =
        "/sys/devices/system/cpu/cpu" + std::to_string(core) + "/cache/index" + std::to_string(index);
    int level = 0;
    std::string type;
    int64_t kibibytes = 0;
    if (!(std::ifstream(folder + "/level") >> level)) return 0;
    std::ifstream(folder + "/type") >> type;
    std::ifstream(folder + "/size") >> kibibytes;
    if (level == wanted_level && type != "Instruction") return kibibytes << 10;
  }
}

}  // namespace

DeviceReport describe_device() {
  const std::vector<int> cores = allowed_cores();
  DeviceReport report{.protocol = kProtocolVersion,
                      .cpu_model = cpu_model(),
                      .cores = static_cast<int>(cores.size()),
                      .l1_bytes = data_cache_bytes(cores.back(), 1),
                      .l2_bytes = data_cache_bytes(cores.back(), 2)};
  for (const char* feature : {"avx2", "avx512", "neon", "sse4"}) {
    if (hone_cpu_has(feature) != 0) report.features.emplace_back(feature);
  }
  return report;
}

// The first cores are the likeliest to serve interrupts.
void pin_to_cores(int count) {
  const std::vector<int> cores = allowed_cores();
  cpu_set_t chosen;
  CPU_ZERO(&chosen);
  for (auto core = cores.rbegin(); core != cores.rend() && count > 0; ++core, --count)
    CPU_SET(*core, &chosen);
  sched_setaffinity(0, sizeof chosen, &chosen);
}

}  // namespace hone
