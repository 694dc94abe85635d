#include "frontend/ops/control.h"

#include <algorithm>
#include <array>

#include "frontend/ops/elementwise.h"
#include "frontend/ops/extents.h"
#include "frontend/ops/movement.h"

namespace hone::ops {
namespace {

Value as_flag(const Value& condition) {
  require(condition.dtype == DType::Bool && condition.elements() == 1, "its condition must be one bool");
  return reshape(condition, {});
}

Value scalar(GraphBuilder& graph, const Expr& value) {
  return graph.compute({}, [&](const Indices&) { return value; });
}

// The two bodies of a branch, whose outputs are made to match one by one.
class Arms {
 public:
  Arms(GraphBuilder& graph, const std::array<const Arm*, 2>& arms) : graph_(graph) {
    for (const size_t side : {0, 1}) {
      try {
        values_.at(side) = (*arms.at(side))(bodies_.at(side).emplace(&graph));
      } catch (const InputError& error) {
        if (side == 1 && !values_[0]) throw;
        const std::string cause = fmt::format("the branch for {} cannot run: {}", side == 0, error.what());
        bodies_.at(side).emplace(&graph).fail(Fault::WrongSize, cause);
        graph.notice(fmt::format("A run must avoid a branch, as {}", cause));
      }
    }
    require(!values_[0] || !values_[1] || values_[0]->size() == values_[1]->size(),
            "its branches give different numbers of tensors");
  }

  std::vector<Value> call(const Value& condition) {
    std::vector<Extents> extents;
    for (size_t k = 0; k < values_of(0).size(); ++k) extents.push_back(add_output(k));
    std::vector<Value> operands{condition};
    GraphCall call{.kind = GraphCall::Kind::Branch};
    for (std::optional<GraphBuilder>& body : bodies_) {
      operands.insert(operands.end(), body.value().captured().begin(), body.value().captured().end());
      call.bodies.push_back(body.value().finish());
    }
    const std::vector<Value> results =
        results_.empty() ? results_ : graph_.call(std::move(call), operands, results_);
    auto next = results.begin();
    std::vector<Value> values;
    for (Extents& own : extents) {
      for (Extent& extent : own) extent = extent.count ? graph_.count(*next++, {0, extent.capacity}) : extent;
      const Shape shape = capacities_of(own);
      values.push_back(element_count(shape) > 0
                           ? graph_.with_extents(*next++, own)
                           : graph_.constant(values_of(0)[values.size()].dtype, shape, {}));
    }
    return values;
  }

 private:
  // An arm that cannot run is taken to give what the other does.
  const std::vector<Value>& values_of(size_t side) const {
    return values_.at(values_.at(side) ? side : 1 - side).value();
  }

  void add_result(const std::function<Value(const Value&)>& make, size_t number) {
    Value made;
    for (const size_t side : {0, 1}) {
      if (values_.at(side)) bodies_.at(side).value().output("", made = make(values_of(side)[number]));
    }
    results_.push_back(made);
  }

  // Adds the counts that it needs, and then the tensor. The counts in what it gives only mark their places.
  Extents add_output(size_t number) {
    const Value& a = values_of(0)[number];
    const Value& b = values_of(1)[number];
    require(a.dtype == b.dtype && a.rank() == b.rank(),
            "its branches differ in the type or rank of output {}", number + 1);
    Extents extents;
    for (int dim = 0; dim < a.rank(); ++dim) {
      extents.push_back({std::max(a.shape[dim], b.shape[dim])});
      if (a.shape[dim] == b.shape[dim] && !a.extent(dim).count && !b.extent(dim).count) continue;
      add_result([&](const Value& x) { return scalar(*x.graph, x.extent(dim).size()); }, number);
      extents.back().count = results_.back();
    }
    Extents whole = extents;
    for (Extent& extent : whole) extent.count.reset();
    if (element_count(capacities_of(whole)) > 0)
      add_result([&](const Value& x) { return resized(x, whole); }, number);
    return extents;
  }

