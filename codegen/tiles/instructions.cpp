#include "codegen/tiles/instructions.h"

#include <fmt/format.h>
#include <array>
#include <utility>

namespace hone {
namespace {

constexpr int kLanes = 4;
constexpr const char* kOperands = "stand_in_operands";

// Their names after llvm.aarch64.neon.
constexpr std::array kIntrinsics{"bfdot.v4f32.v8bf16", "bfmmla",
                                 "usdot.v4i32.v16i8",  "smmla.v4i32.v16i8",
                                 "ummla.v4i32.v16i8",  "usmmla.v4i32.v16i8"};

constexpr std::string_view kDefinition = R"(
declare {sums} @llvm.aarch64.neon.{name}({sums}, {parts}, {parts})
define linkonce_odr hidden i32 @hone_{short_name}(ptr %operands) alwaysinline "target-features"="+v8.6a" {{
  %second = getelementptr i8, ptr %operands, i64 16
  %third = getelementptr i8, ptr %operands, i64 32
  %total = load {sums}, ptr %operands
  %a = load {parts}, ptr %second
  %b = load {parts}, ptr %third
  %sums = call {sums} @llvm.aarch64.neon.{name}({sums} %total, {parts} %a, {parts} %b)
  store {sums} %sums, ptr %operands
  ret i32 0
}}
)";

std::string name_of(DotTypes types, bool is_matrix) {
  const char* signs = types.data != types.weights ? "us" : (is_unsigned(types.data) ? "u" : "s");
  return fmt::format("hone_{}{}", is_float(types.data) ? "bf" : signs, is_matrix ? "mmla" : "dot");
}

// Spare lanes repeat the others.
Value as_four_words(const Value& value) {
  const int lanes = value.type().lanes();
  return hl::Shuffle::make({Halide::reinterpret(Halide::Int(32, lanes), value)},
                           {0, 1 % lanes, 2 % lanes, 3 % lanes});
}

}  // namespace

bool needs_stand_ins(const PlannedNest& planned) {
  if (planned.nest.term.op() != Op::Dot || !planned.isa.arch->lacks_halide_dots) return false;
  const DotTypes types = types_of_dot(planned.nest.term);
  return planned.tiling.matrix || is_float(types.data) ||
         (types.data != types.weights && planned.isa.byte_dots == ByteDots::AnySigns);
}

Value emit_stand_in(const Value& total, const Value& data, const Value& weights, DotTypes types,
                    bool is_matrix, Sequence& code) {
  // Of mixed signs, the unsigned come first. Otherwise the data is second, which alone can be a lane.
  std::array operands{total, data, weights};
  if (!is_matrix && !is_unsigned(types.data)) std::swap(operands[1], operands[2]);
  for (int k = 0; k < std::ssize(operands); ++k)
    code.add(store(kOperands, as_four_words(operands.at(k)), ramp(k * kLanes, 1, kLanes)));
  code.add(hl::Evaluate::make(hl::Call::make(Halide::Int(32), name_of(types, is_matrix),
                                             {pointer_variable(kOperands)}, hl::Call::Extern)));
  return code.bind(
      Halide::reinterpret(total.type(), load(Halide::Int(32), kOperands, ramp(0, 1, total.type().lanes()))));
}

Stmt with_stand_in_operands(const Stmt& body) {
  return hl::Allocate::make(kOperands, Halide::Int(32), Halide::MemoryType::Stack, {3 * kLanes},
                            hl::const_true(), hl::Block::make(body, hl::Free::make(kOperands)));
}

std::string stand_in_definitions() {
  std::string text;
  for (const std::string_view name : kIntrinsics) {
    const bool has_bfloats = name.starts_with("bf");
    text += fmt::format(kDefinition, fmt::arg("name", name),
                        fmt::arg("short_name", name.substr(0, name.find('.'))),
                        fmt::arg("sums", has_bfloats ? "<4 x float>" : "<4 x i32>"),
                        fmt::arg("parts", has_bfloats ? "<8 x bfloat>" : "<16 x i8>"));
  }
  return text;
}

}  // namespace hone
