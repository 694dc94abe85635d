// A strip is a run of neighbouring outputs along one axis. Each node of the body is evaluated for the whole
// strip at once, which spreads the cost of interpreting it, and a node that does not use that axis is
// evaluated only once. Every output still takes the terms of its reduction in their defined order.
#include "ir/evaluation/array_evaluator.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <future>
#include <numeric>
#include <thread>
#include <utility>

#include "ir/affine.h"
#include "ir/builder.h"
#include "ir/evaluation/scalar.h"

namespace hone {
namespace {

constexpr int64_t kLongestStrip = 256;
constexpr int64_t kLongEnoughStrip = 64;  // A longer axis is no better a choice.
constexpr int64_t kStepsWorthAThread = int64_t{1} << 20;
// Bounds the table of offsets to 16 MiB for each thread.
constexpr int64_t kMostListedSteps = int64_t{1} << 20;

Scalar float_at(const char* place) {
  float value = 0;
  std::memcpy(&value, place, sizeof value);
  return {.real = value};
}

// Steps the axes from `begin` to `end` like an odometer; false once they are back at zero.
bool advance(Shape& point, const Tensor& stage, size_t begin, size_t end) {
  for (size_t k = end; k-- > begin;) {
    if (++point[k] < stage.axes[k].extent) return true;
    point[k] = 0;
  }
  return false;
}

// The axis that strips run along: a long one, late in the order, on which the reads depend linearly.
int strip_axis(const Tensor& stage) {
  const std::vector<Expr> reads = find_all(stage.body, Op::Read);
  int best = 0;
  int64_t best_score = 0;
  for (int k = 0; k < stage.rank(); ++k) {
    const bool is_linear = std::ranges::all_of(reads, [&](const Expr& access) {
      return std::ranges::all_of(access.args(),
                                 [&](const Expr& index) { return to_affine(index).is_linear_in(k); });
    });
    const int64_t score = std::min(stage.shape[k], kLongEnoughStrip) * (is_linear ? 4 : 1);
    if (score >= best_score) std::tie(best, best_score) = std::pair(k, score);
  }
  return best;
}

// A factor of a sum of products without the cast that widens a byte.
Expr unwidened(const Expr& factor) {
  const bool widens = factor.op() == Op::Cast && factor.dtype() == DType::I32 &&
                      (factor.arg(0).dtype() == DType::U8 || factor.arg(0).dtype() == DType::I8);
  return widens ? factor.arg(0) : factor;
}

// Calls `action` with the elements from `first` on, typed as U8, I8 or I32.
void with_integers(DType dtype, const char* first, const auto& action) {
  switch (dtype) {
    case DType::U8: action(reinterpret_cast<const uint8_t*>(first)); break;
    case DType::I8: action(reinterpret_cast<const int8_t*>(first)); break;
    default: action(reinterpret_cast<const int32_t*>(first));
  }
}

// A stage's body as a list of distinct nodes, each with room for one strip.
class StripEvaluator {
 public:
  StripEvaluator(const Tensor& stage, int along, const std::function<Operand(int)>& operand_of)
      : stage_(stage), along_(along), operand_of_(operand_of), root_(add(stage.body)) {
    list_product_steps();
  }

  // `count` elements of the stage, from `point` on.
  const std::vector<Scalar>& strip(const Shape& point, int64_t count) {
    point_ = point;
    count_ = count;
    if (stage_.reduce == Reduce::None) {
      ++stamp_;
      const Node& result = evaluate(root_);
      totals_.resize(count);
      for (int64_t k = 0; k < count; ++k) totals_[k] = result.at(k);
      return totals_;
    }
    totals_.assign(count, value_of(identity_of(stage_.reduce, stage_.dtype)));
    if (!product_steps_.empty() && sum_products()) return totals_;
    do {
      ++stamp_;
      const Node& term = evaluate(root_);
      for (int64_t k = 0; k < count; ++k)
        totals_[k] = accumulate(stage_.reduce, stage_.dtype, totals_[k], term.at(k));
    } while (advance(point_, stage_, stage_.shape.size(), stage_.axes.size()));
    return totals_;
  }

 private:
  struct Node {
    Expr expr;
    std::vector<size_t> args;  // A read has one: its offset, less `stride` times the strip's axis.
    std::string_view bytes;
    int64_t stride = 0;
    std::vector<Scalar> values;  // Only one if it is the same along the strip.
    int64_t stamp = -1;

    Scalar at(int64_t k) const { return values[values.size() > 1 ? k : 0]; }
  };

  size_t add(const Expr& expr) {
    if (const auto known = numbers_.find(expr); known != numbers_.end()) return known->second;
    Node node{.expr = expr, .values = std::vector<Scalar>(expr.uses_axis(along_) ? kLongestStrip : 1)};
    if (expr.op() == Op::Read) {
      const Operand operand = operand_of_(expr.id());
      const Affine offset = to_affine(offset_of(expr.args(), operand.strides));
      node.bytes = operand.bytes;
      node.stride = offset.coefficient_of(along_);
      node.args = {add(to_expr(add_scaled(offset, to_affine(axis(along_)), -node.stride)))};
    } else {
      for (const Expr& arg : expr.args()) node.args.push_back(add(arg));
    }
    nodes_.push_back(std::move(node));
    return numbers_[expr] = nodes_.size() - 1;
  }

