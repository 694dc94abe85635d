#include "frontend/ops/einsum.h"

#include <algorithm>
#include <map>

#include "frontend/ops/elementwise.h"
#include "ir/limits.h"

namespace hone::ops {
namespace {

// The dimensions that "..." stands for get digits as labels, counted from the last. With two of them, "...ij"
// becomes "10ij", so operands of different ranks line up as in broadcasting.
std::string spelled_out(std::string term, int64_t hidden) {
  const size_t dots = term.find("...");
  if (dots == std::string::npos) return term;
  const std::string_view digits = "76543210";
  return term.replace(dots, 3, digits.substr(digits.size() - std::clamp<int64_t>(hidden, 0, kMaxRank)));
}

bool is_hidden(char label) {
  return label >= '0' && label <= '9';
}

}  // namespace

Value einsum(std::string equation, const std::vector<Value>& operands) {
  std::erase(equation, ' ');
  const std::string misfit = fmt::format("the equation '{}' does not fit its operands", equation);
  const size_t arrow = equation.find("->");
  std::string rest = equation.substr(0, arrow) + ",";
  require(std::ranges::count(rest, ',') == std::ssize(operands) && std::ranges::none_of(equation, is_hidden),
          "{}", misfit);

  std::vector<std::string> terms;
  std::map<char, Shape> extents;
  std::map<char, int> uses;
  for (const Value& operand : operands) {
    const std::string term = rest.substr(0, rest.find(','));
    rest.erase(0, term.size() + 1);
    terms.push_back(spelled_out(term, operand.rank() + 3 - std::ssize(term)));
    require(terms.back().size() == operand.shape.size(), "{}", misfit);
    for (int dim = 0; dim < operand.rank(); ++dim) {
      const char label = terms.back()[dim];
      extents[label] = broadcast_shapes(extents[label], {operand.shape[dim]});
      ++uses[label];
    }
  }

  std::string labels = arrow == std::string::npos ? "..." : equation.substr(arrow + 2);
  for (const auto& [label, count] : uses) {
    if (arrow == std::string::npos && count == 1 && !is_hidden(label)) labels += label;
  }
  labels =
      spelled_out(labels, std::ranges::count_if(uses, is_hidden, [](const auto& use) { return use.first; }));
  Shape shape;
  Shape reduced;
  for (const char label : labels) {
    require(extents.contains(label), "{}", misfit);
    shape.push_back(extents.extract(label).mapped()[0]);
  }
  // The labels that the result did not take are summed over. `labels` then names the stage's axes in order.
  for (const auto& [label, extent] : extents) {
    labels += label;
    reduced.push_back(extent[0]);
  }

  return operands[0].graph->reduce(Reduce::Sum, shape, reduced, [&](const Indices& at) {
    Expr product;
    for (size_t k = 0; k < operands.size(); ++k) {
      Indices own;
      for (const char label : terms[k]) own.push_back(at[labels.find(label)]);
      product = k == 0 ? broadcast_at(operands[k], own) : product * broadcast_at(operands[k], own);
      require(product.depth() <= kMaxExprDepth, "it has too many operands");
    }
    return product;
  });
}

}  // namespace hone::ops
