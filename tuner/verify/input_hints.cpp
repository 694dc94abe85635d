#include "tuner/verify/input_hints.h"

#include <cmath>
#include <set>

#include "ir/evaluation/scalar.h"

namespace hone {
namespace {

// Exporters turn a mask into scores with -10000, -1e9 or the least float.
constexpr double kLeastMaskFactor = 1e4;

// Of a literal, or of a constant whose elements are all the same.
std::optional<double> number_in(const Expr& expr, const std::vector<Tensor>& tensors) {
  if (expr.op() == Op::Literal) return value_of(expr).real + static_cast<double>(value_of(expr).integer);
  if (expr.op() != Op::Read || tensors[expr.id()].role != Role::Constant) return std::nullopt;
  const std::optional<ValueRange>& range = tensors[expr.id()].range;
  return range && range->lo == range->hi ? std::optional(range->lo) : std::nullopt;
}

// Traces a value back to the one activation that it is a copy of, up to its type, sign, offset and bounds.
class Sources {
 public:
  static constexpr int kNone = -1;   // It depends on no activation.
  static constexpr int kOther = -2;  // It depends on several, or is more than a copy.

  explicit Sources(const std::vector<Tensor>& tensors) {
    for (const Tensor& tensor : tensors) {
      if (tensor.is_input()) {
        of_tensors_.push_back(tensor.role == Role::Activation ? static_cast<int>(of_tensors_.size()) : kNone);
      } else {
        of_tensors_.push_back(tensor.reduce == Reduce::None ? of(tensor.body) : kOther);
      }
    }
  }

  int of(const Expr& expr) {
    static const std::set<Op> keeping{Op::Cast, Op::Add, Op::Sub,  Op::Neg,    Op::Min,
                                      Op::Max,  Op::Mod, Op::Less, Op::Select, Op::Not};
    if (!expr.reads_data()) return kNone;
    if (expr.op() == Op::Read) return of_tensors_[expr.id()];
    if (!keeping.contains(expr.op())) return kOther;
    if (const auto known = known_.find(expr); known != known_.end()) return known->second;
    int source = kNone;
    for (const Expr& operand : expr.args()) {
      const int own = of(operand);
      if (own != kNone) source = source == kNone || source == own ? own : kOther;
    }
    return known_[expr] = source;
  }

 private:
  std::vector<int> of_tensors_;
  ExprMap<int> known_;
};

}  // namespace

// An activation that indexes a tensor gets that dimension's indices, and one that is multiplied by a huge
// number is a mask of 0 and 1. One that is tested for equality, or cast to bool, should often hit the value
// in question.
std::map<int, InputHint> hints_in(const std::vector<Tensor>& tensors) {
  Sources sources(tensors);
  std::map<int, InputHint> hints;
  const auto note = [&](const Expr& node) {
    for (size_t k = 0; k < node.args().size(); ++k) {
      const int source = sources.of(node.arg(k));
      if (source < 0) continue;
      const std::optional<double> other = number_in(node.arg(node.args().size() - 1 - k), tensors);
      if (node.op() == Op::Read && !is_narrow(tensors[source].dtype)) {
        // With one too many at each end, to try the clamps.
        hints[source].whole_numbers = {-1, static_cast<double>(tensors[node.id()].shape[k])};
      } else if (node.op() == Op::Mul && is_float(node.dtype()) &&
                 std::abs(other.value_or(0)) >= kLeastMaskFactor) {
        hints[source].whole_numbers = {0, 1};
      } else if (node.op() == Op::Cast && node.dtype() == DType::Bool) {
        hints[source].sought = 0;
      } else if ((node.op() == Op::Equal || node.op() == Op::NotEqual) &&
                 std::isfinite(other.value_or(NAN))) {
        hints[source].sought = other;
      }
    }
  };
  for (const Tensor& tensor : tensors) visit(tensor.body, note);
  return hints;
}

// x + c changes sign at -c, and x * c reaches 1 at 1 / c; any other operation marks c itself. So min(x, 6)
// gives 6, x - 100 gives 100, and x * 0.125 gives 8.
std::vector<double> landmarks_in(const std::vector<Tensor>& tensors) {
  constexpr double kFarthest = 1e9;
  std::set<std::pair<double, double>> by_size;
  const auto note = [&](const Expr& node) {
    if (node.op() == Op::Read || !node.reads_data()) return;
    for (const Expr& operand : node.args()) {
      double number =
          operand.reads_data() && operand.op() != Op::Read ? 0 : number_in(operand, tensors).value_or(0);
      if (node.op() == Op::Mul) number = 1 / number;
      if (node.op() == Op::Add) number = -number;
      if (std::abs(number) > 1 && std::abs(number) < kFarthest) by_size.emplace(std::abs(number), number);
    }
  };
  for (const Tensor& tensor : tensors) visit(tensor.body, note);
  std::vector<double> landmarks;
  for (const auto& [size, number] : by_size) landmarks.push_back(number);
  return landmarks;
}

}  // namespace hone