  GraphBuilder& graph_;
  std::array<std::optional<GraphBuilder>, 2> bodies_;
  std::array<std::optional<std::vector<Value>>, 2> values_;
  std::vector<Value> results_;
};

// The body's next input. It gets its counts only after all such, as capturing those adds inputs too.
Value input_like(GraphBuilder& body, const Value& outer, int first_dim) {
  return body.input("", outer.dtype, {outer.shape.begin() + first_dim, outer.shape.end()});
}

Value with_captured_counts(const Value& input, const Value& outer) {
  Extents extents;
  for (int dim = outer.rank() - input.rank(); dim < outer.rank(); ++dim)
    extents.push_back(input.graph->capture(outer.extent(dim)));
  return input.graph->with_extents(input, extents);
}

Value like_before(const Value& next, const Value& before) {
  require(next.dtype == before.dtype && next.rank() == before.rank(),
          "a tensor that it carries changes its type or rank");
  for (int dim = 0; dim < next.rank(); ++dim)
    next.graph->check(equal(next.extent(dim).size(), before.extent(dim).size()), Fault::WrongSize,
                      "a tensor that it carries changes its shape");
  return resized(next, before.extents());
}

Outcome only_turn(GraphBuilder& graph, const Loop& loop, const std::function<Outcome(const Turn&)>& turn) {
  Turn only{graph, graph.integers({}, {0}, DType::I32), loop.carried};
  for (const Value& whole : loop.scanned) only.slices.push_back(squeeze(slice(whole, 0, 0, 1), {0}));
  Outcome outcome = turn(only);
  for (Value& slice : outcome.stacked) slice = unsqueeze(slice, {0});
  return outcome;
}

}  // namespace

std::vector<Value> branch(const Value& condition, const Arm& if_true, const Arm& if_false) {
  GraphBuilder& graph = *condition.graph;
  const Value flag = as_flag(condition);
  if (flag.is_constant()) return (flag.integer("its condition") != 0 ? if_true : if_false)(graph);
  return Arms(graph, {&if_true, &if_false}).call(flag);
}

Outcome loop(GraphBuilder& graph, const Loop& loop, const std::function<Outcome(const Turn&)>& turn) {
  const Value goes_on = loop.goes_on ? as_flag(*loop.goes_on) : graph.integers({}, {1}, DType::Bool);
  const bool starts = goes_on[{}] == boolean(true);
  if (starts && loop.turns == Extent{1}) return only_turn(graph, loop, turn);

  GraphBuilder body(&graph);
  Turn own{body, body.input("", DType::I32, {})};
  body.tracer().declare(own.number.position, indices_of(std::max<int64_t>(loop.turns.capacity, 1)));
  body.set_turn(own.number);
  body.input("", DType::Bool, {});
  for (const Value& each : loop.carried) own.carried.push_back(input_like(body, each, 0));
  for (const Value& each : loop.scanned) {
    require(each.rank() > 0 && each.shape[0] >= loop.turns.capacity,
            "a tensor that it scans has too few slices");
    own.slices.push_back(input_like(body, each, 1));
  }
  for (size_t k = 0; k < own.carried.size(); ++k)
    own.carried[k] = with_captured_counts(own.carried[k], loop.carried[k]);
  for (size_t k = 0; k < own.slices.size(); ++k)
    own.slices[k] = with_captured_counts(own.slices[k], loop.scanned[k]);

  const Outcome next = turn(own);
  require(next.carried.size() == own.carried.size(), "its body gives {} of the {} tensors that it carries",
          next.carried.size(), own.carried.size());
  const Value again = next.goes_on ? as_flag(*next.goes_on) : body.integers({}, {1}, DType::Bool);
  const bool takes_all_turns = starts && again[{}] == boolean(true);
  body.output("", again);
  for (size_t k = 0; k < own.carried.size(); ++k)
    body.output("", like_before(next.carried[k], own.carried[k]));
  std::vector<Value> results{{.dtype = DType::I32}, goes_on};
  results.insert(results.end(), loop.carried.begin(), loop.carried.end());
  std::vector<Extents> stack_extents;
  for (const Value& slice : next.stacked) {
    body.output("", slice);
    Extents& extents = stack_extents.emplace_back(Extents{loop.turns});
    for (const Extent& inner : slice.extents()) extents.push_back(body.outside(inner));
    results.push_back({.dtype = slice.dtype, .shape = capacities_of(extents)});
  }
  if (loop.turns.capacity == 0) {
    Outcome none{loop.carried, {}, goes_on};
    for (const Value& stack : std::span(results).last(stack_extents.size()))
      none.stacked.push_back(graph.constant(stack.dtype, stack.shape, {}));
    return none;
  }

  std::vector<Value> operands{scalar(graph, min(loop.turns.size(), loop.turns.capacity)), goes_on};
  for (const std::vector<Value>& each : {loop.carried, loop.scanned, body.captured()})
    operands.insert(operands.end(), each.begin(), each.end());
  results = graph.call({.kind = GraphCall::Kind::Loop,
                        .bodies = {body.finish()},
                        .carried = 1 + loop.carried.size(),
                        .scanned = loop.scanned.size()},
                       operands, results);
  Outcome outcome{.goes_on = results[1]};
  auto result = results.begin() + 2;
  for (const Value& first : loop.carried)
    outcome.carried.push_back(graph.with_extents(*result++, first.extents()));
  for (Extents& extents : stack_extents) {
    if (!takes_all_turns) extents[0] = graph.count(results[0], {0, loop.turns.capacity});
    outcome.stacked.push_back(graph.with_extents(*result++, extents));
  }
  return outcome;
}

}  // namespace hone::ops
