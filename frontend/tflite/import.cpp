#include "frontend/tflite/import.h"

#include <algorithm>

#include <cstring>
#include "frontend/tflite/call.h"
#include "frontend/tflite/file.h"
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

// Lowers the operators in the file's order, which is their order of execution. Tensors go by their numbers,
// and -1 stands for an optional input that is left out. A tensor that nothing has written must be a constant.
class Importer {
 public:
  Importer(std::string_view bytes, const ImportOptions& options)
      : options_(options), file_(bytes, options.signature), builder_(file_.layers(), options.edition) {}

  Graph run() {
    if (const std::vector<std::string> keys = file_.signature_keys();
        keys.size() > 1 && options_.signature.empty())
      builder_.notice(
          fmt::format("The model has the signatures {}, and this is '{}'; choose with --signature.",
                      fmt::join(keys, ", "), file_.signature_key()));
    std::vector<Layer> unsupported = builder_.layers();
    std::erase_if(unsupported, [](const Layer& layer) { return operators().find(layer.op) != nullptr; });
    refuse_unsupported(unsupported);

    add_inputs(options_.shapes);
    for (const Layer& layer : builder_.layers())
      concerning(fmt::format("node '{}' ({})", layer.name, layer.op),
                 [&] { lower(file_.op(layer.number), layer); });
    for (const int64_t number : shape_from(file_.subgraph().outputs())) {
      const auto [name, alias] = names_of(number, true);
      builder_.output(name, value_of(number), alias);
    }
    return builder_.finish();
  }

 private:
  const tfl::Tensor& tensor(int64_t number) const { return file_.tensor(number); }
  std::string name_of(int64_t number) const { return file_.name_of(number); }

  // An input's or output's name and alias. Either is taken; the signature's is shown to whoever asked for
  // one.
  std::pair<std::string, std::string> names_of(int64_t number, bool is_output) const {
    const std::string in_signature = file_.signature_name_of(number, is_output);
    if (in_signature.empty() || options_.signature.empty()) return {name_of(number), in_signature};
    return {in_signature, name_of(number)};
  }

  void require_plain(int64_t number) const {
    const tfl::Tensor& described = tensor(number);
    require(!described.is_variable() && described.sparsity() == nullptr && described.external_buffer() == 0,
            "'{}' is a variable, sparse or in another file, which is not supported", name_of(number));
  }

  // The scaling of a quantized tensor of 8 or 16 bits, and nothing for any other. A bias's scale follows from
  // the others, and is not read: deployed files have odd ones.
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
    const Shape numbers = shape_from(file_.subgraph().inputs());
    std::vector<DeclaredInput> inputs;
    for (const int64_t number : numbers) {
      require_plain(number);
      const Shape usual = shape_from(tensor(number).shape());
      const Shape signature = shape_from(tensor(number).shape_signature());
      // An open batch is commonly 1; any other open extent has only a placeholder.
      const bool is_open = signature.size() == usual.size() && !usual.empty() &&
                           std::count(signature.begin() + 1, signature.end(), -1) > 0;
      const auto [name, alias] = names_of(number, false);
      const bool is_given = given.contains(name) || given.contains(alias) || given.contains("");
      inputs.push_back({name, is_given ? Shape(usual.size(), -1) : (is_open ? signature : usual), alias});
    }
    const std::vector<Shape> shapes = resolve_shapes(inputs, given);
    for (size_t k = 0; k < inputs.size(); ++k)
      define(numbers[k], builder_.input(inputs[k].name, dtype_from_tflite(tensor(numbers[k]).type()),
                                        shapes[k], inputs[k].alias));
  }

  void define(int64_t number, const Value& value) {
    require(values_.emplace(number, value).second, "'{}' is defined twice; the file is damaged",
            name_of(number));
  }

  Value value_of(int64_t number) {
    if (const auto known = values_.find(number); known != values_.end()) return known->second;
    require_plain(number);
    const tfl::Tensor& described = tensor(number);
    const Shape shape = shape_from(described.shape());
    const std::string_view data = file_.data_of(number);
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
    builder_.enter_layer(-1);  // Constants belong to no layer.
    TfliteCall call{builder_, op, {}, tensor(outputs[0]).type()};
    for (const int64_t number : shape_from(op.inputs()))
      call.operands.push_back(number == -1 ? std::nullopt : std::optional(value_of(number)));

    for (const int64_t number : shape_from(op.inputs())) call.scalings.push_back(scaling_of(number));
    for (const int64_t number : outputs) call.output_scalings.push_back(scaling_of(number));
    if (std::ranges::count(shape_from(tensor(outputs[0]).shape_signature()), -1) == 0)
      call.output_shape = shape_from(tensor(outputs[0]).shape());
    builder_.enter_layer(layer.number);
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

  const ImportOptions& options_;
  TfliteFile file_;
  GraphBuilder builder_;
  std::map<int64_t, Value> values_;
};

}  // namespace

Graph import_tflite(std::string_view bytes, const ImportOptions& options) {
  return Importer(bytes, options).run();
}

std::vector<OperatorInfo> tflite_operators() {
  return operators().infos();
}

}  // namespace hone
