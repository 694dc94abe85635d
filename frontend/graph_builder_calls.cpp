// The part of GraphBuilder that adds calls, bodies and states.
#include <algorithm>

#include "frontend/graph_builder.h"
#include "frontend/passes/copies.h"
#include "ir/evaluation/routines.h"
#include "ir/limits.h"
#include "ir/validate.h"

namespace hone {

GraphBuilder::GraphBuilder(GraphBuilder* outer)
    : graph_{.edition = outer->edition()},
      root_(outer->root_),
      outer_(outer),
      nesting_(outer->nesting_ + 1),
      layer_(outer->layer_) {
  require(nesting_ <= kMaxBodyNesting, "its loops and branches nest over {} deep, Hone's limit",
          kMaxBodyNesting);
}

std::vector<Value> GraphBuilder::call(GraphCall call, const std::vector<Value>& operands,
                                      const std::vector<Value>& results) {
  for (const Value& operand : operands) {
    const size_t number = call.operands.size();
    const bool is_for_body = call.kind == GraphCall::Kind::Branch
                                 ? number > 0
                                 : call.kind == GraphCall::Kind::Loop && number > call.carried;
    call.operands.push_back(operand.is_constant() ? operand.position : add_copy(operand).position);
    if (!operand.is_constant()) graph_.nodes.back().port = is_for_body ? Port::Strided : Port::Dense;
  }
  call.first_result = graph_.size();
  call.result_count = static_cast<int>(results.size());
  const auto shared = std::make_shared<const GraphCall>(std::move(call));
  std::vector<Value> added;
  for (const Value& result : results) {
    validate_shape("its result", result.shape);
    added.push_back(add({.tensor = {.role = Role::Activation, .dtype = result.dtype, .shape = result.shape},
                         .call = shared}));
  }
  if (shared->kind != GraphCall::Kind::Routine || !std::ranges::all_of(operands, &Value::is_constant))
    return added;

  std::vector<Bytes> data;
  for (const Value& operand : operands) data.push_back(node(operand).data);
  for (const Value& result : added) reserve_constant(result.elements() * bytes_of(result.dtype));
  data = evaluate_routine(graph_, *shared, data);
  for (size_t k = 0; k < added.size(); ++k) {
    Node& result = graph_.nodes[added[k].position];
    std::tie(result.tensor.role, result.data, result.call) = std::tuple(Role::Constant, data[k], nullptr);
  }
  return added;
}

Value GraphBuilder::state(DType dtype, Shape shape, State state) {
  ensure(outer_ == nullptr, "a body has no states");
  validate_shape("a state", shape);
  return add({.tensor = {.role = Role::Activation, .dtype = dtype, .shape = std::move(shape)},
              .state = std::move(state)});
}

bool GraphBuilder::is_history(const Value& x) const {
  for (const Node* each = &node(x); !each->state;) {
    if (each->call && each->call->routine.routine == Routine::Scatter) {
      each = &graph_.nodes[each->call->operands[0]];
    } else if (only_moves(each->tensor) && reads_in_place(graph_, each->tensor, each->tensor.body)) {
      each = &graph_.nodes[each->tensor.body.id()];
    } else {
      return false;
    }
  }
  return true;
}

Expr GraphBuilder::draw() {
  constexpr int kLargePrime = 1'000'003;
  if (!draws_ && outer_ != nullptr) {
    Expr outside = outer_->draw();
    draws_ = capture(outer_->compute({}, [&](const Indices&) { return outside; }));
  } else if (!draws_) {
    const Value runs = state(DType::I32, {}, {});
    keep(runs, compute({}, [&](const Indices&) { return runs[{}] + 1; }));
    draws_ = runs;
  }
  return turn_ ? (*draws_)[{}] * kLargePrime + (*turn_)[{}] : (*draws_)[{}];
}

// What the graph around it has traced, over inputs of this one.
Expr GraphBuilder::captured_sizes(const Expr& traced) {
  return rewrite_reads(
      traced, [&](const Expr& access) { return capture(outer_->value_at(access.id()))[access.args()]; });
}

Extent GraphBuilder::capture(const Extent& outer) {
  if (!outer.count || outer.count->graph == this) return outer;
  const Extent next = outer_->capture(outer);
  const Expr size = traced(captured_sizes(outer_->traced(next.size())));
  const auto [known, is_new] = extents_.try_emplace(SizeTracer::identity_of(size));
  if (is_new) known->second.count = add({make_stage("", {}, size)});
  if (is_new || next.capacity < known->second.capacity) known->second.capacity = next.capacity;
  outer_extents_.try_emplace(known->second.count.value().position, next);
  return {next.capacity, known->second.count};
}

Value GraphBuilder::capture(const Value& outer) {
  if (outer.graph == this) return outer;
  const Value next = outer_->capture(outer);
  if (const auto known = captures_.find(next.position); known != captures_.end()) return known->second;
  if (next.is_constant())
    return captures_[next.position] = add(
               {{.role = Role::Constant, .dtype = next.dtype, .shape = next.shape}, outer_->node(next).data});
  if (outer_->size_lists_.contains(next.position) && next.rank() <= 1 && next.dtype == DType::I64) {
    std::vector<Expr> sizes = next.sizes();
    for (Expr& size : sizes) size = captured_sizes(size);
    const Value list = list_of(sizes);
    return captures_[next.position] =
               next.rank() == 1 ? list : compute({}, [&](const Indices&) { return list[{0}]; });
  }
  captured_.push_back(next);
  const Value own = input("", next.dtype, next.shape);
  Extents extents = next.extents();
  for (Extent& extent : extents) extent = capture(extent);
  return captures_[next.position] = with_extents(own, extents);
}

Extent GraphBuilder::outside(const Extent& inner) const {
  if (!inner.count) return inner;
  const auto found = outer_extents_.find(inner.count->position);
  require(found != outer_extents_.end(),
          "its body gives a tensor whose size may change from turn to turn, which is not supported");
  return {inner.capacity, found->second.count};
}

}  // namespace hone
