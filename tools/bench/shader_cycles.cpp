// shader-cycles GPU: puts any OpenCL kernels through Mesa's compiler, to set others' beside Hone's. Each line
// of its input is FILE.cl KERNEL ITEMS [TRIPS...], with the trips of the kernel's nested loops, outermost
// first.
#include <cstdio>
#include <iostream>
#include <sstream>

#include "backends/opencl/panfrost.h"
#include "frontend/text_file.h"

namespace hone {
namespace {

void report(Panfrost& compiler, const std::string& line) {
  std::istringstream words(line);
  std::string file;
  GpuLaunch launch{.items = {1, 1, 1}, .group = {0, 0, 0}};
  words >> file >> launch.name >> launch.items[0];
  for (int64_t trips = 0; words >> trips;) launch.trips.push_back(trips);
  const ShaderFigures each = compiler.figures_of({read_input_file(file, kMaxFrameBytes), {}, {launch}}).at(0);
  fmt::print(
      "{} {}: {} registers, {} spills; for each item {:.1f} multiply-add, {:.1f} arithmetic, {:.1f} "
      "load-store and {:.1f} texture cycles; {:.3f} M in all\n",
      file, launch.name, each.registers, each.spills, each.multiply_add_cycles, each.arithmetic_cycles,
      each.load_store_cycles, each.texture_cycles, each.cycles() * static_cast<double>(each.items) / 1e6);
}

}  // namespace
}  // namespace hone

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: shader-cycles GPU < LINES");
  hone::Panfrost compiler(hone::mesa_gpu_named(std::span(argv, argc).back()));
  for (std::string line; std::getline(std::cin, line);) hone::report(compiler, line);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
