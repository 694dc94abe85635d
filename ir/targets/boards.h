// Boards that people own, as far as their makers' data sheets tell how to compile for them.
#pragma once

#include <span>
#include <string_view>

namespace hone {

struct KnownBoard {
  std::string_view name;  // For --target.
  std::string_view title;
  std::string_view chip;  // As the last name in its device tree starts, after the vendor's.
  // Of its fastest cluster, as Linux reports them.
  std::string_view core;
  int cores;
  int l1_kib;
  int l2_kib;
  std::string_view isa;
  std::string_view gpu;  // If it has an OpenCL driver.
};

std::span<const KnownBoard> known_boards();

}  // namespace hone
