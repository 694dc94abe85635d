// Lowers quantization in blocks, and to types of under 8 bits or to small floats. Activations of those kinds
// are computed in floats, and weights stay packed.
#include <bit>

#include "frontend/onnx/node.h"
#include "frontend/ops/block_weights.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/extents.h"
#include "frontend/ops/movement.h"
#include "frontend/ops/reductions.h"
#include "ir/limits.h"

namespace hone {
namespace {

// The level of ONNX Runtime's accuracy_level that lets the data be rounded to bytes.
constexpr int kLevelOfBytes = 4;
constexpr int64_t kLeastBlock = 16;

bool is_block_size(int64_t size) {
  return size >= kLeastBlock && size <= kMaxElements && std::has_single_bit(static_cast<uint64_t>(size));
}

int bits_of(OnnxNode& node) {
  const int64_t bits = node.integer("bits", 4);
  require(bits == 2 || bits == 4 || bits == 8, "weights of {} bits are not supported", bits);
  return static_cast<int>(bits);
}

// Whether the usual lowering, with its integer kernels, takes a tensor of this type.
bool is_usual(OnnxNode& node, int64_t type) {
  return node.integer("block_size", 0) == 0 && (type == 0 || name_if_widened(type).empty());
}

// A scale or a zero point as floats that broadcast against `x`.
Value spread(OnnxNode& node, size_t number, const Value& x) {
  const Value given =
      ops::converted(node.optional_input(number).value_or(node.graph().reals({}, {0})), DType::F32);
  const int64_t axis = node.integer("axis", 1);
  if (given.elements() == 1) return ops::reshape(given, {});
  const int64_t size = node.integer("block_size", 0);
  return size == 0 ? ops::along(given, x.dim(axis), x.rank())
                   : ops::spread_over_blocks(given, x.dim(axis), size, x.shape);
}

// Lets a product of floats keep a constant matrix packed, if it has whole blocks along one dimension.
void note_blocks(OnnxNode& node, const Value& result) {
  const Value codes = node.input(0);
  const int64_t type = node.operand(0).type;
  const int64_t size = node.integer("block_size", 0);
  if (!codes.is_constant() || codes.rank() != 2 || type == 0 || bytes_of(codes.dtype) != 1 ||
      !is_block_size(size) || node.input(1).rank() != 2)
    return;
  const bool is_transposed = codes.dim(node.integer("axis", 1)) == 0;
  if (codes.shape[is_transposed ? 0 : 1] % size != 0) return;
  const auto by_row = [&](const Value& x) { return is_transposed ? ops::transpose(x, {1, 0}) : x; };
  const auto from_zero = [&](const Value& x) {
    return ops::map(by_row(x), [&](const Expr& code) {
      return cast(DType::U8, cast(DType::I32, code) - limits_of_onnx(type).lo);
    });
  };
  const Value scales = by_row(node.input(1));
  const int bits = stored_bits_of(type);
  ops::BlockWeights weights{ops::packed(ops::reshape(from_zero(codes), {scales.shape[0], -1, size}), bits),
                            bits, scales};
  if (node.optional_input(2) || is_unsigned(codes.dtype))
    weights.zero_points = from_zero(ops::expand(
        node.optional_input(2).value_or(node.graph().integers({}, {0}, codes.dtype)), node.input(1).shape));
  node.qdq().note_blocks(result, weights, is_transposed);
}

std::optional<Value> dequantize(OnnxNode& node) {
  const Value x = node.input(0);
  if (is_usual(node, node.operand(0).type) && !is_float(x.dtype)) return std::nullopt;
  node.ignore("output_dtype");
  Value result = ops::zip(ops::zip(ops::converted(x, DType::F32), spread(node, 2, x), Op::Sub),
                          spread(node, 1, x), Op::Mul);
  note_blocks(node, result);
  return result;
}

std::optional<Value> quantize(OnnxNode& node) {
  int64_t type = node.integer("output_dtype", 0);
  if (const std::optional<OnnxValue>& zero_point = node.optional_operand(2))
    type = zero_point->type != 0 ? zero_point->type : onnx_type_of(zero_point->tensor().dtype);
  if (is_usual(node, type)) return std::nullopt;
  node.ignore("precision");
  if (type == 0) type = onnx_type_of(DType::U8);
  const bool saturates = node.flag("saturate", true);
  const Value x = ops::converted(node.input(0), DType::F32);
  const Value steps = ops::zip(x, spread(node, 1, x), Op::Div);
  const DType dtype = dtype_from_onnx(type);
  if (is_float(dtype)) return cast_to_onnx(ops::zip(steps, spread(node, 2, x), Op::Add), type, saturates);
  const Interval limits = limits_of_onnx(type);
  return ops::zip(steps, spread(node, 2, x), [&](const Expr& value, const Expr& zero) {
    return cast(dtype, clamp(apply(Op::Round, {value}) + zero, limits.lo, limits.hi));
  });
}

std::optional<Value> packed_matmul(OnnxNode& node) {
  const ops::BlockWeights* weights = node.qdq().blocks_of(node.input(1), true);
  return weights != nullptr ? std::optional(ops::block_product(node.input(0), *weights, false))
                            : std::nullopt;
}

// Zero points are packed like the weights, with each row a whole number of bytes.
Value zero_points_of(const Value& given, int bits, const Shape& blocks) {
  require(given.dtype == DType::U8, "only zero points that are packed integers are supported");
  return ops::slice(ops::unpacked(ops::reshape(given, {blocks[0], -1}), bits), 1, 0, blocks[1]);
}

Value matmul_n_bits(OnnxNode& node) {
  const Value x = node.input(0);
  const int bits = bits_of(node);
  const int64_t size = node.integer("block_size");
  require(is_block_size(size) && node.integer("K") == x.shape[x.dim(-1)],
          "its K or its block size does not fit its data");
  const Shape blocks{node.integer("N"), ceil_div(node.integer("K"), size)};
  ops::BlockWeights weights{
      node.graph().reinterpreted(node.input(1), DType::I32, {blocks[0], blocks[1], size * bits / 32}), bits,
      ops::reshape(node.input(2), blocks)};
  if (node.optional_input(3)) weights.zero_points = zero_points_of(node.input(3), bits, blocks);
  const Value product = ops::block_product(x, weights, node.integer("accuracy_level", 0) == kLevelOfBytes);
  return node.optional_input(5) ? ops::zip(product, node.input(5), Op::Add) : product;
}

// The rows are picked first, so that only those are unpacked. Bytes hold several codes along the last
// dimension.
Value gather_blocks(OnnxNode& node) {
  const Value table = node.input(0);
  const int64_t type = node.operand(0).type;
  const bool is_packed = type == 0 || name_if_widened(type).empty();
  const int bits = bits_of(node);
  require(table.rank() == 2 && table.dim(node.integer("gather_axis", 0)) == 0 &&
              table.dim(node.integer("quantize_axis", 1)) == 1 && bytes_of(table.dtype) == 1,
          "it takes only rows of a matrix with blocks along them");
  const Value rows = node.input(1);
  const auto picked = [&](const Value& x) { return ops::uncounted(ops::gather(x, rows, x.dim(0))); };
  const Value codes = is_packed ? ops::unpacked(picked(table), bits) : picked(table);
  const auto for_each_code = [&](const Value& x) {
    return ops::spread_over_blocks(ops::converted(picked(x), DType::F32), codes.rank() - 1,
                                   node.integer("block_size", 128), codes.shape);
  };
  const Value scales = ops::reshape(node.input(2), {table.shape[0], -1});
  Value zero_points = node.graph().reals({}, {is_packed ? static_cast<float>(1 << (bits - 1)) : 0});
  if (node.optional_input(3))
    zero_points =
        for_each_code(is_packed ? zero_points_of(node.input(3), bits, scales.shape) : node.input(3));
  Extents extents = rows.extents();
  extents.push_back({codes.shape.back()});
  return node.graph().with_extents(ops::zip(ops::zip(ops::converted(codes, DType::F32), zero_points, Op::Sub),
                                            for_each_code(scales), Op::Mul),
                                   extents);
}

}  // namespace

void add_block_quantized(OnnxOperators& table) {
  for (const std::string domain : {"", "com.microsoft."}) {
    table.try_first(domain + "QuantizeLinear", quantize);
    table.try_first(domain + "DequantizeLinear", dequantize);
  }
  table.try_first("MatMul", packed_matmul);
  table.add("com.microsoft.MatMulNBits", matmul_n_bits, "2, 4 or 8 bits; no g_idx");
  table.add("com.microsoft.GatherBlockQuantized", gather_blocks, "rows of a matrix");
}

}  // namespace hone
