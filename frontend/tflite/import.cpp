#include "frontend/tflite/import.h"

#include <algorithm>
#include <set>

#include "frontend/model_ends.h"
#include "frontend/tflite/subgraph.h"

namespace hone {
namespace {

// The subgraph that is compiled, as --from and --to leave it.
struct Part {
  Shape inputs;
  Shape outputs;
  std::vector<Layer> layers;
};

Shape tensors_named(const TfliteFile& file, const std::vector<std::string>& names, std::string_view flag) {
  Shape numbers;
  for (const std::string& name : names) {
    int64_t number = 0;
    const int64_t count = flatbuffers::VectorLength(file.subgraph().tensors());
    while (number < count && file.name_of(number) != name && file.signature_name_of(number, true) != name)
      ++number;
    require(number < count, "{}: it has no tensor '{}'; name one that an operator writes", flag, name);
    numbers.push_back(number);
  }
  return numbers;
}

// An operator without outputs is there for its effect, and always stays.
Part part_of(const TfliteFile& file, const ModelFlags& flags) {
  Part part{shape_from(file.subgraph().inputs()), shape_from(file.subgraph().outputs()), file.layers()};
  if (flags.from.empty() && flags.to.empty()) return part;
  const Shape cuts = tensors_named(file, flags.from, "--from");
  if (!flags.to.empty()) part.outputs = tensors_named(file, flags.to, "--to");
  std::set<int64_t> needed(part.outputs.begin(), part.outputs.end());
  const auto is_wanted = [&](int64_t number) {
    return needed.contains(number) && std::ranges::count(cuts, number) == 0;
  };
  for (auto k = std::ssize(part.layers); k-- > 0;) {
    const Shape written = shape_from(file.op(k).outputs());
    const Shape read = shape_from(file.op(k).inputs());
    if (written.empty() || std::ranges::any_of(written, is_wanted)) {
      needed.insert(read.begin(), read.end());
    } else {
      part.layers.erase(part.layers.begin() + k);
    }
  }
  std::erase_if(part.inputs, std::not_fn(is_wanted));
  part.inputs.insert(part.inputs.begin(), cuts.begin(), cuts.end());
  return part;
}

// An input's or output's name and alias. Either is taken; the signature's is shown to whoever asked for one.
DeclaredOutput names_of(const TfliteFile& file, int64_t number, bool is_output,
                        const ImportOptions& options) {
  const std::string in_signature = file.signature_name_of(number, is_output);
  if (in_signature.empty() || options.signature.empty()) return {file.name_of(number), in_signature};
  return {in_signature, file.name_of(number)};
}

// Every input has a shape, in which its signature may mark the extents that are meant to change. Flags may
// change any.
DeclaredInput declared(const TfliteFile& file, int64_t number, const ImportOptions& options) {
  const tfl::Tensor& tensor = file.tensor(number);
  const Shape usual = shape_from(tensor.shape());
  const Shape signature = shape_from(tensor.shape_signature());
  // An open batch is commonly 1; any other open extent has only a placeholder.
  const bool is_open = signature.size() == usual.size() && !usual.empty() &&
                       std::count(signature.begin() + 1, signature.end(), -1) > 0;
  const auto [name, alias] = names_of(file, number, false, options);
  const bool is_given =
      options.shapes.contains(name) || options.shapes.contains(alias) || options.shapes.contains("");
  Shape shape = is_open ? signature : usual;
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    if (is_given || options.flags.dims.contains(fmt::format("{}:{}", name, dim))) shape[dim] = -1;
  }
  return {name, dtype_from_tflite(tensor.type()), shape, alias};
}

}  // namespace

const TfliteOperators& tflite_table() {
  static const TfliteOperators table = [] {
    TfliteOperators all;
    for (const auto add : {add_windows, add_reductions, add_elementwise, add_movement, add_selection,
                           add_recurrent, add_control})
      add(all);
    return all;
  }();
  return table;
}

Graph import_tflite(std::string_view bytes, const ImportOptions& options) {
  const TfliteFile file(bytes, options.signature);
  GraphBuilder graph(file.layers(), options.edition, options.flags.capacities);
  if (const std::vector<std::string> keys = file.signature_keys();
      keys.size() > 1 && options.signature.empty())
    graph.notice(fmt::format("The model has the signatures {}, and this is '{}'; choose with --signature.",
                             fmt::join(keys, ", "), file.signature_key()));
  const Part part = part_of(file, options.flags);
  require_known(part.layers);

  std::vector<DeclaredInput> inputs;
  for (const int64_t number : part.inputs) inputs.push_back(declared(file, number, options));
  std::vector<DeclaredOutput> outputs;
  for (const int64_t number : part.outputs) outputs.push_back(names_of(file, number, true, options));
  ModelEnds ends(graph, inputs, outputs, options);

  TfliteModel model{graph};
  for (const Layer& layer : part.layers) model.layer_numbers[&file.op(layer.number)] = layer.number;
  Variables variables;
  TfliteSubgraph subgraph(model, file, graph, variables);
  for (size_t k = 0; k < inputs.size(); ++k) subgraph.define(part.inputs[k], ends.input(k));
  subgraph.lower(part.layers);
  for (size_t k = 0; k < outputs.size(); ++k) ends.add_output(k, subgraph.value_of(part.outputs[k]));
  for (const auto& [name, state] : model.states) {
    const Value& next = variables.at(name);
    require(next.dtype == state.dtype && next.extents() == state.extents(),
            "the variable '{}' changes its type or shape, which is not supported", name);
    graph.keep(state, next);
  }
  return graph.finish();
}

std::vector<OperatorInfo> tflite_operators() {
  return tflite_table().infos();
}

}  // namespace hone