  // `stamp_` changes with each point of the reduction, and a node that bears it is up to date. So a shared
  // node is computed once for each point.
  const Node& evaluate(size_t number) {
    Node& node = nodes_[number];
    if (std::exchange(node.stamp, stamp_) == stamp_) return node;
    const auto fill = [&](const auto& element) {
      const int64_t count = std::min<int64_t>(count_, std::ssize(node.values));
      for (int64_t k = 0; k < count; ++k) node.values[k] = element(k);
    };
    const Op op = node.expr.op();
    const DType dtype = node.expr.dtype();
    if (node.args.empty()) {
      fill([&](int64_t k) {
        return op == Op::Axis ? Scalar{.integer = point_[node.expr.id()] + k} : value_of(node.expr);
      });
      return node;
    }
    const Node& a = evaluate(node.args[0]);
    const DType operands = a.expr.dtype();
    // An arm of a select is evaluated for the whole strip, also where its guard fails, so a read may fall
    // outside.
    if (op == Op::Read) {
      const int64_t size = bytes_of(dtype);
      fill([&](int64_t k) {
        const int64_t place = (a.at(k).integer + (point_[along_] + k) * node.stride) * size;
        if (place < 0 || place >= std::ssize(node.bytes)) return Scalar();
        return is_float(dtype) ? float_at(&node.bytes[place]) : load_scalar(dtype, &node.bytes[place]);
      });
    } else if (op == Op::Select && a.values.size() == 1) {
      const Node& taken = evaluate(node.args[a.at(0).integer != 0 ? 1 : 2]);
      fill([&](int64_t k) { return taken.at(k); });
    } else if (op == Op::Select) {
      fill([&](int64_t k) { return evaluate(node.args[a.at(k).integer != 0 ? 1 : 2]).at(k); });
    } else if (op == Op::Cast) {
      fill([&](int64_t k) { return convert(operands, dtype, a.at(k)); });
    } else {
      const Node& b = evaluate(node.args.back());
      // Transforming weights is little else than these three, so they are spared a call for each element.
      const auto on_floats = [&](auto function) {
        fill([&](int64_t k) {
          return Scalar{.real = static_cast<float>(function(a.at(k).real, b.at(k).real))};
        });
      };
      if (is_float(dtype) && op == Op::Add) {
        on_floats(std::plus());
      } else if (is_float(dtype) && op == Op::Sub) {
        on_floats(std::minus());
      } else if (is_float(dtype) && op == Op::Mul) {
        on_floats(std::multiplies());
      } else {
        fill([&](int64_t k) { return operate(op, operands, a.at(k), b.at(k)); });
      }
    }
    return node;
  }

  // Nearly all the work of a network is sums of products of two linear reads. For those, the offsets of each
  // step are worked out once.
  void list_product_steps() {
    const Expr& body = stage_.body;
    if (stage_.reduce != Reduce::Sum || (!is_float(stage_.dtype) && stage_.dtype != DType::I32) ||
        body.op() != Op::Mul || stage_.iterations() / element_count(stage_.shape) > kMostListedSteps) {
      return;
    }
    std::array<Shape, 2> strides;
    for (const size_t side : {0, 1}) {
      if (unwidened(body.arg(side)).op() != Op::Read) return;
      const Expr& offset = nodes_[factor(side).args[0]].expr;
      const Affine form = to_affine(offset);
      for (int k = 0; k < std::ssize(stage_.axes); ++k) {
        if (k == along_ ? offset.uses_axis(k) : k >= stage_.rank() && !form.is_linear_in(k)) return;
        strides.at(side).push_back(form.coefficient_of(k));
      }
    }
    Shape point(stage_.axes.size(), 0);
    do {
      const auto step = [&](size_t side) {
        return std::inner_product(point.begin(), point.end(), strides.at(side).begin(), int64_t{0});
      };
      product_steps_.push_back({step(0), step(1)});
      for (const size_t side : {0, 1}) {
        Interval& reach = reaches_.at(side);
        reach = {std::min(reach.lo, step(side)), std::max(reach.hi, step(side))};
      }
    } while (advance(point, stage_, stage_.shape.size(), stage_.axes.size()));
  }

  const Node& factor(size_t side) const { return nodes_[numbers_.at(unwidened(stage_.body.arg(side)))]; }

