#include "schedules/describe.h"

#include <fmt/format.h>

#include <set>

#include "ir/text/printer.h"
#include "schedules/grid.h"
#include "schedules/loops.h"

namespace hone {
namespace {

class Describer {
 public:
  explicit Describer(const KernelPlan& plan) : plan_(plan) {}

  std::string text() {
    for (const PlannedNest& planned : plan_.pack) {
      const Buffer& buffer = plan_.buffers[planned.nest.buffer];
      line(0, fmt::format("ahead of time: {} ({} bytes) from {}", buffer.name, buffer.bytes(),
                          operands(planned.general)));
    }
    for (size_t first = 0, last = 0; last < plan_.run.size(); ++last) {
      const PlannedNest& leader = plan_.run[last];
      if (!leader.nest.leads_step) continue;
      const bool has_bands = leader.nest.bands > 1;
      if (has_bands)
        line(0,
             fmt::format("{}for band in {}:", leader.tiling.parallel ? "parallel " : "", leader.nest.bands));
      for (; first <= last; ++first)
        describe(plan_.run[first], has_bands ? 1 : 0, leader.tiling.parallel && !has_bands);
    }
    return text_;
  }

 private:
  void line(int depth, const std::string& content) {
    text_ += fmt::format("{:{}}{}\n", "", 2 * depth, content);
  }

  std::string operands(const TileBody& body) const {
    std::set<std::string> names;
    for (const Expr& expr : {body.term, body.value}) {
      for (const Expr& load : find_all(expr, Op::Load)) names.insert(plan_.buffers[load.id()].name);
    }
    return fmt::to_string(fmt::join(names, ", "));
  }

  static std::string tail(const AxisLoops& loops) {
    if (loops.shifts) return ", the last shifted back";
    return loops.leftover > 0 ? fmt::format(", the last of {}", loops.leftover) : "";
  }

  static std::string unrolled(const PlannedNest& planned, int begin, int end) {
    std::vector<std::string> parts;
    for (int k = begin; k < end; ++k) {
      const bool is_vector = k == planned.tiling.vector_axis;
      if (planned.tiling.tile[k] == 1) continue;
      parts.push_back(fmt::format("{}: {}{}", planned.nest.axes[k].name, planned.tiling.tile[k],
                                  is_vector ? fmt::format(" in vectors of {}", planned.tiling.lanes) : ""));
    }
    return fmt::to_string(fmt::join(parts, ", "));
  }

  int describe_loop(const PlannedNest& planned, int number, int depth) {
    const AxisLoops loops = loops_of(planned.nest, planned.tiling, number);
    if (loops.tiles_per_block == 1) return depth;
    line(depth, fmt::format("for {} in {} steps of {}{}:", planned.nest.axes[number].name,
                            loops.tiles_per_block, loops.tile, tail(loops)));
    return depth + 1;
  }

  void describe(const PlannedNest& planned, int depth, bool is_parallel) {
    const Nest& nest = planned.nest;
    if (planned.isa.arch->launches_grids) {
      const Grid grid = grid_of(nest, planned.tiling);
      line(depth++, fmt::format("launch {} items in groups of {}, one for each pass of the loops over tiles:",
                                fmt::join(grid.items, "x"),
                                planned.tiling.group.empty() ? "the driver's choice"
                                                             : fmt::to_string(fmt::join(grid.group, "x"))));
      if (planned.image) line(depth, fmt::format("{} is an image", plan_.buffers[*planned.image].name));
      if (planned.partials) line(depth, "the items of a group share one tile's reduction");
      if (planned.staging)
        line(depth, fmt::format("each group fills {}", plan_.buffers[planned.staging->to].name));
    }
    for (int k = 0; k < nest.spatial_count; ++k) {
      const int64_t blocks = loops_of(nest, planned.tiling, k).blocks;
      if (blocks > 1)
        line(depth++, fmt::format("{}for {} in {} blocks:", is_parallel ? "parallel " : "", nest.axes[k].name,
                                  blocks));
    }
    for (const int k : planned.tiling.order) depth = describe_loop(planned, k, depth);
    if (planned.is_interior != boolean(false))
      line(depth, "(tiles on the border have guarded code of their own)");
    if (planned.tiling.ahead) line(depth, "prefetch the next weights");
    if (planned.tiling.matrix) line(depth, "(two rows by two steps in each instruction)");
    if (planned.tiling.prefetch > 0)
      line(depth, fmt::format("prefetch {} tiles ahead", planned.tiling.prefetch));

    const std::string tile = unrolled(planned, 0, nest.spatial_count);
    std::string sources = operands({.value = planned.general.value});
    if (nest.reduce != Reduce::None) {
      int inner = depth;
      for (int k = nest.spatial_count; k < nest.axis_count(); ++k) inner = describe_loop(planned, k, inner);
      const std::string steps = unrolled(planned, nest.spatial_count, nest.axis_count());
      line(inner, fmt::format("registers[{}] = {}({}) of {}", tile, to_text(nest.reduce), steps,
                              operands({.term = planned.general.term})));
      sources = sources.empty() ? "registers" : "registers, " + sources;
    }
    line(depth, fmt::format("{}[{}] = f({})", plan_.buffers[nest.buffer].name, tile, sources));
  }

  const KernelPlan& plan_;
  std::string text_;
};

}  // namespace

std::string loop_nest_text(const KernelPlan& plan) {
  return Describer(plan).text();
}

}  // namespace hone
