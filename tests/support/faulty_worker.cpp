// A build worker that spoils about half of the candidates, in the way that its argument names; or that builds
// for a simulated device.
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <span>

#include "backends/cpu/backend.h"
#include "codegen/cpu/kernel.h"
#include "codegen/toolchain.h"
#include "ir/text/task_parser.h"
#include "schedules/lower.h"
#include "simulated_device.h"
#include "support/hash.h"
#include "tuner/search/history.h"

namespace hone {
namespace {

// Wraps the right kernel of a task that has two inputs and one output.
Built wrapped(const BuildJob& job, std::string_view body) {
  const Isa isa = isa_named(job.isa);
  const std::string wrapper = fmt::format(R"(
    int right_pack(void*, void* const*), right_run(void*, void* const*);
    int kernel_pack(void* pool, void* const* buffers) {{ return right_pack(pool, buffers); }}
    int kernel_run(void* pool, void* const* buffers) {{ volatile float* out = buffers[2]; {}; return 0; }})",
                                          body);
  Built built = build(job);
  built.code =
      link_shared({rename_symbols(built.object, {{"kernel_pack", "right_pack"}, {"kernel_run", "right_run"}}),
                   compile_c(wrapper, isa)},
                  "kernel", {"kernel_pack", "kernel_run"})
          .bytes();
  return built;
}

// Any right kernel will do, as only the time that follows it counts.
Built simulated(const BuildJob& job) {
  static const Built any = build(job);
  Built built = any;
  built.code += fmt::format("{}\n{}", job.schedule, simulated_ms(parse_schedule(job.schedule)));
  return built;
}

Built spoiled(const BuildJob& job, std::string_view fault) {
  if (fault == "simulates") return simulated(job);
  if (fault == "corrupts-all") return wrapped(job, "right_run(pool, buffers); out[959] += 1");
  // The plain kernel is the reference, so it stays right.
  const Space space = make_space(parse_task(job.task), {.target = job.isa});
  if (job.schedule == to_text(space.plain_schedule().schedule()) ||
      (hash_of(job.schedule).low % 2 == 0 && fault != "drifts"))
    return build(job);
  if (fault == "build-aborts") std::abort();
  if (fault == "build-hangs") pause();
  const std::map<std::string_view, std::string_view> bodies{
      {"corrupts", "right_run(pool, buffers); out[5] += 1"},
      {"drifts",
       "right_run(pool, buffers); for (int k = 0; k < 960; ++k) out[k] *= *(float*)buffers[0] > 9 ? 1.001f : "
       "1"},
      {"writes-nothing", ""},
      {"strays", "right_run(pool, buffers); out[-1] = 0"},
      {"crashes", "__builtin_trap()"},
      {"hangs", "for (;;) out[0] = 0"},
  };
  return wrapped(job, bodies.at(fault));
}

}  // namespace
}  // namespace hone

int main(int argc, char** argv) try {
  const std::string_view fault = std::span(argv, argc).back();
  hone::serve_builds([&](const hone::BuildJob& job) { return hone::spoiled(job, fault); });
  return 0;
} catch (const std::exception&) {
  return 1;
}
