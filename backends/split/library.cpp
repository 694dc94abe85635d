#include "backends/split/library.h"

#include <fmt/format.h>

#include <algorithm>

#include "backends/cpu/library_source.h"
#include "backends/opencl/library_source.h"
#include "codegen/library/arena.h"
#include "codegen/toolchain.h"

namespace hone {
namespace {

constexpr const char* kGpuWeightsFile = "gpu_weights";

constexpr std::string_view kDeclarations = R"(
/* Some steps of this library may run on an OpenCL device. {0}_create takes the first GPU, keeps the built kernels in
   the user's cache folder, and writes messages to standard error. Here:
   - `device` is a part of a device's name, or null;
   - `cache_folder` is a folder for the driver's binaries, "" for none, or null for the user's. On Android, give one;
   - `listener` may be null. It and `context` are used until the instance is destroyed. */
hone_status {0}_create_with(int32_t threads, void* arena, uint64_t arena_bytes, const char* device,
    const char* cache_folder, hone_listener listener, void* context, {0}_instance** created);

/* For debugging: copies bytes of the arena of the processor that ran the latest step. manifest.json says where a
   model's tensors lie. */
hone_status {0}_read_arena({0}_instance* instance, uint64_t offset_bytes, uint64_t bytes, void* to);
)";

constexpr std::string_view kFunctions = R"(
#include "split.c"

static const hone_split_step split_steps[] = {{{steps}}};
static const hone_transfer transfers[] = {{{transfers}{{0}}}};
static const hone_split_table split_table = {{&table, {gpu_table}, split_steps, transfers, {transfer_count}}};

const hone_model_info* {prefix}_info(void) {{ return &table.info; }}
uint64_t {prefix}_arena_bytes(int32_t threads) {{ return hone_model_arena_bytes(&table, threads); }}
hone_status {prefix}_create_with(int32_t threads, void* arena, uint64_t arena_bytes, const char* device,
    const char* cache_folder, hone_listener listener, void* context, hone_split** created) {{
  return hone_split_create(&split_table, threads, arena, arena_bytes, device, cache_folder, listener, context, created);
}}
hone_status {prefix}_create(int32_t threads, void* arena, uint64_t arena_bytes, hone_split** created) {{
  return {prefix}_create_with(threads, arena, arena_bytes, 0, 0, 0, 0, created);
}}
void {prefix}_destroy(hone_split* split) {{ hone_split_destroy(split); }}
hone_status {prefix}_run(hone_split* split, const void* const* inputs, void* const* outputs) {{
  return hone_split_run(split, inputs, outputs, 0, table.info.step_count);
}}
hone_status {prefix}_run_steps(hone_split* split, const void* const* inputs, void* const* outputs, int32_t first,
    int32_t count) {{
  return hone_split_run(split, inputs, outputs, first, count);
}}
hone_status {prefix}_read_arena(hone_split* split, uint64_t offset_bytes, uint64_t bytes, void* to) {{
  return hone_split_read_arena(split, offset_bytes, bytes, to);
}}
)";

std::string functions_source(const std::string& prefix, const Model& model,
                             const std::vector<Transfer>& transfers) {
  const std::vector<size_t> kernels = steps_of_kind(model, Step::Kind::Kernel);
  std::string steps;
  int gpu_steps = 0;
  for (size_t k = 0; k <= kernels.size(); ++k) {
    const bool is_on_gpu = k < kernels.size() && partition_of(model, kernels[k]).processor == kOpenCl;
    steps +=
        fmt::format("{{{}, {}}}, ", is_on_gpu ? gpu_steps++ : -1,
                    std::ranges::lower_bound(transfers, k, {}, &Transfer::before_step) - transfers.begin());
  }

  const ArenaPlan arena = plan_arena(model);
  std::string moves;
  for (const Transfer& each : transfers)
    moves += fmt::format("{{{:d}, {}, {}}}, ", each.is_to_gpu, arena.memory_offsets[each.memory],
                         model.memories[each.memory].bytes);
  return fmt::format(kFunctions, fmt::arg("prefix", prefix), fmt::arg("steps", steps),
                     fmt::arg("transfers", moves), fmt::arg("transfer_count", transfers.size()),
                     fmt::arg("gpu_table", gpu_steps > 0 ? "&gpu_table" : "0"));
}

}  // namespace

Files emit_split(const Library& cpu, const Library& gpu, const Model& model,
                 const std::vector<Transfer>& transfers, bool with_readable_code) {
  const Weights gpu_weights = weights_of(gpu, model);
  const std::string gpu_source = kernels_on(model, kOpenCl).empty()
                                     ? std::string(kGpuRuntime)
                                     : gpu_table_source(gpu, model, gpu_weights, kGpuWeightsFile);
  const LibraryParts parts{
      .model_source =
          [&](const Library&, const Model&, const Weights& weights) {
            return model_table_source(cpu, model, weights) + gpu_source +
                   functions_source(cpu.prefix, model, transfers);
          },
      .included = {{kProgramFile, gpu_program(gpu, &model, false)}, {kGpuWeightsFile, gpu_weights.block}},
      .kernels = kernel_objects(cpu),
      .further_declarations = fmt::format(kDeclarations, cpu.prefix),
      .further_functions = {"create_with", "read_arena"},
      .system_libraries = "-pthread;${CMAKE_DL_LIBS}",
      .uses_dlopen = true};
  Files files = package_library(cpu, &model, parts);
  if (!with_readable_code) return files;
  files[cpu.prefix + ".cl"] = gpu_program(gpu, &model, true);
  if (!parts.kernels.empty()) files[cpu.prefix + ".s"] = disassemble(combine_objects(parts.kernels).bytes());
  return files;
}

}  // namespace hone
