#include "backends/opencl/panfrost.h"

#include <re2/re2.h>

#include <array>

#include "backends/opencl/shader_listing.h"
#include "support/arithmetic.h"

namespace hone {
namespace {

namespace fs = std::filesystem;

constexpr auto kGpus =
    std::to_array<MesaGpu>({{"mali-g57", "9093", 32}, {"mali-g52", "7212", 24}, {"mali-g72", "6221", 12}});
constexpr const char* kListingFile = "listing";

fs::path root() {
  return programs_folder() / "mali";
}

// The runner sends all that the driver prints to its standard error, which the shell appends to a file.
std::vector<std::string> command_for(const MesaGpu& gpu, const std::string& listing) {
  const fs::path mesa = root() / "mesa";
  const std::string libraries = mesa / "usr/lib/aarch64-linux-gnu";
  return {"sh",
          "-c",
          R"(exec "$@" 2>>"$0")",
          listing,
          "env",
          "-u",
          "HONE_OPENCL_LIBRARY",
          "-u",
          "OCL_ICD_FILENAMES",
          fmt::format("OCL_ICD_VENDORS={}/etc/OpenCL/vendors/rusticl.icd", mesa.string()),
          "RUSTICL_ENABLE=panfrost",
          fmt::format("PAN_GPU_ID={}", gpu.id),
          "BIFROST_MESA_DEBUG=shaderdb,shaders",
          "MESA_SHADER_CACHE_DISABLE=true",
          root() / "qemu/usr/bin/qemu-aarch64",
          "-cpu",
          "cortex-a76",
          "-L",
          mesa,
          "-E",
          fmt::format("LD_PRELOAD={}/libpanfrost_noop_drm_shim.so", libraries),
          "-E",
          "LD_LIBRARY_PATH=" + libraries,
          programs_folder() / "runners/arm64/hone-runner"};
}

// A listing does not name its kernel, so each is built as the only one.
std::string with_only(std::string source, const std::string& kernel) {
  RE2::Replace(&source, fmt::format(R"(__kernel void {}\()", kernel), fmt::format("kernel void {}(", kernel));
  RE2::GlobalReplace(&source, R"((?s)__kernel void .*?\n\}\n)", "");
  return source;
}

}  // namespace

const MesaGpu& mesa_gpu_named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const MesaGpu& gpu : kGpus) {
    if (gpu.name == lower_case(name)) return gpu;
    names.push_back(gpu.name);
  }
  throw InputError("--device mesa://{}: Hone has no model of that GPU; choose from {}", name,
                   fmt::join(names, ", "));
}

const MesaGpu* mesa_gpu_for(const Isa& profile) {
  const auto* found = std::ranges::find(kGpus, profile.name,
                                        [](const MesaGpu& gpu) { return gpu_profile_for(gpu.name).name; });
  return found == kGpus.end() ? nullptr : found;
}

bool Panfrost::is_installed() {
  return fs::exists(root() / "mesa");
}

Panfrost::Panfrost(const MesaGpu& gpu) : gpu_(gpu) {
  if (!is_installed())
    throw InputError("Mesa's compiler is not in {}; `tools/setup --mali` puts it there", root().string());
}

std::string Panfrost::listing_of(const std::string& source) {
  constexpr std::chrono::minutes kLongestBuild(5);
  folder_.write(kListingFile, "");
  try {
    if (!runner_)
      runner_.emplace(command_endpoint("Mesa", command_for(gpu_, folder_.path_of(kListingFile))))
          .call(UseGpu());
    runner_->call(BuildForGpu{source}, kLongestBuild);
  } catch (const ChildLost& lost) {
    runner_.reset();
    throw Failure("Mesa's compiler for {} ended: {}", gpu_.name, lost.what());
  }
  return folder_.read(kListingFile);
}

std::vector<ShaderFigures> Panfrost::figures_of(const GpuCode& code) {
  const int64_t warp_items = gpu_profile_for(gpu_.name).gpu.warp_items;
  std::vector<ShaderFigures> all;
  for (const GpuLaunch& launch : code.run) {
    ShaderFigures& figures =
        all.emplace_back(read_shader_listing(listing_of(with_only(code.source, launch.name)), launch.trips));
    int64_t groups = 1;
    int64_t group_items = 1;
    for (size_t dim = 0; dim < launch.items.size(); ++dim) {
      const int64_t side = launch.group[dim] > 0 ? launch.group[dim] : (dim == 0 ? warp_items : 1);
      groups *= ceil_div(launch.items[dim], side);
      group_items *= side;
    }
    figures.gpu = gpu_.name;
    figures.items = groups * round_up(group_items, warp_items);
  }
  return all;
}

}  // namespace hone
