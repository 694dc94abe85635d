#include "rpc/runner/device.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <stdexcept>

#include "rpc/frame.h"
#include "runtime/cpu.h"

namespace hone {
namespace {

using Facts = std::map<std::string, std::string>;

template <typename Value>
Value first_in(const std::string& file) {
  Value value{};
  std::ifstream(file) >> value;
  return value;
}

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

// What /proc/cpuinfo says of a core, and what it says only of others or of all.
Facts facts_of(int core, const std::string& root) {
  Facts facts;
  std::ifstream info(root + "/proc/cpuinfo");
  bool is_own = false;
  for (std::string line; std::getline(info, line);) {
    const size_t colon = line.find(':');
    const size_t start = line.find_first_not_of(": ", colon);
    if (start == std::string::npos) continue;
    const std::string key = line.substr(0, line.find_last_not_of(": \t", colon) + 1);
    if (key == "processor") is_own = line.substr(start) == std::to_string(core);
    if (is_own || !facts.contains(key)) facts[key] = line.substr(start);
  }
  return facts;
}

// Arm kernels give numbers in place of a name. A core that is missing here is known by them.
std::string model_of(Facts facts) {
  if (!facts.contains("CPU part")) return facts.contains("model name") ? facts["model name"] : "unknown CPU";
  const Facts names{
      {"0xc07", "Cortex-A7"},   {"0xc09", "Cortex-A9"},   {"0xc0f", "Cortex-A15"},  {"0xd03", "Cortex-A53"},
      {"0xd04", "Cortex-A35"},  {"0xd05", "Cortex-A55"},  {"0xd07", "Cortex-A57"},  {"0xd08", "Cortex-A72"},
      {"0xd09", "Cortex-A73"},  {"0xd0a", "Cortex-A75"},  {"0xd0b", "Cortex-A76"},  {"0xd0c", "Neoverse-N1"},
      {"0xd0d", "Cortex-A77"},  {"0xd40", "Neoverse-V1"}, {"0xd41", "Cortex-A78"},  {"0xd44", "Cortex-X1"},
      {"0xd46", "Cortex-A510"}, {"0xd47", "Cortex-A710"}, {"0xd48", "Cortex-X2"},   {"0xd49", "Neoverse-N2"},
      {"0xd4d", "Cortex-A715"}, {"0xd4e", "Cortex-X3"},   {"0xd4f", "Neoverse-V2"}, {"0xd80", "Cortex-A520"},
      {"0xd81", "Cortex-A720"}, {"0xd82", "Cortex-X4"}};
  const auto known = names.find(facts["CPU part"]);
  return known != names.end() && facts["CPU implementer"] == "0x41"
             ? known->second
             : "Arm " + facts["CPU implementer"] + " " + facts["CPU part"];
}

int64_t data_cache_bytes(const std::string& core_folder, int wanted_level) {
  for (int index = 0;; ++index) {
    const std::string folder = core_folder + "/cache/index" + std::to_string(index);
    const int level = first_in<int>(folder + "/level");
    if (level == 0) return 0;
    if (level == wanted_level && first_in<std::string>(folder + "/type") != "Instruction")
      return first_in<int64_t>(folder + "/size") << 10;
  }
}

// Intel lists its efficiency cores as ranges, such as "8-15,20".
bool is_efficiency_core(int core, const std::string& root) {
  std::ifstream list(root + "/sys/devices/cpu_atom/cpus");
  for (int first = 0; list >> first;) {
    int last = first;
    if (list.get() == '-') (list >> last).get();
    if (first <= core && core <= last) return true;
  }
  return false;
}

// The last name in the device tree's list is the chip's.
std::string chip_name() {
  std::string chip;
  std::ifstream names("/proc/device-tree/compatible");
  for (std::string name; std::getline(names, name, '\0');) chip = name;
  return chip.empty() ? facts_of(0, "")["Hardware"] : chip;
}

// Under qemu-user the system's files describe another architecture. A whole emulated machine gives itself
// away by name.
bool is_emulated() {
  Facts facts = facts_of(0, "");
#ifdef __x86_64__
  return !facts.contains("vendor_id") || facts["model name"].starts_with("QEMU TCG");
#else
  const auto host = first_in<std::string>("/sys/devices/system/cpu/modalias");
  return !facts.contains("CPU implementer") || facts["CPU implementer"] == "0x00" ||
         host.starts_with("cpu:type:x86");
#endif
}

}  // namespace

std::vector<Cluster> clusters_of(const std::vector<int>& cores, const std::string& root) {
  std::map<std::tuple<int64_t, int64_t, std::string>, Cluster, std::greater<>> fastest_first;
  for (const int core : cores) {
    const std::string folder = root + "/sys/devices/system/cpu/cpu" + std::to_string(core);
    const Facts facts = facts_of(core, root);
    const bool is_efficient = is_efficiency_core(core, root);
    const Cluster own{model_of(facts) + (is_efficient ? " E-core" : ""),
                      {},
                      first_in<int64_t>(folder + "/cpufreq/cpuinfo_max_freq"),
                      data_cache_bytes(folder, 1),
                      data_cache_bytes(folder, 2)};
    // Equal x86 cores differ a little in their top speed, which makes no cluster.
    const bool is_arm = facts.contains("CPU part");
    const std::tuple rank(
        is_arm ? first_in<int64_t>(folder + "/cpu_capacity") : -static_cast<int64_t>(is_efficient),
        is_arm ? own.max_khz : 0, own.cpu_model);
    fastest_first.try_emplace(rank, own).first->second.cores.push_back(core);
  }
  std::vector<Cluster> clusters;
  for (const auto& [rank, cluster] : fastest_first) {
    // Pairs of equal cores are often rated a few percent apart.
    if (clusters.empty() || clusters.back().cpu_model != cluster.cpu_model ||
        cluster.max_khz < clusters.back().max_khz * 9 / 10) {
      clusters.push_back(cluster);
    } else {
      std::vector<int>& joined = clusters.back().cores;
      joined.insert(joined.end(), cluster.cores.begin(), cluster.cores.end());
      std::ranges::sort(joined);
    }
  }
  return clusters;
}

DeviceReport describe_device() {
  utsname system{};
  uname(&system);
  DeviceReport report{.protocol = kProtocolVersion,
                      .clusters = clusters_of(allowed_cores(), ""),
                      .chip = chip_name(),
                      .system = std::string(system.sysname) + " " + system.release,
                      .is_emulated = is_emulated(),
                      .boot = first_in<std::string>("/proc/sys/kernel/random/boot_id")};
  for (const char* feature : {"avx2", "avx512", "dot", "neon", "neon32", "sse4", "vnni"}) {
    if (hone_cpu_has(feature) != 0) report.features.emplace_back(feature);
  }
#ifdef __ANDROID__
  report.features.emplace_back("android");
  report.system = "Android, " + report.system;
#endif
  return report;
}

void pin_to_cores(const std::vector<int>& cores) {
  cpu_set_t chosen;
  CPU_ZERO(&chosen);
  for (const int core : cores) CPU_SET(core, &chosen);
  if (!cores.empty() && sched_setaffinity(0, sizeof chosen, &chosen) != 0)
    throw std::runtime_error("the system does not allow those cores; choose others with --cores");
}

void limit_resources() {
  const auto limit = [](auto resource, uint64_t most) {
    rlimit limits{};
    getrlimit(resource, &limits);
    limits.rlim_cur = limits.rlim_max = std::min<uint64_t>(limits.rlim_cur, most);
    setrlimit(resource, &limits);
  };
  limit(RLIMIT_CORE, 0);
  limit(RLIMIT_NOFILE, 4096);
  limit(RLIMIT_FSIZE, kMaxFrameBytes);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__ANDROID__)  // These reserve far more than they use.
  limit(RLIMIT_DATA, static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE) / 4 * 3);
#endif
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  std::ofstream("/proc/self/oom_score_adj") << 1000;
}

}  // namespace hone
