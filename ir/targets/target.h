// What code is generated for.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hone {

enum class Arch : uint8_t { X86_64, Arm64, Armv7, OpenCL };

// A kind of OpenCL device. Its Isa gives the vectors and registers of one work item.
struct GpuProfile {
  int warp_items = 1;  // That run in lockstep, and whose loads are served together.
  int max_group_items = 256;
  int full_occupancy_registers = 0;  // With more in use, fewer items are resident.
  bool has_local_memory = false;     // That is faster than the cache.
  bool is_cpu = false;
  double max_launch_ms = 0;  // Well short of what its drivers end a job after; 0 if they do not.
};

// An instruction set, with the facts that bound a schedule.
struct Isa {
  std::string_view name;  // For --target and the log.
  Arch arch;
  std::string_view needs;  // The CPU feature that a device must report.
  int vector_bytes;
  int vector_registers;
  bool has_lane_masks;      // Whether a partial vector loads and stores as cheaply as a whole one.
  bool is_android = false;  // Its registers and calling convention differ from Linux's on Arm.

  GpuProfile gpu = {};

  bool is_gpu() const { return arch == Arch::OpenCL; }
  // Where a product can take one factor from a lane, this many neighbouring scalars of a tile are one load;
  // elsewhere 1.
  int factors_in_load() const { return arch == Arch::Arm64 ? 4 : (arch == Arch::Armv7 ? 2 : 1); }
  // Whether one instruction adds four products of bytes to each lane.
  bool has_byte_dots() const { return needs == "vnni" || needs == "dot"; }
  int pointer_bytes() const { return arch == Arch::Armv7 ? 4 : 8; }
};

std::string lower_case(std::string_view text);

// Those of CPUs. The best of each architecture comes first.
std::span<const Isa> known_isas();
std::span<const Isa> gpu_profiles();

// For a text with a name such as "Mali-G52 r1p0", "mali-t860", "Immortalis-G715" or "Mali-LODX" in it.
std::optional<Isa> mali_profile(std::string_view name);

// The profile for a device of this name. `cpu_vector_bytes` is 0 unless it is a CPU.
Isa gpu_profile_for(std::string_view device_name, int cpu_vector_bytes = 0);

// Throws InputError, with the known names, for any other.
Isa isa_named(std::string_view name);

// Whether a device that reports `features` runs this code.
bool can_run(const Isa& isa, const std::vector<std::string>& features);

// The least that a device must report to run a CPU's code.
std::vector<std::string> features_for(const Isa& isa);

// The best instruction set of a CPU that reports `features`. Throws Failure if there is none.
Isa best_isa_for(const std::vector<std::string>& features);

struct Target {
  Isa isa;
  int threads = 1;
  // Of one core. They steer the search and the defaults, never what a given schedule means.
  int64_t l1_bytes = int64_t{32} << 10;
  int64_t l2_bytes = int64_t{512} << 10;
};

constexpr int64_t kCacheLineBytes = 64;

}  // namespace hone
