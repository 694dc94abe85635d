// Lowers TFLite's matrix products, reductions and normalisations. FULLY_CONNECTED handles quantized tensors
// here; other integer kernels are in integer_reductions.cpp.
#include "frontend/ops/reductions.h"

#include <set>

#include "frontend/ops/elementwise.h"
#include "frontend/ops/extents.h"
#include "frontend/ops/movement.h"
#include "frontend/tflite/call.h"
#include "frontend/tflite/quantized.h"

namespace hone {
namespace {

Value with_last_two_swapped(const Value& x) {
  Shape order = ops::dims_from(x, 0);
  std::swap(order[x.dim(-2)], order[x.dim(-1)]);
  return ops::transpose(x, order);
}

// The file's weights are [outputs, inputs]. Unless it keeps its dimensions, the data is flattened into rows.
Value fully_connected(const TfliteCall& call) {
  const auto& options = or_defaults(call.op.options_as_FullyConnected());
  require(options.weights_format() == 0, "shuffled weights are not supported");
  const Value weights = ops::transpose(call.weights(), {1, 0});
  const Value x = options.keeps_dims()
                      ? call.input(0)
                      : ops::reshape_to(call.input(0), std::vector<Expr>{-1, weights.shape[0]});
  const std::optional<Value> bias = call.optional_input(2);
  if (call.is_quantized())
    return requantized(
        call, 0, ops::integer_matmul(x, call.scaling(0).zero_point, weights, bias), options.activation(),
        call.graph.edition() == Edition::First ? ops::Rescaling::Once : ops::Rescaling::InDoubles);
  const Value product =
      call.block_weights ? ops::block_product(x, *call.block_weights, false) : ops::matmul(x, weights);
  return call.activated(bias ? ops::zip(product, *bias, Op::Add) : product, options.activation());
}

Value batch_matmul(const TfliteCall& call) {
  const auto [a, b] = matrices_of(call, call.input(0), call.input(1));
  return ops::matmul(a, b);
}

void add_reduction(TfliteOperators& table, const std::string& name,
                   const std::function<Value(const Value&, const Shape&)>& reduction) {
  table.add(name, [=](const TfliteCall& call) {
    const Value x = call.input(0);
    return reduced_along_axes(call, [&](const Shape& dims) { return reduction(x, dims); });
  });
}

Value index_of(Reduce extreme, const TfliteCall& call) {
  const Value x = call.input(0);
  const int dim = x.dim(call.input(1).integer("its axis"));
  return ops::squeeze(ops::converted(ops::index_of(extreme, x, dim, false), call.output_dtype()), {dim});
}

Value cumulative_sum(const TfliteCall& call) {
  const auto& options = or_defaults(call.op.options_as_Cumsum());
  return ops::running_total(Reduce::Sum, call.input(0), call.input(0).dim(call.input(1).integer("its axis")),
                            options.exclusive(), options.reverse());
}

Value softmax(const TfliteCall& call) {
  const double beta = or_defaults(call.op.options_as_Softmax()).beta();
  return ops::softmax(
      beta == 1 ? call.input(0) : ops::map(call.input(0), [&](const Expr& x) { return x * beta; }), {-1});
}

Value l2_normalization(const TfliteCall& call) {
  const Value x = call.input(0);
  const Value unit = ops::zip(x, ops::sum_of_squares(x, {-1}), [](const Expr& value, const Expr& sum) {
    return value / max(apply(Op::Sqrt, {sum}), 1e-6);
  });
  return call.activated(unit, or_defaults(call.op.options_as_L2Norm()).activation());
}

Value local_response(const TfliteCall& call) {
  const auto& options = or_defaults(call.op.options_as_LocalResponse());
  const Value x = call.input(0);
  return ops::local_response(x, x.dim(-1), options.radius(), options.radius(), options.bias(),
                             options.alpha(), options.beta());
}

}  // namespace

Value reduced_along_axes(const TfliteCall& call, const std::function<Value(const Shape& dims)>& reduction) {
  std::set<int64_t> distinct;
  for (const int64_t dim : call.input(1).integers("its axes")) distinct.insert(call.input(0).dim(dim));
  const Shape dims(distinct.begin(), distinct.end());
  const Value result = reduction(dims);
  return or_defaults(call.op.options_as_Reducer()).keeps_dims() || dims.empty() ? result
                                                                                : ops::squeeze(result, dims);
}

std::pair<Value, Value> matrices_of(const TfliteCall& call, const Value& a, const Value& b) {
  const auto& options = or_defaults(call.op.options_as_BatchMatMul());
  const Value left = options.transposes_a() ? with_last_two_swapped(a) : a;
  return {left, options.transposes_b() ? with_last_two_swapped(b) : b};
}

void add_reductions(TfliteOperators& table) {
  table.begin_family("Products");
  table.add("FULLY_CONNECTED", fully_connected);
  table.add("BATCH_MATMUL", batch_matmul);

  table.begin_family("Reductions");
  add_reduction(table, "MEAN", ops::mean);
  for (const auto& [name, kind] : std::map<std::string, Reduce>{{"SUM", Reduce::Sum},
                                                                {"REDUCE_PROD", Reduce::Product},
                                                                {"REDUCE_MAX", Reduce::Max},
                                                                {"REDUCE_MIN", Reduce::Min},
                                                                {"REDUCE_ANY", Reduce::Max},
                                                                {"REDUCE_ALL", Reduce::Min}}) {
    add_reduction(table, name, std::bind_front(ops::reduce, kind));
  }
  table.add("ARG_MAX", std::bind_front(index_of, Reduce::Max));
  table.add("ARG_MIN", std::bind_front(index_of, Reduce::Min));
  table.add("CUMSUM", cumulative_sum);

  table.begin_family("Normalisation");
  table.add("SOFTMAX", softmax);
  table.add("LOG_SOFTMAX", [](const TfliteCall& call) { return ops::log_softmax(call.input(0), {-1}); });
  table.add("L2_NORMALIZATION", l2_normalization);
  table.add("LOCAL_RESPONSE_NORMALIZATION", local_response);
}

}  // namespace hone
