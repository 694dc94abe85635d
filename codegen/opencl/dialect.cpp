#include "codegen/opencl/dialect.h"

#include <fmt/format.h>

#include <map>
#include <numeric>
#include <set>

#include "codegen/tiles/values.h"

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

constexpr int kWidestAlignedBytes = 16;
constexpr int kWordBytes = 4;

// The text of a load from `p`, and of a store of `x` there.
struct AccessText {
  std::string load;
  std::string store;
};

// vloadN promises only an element's alignment, so a Mali's compiler makes N loads of it. A pointer to a
// vector promises the whole vector's, and makes one. Narrow elements that are aligned only to words go as
// words.
AccessText access_text(Halide::Type type, FloatForm form, int alignment_bytes) {
  const std::string width = width_suffix(type);
  if (form == FloatForm::Bfloat) {
    AccessText text = access_text(Halide::UInt(16, type.lanes()), FloatForm::Single, alignment_bytes);
    text.store.replace(text.store.find("(x)"), 3,
                       fmt::format("(convert_ushort{0}(bfloat_bits(as_uint{0}(x))))", width));
    return {fmt::format("as_float{0}(convert_uint{0}({1}) << 16)", width, text.load), text.store};
  }
  const bool is_half = form == FloatForm::Half;
  const int bytes = type.lanes() * (is_half ? 2 : type.bytes());
  const bool is_aligned = alignment_bytes >= bytes;
  if (is_half) {
    const std::string name = (is_aligned && type.is_vector() ? "a_half" : "_half") + width;
    return {fmt::format("vload{}(0, (const __global half*)(p))", name),
            fmt::format("vstore{}(x, 0, (__global half*)(p))", name)};
  }
  if (is_aligned)
    return {fmt::format("*(const __global {}*)(p)", type_name(type)),
            fmt::format("*(__global {}*)(p) = (x)", type_name(type))};
  const Halide::Type moved =
      alignment_bytes >= kWordBytes && type.bytes() < kWordBytes ? Halide::Int(32, bytes / kWordBytes) : type;
  return {fmt::format("as_{}(vload{}(0, (const __global {}*)(p)))", type_name(type), moved.lanes(),
                      type_name(moved.element_of())),
          fmt::format("vstore{}(as_{}(x), 0, (__global {}*)(p))", moved.lanes(), type_name(moved),
                      type_name(moved.element_of()))};
}

class Dialect : public hl::IRMutator {
 public:
  Dialect(const PlannedNest& planned, const std::vector<Buffer>& buffers)
      : planned_(planned), buffers_(buffers) {
    for (int k = 0; k < std::ssize(buffers); ++k) {
      if (buffers[k].storage != Storage::Local) global_buffers_[buffer_variable(k)] = k;
    }
  }

  std::string macros() const { return fmt::to_string(fmt::join(macros_, "")); }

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

  // Keeps what is known of each integer's remainder, from which an access's alignment follows.
  Stmt visit(const hl::LetStmt* let) override {
    const bool is_index = let->value.type() == Halide::Int(32);
    const hl::ScopedBinding known(
        remainders_, let->name,
        is_index ? hl::modulus_remainder(let->value, remainders_) : hl::ModulusRemainder());
    return IRMutator::visit(let);
  }

  // Panfrost unrolls a loop of up to 32 known trips whatever a pragma says, hoists its loads, and spills.
  Stmt visit(const hl::For* turns) override {
    if (!planned_.isa.gpu.unrolls_into_spills) return IRMutator::visit(turns);
    return loop(turns->name, mutate(turns->min), mutate(turns->extent) + int_variable(kHiddenZero),
                mutate(turns->body));
  }

