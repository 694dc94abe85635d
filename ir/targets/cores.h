// How fast the kinds of CPU cores issue vector code, as far as the choice of a tile depends on it.
#pragma once

#include <string_view>

namespace hone {

// The defaults suit a big core that runs out of order: an x86 since Haswell, or a Cortex-A76 and its kin.
struct CoreProfile {
  std::string_view name = "big";
  double vector_pipes = 2;  // Multiply-adds of whole vectors in a cycle.
  double load_ports = 2;    // Likewise loads.
  double issue_width = 4;
  double accumulate_cycles = 4;  // Between two updates of one accumulator.
  // Then a load of a whole vector takes an issue slot from the multiply-adds, and nothing hides its latency.
  bool is_in_order = false;
};

// For a core's name as Linux or LLVM has it, in any case. Of a device's several cores, the first counts.
CoreProfile core_profile_for(std::string_view cpu_model);

}  // namespace hone
