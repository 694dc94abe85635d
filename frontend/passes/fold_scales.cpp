#include "frontend/passes/fold_scales.h"

#include <algorithm>
#include <map>

#include "frontend/passes/copies.h"
#include "ir/builder.h"

namespace hone {
namespace {

// A chain is a sum of products with constant weights, and the additions and multiplications of constants that
// follow it. Its last stage always has the form sum(x * w) + shift, because
//
//   (sum(x * w) + shift) + c  =  sum(x * w) + (shift + c)
//   (sum(x * w) + shift) * c  =  sum(x * (w * c)) + shift * c
//
// The second rule changes the sums in place, so each stage but the last must have only one reader. `sums` is
// the position of the reduction.
struct Chain {
  int sums = 0;
  std::optional<Expr> shift;
};

// Whether the expression is a literal, or reads a constant at indices that depend on no data.
bool is_known(const Graph& graph, const Expr& expr) {
  return expr.op() == Op::Literal || (expr.op() == Op::Read && graph.nodes[expr.id()].data &&
                                      std::ranges::none_of(expr.args(), &Expr::reads_data));
}

// Which factor of a sum of products is its weights.
std::optional<size_t> weights_side(const Graph& graph, const Tensor& stage) {
  if (stage.reduce != Reduce::Sum || !is_float(stage.dtype) || stage.body.op() != Op::Mul)
    return std::nullopt;
  for (const size_t side : {1, 0}) {
    if (stage.body.arg(side).op() == Op::Read && is_known(graph, stage.body.arg(side))) return side;
  }
  return std::nullopt;
}

// `amount` over the dimensions of the weights, if it varies only along axes that index them directly. So a
// factor for each filter can move into the weights, and one for each pixel cannot.
std::optional<Expr> over_weights(const Expr& amount, const Expr& weights, int rank) {
  Indices dims(rank);
  for (int number = 0; number < rank; ++number) {
    if (!amount.uses_axis(number)) continue;
    const auto found = std::ranges::find(weights.args(), axis(number));
    if (found == weights.args().end()) return std::nullopt;
    dims[number] = axis(static_cast<int>(found - weights.args().begin()));
  }
  return substitute(amount, dims);
}

// Evaluates `value` into a new constant, with extent 1 wherever it does not vary, and gives a read of that.
Expr folded(Graph& graph, Shape shape, const Expr& value) {
  for (int dim = 0; dim < std::ssize(shape); ++dim) shape[dim] = value.uses_axis(dim) ? shape[dim] : 1;
  return read(add_folded(graph, shape, value), DType::F32, same_place(shape));
}

// Makes the stage at `position`, which adds `amount` to the end of a chain or multiplies by it, the chain's
// new end. Gives nothing, and changes nothing, if `amount` varies along an axis that the weights lack.
std::optional<Chain> extend(Graph& graph, Chain chain, int position, const Expr& amount) {
  const Tensor sums = graph.tensor(chain.sums);
  const size_t side = weights_side(graph, sums).value();
  const Expr& weights = sums.body.arg(side);
  const std::optional<Expr> factor = over_weights(amount, weights, sums.rank());
  if (!factor) return std::nullopt;

  if (graph.tensor(position).body.op() == Op::Add) {
    chain.shift = chain.shift ? folded(graph, sums.shape, *chain.shift + amount) : amount;
  } else {
    const Shape shape = graph.tensor(weights.id()).shape;
    std::vector<Expr> factors = sums.body.args();
    factors[side] = read(add_folded(graph, shape, weights.with_args(same_place(shape)) * *factor), DType::F32,
                         weights.args());
    graph.nodes[chain.sums].tensor.body = sums.body.with_args(factors);
    graph.nodes[chain.sums].tensor.name.clear();
    if (chain.shift) chain.shift = folded(graph, sums.shape, *chain.shift * amount);
  }
  const Expr total = read(chain.sums, DType::F32, same_place(sums.shape));
  graph.nodes[position].tensor.body = chain.shift ? total + *chain.shift : total;
  return chain;
}

}  // namespace

void fold_scales(Graph& graph) {
  const std::vector<std::vector<int>> readers = readers_in(graph);
  std::map<int, Chain> chains;  // By their last stage.
  for (int position = 0; position < std::ssize(readers); ++position) {
    const Tensor stage = graph.tensor(position);
    if (readers[position].empty()) continue;
    if (weights_side(graph, stage)) chains[position] = {position};
    if (stage.reduce != Reduce::None || (stage.body.op() != Op::Add && stage.body.op() != Op::Mul)) continue;

    const size_t side = is_known(graph, stage.body.arg(1)) ? 0 : 1;
    const Expr& source = stage.body.arg(side);
    const Expr& amount = stage.body.arg(1 - side);
    if (!is_known(graph, amount) || !reads_in_place(graph, stage, source) || !chains.contains(source.id()) ||
        readers[source.id()].size() > 1)
      continue;
    if (const std::optional<Chain> longer = extend(graph, chains[source.id()], position, amount)) {
      chains[position] = *longer;
      if (source.id() != longer->sums) graph.nodes[source.id()].tensor.name.clear();
    }
  }
}

}  // namespace hone
