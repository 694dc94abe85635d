// Lowers TFLite's activations, functions, arithmetic, comparisons and casts on plain numbers. Their quantized
// forms are in integer_functions.cpp.
#include "frontend/ops/elementwise.h"

#include "frontend/ops/movement.h"
#include "frontend/tflite/call.h"

namespace hone {
namespace {

void add_unary(TfliteOperators& table, const std::string& name,
               const std::function<Expr(const Expr&)>& formula) {
  table.add(name, [=](const TfliteCall& call) { return ops::map(call.input(0), formula); });
}

void add_binary(TfliteOperators& table, const std::string& name,
                const std::function<Expr(const Expr&, const Expr&)>& formula) {
  table.add(name, [=](const TfliteCall& call) { return ops::zip(call.input(0), call.input(1), formula); });
}

template <typename Options>
Value arithmetic(Op op, const Options* (tfl::Operator::*options)() const, const TfliteCall& call) {
  return call.activated(ops::zip(call.input(0), call.input(1), op),
                        or_defaults((call.op.*options)()).activation());
}

Expr floor_divide(const Expr& a, const Expr& b) {
  return is_float(a.dtype()) ? apply(Op::Floor, {a / b}) : (a - ops::floored_remainder(a, b)) / b;
}

Value add_n(const TfliteCall& call) {
  const std::vector<Value> terms = call.inputs();
  Value sum = terms[0];
  for (size_t k = 1; k < terms.size(); ++k) sum = ops::zip(sum, terms[k], Op::Add);
  return sum;
}

// A condition that is a vector picks whole rows.
Value select_rows(const TfliteCall& call) {
  const Value condition = call.input(0);
  return ops::where(condition.rank() == 1 ? ops::along(condition, 0, call.input(1).rank()) : condition,
                    call.input(1), call.input(2));
}

void add_activations(TfliteOperators& table) {
  table.begin_family("Activations");
  for (const auto kind : {tfl::Activation::RELU, tfl::Activation::RELU6, tfl::Activation::RELU_N1_TO_1,
                          tfl::Activation::TANH}) {
    table.add(tfl::EnumNameActivation(kind),
              [=](const TfliteCall& call) { return call.activated(call.input(0), kind); });
  }
  add_unary(table, "RELU_0_TO_1", [](const Expr& x) { return clamp(x, 0, 1); });
  add_unary(table, "LOGISTIC", [](const Expr& x) { return apply(Op::Sigmoid, {x}); });
  add_unary(table, "HARD_SWISH", ops::hard_swish);
  add_unary(table, "ELU", [](const Expr& x) { return ops::elu(x, 1); });
  add_binary(table, "PRELU", ops::prelu);
  table.add("LEAKY_RELU", [](const TfliteCall& call) {
    return ops::map(call.input(0), [&](const Expr& x) {
      return ops::prelu(x, or_defaults(call.op.options_as_LeakyRelu()).alpha());
    });
  });
  table.add("GELU", [](const TfliteCall& call) {
    return ops::map(call.input(0), [&](const Expr& x) {
      return ops::gelu(x, or_defaults(call.op.options_as_Gelu()).approximate());
    });
  });
}

void add_arithmetic(TfliteOperators& table) {
  table.begin_family("Functions");
  for (const auto& [name, op] : std::map<std::string, Op>{{"ABS", Op::Abs},
                                                          {"NEG", Op::Neg},
                                                          {"FLOOR", Op::Floor},
                                                          {"CEIL", Op::Ceil},
                                                          {"ROUND", Op::Round},
                                                          {"SQRT", Op::Sqrt},
                                                          {"EXP", Op::Exp},
                                                          {"LOG", Op::Log},
                                                          {"SIN", Op::Sin},
                                                          {"COS", Op::Cos}}) {
    table.add(name, [op = op](const TfliteCall& call) { return ops::map(call.input(0), op); });
  }
  add_unary(table, "RSQRT", [](const Expr& x) { return 1 / apply(Op::Sqrt, {x}); });
  add_unary(table, "SQUARE", [](const Expr& x) { return x * x; });
  add_unary(table, "SIGN", ops::sign);

  table.begin_family("Arithmetic");
  table.add("ADD", std::bind_front(arithmetic<tfl::Additive>, Op::Add, &tfl::Operator::options_as_Add));
  table.add("SUB", std::bind_front(arithmetic<tfl::Additive>, Op::Sub, &tfl::Operator::options_as_Sub));
  table.add("MUL", std::bind_front(arithmetic<tfl::Activated>, Op::Mul, &tfl::Operator::options_as_Mul));
  table.add("DIV", std::bind_front(arithmetic<tfl::Activated>, Op::Div, &tfl::Operator::options_as_Div));
  table.add("ADD_N", add_n);
  table.add("POW", [](const TfliteCall& call) { return ops::power(call.input(0), call.input(1)); });
  add_binary(table, "MINIMUM", min);
  add_binary(table, "MAXIMUM", max);
  add_binary(table, "SQUARED_DIFFERENCE", [](const Expr& a, const Expr& b) { return (a - b) * (a - b); });
  add_binary(table, "FLOOR_DIV", floor_divide);
  table.add("FLOOR_MOD", [](const TfliteCall& call) {
    return ops::zip(call.input(0), call.input(1), ops::floored_remainder);
  });
}

void add_logic(TfliteOperators& table) {
  table.begin_family("Comparisons, logic and types");
  add_binary(table, "EQUAL", equal);
  add_binary(table, "NOT_EQUAL", [](const Expr& a, const Expr& b) { return !equal(a, b); });
  add_binary(table, "LESS", std::less<>());
  add_binary(table, "LESS_EQUAL", std::less_equal<>());
  add_binary(table, "GREATER", std::greater<>());
  add_binary(table, "GREATER_EQUAL", std::greater_equal<>());
  add_binary(table, "LOGICAL_AND", std::logical_and<>());
  add_binary(table, "LOGICAL_OR", std::logical_or<>());
  add_unary(table, "LOGICAL_NOT", std::logical_not<>());
  table.add("SELECT", select_rows);
  table.add("SELECT_V2",
            [](const TfliteCall& call) { return ops::where(call.input(0), call.input(1), call.input(2)); });
  table.add("CAST",
            [](const TfliteCall& call) { return ops::converted(call.input(0), call.output_dtype()); });
  // These are identities here. Constants of float16 are widened as they are read, and lower_with_scalings()
  // converts quantized operands and results.
  for (const char* name : {"DEQUANTIZE", "QUANTIZE"})
    table.add(name, [](const TfliteCall& call) { return call.input(0); });
}

}  // namespace

void add_elementwise(TfliteOperators& table) {
  for (const auto add : {add_activations, add_arithmetic, add_logic}) add(table);
}

}  // namespace hone
