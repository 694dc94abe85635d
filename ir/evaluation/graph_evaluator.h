// Evaluates a whole model, stage by stage, and keeps only what is still to be read.
#pragma once

#include <vector>

#include "ir/evaluation/jitter.h"
#include "ir/graph.h"

namespace hone {

class GraphEvaluator {
 public:
  // `graph` must outlive it. `inputs` has the storage of each of the graph's inputs, in their order. States
  // have their initial values, but for the named `sizes`.
  GraphEvaluator(const Graph& graph, const std::vector<Bytes>& inputs, Jitter jitter = Jitter::None,
                 const NamedSizes& sizes = {});

  // The positions of those that an output needs, with the results of calls, in the order in which they must
  // be evaluated.
  std::vector<int> stages() const;

  // The elements of the next stage, dense and row-major. Call it once for each of stages(), in order: an
  // operand is released as soon as its last reader has run. Throws InputError where a run would end with a
  // fault.
  Bytes evaluate(int position);

  // Later stages read these in place of what was evaluated.
  void replace(int position, Bytes values) { values_[position] = std::move(values); }

 private:
  void make_call(const GraphCall& call);

  const Graph& graph_;
  Jitter jitter_;
  std::vector<std::vector<int>> readers_;
  std::vector<Bytes> values_;
};

}  // namespace hone
