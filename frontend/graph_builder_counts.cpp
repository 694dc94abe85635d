// The part of GraphBuilder that follows sizes which are known only in a run.
#include <algorithm>

#include "frontend/graph_builder.h"
#include "ir/limits.h"

namespace hone {
namespace {

constexpr int64_t kLongestSizeList = 64;

// Moves the counts of a stage's operands to its axes.
class AxisCounts {
 public:
  AxisCounts(GraphBuilder& graph, Shape extents)
      : graph_(graph), extents_(std::move(extents)), counts_(extents_.size(), -1) {}

  void note(const Expr& access) {
    const Value operand = graph_.value_at(access.id());
    for (int dim = 0; operand.is_counted() && dim < operand.rank(); ++dim) {
      const Extent extent = operand.extent(dim);
      if (!extent.count) continue;
      const std::optional<int> number = axis_in(access.arg(dim), extent.capacity);
      require(number || extent.capacity == 1,
              "it cannot take a size that changes from run to run along dimension {} of [{}]; fix that size, "
              "or cut the model with --to",
              dim, fmt::join(operand.shape, ", "));
      if (number && counts_[*number] < 0) counts_[*number] = extent.count->position;
      graph_.check(equal(extent.size(), number ? count_of(*number) : 1), Fault::WrongSize,
                   "the sizes of its operands differ");
    }
  }

  const std::vector<int>& counts() const { return counts_; }
  Expr count_of(int number) const { return read(counts_[number], DType::I32, {}); }

 private:
  // The axis that an index is, if that spans the whole capacity.
  std::optional<int> axis_in(const Expr& index, int64_t capacity) const {
    std::vector<Interval> ranges;
    for (const int64_t extent : extents_) ranges.push_back(indices_of(extent));
    for (const Expr& form : {to_expr(to_affine(index)), Simplifier(ranges)(index)}) {
      if (form.op() == Op::Axis && extents_[form.id()] == capacity) return form.id();
    }
    return std::nullopt;
  }

