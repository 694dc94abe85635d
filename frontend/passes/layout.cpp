#include "frontend/passes/layout.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "ir/builder.h"
#include "ir/simplify.h"

namespace hone {
namespace {

// Dimension k in memory, from the outermost, is the model's dimension order[k].
using Order = std::vector<int>;

Order in_order(int rank) {
  Order order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

template <typename Item>
std::vector<Item> picked(const std::vector<Item>& items, const Order& order) {
  std::vector<Item> result;
  for (const int dim : order) result.push_back(items[dim]);
  return result;
}

// The strides that a node has under its chosen order, indexed by the model's dimensions.
Shape strides_of(const Node& node) {
  const Shape dense = dense_strides(picked(node.tensor.shape, node.order));
  Shape strides(dense.size());
  for (size_t k = 0; k < dense.size(); ++k) strides[node.order[k]] = dense[k];
  return strides;
}

// The read whose layout a stage follows; never one of a constant. For a reduction it is the first. Otherwise
// it is that of the largest tensor, and among equals the latest.
std::optional<Expr> main_read(const Graph& graph, const Tensor& stage) {
  std::vector<Expr> reads = find_all(stage.body, Op::Read);
  std::erase_if(reads, [&](const Expr& access) { return graph.nodes[access.id()].data != nullptr; });
  if (reads.empty()) return std::nullopt;
  if (stage.reduce != Reduce::None) return reads[0];
  return std::ranges::max(reads, {}, [&](const Expr& access) {
    return std::pair(element_count(graph.tensor(access.id()).shape), access.id());
  });
}

// Sorts a stage's dimensions by how far one step along each moves in the main operand, the farthest first, so
// that the stage walks that operand in memory order. Take a convolution of a dense [N, C, H, W] input:
//
//   out[n, f, y, x] += in[n, c, y + ky, x + kx] * w[f, c, ky, kx]
//
// The steps along n, f, y and x are C * H * W, 0, W and 1, so the order is n, y, x, f. The filters come last
// because they all share one input element. In a stage that reduces nothing, a step of 0 is only a broadcast,
// and that dimension keeps its place.
Order order_for(const Graph& graph, const Node& node) {
  const Tensor& stage = node.tensor;
  const std::optional<Expr> access =
      stage.role == Role::Temporary && node.port == Port::None ? main_read(graph, stage) : std::nullopt;
  if (!access) return in_order(stage.rank());
  const Node& operand = graph.nodes[access->id()];
  const Shape strides = strides_of(operand);
  const Affine offset = to_affine(Simplifier(ranges_of(stage.axes))(offset_of(access->args(), strides)));
  // Where the offset is not linear in an axis, as after some reshapes, the axis goes by the finest dimension
  // that it alone indexes, or else by the coarsest that it touches.
  const auto step_along = [&](int number) {
    if (offset.is_linear_in(number)) return std::abs(offset.coefficient_of(number));
    int64_t finest = INT64_MAX;
    int64_t coarsest = 0;
    for (size_t dim = 0; dim < strides.size(); ++dim) {
      if (access->arg(dim).axis_mask() == axis(number).axis_mask()) finest = std::min(finest, strides[dim]);
      if (access->arg(dim).uses_axis(number)) coarsest = std::max(coarsest, strides[dim]);
    }
    return std::min(finest, coarsest);
  };

  // The dimensions on which the operand has no say keep their places.
  Order order = operand.tensor.rank() == stage.rank() ? operand.order : in_order(stage.rank());
  const auto is_free = [&](int dim) {
    return stage.shape[dim] > 1 && (stage.reduce != Reduce::None || step_along(dim) > 0);
  };
  Order sorted;
  std::ranges::copy_if(order, std::back_inserter(sorted), is_free);
  std::ranges::stable_sort(sorted, std::greater<>(), step_along);
  auto next = sorted.begin();
  for (int& dim : order) dim = is_free(dim) ? *next++ : dim;
  return order;
}

// Permutes the stage's own axes, and the indices of each read to match that operand's order.
void apply_order(const Graph& graph, Node& node) {
  Tensor& stage = node.tensor;
  Indices renumbered = first_axes(stage.axes.size());
  for (int k = 0; k < stage.rank(); ++k) renumbered[node.order[k]] = axis(k);
  stage.shape = picked(stage.shape, node.order);
  for (int k = 0; k < stage.rank(); ++k) stage.axes[k].extent = stage.shape[k];
  const Expr body = rewrite_reads(substitute(stage.body, renumbered), [&](const Expr& access) {
    return access.with_args(picked(access.args(), graph.nodes[access.id()].order));
  });
  // A concatenation is not simplified, because placement reads each part's offset from its indices.
  stage.body = node.is_concatenation ? body : Simplifier(ranges_of(stage.axes))(body);
}

// The dimensions of a constant that are longer than 1, in their new order. Those that only result axes index
// go last, and within each kind they are sorted by the last axis that indexes them.
Order order_of_reading(const Tensor& constant, const Tensor& stage, const Expr& access) {
  Order order = in_order(constant.rank());
  std::erase_if(order, [&](int dim) { return constant.shape[dim] == 1; });
  std::ranges::stable_sort(order, {}, [&](int dim) {
    const uint64_t axes = access.arg(dim).axis_mask();
    const uint64_t reduced = axes >> stage.rank();
    return std::pair(reduced == 0 && axes != 0, std::bit_width(axes));
  });
  return order;
}

}  // namespace

// All orders are chosen before any is applied, as order_for() reads shapes and indices in the model's order.
// The parts of a concatenation take its order, since they will lie inside it.
void choose_layouts(Graph& graph) {
  for (Node& node : graph.nodes) node.order = in_order(node.tensor.rank());
  for (Node& node : graph.nodes) {
    node.order = order_for(graph, node);
    if (!node.is_concatenation) continue;
    for (const int part : operands_of(node.tensor)) graph.nodes[part].order = node.order;
  }
  for (Node& node : graph.nodes) {
    if (!node.tensor.is_input()) apply_order(graph, node);
  }
}

void arrange_constants(Graph& graph) {
  const std::vector<std::vector<int>> readers = readers_in(graph);
  std::map<std::pair<int, Order>, int> arranged;
  for (int position = 0; position < std::ssize(readers); ++position) {
    const Tensor stage = graph.tensor(position);
    if (stage.is_input() || (readers[position].empty() && stage.role != Role::Output)) continue;
    const Expr body = rewrite_reads(stage.body, [&](const Expr& access) {
      const Tensor constant = graph.tensor(access.id());
      if (constant.role != Role::Constant) return access;
      const Order order = order_of_reading(constant, stage, access);
      if (order == in_order(constant.rank())) return access;
      const auto [entry, is_new] = arranged.try_emplace({access.id(), order});
      if (is_new) {
        Indices source(constant.shape.size());
        for (int k = 0; k < std::ssize(order); ++k) source[order[k]] = axis(k);
        entry->second = add_folded(graph, picked(constant.shape, order), access.with_args(source));
      }
      return read(entry->second, access.dtype(), picked(access.args(), order));
    });
    graph.nodes[position].tensor.body = body;
    // The original is released at once, so that the weights are never all held twice.
    const std::vector<int> still_read = operands_of(graph.tensor(position));
    for (const int operand : operands_of(stage)) {
      if (graph.nodes[operand].data && readers[operand].size() == 1 &&
          std::ranges::count(still_read, operand) == 0)
        graph.nodes[operand].data = std::make_shared<const std::string>();
    }
  }
}

}  // namespace hone
