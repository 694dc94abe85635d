#include "tuner/build/worker.h"

#include <sys/resource.h>
#include <unistd.h>

#include "codegen/cpu/kernel.h"
#include "codegen/link.h"
#include "codegen/opencl/kernel.h"
#include "ir/text/task_parser.h"
#include "rpc/frame.h"
#include "rpc/protocol.h"
#include "schedules/grid.h"
#include "schedules/lower.h"

namespace hone {

namespace {

std::vector<GpuLaunch> launches_of(const KernelPlan& plan, bool packs) {
  std::vector<GpuLaunch> launches;
  for (const PlannedNest& planned : packs ? plan.pack : plan.run) {
    const auto [items, group] = grid_of(planned.nest, planned.tiling);
    launches.push_back({opencl_kernel_name(kOpenClPrefix, packs, launches.size()),
                        {items.begin(), items.end()},
                        {group.begin(), group.end()}});
  }
  return launches;
}

std::string code_for_runner(const KernelPlan& plan, const std::string& object) {
  if (!plan.isa.arch->launches_grids)
    return link_for(plan.isa, {object}, "kernel", {"kernel_pack", "kernel_run"}).bytes();
  return encode(GpuCode{opencl_prelude(true) + object, launches_of(plan, true), launches_of(plan, false)});
}

}  // namespace

Built build(const BuildJob& job) {
  const Isa isa = isa_named(job.isa);
  const KernelPlan plan =
      plan_kernel(apply_schedule(parse_task(job.task), parse_schedule(job.schedule), isa), isa);
  const std::string object = isa.arch->launches_grids ? compile_opencl(plan) : compile_kernel(plan);
  return {.object = object,
          .code = job.links ? code_for_runner(plan, object) : "",
          .packed_bytes = plan.memory.packed_bytes,
          .shared_scratch_bytes = plan.memory.shared_scratch_bytes,
          .thread_scratch_bytes = plan.memory.thread_scratch_bytes};
}

void serve_builds(const std::function<Built(const BuildJob&)>& builder) {
  // If the tuner is killed, a build that hangs must still end.
  constexpr unsigned kLongestBuildSeconds = 15 * 60;
  const rlimit no_core_files{};
  setrlimit(RLIMIT_CORE, &no_core_files);
  // Whatever a library prints must not get between the frames.
  const int answers = dup(STDOUT_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);

  while (const std::optional<std::string> frame = read_frame(STDIN_FILENO)) {
    alarm(kLongestBuildSeconds);
    Built built;
    try {
      built = builder(decode<BuildJob>(*frame));
    } catch (const std::exception& error) {
      built.error = error.what();
    }
    alarm(0);
    if (!write_frame(answers, encode(built))) return;
  }
}

}  // namespace hone