  Value visit(const Call* node) override {
    if (node->name == kReadTexel)
      return call(
          node->type,
          planned_.sums_in_half ? "half_texel" : (node->type.is_float() ? "float_texel" : "int_texel"),
          node->args);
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

  Value visit(const hl::Load* access) override {
    if (!global_buffers_.contains(access->name)) return IRMutator::visit(access);
    const int buffer = global_buffers_.at(access->name);
    return Call::make(access->type, "load_" + define_access(access->type, buffer, access->index),
                      address_of(buffer, access->index), Call::PureExtern);
  }

  Stmt visit(const hl::Store* access) override {
    if (!global_buffers_.contains(access->name)) return IRMutator::visit(access);
    const int buffer = global_buffers_.at(access->name);
    std::vector<Value> arguments = address_of(buffer, access->index);
    arguments.push_back(mutate(access->value));
    return hl::Evaluate::make(
        Call::make(Halide::Int(32), "store_" + define_access(access->value.type(), buffer, access->index),
                   arguments, Call::Extern));
  }

 private:
  // Defines the macros load_NAME and store_NAME, and gives the name. Halves are converted on the way, which
  // needs no extension.
  std::string define_access(Halide::Type type, int buffer, const Value& index) {
    const FloatForm form = buffers_[buffer].form;
    const int element_bytes = buffers_[buffer].element_bytes();
    const hl::ModulusRemainder first = hl::modulus_remainder(first_of(index), remainders_);
    const int64_t elements = std::gcd(std::gcd(first.modulus, first.remainder), int64_t{type.lanes()});
    const int alignment = std::min(static_cast<int>(elements) * element_bytes, kWidestAlignedBytes);
    const AccessText best = access_text(type, form, alignment);
    const AccessText safe = access_text(type, form, element_bytes);
    std::string name = fmt::format("{}{}_by{}", form == FloatForm::Bfloat ? "b" : "",
                                   type_name(form == FloatForm::Half ? type.with_bits(16) : type), alignment);
    macros_.insert(
        fmt::format("#define load_{0}_at(p) IF_ALIGNED({1}, {2})\n#define load_{0}(p, i) "
                    "load_{0}_at((__global char*)(p) + (i))\n",
                    name, best.load, safe.load));
    macros_.insert(
        fmt::format("#define store_{0}_at(p, x) IF_ALIGNED({1}, {2})\n#define store_{0}(p, i, x) "
                    "(store_{0}_at((__global char*)(p) + (i), x), 0)\n",
                    name, best.store, safe.store));
    return name;
  }

  // The pointer, and one offset in bytes. On a GPU each sum of 64 bits takes several instructions, while a
  // CPU's compiler folds constants only into sums that cannot wrap.
  std::vector<Value> address_of(int buffer, const Value& index) {
    const Halide::Type type = planned_.isa.arch->has_narrow_addresses ? Halide::UInt(32) : Halide::Int(64);
    const Value start = hl::Variable::make(Halide::UInt(32), offset_variable(buffer));
    return {pointer_variable(buffer_variable(buffer)),
            Halide::cast(type, start) +
                Halide::cast(type, mutate(first_of(index))) * buffers_[buffer].element_bytes()};
  }

  // Every vector access is dense; see ValueEmitter.
  static Value first_of(const Value& index) {
    return index.type().is_scalar() ? index : index.as<hl::Ramp>()->base;
  }

  Value call(Halide::Type type, const std::string& name, std::vector<Value> arguments) {
    for (Value& argument : arguments) argument = mutate(argument);
    return Call::make(type, name, arguments, Call::PureExtern);
  }

  const PlannedNest& planned_;
  const std::vector<Buffer>& buffers_;
  std::map<std::string, int> global_buffers_;
  hl::Scope<hl::ModulusRemainder> remainders_;
  std::set<std::string> macros_;
};

}  // namespace

OpenClCode in_opencl_dialect(const Stmt& code, const PlannedNest& planned,
                             const std::vector<Buffer>& buffers) {
  Dialect dialect(planned, buffers);
  return {dialect.mutate(code), dialect.macros()};
}

}  // namespace hone
