#include "frontend/tflite/import.h"

#include <algorithm>

#include <cstring>
#include "frontend/tflite/call.h"
#include "frontend/tflite/quantized.h"

namespace hone {
namespace {

const TfliteOperators& operators() {
  static const TfliteOperators table = [] {
    TfliteOperators all;
    for (const auto add : {add_windows, add_reductions, add_elementwise, add_movement}) add(all);
    return all;
  }();
  return table;
}

template <typename Table>
const Table& item(const flatbuffers::Vector<flatbuffers::Offset<Table>>* list, int64_t number,
                  std::string_view what) {
  require(list != nullptr && number >= 0 && number < list->size(), "it has no {} {}; the file is damaged",
          what, number);
  return *list->Get(number);
}

class Importer {
 public:
  explicit Importer(std::string_view bytes)
      : bytes_(bytes),
        model_(*tfl::GetModel(bytes.begin())),
        subgraph_(item(model_.subgraphs(), 0, "subgraph")) {}

  Graph run(const InputShapes& shapes) {
    std::vector<const tfl::Operator*> calls;
    if (subgraph_.operators() != nullptr)
      calls.assign(subgraph_.operators()->begin(), subgraph_.operators()->end());
    std::vector<Layer> unsupported;
    for (const tfl::Operator* op : calls) {
      if (const Layer layer = layer_of(*op); operators().find(layer.op) == nullptr)
        unsupported.push_back(layer);
    }
    refuse_unsupported(unsupported);

    add_inputs(shapes);
    for (const tfl::Operator* op : calls) {
      const Layer layer = layer_of(*op);
      concerning(fmt::format("node '{}' ({})", layer.name, layer.op), [&] { lower(*op, layer); });
    }
    for (const int64_t number : shape_from(subgraph_.outputs()))
      builder_.output(name_of(number), value_of(number));
    return builder_.finish();
  }

 private:
  const tfl::Tensor& tensor(int64_t number) const { return item(subgraph_.tensors(), number, "tensor"); }

  std::string name_of(int64_t number) const {
    const std::string name = flatbuffers::GetString(tensor(number).name());
    return name.empty() ? fmt::format("tensor{}", number) : name;
  }

  // An operator has no name but that of its output.
  Layer layer_of(const tfl::Operator& op) const {
    const Shape outputs = shape_from(op.outputs());
    const tfl::OperatorCode& code = item(model_.codes(), op.code_index(), "operator code");
    const auto builtin = std::max(code.code(), static_cast<tfl::Builtin>(code.early_code()));
    std::string kind = builtin == tfl::Builtin::CUSTOM ? flatbuffers::GetString(code.custom_code())
                                                       : tfl::EnumNameBuiltin(builtin);
    if (kind.empty()) kind = fmt::format("operator {}", static_cast<int>(builtin));
    return {outputs.empty() ? "" : name_of(outputs[0]), kind};
  }

  void require_plain(int64_t number) const {
    const tfl::Tensor& described = tensor(number);
    require(!described.is_variable() && described.sparsity() == nullptr && described.external_buffer() == 0,
            "'{}' is a variable, sparse or in another file, which is not supported", name_of(number));
  }

  // A bias's scale follows from the others, and is not read: deployed files have odd ones.
  std::optional<ops::Scaling> scaling_of(int64_t number) {
    const tfl::Tensor* described = number == -1 ? nullptr : &tensor(number);
    const tfl::Quantization* fields = described != nullptr ? described->quantization() : nullptr;
    if (fields == nullptr || flatbuffers::VectorLength(fields->scale()) == 0 ||
        described->type() == tfl::Type::FLOAT16)
      return std::nullopt;
    const DType dtype = dtype_from_tflite(described->type());
    if (!is_narrow(dtype)) return std::nullopt;
    require(fields->details_type() == 0,
            "'{}' is quantized in blocks or in a custom way, which is not supported", name_of(number));
    const std::vector<float> scales(fields->scale()->begin(), fields->scale()->end());
    Shape zero_points(flatbuffers::VectorLength(fields->zero_point()));
    // Old converters did not align them.
    if (!zero_points.empty())
      std::memcpy(zero_points.data(), fields->zero_point()->Data(), zero_points.size() * sizeof(int64_t));
    if (zero_points.empty()) zero_points = {0};
    return ops::make_scaling(name_of(number), shape_from(described->shape()), dtype,
                             builder_.reals({std::ssize(scales)}, scales),
                             builder_.integers({std::ssize(zero_points)}, zero_points), fields->dimension());
  }

