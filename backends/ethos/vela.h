// Arm's compiler for Ethos-U, run as a program. Every figure from it is an estimate.
#pragma once

#include <string>
#include <vector>

#include "backends/npu/model.h"
#include "requests/query.h"
#include "rpc/frame.h"

namespace hone {

constexpr std::string_view kEthosU = "ethos-u";  // The target in reports, and the operator that Vela writes.

// What describes the board, and so is not searched.
struct VelaSetup : VelaFlags {
  std::string accelerator;
  Deadline cutoff = Deadline::max();  // A run of Vela that reaches it throws OutOfTime.
};

// What is searched. An empty field is left to Vela.
struct VelaOptions {
  std::string memory_mode;
  std::string optimise;
  int64_t arena_cache_bytes = 0;
  std::string allocator;
};

// As Vela's own flags, such as "--optimise Size".
std::string to_text(const VelaOptions& options);

// Nothing if the text has any other flag, as when a later Hone wrote it.
std::optional<VelaOptions> parse_vela_options(const std::string& text);

struct VelaResult {
  std::string error;  // Empty on success.
  std::string deployable;
  Offloads offloads;
  int64_t cpu_operators = 0;
  int64_t flops = 0;
  // Of the NPU alone: operators on the CPU count for nothing.
  int64_t cycles = 0;
  double ms = 0;
  int64_t sram_bytes = 0;  // With the weights, where the memory mode puts them there.
  int64_t dram_bytes = 0;
  int64_t flash_bytes = 0;
  std::string system_config;
  std::string memory_mode;
};

class Vela {
 public:
  // Throws InputError if Vela is missing, or the setup or the model is not for it. `model` must outlive it.
  Vela(VelaSetup setup, const NpuModel& model);

  const VelaSetup& setup() const { return setup_; }
  const std::string& version() const { return version_; }
  const VelaResult& defaults() const { return defaults_; }

  // The flags with which Vela, run by hand, gives the same result.
  std::vector<std::string> flags_for(VelaOptions options) const;
  VelaResult compile(const VelaOptions& options) const;

 private:
  VelaSetup setup_;
  const NpuModel& model_;
  std::string version_;
  VelaResult defaults_;
};

}  // namespace hone
