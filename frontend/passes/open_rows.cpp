#include "frontend/passes/open_rows.h"

#include <algorithm>
#include <map>
#include <utility>

#include "frontend/passes/copies.h"
#include "ir/simplify.h"

namespace hone {
namespace {

constexpr int64_t kLeastStepsWorthLoop = int64_t{1} << 17;
// Enough to use each weight several times once it is loaded.
constexpr int64_t kRowsInTurn = 16;

bool is_heavy(const Tensor& tensor) {
  return tensor.reduce != Reduce::None && tensor.iterations() >= kLeastStepsWorthLoop;
}

// Whether the axis is only ever a whole index. One that is a value too may mask the rows that are not in use,
// and later steps rely on what those then hold.
bool is_only_index(const Expr& expr, int number) {
  if (!expr.uses_axis(number)) return true;
  return expr.op() != Op::Axis && std::ranges::all_of(expr.args(), [&](const Expr& arg) {
           return (expr.op() == Op::Read && arg == axis(number)) || is_only_index(arg, number);
         });
}

// For each tensor, the dimension that is the result's rows, or -1 if it is read whole.
std::optional<std::map<int, int>> row_dims_in(const Task& task, int dim) {
  const int last = task.outputs()[0];
  std::map<int, int> dims{{last, dim}};
  for (int position = last; position >= 0; --position) {
    const Tensor& stage = task.tensors[position];
    const int own = dims.try_emplace(position, -1).first->second;
    if (own >= 0 && (stage.role == Role::Constant || stage.shape[own] != task.tensors[last].shape[dim] ||
                     !is_only_index(stage.body, own)))
      return std::nullopt;
    for (const Expr& access : find_all(stage.body, Op::Read)) {
      const std::vector<Expr>& at = access.args();
      const auto is_row = [&](const Expr& index) { return own >= 0 && index == axis(own); };
      const auto found = std::ranges::find_if(at, is_row);
      const int read = found == at.end() ? -1 : static_cast<int>(found - at.begin());
      if (std::ranges::count_if(at, is_row) > 1 || dims.try_emplace(access.id(), read).first->second != read)
        return std::nullopt;
    }
  }
  return dims;
}

RowLoop loop_over(const Task& task, const std::map<int, int>& dims, int64_t rows) {
  RowLoop loop{.task = task, .rows = rows};
  for (const std::vector<int>& positions : {task.inputs(), task.outputs()}) {
    for (const int position : positions) {
      const Tensor& whole = task.tensors[position];
      loop.row_bytes.push_back(
          dims.at(position) < 0 ? 0 : whole.layout()[dims.at(position)] * bytes_of(whole.dtype));
    }
  }
  for (const auto& [position, dim] : dims) {
    if (dim < 0) continue;
    Tensor& part = loop.task.tensors[position];
    const Shape strides = part.layout();
    loop.capacity = std::exchange(part.shape[dim], rows);
    if (part.role != Role::Temporary) part.strides = tidy_strides(part.shape, strides);
    if (part.is_input()) continue;
    part.axes[dim].extent = rows;
    part.body = Simplifier(ranges_of(part.axes))(part.body);
  }
  return loop;
}

}  // namespace

void keep_counts_of_rows(Graph& graph) {
  const std::vector<std::vector<int>> readers = readers_in(graph);
  for (int position = 0; position < graph.size(); ++position) {
    if (readers[position].empty() || !is_heavy(graph.tensor(position))) continue;
    for (const int count : graph.nodes[position].counts) {
      if (count >= 0 && !graph.tensor(count).is_input()) graph.nodes[count].port = Port::Count;
    }
  }
}

std::optional<RowLoop> row_loop_for(const Task& task, const Graph& graph, int last) {
  const Node& node = graph.nodes[last];
  if (node.counts.empty() || std::ranges::none_of(task.tensors, is_heavy)) return std::nullopt;
  for (int dim = 0; dim < node.tensor.rank(); ++dim) {
    const int count = node.counts[node.order[dim]];
    if (count < 0 || (!graph.tensor(count).is_input() && graph.nodes[count].port != Port::Count)) continue;
    // A row that is a whole image has enough rows of its own.
    const int64_t own_rows =
        element_count(node.tensor.shape) / node.tensor.shape[dim] / node.tensor.shape.back();
    const int64_t rows = own_rows >= 4 * kRowsInTurn ? 1 : kRowsInTurn;
    const std::optional<std::map<int, int>> dims =
        node.tensor.shape[dim] > rows ? row_dims_in(task, dim) : std::nullopt;
    if (!dims) continue;
    RowLoop loop = loop_over(task, *dims, rows);
    loop.count = count;
    return loop;
  }
  return std::nullopt;
}

}  // namespace hone
