#include "codegen/cpu/halves.h"

#include <set>

namespace hone {
namespace {

Value bits_of(const Value& half) {
  return Halide::reinterpret(Halide::UInt(16, half.type().lanes()), half);
}

// Halves are moved as integers, for which every target has loads, masks and shuffles.
class HalfBuffers : public hl::IRMutator {
 public:
  explicit HalfBuffers(const std::vector<Buffer>& buffers) {
    for (int k = 0; k < std::ssize(buffers); ++k) {
      if (buffers[k].is_halved()) halves_.insert(buffer_variable(k));
      if (buffers[k].form == FloatForm::Bfloat) half_ = Halide::BFloat(16);
    }
  }

 protected:
  using IRMutator::visit;

  Value visit(const hl::Load* access) override {
    return halves_.contains(access->name) ? widened(narrow(access)) : IRMutator::visit(access);
  }

  Stmt visit(const hl::Store* access) override {
    if (!halves_.contains(access->name)) return IRMutator::visit(access);
    return store(
        access->name,
        bits_of(mutate(hl::Cast::make(half_.with_lanes(access->value.type().lanes()), access->value))),
        mutate(access->index), mutate(access->predicate));
  }

  Value visit(const hl::Cast* cast) override {
    const Value bits = cast->type.element_of() == half_ ? narrow(cast->value) : Value();
    return bits.defined() ? as_half(bits) : IRMutator::visit(cast);
  }

  // A float that is a half gets a second name, for its bits. LLVM drops whichever is not used.
  Stmt visit(const hl::LetStmt* let) override {
    const Value bits = narrow(let->value);
    const hl::ScopedBinding known(is_narrow_, let->name, bits.defined());
    if (!bits.defined()) return IRMutator::visit(let);
    const std::string name = let->name + ".bits";
    return hl::LetStmt::make(
        name, bits,
        hl::LetStmt::make(let->name, widened(hl::Variable::make(bits.type(), name)), mutate(let->body)));
  }

 private:
  Value as_half(const Value& bits) const {
    return Halide::reinterpret(half_.with_lanes(bits.type().lanes()), bits);
  }
  Value widened(const Value& bits) const {
    return hl::Cast::make(Halide::Float(32, bits.type().lanes()), as_half(bits));
  }

  // The bits of the half that a float is, if it only moves halves about; else undefined.
  Value narrow(const Value& value) {
    if (value.type().element_of() != Halide::Float(32)) return {};
    const Halide::Type type = Halide::UInt(16, value.type().lanes());
    if (const auto* access = value.as<hl::Load>(); access != nullptr && halves_.contains(access->name))
      return load(type, access->name, mutate(access->index), mutate(access->predicate));
    if (const auto* name = value.as<hl::Variable>();
        name != nullptr && is_narrow_.contains(name->name) && is_narrow_.get(name->name))
      return hl::Variable::make(type, name->name + ".bits");
    if (const auto* cast = value.as<hl::Cast>(); cast != nullptr && cast->value.type().element_of() == half_)
      return bits_of(mutate(cast->value));
    if (const auto* same = value.as<hl::Reinterpret>()) return narrow(same->value);
    if (const auto* guarded = hl::Call::as_intrinsic(value, {hl::Call::if_then_else})) {
      const Value bits = narrow(guarded->args[1]);
      return bits.defined() ? hl::Call::make(type, hl::Call::if_then_else,
                                             {mutate(guarded->args[0]), bits, hl::make_zero(type)},
                                             hl::Call::PureIntrinsic)
                            : bits;
    }
    if (const auto* repeat = value.as<hl::Broadcast>()) {
      const Value bits = narrow(repeat->value);
      return bits.defined() ? broadcast(bits, repeat->lanes) : bits;
    }
    const auto* shuffle = value.as<hl::Shuffle>();
    const Value bits =
        shuffle != nullptr && shuffle->vectors.size() == 1 ? narrow(shuffle->vectors[0]) : Value();
    return bits.defined() ? hl::Shuffle::make({bits}, shuffle->indices) : bits;
  }

  Halide::Type half_ = Halide::Float(16);
  std::set<std::string> halves_;
  hl::Scope<bool> is_narrow_;
};

}  // namespace

Stmt with_half_buffers(const Stmt& code, const std::vector<Buffer>& buffers) {
  return std::ranges::any_of(buffers, &Buffer::is_halved) ? HalfBuffers(buffers).mutate(code) : code;
}

}  // namespace hone
