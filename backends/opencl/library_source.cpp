#include "backends/opencl/library_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "backends/opencl/launches.h"
#include "codegen/library/arena.h"
#include "codegen/library/c_source.h"
#include "codegen/opencl/kernel.h"
#include "support/error.h"

namespace hone {
namespace {

constexpr std::string_view kDriver = R"({runtime}
__asm__(".pushsection .rodata\nhone_program:\n.incbin \"{program}\"\n.byte 0\n.popsection");
extern const char hone_program[] __attribute__((visibility("hidden")));
{definitions}
static const hone_launch launches[] = {{
{launches}}};
static const hone_gpu_step gpu_steps[] = {{
{steps}}};
static const hone_gpu_table gpu_table = {{
  hone_program, {max_launch_ms}, {constant_bytes}, {arena_bytes}, {count}, gpu_steps, launches, {of_model}}};

)";

constexpr std::string_view kFunctions = R"(
hone_status {0}_create_on(const char* device, const char* cache_folder, hone_listener listener, void* context,
                               hone_gpu_library** created) {{
  return hone_gpu_create(&gpu_table, device, cache_folder, listener, context, created);
}}
void {0}_destroy(hone_gpu_library* library) {{ hone_gpu_destroy(library); }}
double {0}_device_ms(const hone_gpu_library* library) {{ return hone_gpu_device_ms(library); }}
hone_status {0}_read_arena(hone_gpu_library* library, uint64_t offset_bytes, uint64_t bytes, void* to) {{
  return hone_gpu_read_arena(library, offset_bytes, bytes, to);
}}
)";

constexpr std::string_view kListFunctions = R"(
hone_status {0}_create(int32_t threads, hone_gpu_library** created) {{ return {0}_create_on(0, 0, 0, 0, created); }}
const hone_task_info* {0}_task(int32_t index) {{ return hone_gpu_task(&gpu_table, index); }}
hone_status {0}_pack(hone_gpu_library* library, int32_t index, const void* const* inputs) {{
  return hone_gpu_pack(library, index, inputs);
}}
hone_status {0}_run(hone_gpu_library* library, int32_t index, const void* const* inputs, void* const* outputs) {{
  return hone_gpu_run_task(library, index, inputs, outputs);
}}
)";

constexpr std::string_view kModelDefinitions = R"(
__asm__(".pushsection .rodata\nhone_gpu_weights:\n.incbin \"{}\"\n.popsection");
extern const char hone_gpu_weights[] __attribute__((visibility("hidden")));
static const hone_model_info info = {{{}, {}, 1}};
static const hone_gpu_argument boundary[] = {{{}}};
)";

constexpr std::string_view kModelFunctions = R"(
const hone_model_info* {0}_info(void) {{ return &info; }}
uint64_t {0}_arena_bytes(int32_t threads) {{ return 0; }}
hone_status {0}_create(int32_t threads, void* arena, uint64_t arena_bytes, hone_gpu_library** created) {{
  return {0}_create_on(0, 0, 0, 0, created);
}}
hone_status {0}_run(hone_gpu_library* library, const void* const* inputs, void* const* outputs) {{
  return hone_gpu_run_steps(library, inputs, outputs, 0, gpu_table.step_count);
}}
hone_status {0}_run_steps(hone_gpu_library* library, const void* const* inputs, void* const* outputs, int32_t first,
                          int32_t count) {{
  return hone_gpu_run_steps(library, inputs, outputs, first, count);
}}
hone_status {0}_map_input(hone_gpu_library* library, int32_t index, void** data) {{
  return hone_gpu_map_end(library, 0, index, data);
}}
hone_status {0}_map_output(hone_gpu_library* library, int32_t index, const void** data) {{
  return hone_gpu_map_end(library, 1, index, (void**)data);
}}
hone_status {0}_run_mapped(hone_gpu_library* library) {{ return hone_gpu_run_mapped(library); }}
)";

// See hone_gpu_argument.
std::string argument(bool is_constant, int64_t offset_bytes, FloatForm form = FloatForm::Single) {
  return fmt::format("{{{:d}, {}U, {}}}, ", is_constant, offset_bytes, c_name_of(form));
}

std::string program_prefix(const LibraryEntry& entry) {
  return fmt::format("task{}", entry.index);
}

// The text of a hone_gpu_table as it grows.
class Table {
 public:
  void add_step(const LibraryEntry& entry, bool packs, const std::string& arguments,
                const std::string& task_info) {
    const int first_launch = launch_count_;
    if (packs) add_launches(entry, true);
    const int first_run = launch_count_;
    add_launches(entry, false);
    steps_ += fmt::format("  {{{}, {}, {}, {}, (const hone_gpu_argument[]){{{}}}, {}}},\n", first_launch,
                          first_run, launch_count_, entry.plan.caller_buffers + 2, arguments, task_info);
    ++step_count_;
  }

  std::string driver(const Library& library, int64_t constant_bytes, int64_t arena_bytes,
                     std::string_view model_definitions) const {
    if (std::cmp_greater_equal(std::max(constant_bytes, arena_bytes), UINT32_MAX))
      throw InputError(
          "the tensors need a buffer of 4 GiB or more, past Hone's limit for OpenCL; use smaller shapes");
    return fmt::format(
        kDriver, fmt::arg("runtime", kGpuRuntime), fmt::arg("program", kProgramFile),
        fmt::arg("definitions", model_definitions), fmt::arg("launches", launches_),
        fmt::arg("steps", steps_), fmt::arg("max_launch_ms", library.max_launch_ms),
        fmt::arg("constant_bytes", constant_bytes), fmt::arg("arena_bytes", arena_bytes),
        fmt::arg("count", step_count_),
        fmt::arg("of_model", model_definitions.empty() ? "0, 0, 0" : "&info, boundary, hone_gpu_weights"));
  }

