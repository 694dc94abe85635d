// What the lowering of a TFLite operator sees of one use of it. Private to the importer.
#pragma once

#include <optional>
#include <vector>

#include "frontend/graph_builder.h"
#include "frontend/operator_table.h"
#include "frontend/ops/block_weights.h"
#include "frontend/ops/quantization.h"
#include "schema_generated.h"

namespace hone {

// `operands` and `scalings` have one entry for each input, and `output_scalings` one for each output. The
// accessors throw InputError for an input that is missing, or has no scaling where one is asked for.
struct TfliteCall {
  GraphBuilder& graph;
  const tfl::Operator& op;
  std::vector<std::optional<Value>> operands;
  tfl::Type output_type;  // Of the first.
  // Of the operands and the outputs that are quantized.
  std::vector<std::optional<ops::Scaling>> scalings;
  std::vector<std::optional<ops::Scaling>> output_scalings;
  std::optional<Shape> output_shape;                        // Of the first, if the converter knew all of it.
  std::vector<std::optional<ops::Scaling>> inner_scalings;  // Of what it computes on the way.
  std::optional<ops::BlockWeights> block_weights;  // Input 1, if it can stay packed in a product of floats.

  Value input(size_t number) const;
  std::optional<Value> optional_input(size_t number) const {
    return number < operands.size() ? operands[number] : std::nullopt;
  }
  std::vector<Value> inputs() const;
  int64_t output_count() const { return op.outputs()->size(); }
  DType output_dtype() const;

  // Whether its first output is quantized. A lowering that sees this true must work on the integers.
  bool is_quantized() const { return !output_scalings.empty() && output_scalings[0]; }
  const ops::Scaling& scaling(size_t number) const;
  const ops::Scaling& output_scaling() const;
  // The value that stands for 0 in its output.
  Expr zero() const;

  // Input 1, less its zero point if the call is quantized.
  Value weights() const;

  // Applies a fused activation to a result that has the output's type and scaling. On integers it is a clamp.
  Value activated(const Value& x, tfl::Activation activation) const;
};

// A FlatBuffers table without fields. Read as any type of table, it gives that type's defaults.
const void* empty_table();

// As in TFLite itself, options that are absent or of another kind count as all defaults.
template <typename Table>
const Table& or_defaults(const Table* options) {
  return options != nullptr ? *options : *static_cast<const Table*>(empty_table());
}

// Throws InputError for the types that Hone lacks.
DType dtype_from_tflite(tfl::Type type);

// Widens any list of the file's, also one of tensor numbers. An absent list is empty.
Shape shape_from(const flatbuffers::Vector<int32_t>* numbers);

// What the float and the integer form of an operator share. The first calls `reduction` with the distinct
// axes of input 1, and drops those dimensions unless the options keep them.
Value reduced_along_axes(const TfliteCall& call, const std::function<Value(const Shape& dims)>& reduction);
std::pair<Value, Value> matrices_of(const TfliteCall& call, const Value& a,
                                    const Value& b);  // Transposed as asked.

// A lowering gives its outputs, and then the new values of the operands that are variables.
using TfliteOperators = OperatorTable<const TfliteCall>;

// The families, each in a file of its own.
void add_windows(TfliteOperators& table);
void add_reductions(TfliteOperators& table);
void add_elementwise(TfliteOperators& table);
void add_movement(TfliteOperators& table);
void add_selection(TfliteOperators& table);
void add_recurrent(TfliteOperators& table);

const TfliteOperators& tflite_table();

}  // namespace hone
