#include "codegen/opencl/dialect.h"

#include <fmt/format.h>

#include <set>

namespace hone {
namespace {

using hl::Call;

std::string width_suffix(Halide::Type type) {
  return type.is_scalar() ? "" : std::to_string(type.lanes());
}

std::string type_name(Halide::Type type) {
  const std::map<int, const char*> integers{{8, "char"}, {16, "short"}, {32, "int"}, {64, "long"}};
  return fmt::format("{}{}{}", type.is_uint() ? "u" : "",
                     type.is_float() ? (type.bits() == 16 ? "half" : "float") : integers.at(type.bits()),
                     width_suffix(type));
}

class Dialect : public hl::IRMutator {
 public:
  explicit Dialect(const std::vector<Buffer>& buffers) {
    for (int k = 0; k < std::ssize(buffers); ++k) {
      if (buffers[k].is_half) halves_.insert(buffer_variable(k));
    }
  }

 protected:
  using IRMutator::visit;

  // Only multiply_add() and its kin make plain float sums and products; all others are strict intrinsics.
  Value visit(const hl::Add* sum) override {
    const auto* product = sum->a.as<hl::Mul>();
    if (!sum->type.is_float() || product == nullptr) return IRMutator::visit(sum);
    return call(sum->type, "product_plus", {product->a, product->b, sum->b});
  }

  Value visit(const hl::Sub* difference) override {
    const auto* left = difference->a.as<hl::Mul>();
    const auto* right = difference->b.as<hl::Mul>();
    if (!difference->type.is_float() || (left == nullptr && right == nullptr))
      return IRMutator::visit(difference);
    return left != nullptr ? call(difference->type, "product_minus", {left->a, left->b, difference->b})
                           : call(difference->type, "minus_product", {difference->a, right->a, right->b});
  }

  Value visit(const Call* node) override {
    const Value mutated = IRMutator::visit(node);
    return node->is_strict_float_intrinsic() ? hl::unstrictify_float(mutated.as<Call>()) : mutated;
  }

  // "(float4)" reads as a function that makes a vector.
  Value visit(const hl::Shuffle* shuffle) override {
    std::vector<Value> lanes;
    for (const Value& source : shuffle->vectors) {
      for (int lane = 0; lane < source.type().lanes(); ++lane)
        lanes.push_back(source.type().is_scalar()
                            ? mutate(source)
                            : call(source.type().element_of(), fmt::format("lane{}", lane), {source}));
    }
    std::vector<Value> picked;
    for (const int index : shuffle->indices) picked.push_back(lanes[index]);
    return picked.size() == 1 ? picked[0]
                              : Call::make(shuffle->type, fmt::format("({})", type_name(shuffle->type)),
                                           picked, Call::PureExtern);
  }

  // Halide would take the same scalar in vectors of two widths for one value.
  Value visit(const hl::Broadcast* repeat) override {
    if (!repeat->type.is_bool())
      return call(repeat->type, fmt::format("({})", type_name(repeat->type)), {repeat->value});
    if (hl::is_const(repeat->value)) return repeat;
    return mutate(broadcast(Halide::cast(Halide::Int(32), repeat->value), repeat->lanes) != 0);
  }

  // Halves are converted as they are loaded and stored, by vload_half and vstore_half, which need no
  // extension.
  Value visit(const hl::Load* access) override {
    if (!halves_.contains(access->name)) return IRMutator::visit(access);
    return call(access->type, "load_half" + width_suffix(access->type),
                {pointer_variable(access->name), first_of(access->index)});
  }

  Stmt visit(const hl::Store* access) override {
    if (!halves_.contains(access->name)) return IRMutator::visit(access);
    return hl::Evaluate::make(
        Call::make(Halide::Int(32), "store_half" + width_suffix(access->value.type()),
                   {pointer_variable(access->name), mutate(first_of(access->index)), mutate(access->value)},
                   Call::Extern));
  }

 private:
  // Every vector access is dense; see ValueEmitter.
  static Value first_of(const Value& index) {
    return index.type().is_scalar() ? index : index.as<hl::Ramp>()->base;
  }

  Value call(Halide::Type type, const std::string& name, std::vector<Value> arguments) {
    for (Value& argument : arguments) argument = mutate(argument);
    return Call::make(type, name, arguments, Call::PureExtern);
  }

  std::set<std::string> halves_;
};

}  // namespace

Stmt in_opencl_dialect(const Stmt& code, const std::vector<Buffer>& buffers) {
  return Dialect(buffers).mutate(code);
}

}  // namespace hone