 private:
  void add_launches(const LibraryEntry& entry, bool packs) {
    for (const auto& [name, items, group, image, trips] :
         launches_of(entry.plan, packs, program_prefix(entry))) {
      launches_ += fmt::format("  {{\"{}\", {{{}}}, {{{}}}, {{{}, {}U, {{{}, {}}}, {}}}}},\n", name,
                               fmt::join(items, ", "), fmt::join(group, ", "), image.channel_type,
                               image.offset_bytes, image.width, image.height, image.data_place);
      ++launch_count_;
    }
  }

  std::string launches_;
  std::string steps_;
  int launch_count_ = 0;
  int step_count_ = 0;
};

// Memories are aligned, but a part of a concatenation may start anywhere in one.
std::set<size_t> misaligned_tasks(const Model& model) {
  std::set<size_t> tasks;
  for (const size_t number : kernels_on(model, kOpenCl)) {
    for (const Address& argument : model.steps[number].arguments) {
      if (argument.offset_bytes % kOpenClAlignmentBytes != 0) tasks.insert(model.steps[number].task);
    }
  }
  return tasks;
}

// The runtime makes the crossings itself, before the first kernel and after the last.
std::string boundary_of(const Model& model, const ArenaPlan& arena) {
  const Task& signature = model.signature;
  std::vector<std::string> arguments(signature.tensors.size());
  for (const size_t number : steps_of_kind(model, Step::Kind::Crossing)) {
    const auto [position, memory] = passage_of(model, model.steps[number]);
    arguments[position] =
        argument(false, arena.memory_offsets[memory], signature.form_of(signature.tensors[position].dtype));
  }
  ensure(std::ranges::count(arguments, "") == 0, "each input and output has a memory");
  return fmt::to_string(fmt::join(arguments, ""));
}

}  // namespace

std::string gpu_program(const Library& library, const Model* model, bool packs) {
  const std::set<size_t> misaligned = model != nullptr ? misaligned_tasks(*model) : std::set<size_t>();
  std::string source = opencl_prelude(packs);
  for (size_t k = 0; k < library.entries.size(); ++k)
    source += opencl_alignment(!misaligned.contains(k)) +
              with_opencl_prefix(library.entries[k].object, program_prefix(library.entries[k]));
  return source;
}

// Each task keeps its constants; all share the arena.
std::string gpu_list_source(const Library& library) {
  Table table;
  int64_t constant_bytes = 0;
  int64_t arena_bytes = 0;
  for (const LibraryEntry& entry : library.entries) {
    const Task& task = entry.task;
    int64_t own_arena_bytes = 0;
    std::string arguments;
    const auto add = [&](bool is_constant, int64_t bytes, FloatForm form) {
      int64_t& used = is_constant ? constant_bytes : own_arena_bytes;
      arguments += argument(is_constant, used, form);
      used += round_up(form == FloatForm::Single ? bytes : bytes / 2, kCacheLineBytes);
    };
    for (const std::vector<int>& positions : {task.inputs(), task.outputs()}) {
      for (const Tensor& tensor : task.at(positions))
        add(tensor.role == Role::Constant, tensor.storage_elements() * bytes_of(tensor.dtype),
            task.form_of(tensor.dtype));
    }
    add(true, entry.plan.memory.packed_bytes, FloatForm::Single);
    add(false, entry.plan.memory.shared_scratch_bytes, FloatForm::Single);
    arena_bytes = std::max(arena_bytes, own_arena_bytes);
    table.add_step(entry, true, arguments,
                   fmt::format("&(const hone_task_info){{{}, {}, {}}}", entry.index,
                               string_literal(task.name), tensor_infos(task)));
  }
  return table.driver(library, constant_bytes, arena_bytes, "") + fmt::format(kFunctions, library.prefix) +
         fmt::format(kListFunctions, library.prefix);
}

std::string gpu_table_source(const Library& library, const Model& model, const Weights& weights,
                             std::string_view weights_file) {
  const ArenaPlan arena = plan_arena(model);
  Table table;
  const std::vector<size_t> kernels = kernels_on(model, kOpenCl);
  for (const size_t number : kernels) {
    const Step& step = model.steps[number];
    std::string arguments;
    for (size_t k = 0; k < step.arguments.size(); ++k) {
      const auto [memory, offset] = step.arguments[k];
      const bool is_constant = model.memories[memory].kind == Memory::Kind::Constant;
      arguments += argument(is_constant, is_constant ? weights.steps[number].argument_offsets[k]
                                                     : arena.memory_offsets[memory] + offset);
    }
    arguments +=
        argument(true, weights.steps[number].packed_offset) + argument(false, arena.scratch_offsets[number]);
    table.add_step(library.entries[step.task], false, arguments, "0");
  }
  const std::string definitions = fmt::format(kModelDefinitions, weights_file, tensor_infos(model.signature),
                                              kernels.size(), boundary_of(model, arena));
  return table.driver(library, weights.block.size(), arena_bytes(library, model, 1), definitions);
}

std::string gpu_model_source(const Library& library, const Model& model, const Weights& weights) {
  return gpu_table_source(library, model, weights, kWeightsFile) + fmt::format(kFunctions, library.prefix) +
         fmt::format(kModelFunctions, library.prefix);
}

}  // namespace hone
