#include "frontend/tflite/tensors.h"

#include <cstring>
#include <numeric>

#include "frontend/model_file.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/movement.h"
#include "ir/validate.h"

namespace hone {
namespace {

constexpr int kNibbleBits = 4;
constexpr int64_t kPackedBlock = 32;  // What a block must be a multiple of to stay packed.

Shape numbers_in(tfl::Numbers type, const void* table) {
  const auto listed = [](const auto* numbers) {
    return numbers != nullptr && numbers->values() != nullptr
               ? Shape(numbers->values()->begin(), numbers->values()->end())
               : Shape();
  };
  switch (type) {
    case tfl::Numbers::Ints: return listed(static_cast<const tfl::Ints*>(table));
    case tfl::Numbers::Shorts: return listed(static_cast<const tfl::Shorts*>(table));
    case tfl::Numbers::Bytes: return listed(static_cast<const tfl::Bytes*>(table));
    default: return {};
  }
}

// A sparse tensor is a tree with a level for each dimension, and then one for each dimension of its blocks. A
// node has all indices as children, or those that its segment lists. This gives the dense offsets of the
// leaves.
Shape offsets_of_elements(const tfl::Sparsity& sparsity, const Shape& shape) {
  constexpr const char* kDamaged = "a sparse tensor's indices do not fit it; the file is damaged";
  const Shape order = shape_from(sparsity.order());
  const Shape blocked = shape_from(sparsity.blocked());
  Shape extents = shape;
  Shape strides = dense_strides(shape);
  Shape levels(shape.size() + blocked.size());
  std::iota(levels.begin(), levels.end(), 0);
  require(std::ranges::is_permutation(order, levels) &&
              flatbuffers::VectorLength(sparsity.dimensions()) == order.size(),
          kDamaged);
  for (const int64_t dim : blocked) {
    const int64_t size =
        sparsity.dimensions()->Get(std::ranges::find(order, std::ssize(extents)) - order.begin())->extent();
    require(dim >= 0 && dim < std::ssize(shape) && size > 0 && extents[dim] % size == 0, kDamaged);
    extents.push_back(size);
    strides.push_back(strides[dim]);
    extents[dim] /= size;
    strides[dim] *= size;
  }
  Shape offsets{0};
  for (size_t level = 0; level < order.size(); ++level) {
    const tfl::SparseDimension& own = *sparsity.dimensions()->Get(level);
    const Shape segments = numbers_in(own.segments_type(), own.segments());
    const Shape indices = numbers_in(own.indices_type(), own.indices());
    const bool lists = own.is_compressed();
    const int64_t extent = extents[order[level]];
    require(!lists || (segments.size() > offsets.size() && std::ranges::is_sorted(segments) &&
                       segments[0] >= 0 && segments.back() <= std::ssize(indices)),
            kDamaged);
    Shape children;
    for (size_t node = 0; node < offsets.size(); ++node) {
      for (int64_t k = lists ? segments[node] : 0; k < (lists ? segments[node + 1] : extent); ++k) {
        const int64_t index = lists ? indices[k] : k;
        require(index >= 0 && index < extent && std::ssize(children) < element_count(shape), kDamaged);
        children.push_back(offsets[node] + index * strides[order[level]]);
      }
    }
    offsets = std::move(children);
  }
  return offsets;
}

Value stored_constant(const TfliteFile& file, int64_t number, GraphBuilder& graph) {
  const tfl::Tensor& described = file.tensor(number);
  const Shape shape = shape_from(described.shape());
  validate_shape(file.name_of(number), with_ones_for_zeros(shape));
  const std::string_view data = file.data_of(number);
  require(described.external_buffer() == 0, "'{}' is in another file, which is not supported",
          file.name_of(number));
  require(!data.empty() || element_count(shape) == 0 || described.sparsity() != nullptr,
          "'{}' is read before it is written; the graph has a cycle or is damaged", file.name_of(number));
  const bool is_half = described.type() == tfl::Type::FLOAT16;
  const DType dtype = is_half ? DType::F32 : dtype_from_tflite(described.type());
  std::string bytes = is_half ? widen_halves(data) : std::string(data);
  if (described.type() == tfl::Type::INT4)
    bytes = widen_integers(data, kNibbleBits, true, std::min(element_count(shape), 2 * std::ssize(data)));
  if (described.sparsity() == nullptr) return graph.constant(dtype, shape, std::move(bytes));

  const Shape offsets = offsets_of_elements(*described.sparsity(), shape);
  const int64_t size = bytes_of(dtype);
  require(std::ssize(offsets) * size == std::ssize(bytes),
          "'{}' has other elements than it lists; the file is damaged", file.name_of(number));
  std::string dense(element_count(shape) * size, '\0');
  for (int64_t k = 0; k < std::ssize(offsets); ++k) bytes.copy(&dense[offsets[k] * size], size, k * size);
  return graph.constant(dtype, shape, std::move(dense));
}

const tfl::Blockwise* blocks_of(const tfl::Tensor& tensor) {
  return tensor.quantization() != nullptr ? tensor.quantization()->details_as_Blockwise() : nullptr;
}

// [rows, blocks]
Value block_scales(const TfliteFile& file, const tfl::Blockwise& blocks, const Value& codes) {
  require(codes.rank() == 2 && blocks.zero_points() < 0,
          "only matrices without zero points may be quantized in blocks");
  return ops::reshape(stored_constant(file, blocks.scales(), *codes.graph), {codes.shape[0], -1});
}

}  // namespace

Value constant_of(const TfliteFile& file, int64_t number, GraphBuilder& graph) {
  Value stored = stored_constant(file, number, graph);
  const tfl::Blockwise* blocks = blocks_of(file.tensor(number));
  if (blocks == nullptr) return stored;
  return ops::zip(
      ops::converted(stored, DType::F32),
      ops::spread_over_blocks(block_scales(file, *blocks, stored), 1, blocks->size(), stored.shape), Op::Mul);
}

// A bias's scale follows from the others, and is not read: deployed files have odd ones.
std::optional<ops::Scaling> scaling_of(const TfliteFile& file, int64_t number, GraphBuilder& graph) {
  const tfl::Tensor* described = number == -1 ? nullptr : &file.tensor(number);
  const tfl::Quantization* fields = described != nullptr ? described->quantization() : nullptr;
  if (fields == nullptr || flatbuffers::VectorLength(fields->scale()) == 0 ||
      described->type() == tfl::Type::FLOAT16 || blocks_of(*described) != nullptr)
    return std::nullopt;
  const DType dtype = dtype_from_tflite(described->type());
  if (!is_narrow(dtype)) return std::nullopt;
  require(fields->details_type() == tfl::Details::NONE,
          "'{}' is quantized in a custom way, which is not supported", file.name_of(number));
  const std::vector<float> scales(fields->scale()->begin(), fields->scale()->end());
  Shape zero_points(flatbuffers::VectorLength(fields->zero_point()));
  // Old converters did not align them.
  if (!zero_points.empty())
    std::memcpy(zero_points.data(), fields->zero_point()->Data(), zero_points.size() * sizeof(int64_t));
  if (zero_points.empty()) zero_points = {0};
  return ops::make_scaling(file.name_of(number), shape_from(described->shape()), dtype,
                           graph.reals({std::ssize(scales)}, scales),
                           graph.integers({std::ssize(zero_points)}, zero_points), fields->dimension());
}

std::optional<ops::BlockWeights> block_weights_of(const TfliteFile& file, int64_t number,
                                                  GraphBuilder& graph) {
  if (number < 0 || file.tensor(number).type() != tfl::Type::INT4 || file.data_of(number).empty())
    return std::nullopt;
  const Value codes = stored_constant(file, number, graph);
  const tfl::Blockwise* blocks = blocks_of(file.tensor(number));
  const std::optional<ops::Scaling> scaling = scaling_of(file, number, graph);
  const bool is_by_row = scaling && scaling->zero_point.integers("") == Shape{0} &&
                         (scaling->is_uniform() || scaling->scale.rank() == 2);
  if (codes.rank() != 2 || (blocks == nullptr && !is_by_row)) return std::nullopt;
  const int64_t size = blocks != nullptr ? blocks->size() : codes.shape[1];
  if (size <= 0 || size % kPackedBlock != 0 || codes.shape[1] % size != 0) return std::nullopt;
  const Value from_zero = ops::map(ops::reshape(codes, {codes.shape[0], -1, size}),
                                   [](const Expr& code) { return code + (1 << (kNibbleBits - 1)); });
  return ops::BlockWeights{ops::packed(from_zero, kNibbleBits), kNibbleBits,
                           blocks != nullptr ? block_scales(file, *blocks, codes)
                                             : ops::expand(scaling.value().scale, {codes.shape[0], 1})};
}

}  // namespace hone
