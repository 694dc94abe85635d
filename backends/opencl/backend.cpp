#include "backends/opencl/backend.h"

#include <algorithm>

#include "backends/opencl/launches.h"
#include "backends/opencl/library_source.h"
#include "backends/opencl/panfrost.h"
#include "codegen/opencl/kernel.h"

namespace hone {
namespace {

constexpr std::string_view kDeclarations = R"(
/* This library runs on an OpenCL device, so the threads and any arena given to {prefix}_create are not used. That call
   takes the first GPU, keeps the built kernels in the user's cache folder, and writes messages to standard error. Here:
   - `device` is a part of a device's name, or null;
   - `cache_folder` is a folder for the driver's binaries, "" for none, or null for the user's. On Android, give one;
   - `listener` may be null. It and `context` are used until the instance is destroyed. */
hone_status {prefix}_create_on(const char* device, const char* cache_folder, hone_listener listener, void* context,
                               {prefix}_instance** created);

/* The time of the latest call's kernels, by the device's own clock. */
double {prefix}_device_ms(const {prefix}_instance* instance);

/* For debugging: copies bytes of the arena on the device. manifest.json says where a model's tensors lie. */
hone_status {prefix}_read_arena({prefix}_instance* instance, uint64_t offset_bytes, uint64_t bytes, void* to);
)";

constexpr std::string_view kModelDeclarations = R"(
/* A run without copies, where the device shares the CPU's memory: fill each input through the pointer that the first
   gives, call the second, and read each output through the third. Floats are held as the precision has them. An
   input's pointer lasts until the run, and an output's until an input is mapped or the next run starts. */
hone_status {prefix}_map_input({prefix}_instance* instance, int32_t index, void** data);
hone_status {prefix}_run_mapped({prefix}_instance* instance);
hone_status {prefix}_map_output({prefix}_instance* instance, int32_t index, const void** data);
)";

// Oclgrind interprets kernels, and checks each access.
bool is_simulator(const std::string& gpu) {
  return gpu.starts_with("Oclgrind");
}

// Of a device that is known only from a log, a Mali comes first.
std::string gpu_named(const Device& device, const std::string& part) {
  if (!device.gpu.name.empty()) return device.gpu.name;
  std::string found;
  for (const std::string& name : device.opencl_devices) {
    if (name.find(part) != std::string::npos && (found.empty() || name.starts_with("Mali"))) found = name;
  }
  return found;
}

// A Mali needs its limit under any profile.
double launch_limit_ms(const Destination& destination) {
  const std::optional<Isa> profile = parse_target(destination.target).isa;
  return destination.max_launch_ms.value_or(
      std::max(profile ? profile->gpu.max_launch_ms : 0, gpu_profile_for(destination.gpu).gpu.max_launch_ms));
}

class OpenClBackend final : public NativeBackend {
 public:
  std::string_view name() const override { return kOpenCl; }

  bool is_named_by(const Destination& destination) const override {
    if (!destination.target.empty()) return parse_target(destination.target).is_gpu;
    return !destination.gpu.empty() ||
           (!destination.devices.empty() && destination.devices[0].starts_with("mesa://"));
  }

  bool owns(std::string_view target) const override {
    return std::ranges::count(gpu_profiles(), target, &Isa::name) > 0;
  }

  std::string flags_for(const Setting& setting) const override {
    return fmt::format("--target {} --gpu '{}'", setting.target, setting.accelerator);
  }

  // Where only the log leads here, the flags were written for any processor.
  void check_flags(const Query& query) const override {
    NativeBackend::check_flags(query);
    const Destination& flags = query.destination;
    if (query.source.sram_bytes > 0)
      throw InputError("--sram is for a CPU: a GPU's work items cannot stream rows to each other");
    if (is_named_by(flags) && (flags.threads.value_or(1) > 1 || !flags.cores.empty()))
      throw InputError("--threads and --cores are for a CPU; leave them out");
    if (parse_target(flags.host).is_gpu)
      throw InputError(
          "--host names the CPU that calls an OpenCL library, as in --host arm64, and {} is none",
          flags.host);
  }

  std::optional<Isa> calling_cpu(const Destination& destination) const override {
    const std::optional<Isa> host = parse_target(destination.host).isa;
    return host ? host : parse_target(destination.target).board_cpu;
  }

