// Lowers ONNX's activations, functions, arithmetic, comparisons and casts. Functions that the IR lacks are
// composed from those that it has.
#include "frontend/ops/elementwise.h"

#include <cmath>
#include <numbers>

#include "frontend/onnx/node.h"
#include "frontend/ops/movement.h"

namespace hone {
namespace {

using Unary = std::function<Expr(const Expr&)>;
using Binary = std::function<Expr(const Expr&, const Expr&)>;

Expr abs(const Expr& x) {
  return apply(Op::Abs, {x});
}
Expr exp(const Expr& x) {
  return apply(Op::Exp, {x});
}
Expr sqrt(const Expr& x) {
  return apply(Op::Sqrt, {x});
}
Expr atan(const Expr& x) {
  return apply(Op::Atan, {x});
}
Expr with_sign_of(const Expr& x, const Expr& size) {
  return select(x < 0, -size, size);
}

// exp(x) / 2, in a form that stays finite a little beyond where exp(x) overflows.
Expr half_of_exp(const Expr& x) {
  return exp(x * 0.5) * 0.5 * exp(x * 0.5);
}

// For sinh and cosh. Beyond 20, exp(-|x|) is far below float32's precision beside exp(|x|), so `far` can
// leave it out.
Expr without_overflow(const OnnxNode& node, const Expr& x, const Expr& far, const Expr& near) {
  return node.graph().edition() == Edition::First ? near : select(abs(x) > 20, far, near);
}

// Before opset 7, the second operand is matched to the first from `axis` on.
Value second_operand(OnnxNode& node) {
  Value b = node.input(1);
  if (node.opset() >= 7) return b;
  node.ignore("broadcast");
  if (!node.has("axis")) return b;
  const Value a = node.input(0);
  Shape shape = b.shape;
  shape.resize(std::max(a.rank() - a.dim(node.integer("axis")), b.rank()), 1);
  return ops::reshape(b, shape);
}

void add_unary(OnnxOperators& table, const std::string& name, const Unary& formula) {
  table.add(name, [=](OnnxNode& node) { return ops::map(node.input(0), formula); });
}

// For a formula that reads attributes.
void add_unary(OnnxOperators& table, const std::string& name, Expr (*formula)(const Expr&, OnnxNode&)) {
  table.add(name, [=](OnnxNode& node) {
    return ops::map(node.input(0), [&](const Expr& x) { return formula(x, node); });
  });
}

void add_binary(OnnxOperators& table, const std::string& name, const Binary& formula) {
  table.add(name, [=](OnnxNode& node) { return ops::zip(node.input(0), second_operand(node), formula); });
}

// Combines any number of inputs from the left.
Value fold_inputs(OnnxNode& node, Op op) {
  const std::vector<Value> inputs = node.inputs();
  Value result = inputs[0];
  // The task language's min and max keep only a NaN in their first operand.
  const auto keeping_nan = [&](const Expr& a, const Expr& b) {
    const bool may_lose_one =
        op != Op::Add && is_float(b.dtype()) && !b.as_float() && node.graph().edition() != Edition::First;
    return may_lose_one ? select(equal(b, b), apply(op, {a, b}), b) : apply(op, {a, b});
  };
  for (size_t k = 1; k < inputs.size(); ++k) result = ops::zip(result, inputs[k], keeping_nan);
  return result;
}

// The bounds are attributes in early opsets, and inputs in later ones.
Value clip(OnnxNode& node) {
  Value x = node.input(0);
  for (const auto& [name, number, op] : {std::tuple("min", 1, Op::Max), std::tuple("max", 2, Op::Min)}) {
    const std::optional<Value> bound = node.has(name)
                                           ? node.graph().reals({}, {static_cast<float>(node.real(name))})
                                           : node.optional_input(number);
    if (bound) x = ops::zip(x, ops::reshape(*bound, {}), op);
  }
  return x;
}

Value prelu(OnnxNode& node) {
  const Value x = node.input(0);
  const Value slope = node.input(1);
  const bool is_per_channel = node.opset() < 7 && slope.rank() == 1 && x.rank() > 1;
  return ops::zip(x, is_per_channel ? ops::along(slope, 1, x.rank()) : slope, ops::prelu);
}

OnnxValue cast_to(OnnxNode& node, int64_t type) {
  require_precision_for(type, node.scope().file().has_chosen_precision || node.input(0).is_constant());
  node.ignore("round_mode");  // It concerns only a type that Hone lacks.
  return {.tensors = {cast_to_onnx(node.input(0), type, node.flag("saturate", true))}, .type = type};
}

OnnxValue cast_by_attribute(OnnxNode& node) {
  if (node.opset() >= 6) return cast_to(node, node.integer("to"));
  return cast_to(node, onnx_type_of(node.choice<DType>("to", {{"FLOAT", DType::F32},
                                                              {"INT64", DType::I64},
                                                              {"INT32", DType::I32},
                                                              {"INT16", DType::I16},
                                                              {"INT8", DType::I8},
                                                              {"UINT8", DType::U8},
                                                              {"BOOL", DType::Bool}})));
}

// A count that is negative or beyond the type's width shifts all bits out.
Value bit_shift(OnnxNode& node) {
  const bool goes_left = node.choice<bool>("direction", {{"RIGHT", false}, {"LEFT", true}});
  return ops::zip(node.input(0), node.input(1), [&](const Expr& x, const Expr& by) {
    const Expr wide = cast(DType::I64, x);
    const Expr count = select(cast(DType::I64, by) < 0, 64, cast(DType::I64, by));
    if (!goes_left) return cast(x.dtype(), shift_right(wide, count));
    const auto two_to_the = [](const Expr& power) { return shift_right(int64_t{1} << 32, 32 - power); };
    return cast(x.dtype(),
                select(count < 64, wide * two_to_the(count / 2) * two_to_the(count - count / 2), 0));
  });
}

// In inference it is the identity, and its mask is all ones.
Results dropout(OnnxNode& node) {
  for (const char* name : {"ratio", "seed", "is_test"}) node.ignore(name);
  const Value x = node.input(0);
  const std::optional<Value> ratio = node.optional_input(1);
  const std::optional<Value> trains = node.optional_input(2);
  const auto is_zero = [](const std::optional<Value>& value) {
    return value && value->is_constant() && value->reals("") == std::vector{0.F};
  };
  require(!trains || is_zero(trains) || is_zero(ratio),
          "training mode is not supported; export the model for inference");
  if (!node.is_output_used(1)) return x;
  return std::vector{
      x, ops::map(x, [&](const Expr&) { return literal(node.opset() < 10 ? x.dtype : DType::Bool, 1); })};
}

void add_activations(OnnxOperators& table) {
  table.begin_family("Activations");
  add_unary(table, "Relu", ops::relu);
  add_unary(table, "LeakyRelu",
            [](const Expr& x, OnnxNode& node) { return ops::prelu(x, node.real("alpha", 0.01)); });
  table.add("PRelu", prelu);
  table.add("Clip", clip);
  add_unary(table, "Elu", [](const Expr& x, OnnxNode& node) { return ops::elu(x, node.real("alpha", 1)); });
  add_unary(table, "Selu", [](const Expr& x, OnnxNode& node) {
    const bool is_old = node.opset() < 6;
    return ops::elu(x, node.real("alpha", is_old ? 1.6732 : 1.67326319)) *
           node.real("gamma", is_old ? 1.0507 : 1.05070102);
  });
  add_unary(table, "Celu", [](const Expr& x, OnnxNode& node) {
    return select(x < 0, ops::expm1(x / node.real("alpha", 1)) * node.real("alpha", 1), x);
  });
  add_unary(table, "Sigmoid", [](const Expr& x) { return apply(Op::Sigmoid, {x}); });
  add_unary(table, "Tanh", [](const Expr& x) { return apply(Op::Tanh, {x}); });
  add_unary(table, "HardSigmoid", [](const Expr& x, OnnxNode& node) {
    return clamp(x * node.real("alpha", 0.2) + node.real("beta", 0.5), 0, 1);
  });
  add_unary(table, "HardSwish", ops::hard_swish);
  add_unary(table, "Swish", [](const Expr& x, OnnxNode& node) {
    return x * apply(Op::Sigmoid, {x * node.real("alpha", 1)});
  });
  add_unary(table, "Gelu", [](const Expr& x, OnnxNode& node) {
    return ops::gelu(x, node.choice<bool>("approximate", {{"none", false}, {"tanh", true}}));
  });
  table.add("GeGLU", [](OnnxNode& node) {
    const bool by_tanh = node.choice<bool>("approximate", {{"none", false}, {"tanh", true}});
    return ops::zip(node.input(0), node.input(1),
                    [&](const Expr& gate, const Expr& x) { return ops::gelu(gate, by_tanh) * x; });
  });
  table.add("SwiGLU", [](OnnxNode& node) {
    return ops::zip(node.input(0), node.input(1), [&](const Expr& gate, const Expr& x) {
      return gate * apply(Op::Sigmoid, {gate * node.real("alpha", 1)}) * x;
    });
  });
  add_unary(table, "Mish", [](const Expr& x) { return x * apply(Op::Tanh, {ops::softplus(x)}); });
  add_unary(table, "Softplus", ops::softplus);
  add_unary(table, "Softsign", [](const Expr& x) { return x / (abs(x) + 1); });
  add_unary(table, "ThresholdedRelu",
            [](const Expr& x, OnnxNode& node) { return select(x > node.real("alpha", 1), x, 0); });
  add_unary(table, "Shrink", [](const Expr& x, OnnxNode& node) {
    return select(abs(x) > node.real("lambd", 0.5), x - with_sign_of(x, node.real("bias", 0)), 0);
  });
}

void add_functions(OnnxOperators& table) {
  table.begin_family("Functions");
  for (const auto& [name, op] : std::map<std::string, Op>{{"Abs", Op::Abs},
                                                          {"Neg", Op::Neg},
                                                          {"Floor", Op::Floor},
                                                          {"Ceil", Op::Ceil},
                                                          {"Round", Op::Round},
                                                          {"Sqrt", Op::Sqrt},
                                                          {"Exp", Op::Exp},
                                                          {"Log", Op::Log},
                                                          {"Erf", Op::Erf},
                                                          {"Sin", Op::Sin},
                                                          {"Cos", Op::Cos},
                                                          {"Atan", Op::Atan}}) {
    add_unary(table, name, [op = op](const Expr& x) { return apply(op, {x}); });
  }
  add_unary(table, "Sign", ops::sign);
  add_unary(table, "Reciprocal", [](const Expr& x) { return 1.0 / x; });
  add_unary(table, "Log1p", ops::log1p);
  add_unary(table, "Expm1", ops::expm1);
  add_unary(table, "Tan", [](const Expr& x) { return apply(Op::Sin, {x}) / apply(Op::Cos, {x}); });
  add_unary(table, "Asin", [](const Expr& x) { return atan(x / sqrt((1 - x) * (1 + x))); });
  add_unary(table, "Acos", [](const Expr& x) { return atan(sqrt((1 - x) / (1 + x))) * 2; });
  add_unary(table, "Sinh", [](const Expr& x, OnnxNode& node) {
    return without_overflow(node, x, with_sign_of(x, half_of_exp(abs(x))),
                            (ops::expm1(x) - ops::expm1(-x)) * 0.5);
  });
  add_unary(table, "Cosh", [](const Expr& x, OnnxNode& node) {
    return without_overflow(node, x, half_of_exp(abs(x)), (exp(x) + exp(-x)) * 0.5);
  });
  // Past 1e9 the 1 beside the square is lost, and later the square overflows.
  const auto log_of_twice = [](const Expr& x) { return apply(Op::Log, {x}) + std::numbers::ln2; };
  add_unary(table, "Asinh", [=](const Expr& x) {
    return with_sign_of(
        x, select(abs(x) > 1e9, log_of_twice(abs(x)), ops::log1p(abs(x) + x * x / (sqrt(x * x + 1) + 1))));
  });
  add_unary(table, "Acosh", [=](const Expr& x) {
    return select(x > 1e9, log_of_twice(x), ops::log1p(x - 1 + sqrt((x - 1) * (x + 1))));
  });
  add_unary(table, "Atanh", [](const Expr& x) { return (ops::log1p(x) - ops::log1p(-x)) * 0.5; });
}

void add_arithmetic(OnnxOperators& table) {
  table.begin_family("Arithmetic");
  add_binary(table, "Add", std::plus<>());
  add_binary(table, "Sub", std::minus<>());
  add_binary(table, "Mul", std::multiplies<>());
  add_binary(table, "Div", ops::divide);
  table.add(
      "Pow", [](OnnxNode& node) { return ops::power(node.input(0), second_operand(node)); },
      "no float power of an integer");
  table.add("Mod", [](OnnxNode& node) {
    return ops::zip(node.input(0), node.input(1),
                    node.flag("fmod") ? ops::truncated_remainder : ops::floored_remainder);
  });
  table.add("Sum", [](OnnxNode& node) { return fold_inputs(node, Op::Add); });
  table.add("Min", [](OnnxNode& node) { return fold_inputs(node, Op::Min); });
  table.add("Max", [](OnnxNode& node) { return fold_inputs(node, Op::Max); });
  table.add("Mean", [](OnnxNode& node) {
    return ops::map(fold_inputs(node, Op::Add),
                    [count = std::ssize(node.inputs())](const Expr& sum) { return sum / count; });
  });
}

void add_logic(OnnxOperators& table) {
  table.begin_family("Comparisons, logic and types");
  add_binary(table, "Equal", equal);
  add_binary(table, "Less", std::less<>());
  add_binary(table, "LessOrEqual", std::less_equal<>());
  add_binary(table, "Greater", std::greater<>());
  add_binary(table, "GreaterOrEqual", std::greater_equal<>());
  add_binary(table, "And", std::logical_and<>());
  add_binary(table, "Or", std::logical_or<>());
  add_binary(table, "Xor", [](const Expr& a, const Expr& b) { return !equal(a, b); });
  add_unary(table, "Not", std::logical_not<>());
  for (const auto& [name, op] : {std::pair("BitwiseAnd", Op::BitAnd), std::pair("BitwiseOr", Op::BitOr),
                                 std::pair("BitwiseXor", Op::BitXor)})
    add_binary(table, name, [op = op](const Expr& a, const Expr& b) { return apply(op, {a, b}); });
  add_unary(table, "BitwiseNot", [](const Expr& x) { return bit_xor(x, cast(x.dtype(), -1)); });
  table.add("BitShift", bit_shift);
  add_unary(table, "IsNaN", [](const Expr& x) { return !equal(x, x); });
  add_unary(table, "IsInf", [](const Expr& x, OnnxNode& node) {
    return (equal(x, INFINITY) && boolean(node.flag("detect_positive", true))) ||
           (equal(x, -INFINITY) && boolean(node.flag("detect_negative", true)));
  });
  table.add("Where", [](OnnxNode& node) { return ops::where(node.input(0), node.input(1), node.input(2)); });
  table.add("Cast", cast_by_attribute);
  table.add("CastLike", [](OnnxNode& node) {
    return cast_to(node,
                   node.operand(1).type != 0 ? node.operand(1).type : onnx_type_of(node.input(1).dtype));
  });
  table.add("Identity", [](OnnxNode& node) { return node.operand(0); });
  table.add("Dropout", dropout, "inference only");
}

}  // namespace

void add_elementwise(OnnxOperators& table) {
  for (const auto add : {add_activations, add_functions, add_arithmetic, add_logic}) add(table);
}

}  // namespace hone
