#include "frontend/passes/placement.h"

#include "frontend/passes/copies.h"
#include "ir/affine.h"

namespace hone {
namespace {

// Where the operand of a copy would have to lie for the copy to be needless.
std::optional<Location> home_for_operand(const Graph& graph, const Tensor& copy, const Location& home) {
  if (reads_in_place(graph, copy, copy.body)) return home;
  const Shape& shape = graph.tensor(copy.body.id()).shape;
  const std::optional<View> view = view_of(copy, dense_strides(shape));
  const bool only_reshapes =
      view && view->strides == dense_strides(copy.shape) && element_count(shape) == element_count(copy.shape);
  if (!only_reshapes || home.strides != view->strides) return std::nullopt;
  return Location{home.address, dense_strides(shape)};
}

// Whether the operand of a copy could be written to the copy's home. A Scatter may want its target's memory.
bool can_be_made_at(const Node& operand, const Location& home, const Tensor& copy) {
  if (!operand.call) return !operand.tensor.is_input();
  return operand.call->routine.routine != Routine::Scatter && home.strides == dense_strides(copy.shape);
}

}  // namespace

// Homes pass from readers to operands in one backward sweep, so nested concatenations end up in one memory.
// Joining [H, W, 8] and [H, W, 24] along the channels gives both parts the strides [32 * W, 32, 1], at the
// offsets 0 and 8. A stage has only one home, so a second copy of it stays a real copy, as does a copy of an
// input or a constant.
Placements place_in_wholes(const Graph& graph, const std::vector<Location>& outputs,
                           std::vector<Memory>& memories) {
  const std::vector<std::vector<int>> readers = readers_in(graph);
  Placements placed{.homes = std::vector<std::optional<Location>>(graph.nodes.size()),
                    .is_filled_by_operands = std::vector<bool>(graph.nodes.size())};
  for (size_t number = 0; number < graph.outputs.size(); ++number)
    placed.homes[graph.outputs[number]] = outputs[number];
  for (int position = graph.size() - 1; position >= 0; --position) {
    const Tensor& stage = graph.tensor(position);
    std::optional<Location>& home = placed.homes[position];
    if (graph.nodes[position].is_concatenation && !readers[position].empty()) {
      if (!home) home = add_memory(memories, stage, {});
      for (const Expr& part : find_all(stage.body, Op::Read)) {
        // A part is read at (index - start), so the offset's constant term is minus its place in the whole.
        const int64_t start = -to_affine(offset_of(part.args(), home->strides)).constant;
        placed.homes[part.id()] = {
            {home->address.memory, home->address.offset_bytes + start * bytes_of(stage.dtype)},
            tidy_strides(graph.tensor(part.id()).shape, home->strides)};
      }
      placed.is_filled_by_operands[position] = true;
    } else if (home && only_moves(stage) && can_be_made_at(graph.nodes[stage.body.id()], *home, stage) &&
               !placed.homes[stage.body.id()]) {
      placed.homes[stage.body.id()] = home_for_operand(graph, stage, *home);
      placed.is_filled_by_operands[position] = placed.homes[stage.body.id()].has_value();
    }
  }
  return placed;
}

Location add_memory(std::vector<Memory>& memories, const Tensor& tensor, Memory memory) {
  memory.bytes = element_count(tensor.shape) * bytes_of(tensor.dtype);
  memories.push_back(std::move(memory));
  return {{static_cast<int>(memories.size()) - 1}, dense_strides(tensor.shape)};
}

}  // namespace hone
