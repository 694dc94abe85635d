#include "frontend/graph_builder.h"

#include <algorithm>
#include <span>

#include "ir/evaluation/scalar.h"
#include "ir/limits.h"
#include "ir/simplify.h"
#include "ir/validate.h"

namespace hone {
namespace {

// Past these, a stage of constants is left to run time: it is slow to fold, or far larger than what it is
// made from.
constexpr int64_t kMostStepsFolded = int64_t{1} << 30;
constexpr int64_t kElementsAlwaysFolded = int64_t{1} << 18;
constexpr int64_t kMostGrowthFolded = 16;

std::vector<Scalar> elements_of(const Value& value, std::string_view what) {
  require(value.is_constant(),
          "{} is computed from the model's inputs, which is not supported here; make it a constant", what);
  require(value.elements() <= kElementsAlwaysFolded * kMostGrowthFolded, "{} has too many elements", what);
  const std::string& bytes = *value.graph->node(value).data;
  std::vector<Scalar> elements;
  for (size_t place = 0; place < bytes.size(); place += bytes_of(value.dtype))
    elements.push_back(load_scalar(value.dtype, &bytes[place]));
  return elements;
}

// Builds a stage with a simplified body, and holds it to the limits of ir/limits.h.
Tensor checked_stage(Reduce kind, const Shape& shape, const Shape& reduced, const GraphBuilder::Body& body) {
  require(std::ranges::count(shape, 0) + std::ranges::count(reduced, 0) == 0,
          "a result without elements is not supported");
  validate_shape("its result", shape);
  validate_shape("its reduction", reduced);
  std::vector<Axis> spatial;
  std::vector<Axis> summed;
  for (const int64_t extent : shape) spatial.push_back({fmt::format("i{}", spatial.size()), extent});
  for (const int64_t extent : reduced) summed.push_back({fmt::format("k{}", summed.size()), extent});
  Tensor stage = make_stage("", spatial, body(first_axes(shape.size() + reduced.size())), kind, summed);
  require(stage.iterations() <= kMaxStageIterations && stage.body.size() <= kMaxExprSize &&
              stage.body.depth() <= kMaxExprDepth,
          "it is larger than Hone's limits for one layer; split it");
  require(kind == Reduce::None || stage.dtype != DType::Bool, "it takes numbers, not bool");
  stage.body = Simplifier(ranges_of(stage.axes))(stage.body);
  // A reduction of one term is that term. The simplifier has already replaced axes of extent 1 by 0.
  if (element_count(reduced) == 1) {
    stage.axes.resize(shape.size());
    stage.reduce = Reduce::None;
  }
  return stage;
}

// Reads the element `at` of the parts laid end to end along `dim`, from index `start` on. The selects form a
// balanced tree, so that its depth stays small for any number of parts.
Expr pick_among(std::span<const Value> parts, int dim, int64_t start, Indices at) {
  if (parts.size() == 1) {
    at[dim] = at[dim] - start;
    return read(parts[0].position, parts[0].dtype, at);
  }
  const size_t half = parts.size() / 2;
  int64_t middle = start;
  for (const Value& part : parts.first(half)) middle += part.shape[dim];
  return select(at[dim] < middle, pick_among(parts.first(half), dim, start, at),
                pick_among(parts.subspan(half), dim, middle, at));
}

}  // namespace

Expr Value::operator[](Indices indices) const {
  require(indices.size() == shape.size(), "an operand has {} dimension(s) where {} are needed", rank(),
          indices.size());
  if (rank() > 0 || !is_constant()) return read(position, dtype, std::move(indices));
  const Scalar value = elements_of(*this, "")[0];
  return is_float(dtype) ? Expr(value.real) : literal(dtype, value.integer);
}

int Value::dim(int64_t number) const {
  require(number >= -rank() && number < rank(), "axis {} is out of range for {} dimension(s)", number,
          rank());
  return static_cast<int>(number < 0 ? number + rank() : number);
}

bool Value::is_constant() const {
  return graph->node(*this).data != nullptr;
}

Shape Value::integers(std::string_view what) const {
  Shape values;
  for (const Scalar element : elements_of(*this, what))
    values.push_back(convert(dtype, DType::I64, element).integer);
  return values;
}

int64_t Value::integer(std::string_view what) const {
  require(elements() == 1, "{} must be one number", what);
  return integers(what)[0];
}

std::vector<float> Value::reals(std::string_view what) const {
  std::vector<float> values;
  for (const Scalar element : elements_of(*this, what))
    values.push_back(is_float(dtype) ? static_cast<float>(element.real)
                                     : static_cast<float>(element.integer));
  return values;
}

void GraphBuilder::notice(std::string text) {
  if (std::ranges::count(root_.graph_.notices, text) == 0) root_.graph_.notices.push_back(std::move(text));
}

int GraphBuilder::add_layer(Layer layer) {
  layer.number = static_cast<int>(layers().size());
  return root_.graph_.layers.emplace_back(std::move(layer)).number;
}

Value GraphBuilder::add(Node node) {
  require(root_.nodes_++ < kMaxModelStages, "the model has over {} stages, Hone's limit; split it",
          kMaxModelStages);
  node.layer = layer_;
  const Tensor& tensor = graph_.nodes.emplace_back(std::move(node)).tensor;
  return {this, graph_.size() - 1, tensor.dtype, tensor.shape};
}

// Unlike compute(), this gives a stage even for a constant.
Value GraphBuilder::add_copy(const Value& value) {
  return add({checked_stage(Reduce::None, value.shape, {}, [&](const Indices& at) { return value[at]; })});
}

void GraphBuilder::reserve_constant(int64_t bytes) {
  root_.constant_bytes_ += bytes;
  require(root_.constant_bytes_ <= kMaxConstantBytes, "the model's constants take over {} GiB, Hone's limit",
          kMaxConstantBytes >> 30);
}

Value GraphBuilder::input(std::string name, DType dtype, Shape shape, std::string alias,
                          std::vector<std::string> open_dims) {
  validate_shape(name, with_ones_for_zeros(shape));
  graph_.inputs.push_back(graph_.size());
  const Value added = add({{.name = std::move(name),
                            .role = Role::Activation,
                            .dtype = dtype,
                            .shape = shape,
                            .alias = std::move(alias),
                            .open_dims = std::move(open_dims)}});
  return added.elements() > 0 ? added : constant(dtype, std::move(shape), {});
}

Value GraphBuilder::constant(DType dtype, Shape shape, std::string bytes) {
  validate_shape("a constant", with_ones_for_zeros(shape));
  require(std::ssize(bytes) == element_count(shape) * bytes_of(dtype),
          "a constant of shape [{}] has {} bytes of data; the file is damaged", fmt::join(shape, ", "),
          bytes.size());
  if (dtype == DType::Bool) std::ranges::replace_if(bytes, [](char byte) { return byte != 0; }, 1);
  reserve_constant(std::ssize(bytes));
  return add({{.role = Role::Constant, .dtype = dtype, .shape = std::move(shape)},
              std::make_shared<const std::string>(std::move(bytes))});
}

Value GraphBuilder::reinterpreted(const Value& constant, DType dtype, Shape shape) {
  validate_shape("a constant", shape);
  require(constant.is_constant() &&
              element_count(shape) * bytes_of(dtype) == constant.elements() * bytes_of(constant.dtype),
          "its weights are no constant, or not of the size that it states");
  return add({{.role = Role::Constant, .dtype = dtype, .shape = std::move(shape)}, node(constant).data});
}

Value GraphBuilder::reals(Shape shape, const std::vector<float>& values) {
  return constant(DType::F32, std::move(shape),
                  {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
}

Value GraphBuilder::integers(Shape shape, const Shape& values, DType dtype) {
  const size_t size = bytes_of(dtype);
  std::string bytes(values.size() * size, '\0');
  for (size_t k = 0; k < values.size(); ++k) store_scalar(dtype, {.integer = values[k]}, &bytes[k * size]);
  return constant(dtype, std::move(shape), std::move(bytes));
}

Value GraphBuilder::reduce(Reduce kind, const Shape& shape, const Shape& reduced, const Body& body) {
  if (std::ranges::count(shape, 0) + std::ranges::count(reduced, 0) > 0) {
    const DType dtype = body(first_axes(shape.size() + reduced.size())).dtype();
    if (std::ranges::count(shape, 0) > 0) return constant(dtype, shape, {});
    return compute(shape, [&](const Indices&) { return identity_of(kind, dtype); });
  }
  validate_shape("its result", shape);
  validate_shape("its reduction", reduced);
  Expr element = body(first_axes(shape.size() + reduced.size()));
  std::vector<int> counts = follow_counts(kind, shape, reduced, element);
  return add_stage(checked_stage(kind, shape, reduced, [&](const Indices&) { return element; }),
                   std::move(counts));
}

Value GraphBuilder::add_stage(Tensor stage, std::vector<int> counts) {
  if (!counts.empty()) return add({.tensor = std::move(stage), .counts = std::move(counts)});
  if (const std::optional<Value> sizes = folded_sizes(stage)) return *sizes;
  const Shape shape = stage.shape;
  const std::vector<int> operands = operands_of(stage);
  for (const int operand : operands)
    require(element_count(graph_.tensor(operand).shape) > 0, "it reads from a tensor that has no elements");
  int64_t operand_elements = 0;
  for (const int operand : operands) {
    if (!graph_.nodes[operand].data) return add({std::move(stage)});
    operand_elements += element_count(graph_.tensor(operand).shape);
  }
  const int64_t affordable = std::max(kElementsAlwaysFolded, kMostGrowthFolded * operand_elements);
  if (element_count(shape) > affordable ||
      stage.iterations() > std::min(kMostStepsFolded, affordable * kMostGrowthFolded))
    return add({std::move(stage)});
  reserve_constant(element_count(shape) * bytes_of(stage.dtype));
  return add(
      {{.role = Role::Constant, .dtype = stage.dtype, .shape = shape}, evaluate_constant(graph_, stage)});
}

Value GraphBuilder::concatenate(const std::vector<Value>& parts, int dim) {
  Shape shape = parts[0].shape;
  shape[dim] = 0;
  for (const Value& part : parts) shape[dim] += part.shape[dim];
  if (std::ranges::all_of(parts, &Value::is_constant))
    return compute(shape, [&](const Indices& at) { return pick_among(parts, dim, 0, at); });

  std::vector<Value> copies;
  copies.reserve(parts.size());
  const bool lists_sizes = std::ranges::all_of(
      parts, [&](const Value& part) { return part.is_constant() || size_lists_.contains(part.position); });
  if (lists_sizes) return compute(shape, [&](const Indices& at) { return pick_among(parts, dim, 0, at); });
  for (const Value& part : parts) copies.push_back(add_copy(part));
  // The choice is not simplified, so that each part's place can be read from its indices.
  Tensor whole = checked_stage(Reduce::None, shape, {},
                               [&](const Indices& at) { return pick_among(copies, dim, 0, at); });
  whole.body = pick_among(copies, dim, 0, first_axes(shape.size()));
  return add({.tensor = std::move(whole), .is_concatenation = true});
}

void GraphBuilder::name(const Value& value, const std::string& name) {
  Tensor& tensor = graph_.nodes[value.position].tensor;
  if (!tensor.is_input() && tensor.name.empty() && names_.insert(name).second) tensor.name = name;
}

void GraphBuilder::output(std::string name, const Value& value, std::string alias) {
  const bool is_open = outer_ == nullptr && (value.is_counted() || value.elements() == 0);
  graph_.outputs.push_back(add_copy(is_open ? packed_output(value) : value).position);
  Node& added = graph_.nodes.back();
  for (int dim = 0; is_open && dim < value.rank(); ++dim)
    added.tensor.open_dims.emplace_back(value.extent(dim).count || value.shape[dim] == 0 ? "?" : "");
  added.tensor.name = std::move(name);
  added.tensor.alias = std::move(alias);
  added.tensor.role = Role::Output;
  added.tensor.quantization = node(value).tensor.quantization;
  added.layer = node(value).tensor.role == Role::Activation ? -1 : node(value).layer;
}

Graph GraphBuilder::finish() {
  if (outer_ != nullptr) return std::move(graph_);
  require(!graph_.outputs.empty(), "the model has no output");
  for (const auto& [name, capacity] : capacities_)
    require(capacities_used_.contains(name), "--capacity: it has no node '{}' whose size depends on the data",
            name);
  layer_ = -1;
  GraphCall keeping{.kind = GraphCall::Kind::Keep};
  std::vector<Value> values;
  for (const auto& [state, next] : kept_) {
    keeping.states.push_back(state);
    values.push_back(next);
  }
  if (!values.empty()) call(std::move(keeping), values, {{.dtype = DType::Bool}});
  return std::move(graph_);
}

}  // namespace hone