  GraphBuilder& graph_;
  Shape extents_;
  std::vector<int> counts_;
};

// The same read, of a copy that has zeros past the counts of the reduced axes.
Expr zeroed(GraphBuilder& graph, const Expr& access, size_t rank) {
  const Value operand = graph.value_at(access.id());
  Expr is_inside = boolean(true);
  for (int dim = 0; dim < operand.rank(); ++dim) {
    if (operand.extent(dim).count && access.arg(dim).axis_mask() >> rank != 0)
      is_inside = is_inside && axis(dim) < operand.extent(dim).size();
  }
  if (is_inside == boolean(true) || graph.is_history(operand)) return access;
  return graph.compute(operand.shape,
                       [&](const Indices& at) { return select(is_inside, operand[at], 0); })[access.args()];
}

bool is_product_of_reads(const Expr& body) {
  return body.op() == Op::Mul && std::ranges::all_of(body.args(), [](const Expr& factor) {
           return (factor.op() == Op::Cast ? factor.arg(0) : factor).op() == Op::Read;
         });
}

}  // namespace

bool Value::is_counted() const {
  return !graph->node(*this).counts.empty();
}

Extent Value::extent(int dim) const {
  const std::vector<int>& counts = graph->node(*this).counts;
  if (counts.empty() || counts[dim] < 0) return {shape[dim]};
  return {shape[dim], graph->value_at(counts[dim])};
}

Extents Value::extents() const {
  Extents all;
  while (all.size() < shape.size()) all.push_back(extent(static_cast<int>(all.size())));
  return all;
}

std::vector<Expr> Value::sizes() const {
  require(rank() <= 1 && elements() <= kLongestSizeList && !is_float(dtype) && !is_counted(),
          "its sizes must be a short list of integers");
  std::vector<Expr> all;
  for (int64_t k = 0; k < elements(); ++k)
    all.push_back(graph->traced(cast(DType::I64, (*this)[Indices(rank(), k)])));
  return all;
}

Shape capacities_of(const Extents& extents) {
  Shape shape;
  for (const Extent& extent : extents) shape.push_back(extent.capacity);
  return shape;
}

// Gives the counts of a stage's dimensions, and makes its body leave out the terms past those of its
// reduction. A sum of products stays one, so that it is scheduled as one: its operands get the zeros.
std::vector<int> GraphBuilder::follow_counts(Reduce kind, const Shape& shape, const Shape& reduced,
                                             Expr& body) {
  if (extents_.empty()) return {};
  Shape extents = shape;
  extents.insert(extents.end(), reduced.begin(), reduced.end());
  AxisCounts axes(*this, extents);
  for (const Expr& access : find_all(body, Op::Read)) axes.note(access);
  if (kind == Reduce::Sum && is_product_of_reads(body)) {
    body = rewrite_reads(body, [&](const Expr& access) { return zeroed(*this, access, shape.size()); });
  } else {
    for (int k = static_cast<int>(shape.size()); k < std::ssize(extents); ++k) {
      if (axes.counts()[k] >= 0)
        body = select(axis(k) < axes.count_of(k), body, identity_of(kind, body.dtype()));
    }
  }
  const std::vector<int> counts(axes.counts().begin(), axes.counts().begin() + std::ssize(shape));
  return std::ranges::count(counts, -1) < std::ssize(counts) ? counts : std::vector<int>();
}

// For a stage that is made of lists of sizes: a constant if no element depends on a count, and else the
// stage.
std::optional<Value> GraphBuilder::folded_sizes(const Tensor& stage) {
  const std::vector<int> operands = operands_of(stage);
  const auto is_list = [&](int operand) { return size_lists_.contains(operand); };
  const auto is_known = [&](int operand) { return is_list(operand) || graph_.nodes[operand].data; };
  if (element_count(stage.shape) > kLongestSizeList || is_float(stage.dtype) ||
      std::ranges::none_of(operands, is_list) || !std::ranges::all_of(operands, is_known))
    return std::nullopt;
  Value list = add({stage});
  size_lists_.insert(list.position);
  const Shape strides = dense_strides(list.shape);
  Shape known;
  for (int64_t offset = 0; offset < list.elements(); ++offset) {
    Indices at;
    for (int dim = 0; dim < list.rank(); ++dim) at.emplace_back(offset / strides[dim] % list.shape[dim]);
    const std::optional<int64_t> element = traced(list[at]).as_integer();
    if (!element) return list;
    known.push_back(*element);
  }
  return integers(list.shape, known, list.dtype);
}

Value GraphBuilder::list_of(const std::vector<Expr>& sizes) {
  const Value list = compute({std::ssize(sizes)}, [&](const Indices& at) {
    Expr element = 0;
    for (int k = 0; k < std::ssize(sizes); ++k)
      element = k == 0 ? sizes[k] : select(at[0] < k, element, sizes[k]);
    return cast(DType::I64, element);
  });
  if (!list.is_constant()) size_lists_.insert(list.position);
  return list;
}

Value GraphBuilder::with_extents(const Value& x, const Extents& extents) {
  ensure(capacities_of(extents) == x.shape, "counts must have their tensor's capacities");
  if (x.elements() == 0 || x.extents() == extents) return x;
  std::vector<int> counts;
  for (const Extent& extent : extents) counts.push_back(extent.count ? extent.count->position : -1);
  const Value copy = add_copy(x);
  if (std::ranges::count(counts, -1) < std::ssize(counts)) graph_.nodes.back().counts = counts;
  return copy;
}

Extent GraphBuilder::count(const Value& number, Interval range) {
  if (number.is_constant()) return {number.integer("a count")};
  if (range.lo == range.hi) return {range.hi};
  tracer_.declare(number.position, range);
  return extents_.try_emplace(SizeTracer::identity_of(traced(number[{}])), Extent{range.hi, number})
      .first->second;
}

int64_t GraphBuilder::capacity_for(int64_t bound) {
  const std::string layer = layer_ < 0 ? "" : layers()[layer_].name;
  if (const auto given = root_.capacities_.find(layer); given != root_.capacities_.end()) {
    root_.capacities_used_.insert(layer);
    bound = std::min(bound, given->second);
  }
  require(bound < kMaxElements / 2,
          "a size of its result depends on the data, and has no bound; give the most that it may be, with "
          "--capacity {}=N",
          layer);
  return std::max<int64_t>(bound, 0);
}

Extent GraphBuilder::extent_of(const Expr& size, std::optional<int64_t> room) {
  const Expr exact = traced(max(size, 0));
  if (const std::optional<int64_t> fixed = exact.as_integer()) return {*fixed};
  const Hash identity = SizeTracer::identity_of(exact);
  const auto known = extents_.find(identity);
  const int64_t most = tracer_.range_of(exact).hi;
  const int64_t bound = known != extents_.end() ? known->second.capacity : most;
  const int64_t capacity = room ? std::min(bound, *room) : capacity_for(bound);
  if (capacity < bound) {
    check(exact <= capacity, Fault::OverCapacity,
          fmt::format("a size is over its capacity of {}; {}", capacity,
                      room ? "reset the model, or compile it with a larger range for --dim"
                           : "compile with a larger --capacity"));
  }
  if (known != extents_.end()) {
    known->second.capacity = capacity;
    return known->second;
  }
  // A size that has no bound of its own is not looked into any further.
  const bool is_bounded = most < kMaxElements / 2;
  const Value number = add({make_stage("", {}, is_bounded ? exact : min(exact, capacity))});
  return extents_[identity] = is_bounded ? Extent{capacity, number} : count(number, {0, capacity});
}

std::string GraphBuilder::subject() const {
  return layer_ < 0 ? "" : fmt::format("node '{}' ({}): ", layers()[layer_].name, layers()[layer_].op);
}

void GraphBuilder::check(const Expr& holds, Fault fault, const std::string& message) {
  const Expr condition = traced(holds);
  require(condition != boolean(false), "{}", message);
  if (condition == boolean(true) || !checked_.insert(condition.hash()).second) return;
  call({.routine = {Routine::Require, Reduce::None, fault, subject() + message}},
       {add({make_stage("", {}, condition)})}, {{.dtype = DType::Bool}});
}

void GraphBuilder::fail(Fault fault, const std::string& message) {
  call({.routine = {Routine::Require, Reduce::None, fault, subject() + message}},
       {add({make_stage("", {}, boolean(false))})}, {{.dtype = DType::Bool}});
}

// Also keeps the output's true shape for the caller. One without elements gets room for some.
Value GraphBuilder::packed_output(const Value& value) {
  std::vector<Expr> sizes;
  for (const Extent& extent : value.extents()) sizes.push_back(extent.size());
  const Value list = list_of(sizes);
  const Value shape = add({make_stage("", {{"i0", list.shape[0]}}, cast(DType::I32, list[{axis(0)}]))});
  const auto number = static_cast<int>(graph_.outputs.size());
  graph_.output_shapes[number] = shape.position;
  keep(state(DType::I32, shape.shape, {.kind = State::Kind::Shape, .output = number}), shape);
  if (value.elements() == 0)
    return compute(with_ones_for_zeros(value.shape), [&](const Indices&) { return literal(value.dtype, 0); });

  int outermost = 0;
  while (value.shape[outermost] == 1 && !value.extent(outermost).count) ++outermost;
  const Extents extents = value.extents();
  const bool is_dense = std::none_of(extents.begin() + outermost + 1, extents.end(),
                                     [](const Extent& each) { return each.count; });
  return is_dense ? value : call({.routine = {Routine::Pack}}, {value, shape}, {value})[0];
}

}  // namespace hone
