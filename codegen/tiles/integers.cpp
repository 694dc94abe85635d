#include "codegen/tiles/integers.h"

#include "support/error.h"

namespace hone {
namespace {

Value within_width(const Value& bits) {
  return Halide::max(Halide::min(bits, bits.type().bits() - 1), 0);
}

// Halide takes a signed count to mean either direction.
Value as_unsigned(const Value& value) {
  return Halide::cast(value.type().with_code(Halide::Type::UInt), value);
}

// x86 multiplies the even lanes into 64 bits. So the odd ones get a second pass, and no lane ever moves far.
Value fixed_mul_in_pairs(const Value& a, const Value& fraction, Sequence& code) {
  const int lanes = a.type().lanes();
  const Halide::Type pairs = Halide::Int(64, lanes / 2);
  const auto product_of = [&](int first) {
    std::vector<int> picks(lanes);
    for (int lane = 0; lane < lanes; ++lane) picks[lane] = lane | first;
    const auto low_halves = [&](const Value& value) {
      return Halide::reinterpret(pairs, hl::Shuffle::make({value}, picks))
                 << as_unsigned(hl::make_const(pairs, 32)) >>
             as_unsigned(hl::make_const(pairs, 32));
    };
    return as_unsigned(low_halves(a) * low_halves(fraction) + (1 << 30));
  };
  // Bits 31 to 62 of a product are the result. They move to the low half for an even lane, and to the high
  // half for an odd one.
  const Value even = code.bind(Halide::reinterpret(a.type(), product_of(0) >> 31));
  const Value odd = code.bind(Halide::reinterpret(a.type(), product_of(1) << 1));
  std::vector<int> picks(lanes);
  for (int lane = 0; lane < lanes; ++lane) picks[lane] = lane + lane % 2 * lanes;
  return hl::Shuffle::make({even, odd}, picks);
}

}  // namespace

Value emit_fixed_mul(const Value& a, const Value& fraction, HighProduct instruction, Sequence& code) {
  const Value positive = code.bind(Halide::max(fraction, 0));
  if (a.type().is_vector() && instruction == HighProduct::EvenLanes)
    return fixed_mul_in_pairs(code.bind(a), positive, code);
  if (a.type().is_vector() && instruction == HighProduct::Rounding)
    return Halide::rounding_mul_shift_right(a, positive, 31);
  const Halide::Type wide = a.type().with_bits(64);
  return Halide::cast(a.type(), (Halide::cast(wide, a) * Halide::cast(wide, positive) + (1 << 30)) >> 31);
}

// Rounds the magnitude as an unsigned number, in which adding the half cannot overflow, and restores the
// sign.
Value emit_shift_round(const Value& a, const Value& bits, Sequence& code) {
  const Value count = code.bind(as_unsigned(within_width(bits)));
  const Value zero = hl::make_zero(count.type());
  const Value half = code.bind(hl::make_one(count.type()) << count >> 1);
  const Value is_negative = code.bind(a < 0);
  const Value size =
      code.bind((hl::Select::make(is_negative, zero - as_unsigned(a), as_unsigned(a)) + half) >> count);
  return Halide::cast(a.type(), hl::Select::make(is_negative, zero - size, size));
}

Value emit_shift_right(const Value& a, const Value& bits) {
  return a >> as_unsigned(within_width(bits));
}

Value emit_dot(const Value& total, const Value& data, const Value& weights, DotTypes types) {
  const int lanes = total.type().lanes();
  const int parts = lanes * parts_in_word(types.data);
  if (is_float(types.data)) {
    const auto widened = [&](const Value& words) {
      return hl::Cast::make(Halide::Float(32, parts), Halide::reinterpret(Halide::BFloat(16, parts), words));
    };
    return hl::Add::make(
        total,
        hl::VectorReduce::make(hl::VectorReduce::Add, hl::Mul::make(widened(weights), widened(data)), lanes));
  }
  Value a = Halide::reinterpret(halide_type(types.data, parts), data);
  Value b = Halide::reinterpret(halide_type(types.weights, parts), weights);
  if (b.type().bits() < a.type().bits()) b = Halide::cast(a.type(), b);
  // x86 wants the unsigned bytes first. Arm takes only its second operand from a lane, and that is the data's
  // place.
  if ((a.type().is_int() && b.type().is_uint()) || (a.type() == b.type() && a.type().bits() == 8))
    std::swap(a, b);
  const Value products = Halide::cast(Halide::Int(32, parts), Halide::widening_mul(a, b));
  if (!a.type().is_uint() || !b.type().is_uint())
    return hl::Add::make(total, hl::VectorReduce::make(hl::VectorReduce::Add, products, lanes));
  const Value unsigned_products = Halide::cast(Halide::UInt(32, parts), Halide::widening_mul(a, b));
  return Halide::cast(total.type(),
                      hl::Add::make(as_unsigned(total),
                                    hl::VectorReduce::make(hl::VectorReduce::Add, unsigned_products, lanes)));
}

Value emit_dot_calls(const Value& total, const Value& data, const Value& weights, DotTypes types,
                     Sequence& code) {
  if (types.data != types.weights) throw Failure("OpenCL has no dot product of bytes of mixed signs");
  const std::vector operands{code.bind(total), code.bind(data), code.bind(weights)};
  std::vector<Value> sums;
  for (int lane = 0; lane < total.type().lanes(); ++lane) {
    std::vector<Value> own = operands;
    for (Value& each : own) each = element_of(each, lane);
    sums.push_back(hl::Call::make(Halide::Int(32), is_unsigned(types.data) ? "dot_unsigned" : "dot_signed",
                                  own, hl::Call::PureExtern));
  }
  return hl::Shuffle::make_concat(sums);
}

// A nibble is a byte of either sign, so any dot product of bytes serves. Without one, x86 adds pairs of
// products in 16 bits, which with nibbles cannot saturate.
Value emit_nibble_dot(const Value& total, const Value& nibbles, const Value& bytes, const Architecture& arch,
                      ByteDots byte_dots, Sequence& code) {
  const int lanes = total.type().lanes();
  const Value low = code.bind(nibbles & broadcast(int32(0x0F0F0F0F), lanes));
  if (lanes == 1 || !arch.has_irregular_vectors) {
    Value sum = total;
    for (const int bit : {0, 8, 16, 24})
      sum =
          code.bind(sum + ((low >> bit) & 15) *
                              Halide::cast(total.type(), Halide::cast(Halide::Int(8, lanes), bytes >> bit)));
    return sum;
  }
  if (byte_dots != ByteDots::None || !arch.has_pair_dots)
    return emit_dot(total, bytes, low,
                    {DType::I8, byte_dots == ByteDots::MixedSigns ? DType::U8 : DType::I8});
  const Value products = Halide::widening_mul(Halide::reinterpret(Halide::UInt(8, 4 * lanes), low),
                                              Halide::reinterpret(Halide::Int(8, 4 * lanes), bytes));
  const Value pairs = code.bind(hl::VectorReduce::make(hl::VectorReduce::SaturatingAdd, products, 2 * lanes));
  return emit_dot(total, Halide::reinterpret(total.type(), pairs), broadcast(int32(0x00010001), lanes),
                  {DType::I16, DType::I16});
}

}  // namespace hone
