#include "codegen/cpu/model_source.h"

#include <fmt/format.h>

#include "codegen/library/arena.h"
#include "codegen/library/c_source.h"

namespace hone {
namespace {

constexpr std::string_view kDeclarations =
    R"(/* Use an instance from one thread at a time; instances share only the weights, which are constant. */
typedef struct {prefix}_instance {prefix}_instance;

const hone_model_info* {prefix}_info(void);

/* In these two, `threads` includes the caller, and 0 means {threads}. */
uint64_t {prefix}_arena_bytes(int32_t threads);

/* `arena` is memory of any alignment that the instance may use until it is destroyed.
   {if_null} */
hone_status {prefix}_create(int32_t threads, void* arena, uint64_t arena_bytes, {prefix}_instance** created);
void {prefix}_destroy({prefix}_instance* instance);

/* Allocates nothing. Tensors are dense and row-major, as in the model's file, and an output must not overlap
   another tensor. Any address that suits the element type works, and a multiple of 64 is fastest. */
hone_status {prefix}_run({prefix}_instance* instance, const void* const* inputs, void* const* outputs);

/* A part of a run, to profile it or to do other work between parts. Do the steps in order, on the same tensors. */
hone_status {prefix}_run_steps({prefix}_instance* instance, const void* const* inputs, void* const* outputs,
    int32_t first_step, int32_t step_count);
)";

constexpr std::string_view kIfNullHosted = "If it is null, one is allocated.";
constexpr std::string_view kIfNullFreestanding =
    "If it is null, the library's static one is used, by one instance at a time. More than 1 thread cannot "
    "be had.";

constexpr std::string_view kDriver = R"(
__asm__(".pushsection .rodata\n.balign 64\nhone_weights:\n.incbin \"{weights}\"\n.popsection");
extern const char hone_weights[] __attribute__((visibility("hidden")));

static const hone_model_step steps[] = {{
{steps}}};
static const hone_model_table table = {{{{{tensors}, {count}, {threads}}}, "{feature}", hone_weights, {copied}, steps}};

const hone_model_info* {prefix}_info(void) {{ return &table.info; }}
uint64_t {prefix}_arena_bytes(int32_t threads) {{ return hone_model_arena_bytes(&table, threads); }}
hone_status {prefix}_create(int32_t threads, void* arena, uint64_t arena_bytes, hone_model** created) {{
  return hone_model_create(&table, threads, arena, arena_bytes, created);
}}
void {prefix}_destroy(hone_model* model) {{ hone_model_destroy(model); }}
hone_status {prefix}_run(hone_model* model, const void* const* inputs, void* const* outputs) {{
  return hone_model_run(model, inputs, outputs, 0, {count});
}}
hone_status {prefix}_run_steps(hone_model* model, const void* const* inputs, void* const* outputs, int32_t first,
                               int32_t count) {{
  return hone_model_run(model, inputs, outputs, first, count);
}}
)";

constexpr std::string_view kFreestanding = R"(#define HONE_ARENA_BYTES {bytes}
#define hone_copy {prefix}_copy
#define hone_fill {prefix}_fill
)";

// Weights that about fill an x86 core's L2 evict each other from a file's scattered pages, and not from one
// huge page. Phones and boards seldom grant those.
int64_t copied_weight_bytes(const Library& library, const Weights& weights) {
  constexpr Interval kAboutL2Bytes{int64_t{512} << 10, int64_t{2} << 20};
  const int64_t bytes = weights.block.size();
  const bool has_huge_pages = library.target.isa.arch->has_huge_pages && !library.is_freestanding;
  return has_huge_pages && kAboutL2Bytes.contains({bytes, bytes}) ? bytes : 0;
}

std::string steps_source(const Library& library, const Model& model, const Weights& weights) {
  const ArenaPlan arena = plan_arena(model);
  const auto first_output = std::ssize(model.signature.inputs());
  const auto weights_base = std::ssize(model.signature.tensors);
  const auto arena_base = weights_base + 1;
  std::string source;
  for (size_t number = 0; number < model.steps.size(); ++number) {
    const Step& step = model.steps[number];
    std::vector<std::string> arguments;
    const auto add = [&](int64_t base, int64_t offset) {
      arguments.push_back(fmt::format("{{{}, {}}}", base, offset));
    };
    for (const auto [memory, offset] : step.arguments) {
      switch (model.memories[memory].kind) {
        case Memory::Kind::Input: add(model.memories[memory].number, offset); break;
        case Memory::Kind::Output: add(first_output + model.memories[memory].number, offset); break;
        case Memory::Kind::Constant:
          add(weights_base, weights.steps[number].argument_offsets[arguments.size()]);
          break;
        case Memory::Kind::Arena: add(arena_base, arena.memory_offsets[memory] + offset); break;
      }
    }
    add(weights_base, weights.steps[number].packed_offset);
    add(arena_base, arena.scratch_offsets[number]);
    const LibraryEntry& entry = library.entries[step.task];
    source += fmt::format("  {{{}_run, {}, (const hone_argument[]){{{}}}, {}, {}}},\n",
                          kernel_name(library, entry.index), arguments.size(), fmt::join(arguments, ", "),
                          arena.scratch_offsets[number] + entry.plan.memory.shared_scratch_bytes,
                          entry.plan.memory.thread_scratch_bytes);
  }
  return source;
}

}  // namespace

std::string model_header(const Library& library, const Model& model) {
  return header_source(
      library, fmt::format("Its inputs and outputs, in order:\n   {}", signature_of(model.signature)),
      fmt::format(kDeclarations, fmt::arg("prefix", library.prefix),
                  fmt::arg("threads", default_threads(library)),
                  fmt::arg("if_null", library.is_freestanding ? kIfNullFreestanding : kIfNullHosted)));
}

std::string model_driver(const Library& library, const Model& model, const Weights& weights) {
  const std::string start =
      library.is_freestanding ? fmt::format(kFreestanding, fmt::arg("bytes", arena_bytes(library, model, 1)),
                                            fmt::arg("prefix", library.prefix)) +
                                    driver_start(library, {"cpu.c", "freestanding.c", "model.c"})
                              : driver_start(library, {"cpu.c", "pool.c", "hosted.c", "model.c"});
  return start +
         fmt::format(kDriver, fmt::arg("weights", kWeightsFile),
                     fmt::arg("copied", copied_weight_bytes(library, weights)),
                     fmt::arg("steps", steps_source(library, model, weights)),
                     fmt::arg("tensors", tensor_infos(model.signature)),
                     fmt::arg("count", model.steps.size()), fmt::arg("threads", default_threads(library)),
                     fmt::arg("feature", library.target.isa.needs), fmt::arg("prefix", library.prefix));
}

}  // namespace hone
