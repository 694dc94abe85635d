// Lowers ONNX's sequences and optionals. Which tensors each holds is settled when compiling, so they take no
// work.
#include "frontend/onnx/node.h"
#include "frontend/ops/extents.h"
#include "frontend/ops/movement.h"
#include "ir/limits.h"

namespace hone {
namespace {

OnnxValue sequence_of(std::vector<Value> tensors) {
  return {std::move(tensors), OnnxValue::Kind::Sequence};
}

// From a constant input that may count from the back, and must come to at most `last`, which is the default.
int64_t position_at(OnnxNode& node, size_t number, int64_t last) {
  const int64_t length = std::ssize(node.operand(0).sequence());
  const int64_t given = node.optional_input(number) ? node.input(number).integer("its position") : last;
  require(given >= -length && given <= last && last >= 0, "the position {} is outside its sequence of {}",
          given, length);
  return given < 0 ? given + length : given;
}

Value stacked(std::vector<Value> tensors, int64_t dim) {
  for (Value& tensor : tensors) tensor = ops::unsqueeze(tensor, {dim});
  return ops::concatenate(tensors, dim);
}

Value element(OnnxNode& node) {
  const std::vector<Value>& all = node.operand(0).sequence();
  if (!node.input(1).is_constant()) return ops::gather(stacked(all, 0), ops::reshape(node.input(1), {}), 0);
  return all[position_at(node, 1, std::ssize(all) - 1)];
}

OnnxValue inserted(OnnxNode& node) {
  std::vector<Value> all = node.operand(0).sequence();
  all.insert(all.begin() + position_at(node, 2, std::ssize(all)), node.input(1));
  return sequence_of(all);
}

OnnxValue erased(OnnxNode& node) {
  std::vector<Value> all = node.operand(0).sequence();
  all.erase(all.begin() + position_at(node, 1, std::ssize(all) - 1));
  return sequence_of(all);
}

OnnxValue split(OnnxNode& node) {
  const Value x = ops::fixed(node.input(0));
  const int dim = x.dim(node.integer("axis", 0));
  const std::optional<Value> given = node.optional_input(1);
  Shape extents = given ? given->integers("its input 'split'") : Shape{1};
  if (!given || given->rank() == 0) {
    const int64_t size = extents[0];
    require(size > 0 && x.shape[dim] / size <= kMaxSequenceLength, "it gives over {} tensors, Hone's limit",
            kMaxSequenceLength);
    extents.assign(x.shape[dim] / size, size);
    if (x.shape[dim] % size > 0) extents.push_back(x.shape[dim] % size);
  }
  std::vector<Value> parts = ops::split(x, dim, extents);
  const bool squeezes = !node.flag("keepdims", true) && !given;
  for (Value& part : parts) part = squeezes ? ops::squeeze(part, {dim}) : part;
  return sequence_of(parts);
}

// The body runs once for each position, on that element of each sequence and on the whole of each tensor.
OnnxResults mapped(OnnxNode& node) {
  const size_t length = node.operand(0).sequence().size();
  std::vector<OnnxValue> results(node.output_count(), sequence_of({}));
  const onnx::GraphProto& body = node.subgraph("body");
  for (size_t position = 0; position < length; ++position) {
    std::vector<OnnxValue> inputs;
    while (inputs.size() < node.input_count()) {
      const OnnxValue& input = node.operand(inputs.size());
      require(input.kind == OnnxValue::Kind::Tensor || input.sequence().size() == length,
              "its sequences differ in length");
      inputs.push_back({{input.tensors[input.kind == OnnxValue::Kind::Tensor ? 0 : position]}});
    }
    const std::vector<OnnxValue> outputs =
        OnnxScope(node.scope().file(), node.graph(), body, &node.scope()).lower(inputs);
    require(outputs.size() == results.size(), "its body's outputs do not fit its own");
    for (size_t k = 0; k < results.size(); ++k) results[k].tensors.push_back(outputs[k].tensor());
  }
  return results;
}

OnnxValue optional_of(OnnxNode& node) {
  node.ignore("type");
  return node.optional_operand(0).value_or(OnnxValue{.kind = OnnxValue::Kind::Nothing});
}

}  // namespace

void add_sequences(OnnxOperators& table) {
  table.begin_family("Sequences and optionals, within a model");
  table.add("SequenceEmpty", [](OnnxNode& node) {
    node.ignore("dtype");
    return sequence_of({});
  });
  table.add("SequenceConstruct", [](OnnxNode& node) { return sequence_of(node.inputs()); });
  table.add("SequenceLength", [](OnnxNode& node) {
    return node.graph().integers({}, {std::ssize(node.operand(0).sequence())});
  });
  table.add("SequenceAt", element);
  table.add("SequenceInsert", inserted, "a constant position");
  table.add("SequenceErase", erased, "a constant position");
  table.add("SequenceMap", mapped);
  table.add("SplitToSequence", split);
  table.add("ConcatFromSequence", [](OnnxNode& node) {
    return (node.flag("new_axis") ? stacked : ops::concatenate)(node.operand(0).sequence(),
                                                                node.integer("axis"));
  });
  table.add("Optional", optional_of);
  table.add("OptionalGetElement", optional_of);
  table.add("OptionalHasElement", [](OnnxNode& node) {
    return node.graph().integers({}, {optional_of(node).kind != OnnxValue::Kind::Nothing ? 1 : 0},
                                 DType::Bool);
  });
}

}  // namespace hone