  Device open(RunnerClient& runner, const Destination& destination, int /*threads*/) const override {
    Device device = device_from(runner, destination);
    try {
      const GpuReport gpu =
          runner.call(UseGpu{destination.gpu, launch_limit_ms(destination), !is_simulator(destination.gpu)});
      device.gpu = {gpu.name, std::string(gpu_profile_for(gpu.name, gpu.cpu_vector_bytes).name),
                    gpu.has_half_arithmetic};
    } catch (const Failure& refusal) {
      throw InputError("cannot use OpenCL: {}", refusal.what());
    }
    device.is_emulated = device.is_emulated || is_simulator(device.gpu.name);
    return device;
  }

  Setting setting_for(const Device& device, const Destination& destination) const override {
    const std::optional<Isa> profile = parse_target(destination.target).isa;
    const std::string gpu = gpu_named(device, destination.gpu);
    if (gpu.empty() && !profile)
      throw InputError("no such OpenCL device is known of {}; name a profile, as in --target mali-g52",
                       device.cpu_model);
    const std::string own =
        device.gpu.target.empty() ? std::string(gpu_profile_for(gpu).name) : device.gpu.target;
    return {.device = device, .target = profile ? std::string(profile->name) : own, .accelerator = gpu};
  }

  // The first release left the release out of a Mali's driver, and knew no profile for some Malis, nor for an
  // Adreno.
  bool is_former(const Setting& logged, const Setting& setting,
                 const Destination& destination) const override {
    const bool is_same_gpu =
        !logged.accelerator.empty() && (setting.accelerator + " ").starts_with(logged.accelerator + " ");
    return is_same_gpu && (logged.target == setting.target || (!parse_target(destination.target).isa &&
                                                               logged.target == gpu_profile_for("").name));
  }

  std::string compile_plan(const KernelPlan& plan) const override { return compile_opencl(plan); }

  std::string code_for_runner(const KernelPlan& plan, const std::string& object) const override {
    return encode(gpu_code_of(plan, object));
  }

  std::vector<std::vector<ShaderFigures>> figures_of(const std::vector<KernelPlan>& plans) const override {
    const MesaGpu* gpu = plans.empty() ? nullptr : mesa_gpu_for(plans[0].isa);
    if (gpu == nullptr || !Panfrost::is_installed()) return {};
    Panfrost compiler(*gpu);
    std::vector<std::vector<ShaderFigures>> figures;
    for (const KernelPlan& plan : plans)
      figures.push_back(compiler.figures_of(gpu_code_of(plan, compile_opencl(plan))));
    return figures;
  }

  Library empty_library(const Setting& setting, const Destination& destination,
                        bool is_freestanding) const override {
    if (is_freestanding) throw InputError("--freestanding is for a CPU: OpenCL needs a system");
    const std::optional<Isa> host = calling_cpu(destination);
    return {.processor = kOpenCl,
            .target = target_of(setting),
            .host = host ? *host : best_isa_for(setting.device.features),
            .max_launch_ms = launch_limit_ms(destination_of(setting, destination))};
  }

  Files emit(const Library& library, const Model* model, bool with_readable_code) const override {
    LibraryParts parts{.list_source = gpu_list_source,
                       .model_source = gpu_model_source,
                       .included = {{kProgramFile, gpu_program(library, model, model == nullptr)}},
                       .further_declarations = fmt::format(kDeclarations, fmt::arg("prefix", library.prefix)),
                       .further_functions = {"create_on", "device_ms", "read_arena"},
                       .system_libraries = "${CMAKE_DL_LIBS}",
                       .uses_dlopen = true};
    if (model != nullptr) {
      parts.further_declarations += fmt::format(kModelDeclarations, fmt::arg("prefix", library.prefix));
      parts.further_functions.insert(parts.further_functions.end(),
                                     {"map_input", "run_mapped", "map_output"});
    }
    Files files = package_library(library, model, parts);
    if (with_readable_code) files[library.prefix + ".cl"] = gpu_program(library, model, true);
    return files;
  }
};

}  // namespace

const NativeBackend& opencl_backend() {
  static const OpenClBackend backend;
  return backend;
}

}  // namespace hone