  // False, with nothing done, if a read would leave its operand.
  bool sum_products() {
    ++stamp_;
    std::array<const char*, 2> starts{};
    for (const size_t side : {0, 1}) {
      const Node& read = factor(side);
      const int64_t first = evaluate(read.args[0]).at(0).integer + point_[along_] * read.stride;
      const int64_t last = first + (count_ - 1) * read.stride;
      const Interval touched{std::min(first, last) + reaches_.at(side).lo,
                             std::max(first, last) + reaches_.at(side).hi};
      const int64_t size = bytes_of(read.expr.dtype());
      if (!indices_of(std::ssize(read.bytes) / size).contains(touched)) return false;
      starts.at(side) = read.bytes.data() + first * size;
    }
    if (is_float(stage_.dtype)) {
      const auto sums = products<float, double>(reinterpret_cast<const float*>(starts[0]),
                                                reinterpret_cast<const float*>(starts[1]));
      for (int64_t k = 0; k < count_; ++k) totals_[k].real = sums[k];
      return true;
    }
    with_integers(factor(0).expr.dtype(), starts[0], [&](const auto* a) {
      with_integers(factor(1).expr.dtype(), starts[1], [&](const auto* b) {
        const auto sums = products<uint32_t, uint32_t>(a, b);  // Unsigned, so that they wrap.
        for (int64_t k = 0; k < count_; ++k) totals_[k].integer = static_cast<int32_t>(sums[k]);
      });
    });
    return true;
  }

  template <typename Product, typename Sum>
  std::array<Sum, kLongestStrip> products(const auto* a_start, const auto* b_start) const {
    std::array<Sum, kLongestStrip> sums{};
    const auto run = [&, count = count_](auto a_stride, auto b_stride) {
      for (const auto [a_step, b_step] : product_steps_) {
        const auto* a = a_start + a_step;
        const auto* b = b_start + b_step;
        for (int64_t k = 0; k < count; ++k)
          sums[k] += static_cast<Product>(a[k * a_stride]) * static_cast<Product>(b[k * b_stride]);
      }
    };
    // The usual strides are constants, so that the loop runs as vectors.
    if (factor(0).stride == 1 && factor(1).stride == 0) {
      run(std::true_type(), std::false_type());
    } else if (factor(0).stride == 0 && factor(1).stride == 1) {
      run(std::false_type(), std::true_type());
    } else {
      run(factor(0).stride, factor(1).stride);
    }
    return sums;
  }

  const Tensor& stage_;
  int along_;
  const std::function<Operand(int)>& operand_of_;
  std::vector<Node> nodes_;
  ExprMap<size_t> numbers_;
  size_t root_;
  // For each point of the reduction, the offsets of the two factors from their first; and the range of each.
  std::vector<std::array<int64_t, 2>> product_steps_;
  std::array<Interval, 2> reaches_{};

  Shape point_;
  int64_t count_ = 0;
  int64_t stamp_ = 0;
  std::vector<Scalar> totals_;
};

}  // namespace

std::string evaluate_stage(const Tensor& stage, const std::function<Operand(int)>& operand_of) {
  // A scalar's strip runs along an axis of its own, past those of the stage.
  const int along = stage.rank() > 0 ? strip_axis(stage) : static_cast<int>(stage.axes.size());
  const int64_t extent = stage.rank() > 0 ? stage.shape[along] : 1;
  const int64_t size = bytes_of(stage.dtype);
  const Shape strides = dense_strides(stage.shape);
  const int64_t stride = stage.rank() > 0 ? strides[along] : 1;
  const int64_t rows = element_count(stage.shape) / extent;
  std::string result(rows * extent * size, '\0');

  // A row is one whole line of outputs along the strip's axis. Threads take disjoint rows, and each has its
  // own evaluator.
  const auto do_rows = [&](StripEvaluator evaluator, int64_t begin, int64_t end) {
    Shape point(stage.axes.size() + 1, 0);
    for (int64_t row = begin; row < end; ++row) {
      const int64_t start = row / stride * stride * extent + row % stride;
      for (int dim = 0; dim < stage.rank(); ++dim) point[dim] = start / strides[dim] % stage.shape[dim];
      for (int64_t& first = point[along]; first < extent; first += kLongestStrip) {
        int64_t place = start + first * stride;
        for (const Scalar value : evaluator.strip(point, std::min(kLongestStrip, extent - first))) {
          store_scalar(stage.dtype, value, &result[place * size]);
          place += stride;
        }
      }
      point[along] = 0;
    }
  };
  const int64_t threads = std::clamp<int64_t>(stage.iterations() / kStepsWorthAThread, 1,
                                              std::max(std::thread::hardware_concurrency(), 1U));
  std::vector<std::future<void>> shares;
  for (int64_t k = 0; k < threads; ++k) {
    shares.push_back(std::async(k == 0 ? std::launch::deferred : std::launch::async, do_rows,
                                StripEvaluator(stage, along, operand_of), rows * k / threads,
                                rows * (k + 1) / threads));
  }
  for (std::future<void>& share : shares) share.get();
  return result;
}

std::string made_dense(const Tensor& tensor, std::string_view storage) {
  const Tensor copy =
      make_stage("", unnamed_axes(tensor.shape), read(0, tensor.dtype, first_axes(tensor.shape.size())));
  return evaluate_stage(copy, [&](int) { return Operand{storage, tensor.layout()}; });
}

}  // namespace hone