  // Every input has a shape, in which its signature may mark the extents that are meant to change.
  void add_inputs(const InputShapes& given) {
    const Shape numbers = shape_from(subgraph_.inputs());
    std::vector<DeclaredInput> inputs;
    for (const int64_t number : numbers) {
      require_plain(number);
      const Shape usual = shape_from(tensor(number).shape());
      const Shape signature = shape_from(tensor(number).shape_signature());
      // An open batch is commonly 1; any other open extent has only a placeholder.
      const bool is_open = signature.size() == usual.size() && !usual.empty() &&
                           std::count(signature.begin() + 1, signature.end(), -1) > 0;
      const bool is_given = given.contains(name_of(number)) || given.contains("");
      inputs.push_back({name_of(number), is_given ? Shape(usual.size(), 0) : (is_open ? signature : usual)});
    }
    const std::vector<Shape> shapes = resolve_shapes(inputs, given);
    for (size_t k = 0; k < inputs.size(); ++k)
      define(numbers[k],
             builder_.input(inputs[k].name, dtype_from_tflite(tensor(numbers[k]).type()), shapes[k]));
  }

  void define(int64_t number, const Value& value) {
    require(values_.emplace(number, value).second, "'{}' is defined twice; the file is damaged",
            name_of(number));
  }

  std::string_view data_of(const tfl::Buffer& buffer) const {
    if (buffer.offset() > 1) {
      require(buffer.offset() <= bytes_.size() && buffer.size() <= bytes_.size() - buffer.offset(),
              "the file is truncated; copy it again");
      return bytes_.substr(buffer.offset(), buffer.size());
    }
    if (buffer.data() == nullptr) return {};
    return {reinterpret_cast<const char*>(buffer.data()->data()), buffer.data()->size()};
  }

  Value value_of(int64_t number) {
    if (const auto known = values_.find(number); known != values_.end()) return known->second;
    require_plain(number);
    const tfl::Tensor& described = tensor(number);
    const Shape shape = shape_from(described.shape());
    const std::string_view data = data_of(item(model_.buffers(), described.buffer(), "buffer"));
    require(!data.empty() || std::ranges::count(shape, 0) > 0,
            "'{}' is read before it is written; the graph has a cycle or is damaged", name_of(number));
    return values_[number] =
               described.type() == tfl::Type::FLOAT16
                   ? builder_.constant(DType::F32, shape, widen_halves(data))
                   : builder_.constant(dtype_from_tflite(described.type()), shape, std::string(data));
  }

  void lower(const tfl::Operator& op, const Layer& layer) {
    const Shape outputs = shape_from(op.outputs());
    require(!outputs.empty(), "it has no output; the file is damaged");
    for (const int64_t number : outputs) require_plain(number);
    TfliteCall call{builder_, op, {}, tensor(outputs[0]).type()};
    for (const int64_t number : shape_from(op.inputs()))
      call.operands.push_back(number == -1 ? std::nullopt : std::optional(value_of(number)));

    for (const int64_t number : shape_from(op.inputs())) call.scalings.push_back(scaling_of(number));
    for (const int64_t number : outputs) call.output_scalings.push_back(scaling_of(number));
    builder_.begin_layer(layer);
    const std::vector<Value> results = lower_with_scalings(operators(), layer.op, call);
    require(results.size() == outputs.size(), "it has {} outputs, not {}; the file is damaged",
            outputs.size(), results.size());
    for (size_t k = 0; k < results.size(); ++k) {
      const DType declared = dtype_from_tflite(tensor(outputs[k]).type());
      require(declared == results[k].dtype, "its output is declared as {}, but is {}", long_name(declared),
              long_name(results[k].dtype));
      builder_.name(results[k], name_of(outputs[k]));
      define(outputs[k], results[k]);
    }
  }

  std::string_view bytes_;
  const tfl::Model& model_;
  const tfl::SubGraph& subgraph_;
  GraphBuilder builder_;
  std::map<int64_t, Value> values_;
};

}  // namespace

Graph import_tflite(std::string_view bytes, const InputShapes& shapes) {
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  require(bytes.size() >= 2 * sizeof(flatbuffers::uoffset_t) && tfl::VerifyModelBuffer(verifier),
          "it is truncated or no TFLite model; copy or convert it again");
  return Importer(bytes).run(shapes);
}

std::vector<OperatorInfo> tflite_operators() {
  return operators().infos();
}

}  // namespace hone
