#include "frontend/onnx/doubles.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "frontend/ops/elementwise.h"
#include "frontend/ops/movement.h"
#include "ir/evaluation/scalar.h"

namespace hone {
namespace {

std::vector<double> doubles_in(const Value& bits) {
  std::vector<double> values;
  for (const int64_t word : bits.integers("a constant of float64"))
    values.push_back(std::bit_cast<double>(word));
  return values;
}

Value bits_of(const Value& like, const std::vector<double>& values) {
  Shape words;
  for (const double value : values) words.push_back(std::bit_cast<int64_t>(value));
  return like.graph->integers(like.shape, words);
}

}  // namespace

Value as_double_bits(const Value& constant) {
  const auto widened = [](const auto& values) { return std::vector<double>(values.begin(), values.end()); };
  return bits_of(constant,
                 is_float(constant.dtype) ? widened(constant.reals("")) : widened(constant.integers("")));
}

Value from_double_bits(const Value& bits, DType dtype) {
  const std::vector<double> values = doubles_in(bits);
  if (is_float(dtype)) return bits.graph->reals(bits.shape, {values.begin(), values.end()});
  Shape wholes;
  for (const double value : values) wholes.push_back(convert(DType::F32, dtype, {.real = value}).integer);
  return bits.graph->integers(bits.shape, wholes, dtype);
}

std::optional<Value> on_double_bits(const std::string& op, const std::vector<Value>& operands) {
  static const std::map<std::pair<std::string, size_t>, double (*)(double, double)> formulas{
      {{"Add", 2}, [](double a, double b) { return a + b; }},
      {{"Sub", 2}, [](double a, double b) { return a - b; }},
      {{"Mul", 2}, [](double a, double b) { return a * b; }},
      {{"Div", 2}, [](double a, double b) { return a / b; }},
      {{"Pow", 2}, [](double a, double b) { return std::pow(a, b); }},
      {{"Min", 2}, [](double a, double b) { return std::min(a, b); }},
      {{"Max", 2}, [](double a, double b) { return std::max(a, b); }},
      {{"Neg", 1}, [](double a, double) { return -a; }},
      {{"Abs", 1}, [](double a, double) { return std::abs(a); }},
      {{"Floor", 1}, [](double a, double) { return std::floor(a); }},
      {{"Ceil", 1}, [](double a, double) { return std::ceil(a); }},
      {{"Round", 1}, [](double a, double) { return std::nearbyint(a); }},
      {{"Sqrt", 1}, [](double a, double) { return std::sqrt(a); }},
      {{"Reciprocal", 1}, [](double a, double) { return 1 / a; }}};
  const auto formula = formulas.find({op, operands.size()});
  if (formula == formulas.end()) return std::nullopt;
  const Shape shape = ops::broadcast_shapes(operands.front().shape, operands.back().shape);
  if (element_count(shape) > kMostExactDoubles) return std::nullopt;
  const Value first = ops::expand(operands.front(), shape);
  std::vector<double> values = doubles_in(first);
  std::ranges::transform(values, doubles_in(ops::expand(operands.back(), shape)), values.begin(),
                         formula->second);
  return bits_of(first, values);
}

}  // namespace hone
