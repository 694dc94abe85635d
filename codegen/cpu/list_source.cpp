#include "codegen/cpu/list_source.h"

#include <fmt/format.h>

#include "codegen/library/c_source.h"

namespace hone {
namespace {

constexpr std::string_view kDeclarations =
    R"(/* Threads, scratch memory and packed constants. Use an instance from one thread at a time; instances share nothing. */
typedef struct {prefix}_instance {prefix}_instance;

/* `threads` includes the caller; 0 means {threads}, for which the kernels were chosen. */
hone_status {prefix}_create(int32_t threads, {prefix}_instance** created);
void {prefix}_destroy({prefix}_instance* instance);

/* Null if the library has no task of this index. */
const hone_task_info* {prefix}_task(int32_t index);

/* Lays out a task's constants for its kernel. Call it before the first run, even for a task without constants, and
   whenever they change. `inputs` is as for a run, but only the constants are read. */
hone_status {prefix}_pack({prefix}_instance* instance, int32_t index, const void* const* inputs);

/* Allocates nothing. Pass all inputs, constants too. An output must not overlap another tensor. Any address that
   suits the element type works, and a multiple of 64 is fastest. */
hone_status {prefix}_run({prefix}_instance* instance, int32_t index, const void* const* inputs, void* const* outputs);
)";

constexpr std::string_view kDriver = R"(
static const hone_task_entry entries[] = {{
{entries}}};
static const hone_task_table table = {{"{feature}", {threads}, {count}, entries}};

hone_status {prefix}_create(int32_t threads, hone_list** created) {{ return hone_list_create(&table, threads, created); }}
void {prefix}_destroy(hone_list* list) {{ hone_list_destroy(list); }}
const hone_task_info* {prefix}_task(int32_t index) {{ return hone_list_task(&table, index); }}
hone_status {prefix}_pack(hone_list* list, int32_t index, const void* const* inputs) {{
  return hone_list_pack(list, index, inputs);
}}
hone_status {prefix}_run(hone_list* list, int32_t index, const void* const* inputs, void* const* outputs) {{
  return hone_list_run(list, index, inputs, outputs);
}}
)";

}  // namespace

std::string list_header(const Library& library) {
  std::string about = "The tasks, with their inputs and outputs in order:\n";
  for (const LibraryEntry& entry : library.entries)
    about += fmt::format("   {}: {}\n", entry.index, signature_of(entry.task));
  return header_source(library, about,
                       fmt::format(kDeclarations, fmt::arg("prefix", library.prefix),
                                   fmt::arg("threads", library.target.threads)));
}

std::string list_driver(const Library& library) {
  std::string entries;
  for (const auto& [index, task, plan, object] : library.entries) {
    const std::string kernel = kernel_name(library, index);
    entries +=
        fmt::format("  {{{{{}, {}, {}}},\n   {}_pack, {}_run, {}, {}, {}}},\n", index,
                    string_literal(task.name), tensor_infos(task), kernel, kernel, plan.memory.packed_bytes,
                    plan.memory.shared_scratch_bytes, plan.memory.thread_scratch_bytes);
  }
  return driver_start(library, {"cpu.c", "pool.c", "task_list.c"}) +
         fmt::format(kDriver, fmt::arg("entries", entries), fmt::arg("feature", library.target.isa.needs),
                     fmt::arg("threads", library.target.threads), fmt::arg("count", library.entries.size()),
                     fmt::arg("prefix", library.prefix));
}

}  // namespace hone
