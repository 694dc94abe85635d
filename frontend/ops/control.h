// Loops and branches. A body is built in a graph of its own, which takes the values around it through
// GraphBuilder::capture().
#pragma once

#include "frontend/graph_builder.h"

namespace hone::ops {

using Arm = std::function<std::vector<Value>(GraphBuilder& body)>;

// The results of the arm that `condition` picks. Where the arms' extents differ, those are counted. If one
// arm cannot be lowered, as when it is for other shapes, the user is told, and a run that takes it ends with
// a fault.
std::vector<Value> branch(const Value& condition, const Arm& if_true, const Arm& if_false);

struct Loop {
  Extent turns;                  // The most that it takes. Its capacity is that of the stacks.
  std::optional<Value> goes_on;  // Whether there is a first turn; by default true.
  std::vector<Value> carried;
  std::vector<Value> scanned;  // Along dimension 0, which has at least a slice for each turn.
};

struct Turn {
  GraphBuilder& body;
  Value number;  // An i32[], from 0.
  std::vector<Value> carried;
  std::vector<Value> slices;
};

// Of one turn, and of the whole loop.
struct Outcome {
  std::vector<Value> carried;  // With the types and extents that they had.
  std::vector<Value> stacked;  // A turn's slices, and the loop's stacks of them.
  std::optional<Value> goes_on;
};

// `turn` is called once. The whole loop's `goes_on` is that of its last turn.
Outcome loop(GraphBuilder& graph, const Loop& loop, const std::function<Outcome(const Turn&)>& turn);

}  // namespace hone::ops
