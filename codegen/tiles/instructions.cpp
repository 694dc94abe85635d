#include "codegen/tiles/instructions.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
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

constexpr std::string_view kProduct = R"(
declare {sums} @llvm.aarch64.neon.{name}({sums}, {parts}, {parts})
define internal i32 @hone_{short_name}(ptr %operands) alwaysinline {{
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

constexpr std::string_view kLookUp = R"(
declare <64 x i8> @llvm.x86.avx512.vpermi2var.qi.512(<64 x i8>, <64 x i8>, <64 x i8>)
define internal i32 @hone_look_up(ptr %operands, ptr %table) alwaysinline {
  %few = load <16 x i8>, ptr %operands
  %indices = call <64 x i8> @llvm.vector.insert.v64i8.v16i8(<64 x i8> poison, <16 x i8> %few, i64 0)
  %all = load <256 x i8>, ptr %table, align 1
  %a = call <64 x i8> @llvm.vector.extract.v64i8.v256i8(<256 x i8> %all, i64 0)
  %b = call <64 x i8> @llvm.vector.extract.v64i8.v256i8(<256 x i8> %all, i64 64)
  %c = call <64 x i8> @llvm.vector.extract.v64i8.v256i8(<256 x i8> %all, i64 128)
  %d = call <64 x i8> @llvm.vector.extract.v64i8.v256i8(<256 x i8> %all, i64 192)
  %low = call <64 x i8> @llvm.x86.avx512.vpermi2var.qi.512(<64 x i8> %a, <64 x i8> %indices, <64 x i8> %b)
  %high = call <64 x i8> @llvm.x86.avx512.vpermi2var.qi.512(<64 x i8> %c, <64 x i8> %indices, <64 x i8> %d)
  %is_high = icmp slt <64 x i8> %indices, zeroinitializer
  %found = select <64 x i1> %is_high, <64 x i8> %high, <64 x i8> %low
  %result = call <16 x i8> @llvm.vector.extract.v16i8.v64i8(<64 x i8> %found, i64 0)
  store <16 x i8> %result, ptr %operands
  ret i32 0
}
)";

std::string name_of(DotTypes types, bool is_matrix) {
  const char* signs = types.data != types.weights ? "us" : (is_unsigned(types.data) ? "u" : "s");
  return fmt::format("hone_{}{}", is_float(types.data) ? "bf" : signs, is_matrix ? "mmla" : "dot");
}

// Spare lanes repeat the others.
Value spread_over(int lanes, const Value& value) {
  std::vector<int> picks(lanes);
  for (int lane = 0; lane < lanes; ++lane) picks[lane] = lane % value.type().lanes();
  return hl::Shuffle::make({value}, picks);
}

Value as_four_words(const Value& value) {
  return Halide::reinterpret(Halide::Int(32, kLanes), spread_over(kLanes, value));
}

Stmt call(const std::string& name, const std::vector<Value>& arguments) {
  return hl::Evaluate::make(hl::Call::make(Halide::Int(32), name, arguments, hl::Call::Extern));
}

}  // namespace

bool needs_stand_ins(const PlannedNest& planned) {
  return sums_by_stand_ins(planned) ||
         (planned.isa.has_byte_permutes && planned.tiling.lanes > 1 &&
          std::ranges::any_of(planned.nest.summary.accesses, &Access::is_byte_table));
}

bool sums_by_stand_ins(const PlannedNest& planned) {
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
  code.add(call(name_of(types, is_matrix), {pointer_variable(kOperands)}));
  return code.bind(
      Halide::reinterpret(total.type(), load(Halide::Int(32), kOperands, ramp(0, 1, total.type().lanes()))));
}

Value emit_look_up(Halide::Type element, const std::string& buffer, const Value& indices, Sequence& code) {
  constexpr int kBytes = 16;
  const int lanes = indices.type().lanes();
  code.add(store(kOperands, spread_over(kBytes, Halide::cast(Halide::UInt(8, lanes), indices)),
                 ramp(0, 1, kBytes)));
  code.add(call("hone_look_up", {pointer_variable(kOperands), pointer_variable(buffer)}));
  return code.bind(load(element, kOperands, ramp(0, 1, lanes)));
}

Stmt with_stand_in_operands(const Stmt& body) {
  return hl::Allocate::make(kOperands, Halide::Int(32), Halide::MemoryType::Stack, {3 * kLanes},
                            hl::const_true(), hl::Block::make(body, hl::Free::make(kOperands)));
}

std::string with_stand_ins_defined(std::string module) {
  const auto define = [&](std::string_view name, std::string_view definition) {
    if (RE2::Replace(&module, fmt::format(R"((?m)^declare .*@hone_{}\(.*$)", name), "")) module += definition;
  };
  define("look_up", kLookUp);
  for (const std::string_view name : kIntrinsics) {
    const bool has_bfloats = name.starts_with("bf");
    const std::string_view short_name = name.substr(0, name.find('.'));
    define(short_name, fmt::format(kProduct, fmt::arg("name", name), fmt::arg("short_name", short_name),
                                   fmt::arg("sums", has_bfloats ? "<4 x float>" : "<4 x i32>"),
                                   fmt::arg("parts", has_bfloats ? "<8 x bfloat>" : "<16 x i8>")));
  }
  return module;
}

}  // namespace hone
