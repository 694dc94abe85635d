#include "frontend/tvm/shapes.h"

#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <ranges>
#include <utility>

#include "frontend/tvm/stages.h"
#include "ir/bounds.h"
#include "ir/limits.h"

namespace hone {
namespace {

// One index of one read.
struct Subscript {
  int stage;
  int tensor;
  int dim;
  Expr index;
  bool is_guarded;  // By a condition on its own axes, so it may run past the dimension.
};

// A dimension that holds `inner` elements of another tensor after `leading` of padding. The dump does not say
// how much padding follows.
struct Padding {
  int64_t leading;
  int64_t inner;
};

// Finds all subscripts in `expr`. `guarded_axes` has a bit for each axis that an enclosing select tests.
void collect(int stage, const Expr& expr, uint64_t guarded_axes, std::vector<Subscript>& found) {
  for (int k = 0; k < std::ssize(expr.args()); ++k) {
    const Expr& arg = expr.arg(k);
    if (expr.op() == Op::Read) {
      found.push_back({stage, expr.id(), k, arg, (arg.axis_mask() & guarded_axes) != 0});
    } else {
      const bool is_arm = expr.op() == Op::Select && k > 0 && !expr.arg(0).reads_data();
      collect(stage, arg, guarded_axes | (is_arm ? expr.arg(0).axis_mask() : 0), found);
    }
  }
}

// Every unguarded subscript must stay inside the dimension that it indexes, which ties the extents of readers
// to those of their operands. The solver applies the most certain rule that still settles something, until
// none does, so a convention is used only where the facts run out. With x of [56] and w of [3]:
//
//   pad(i) = if_then_else(i >= 1 && i < 57, x[i - 1], 0)
//   out(y) += pad[y + r] * w[r]
//
// copy_forward() finds the extent 3 for r. If the key gives out 56 elements, cover_a_reader() makes pad 58.
// If not, fit_an_axis() assumes even padding, so 58 again, and finds that 56 positions of y fit.
class ShapeSolver {
 public:
  ShapeSolver(Task& task, std::vector<std::string>& notes) : task_(task), notes_(notes) {
    for (const int stage : task.stages()) collect(stage, task.tensors[stage].body, 0, subscripts_);
  }

  void solve() {
    while (copy_forward() || copy_backward() || fit_an_axis() || cover_a_reader() || pad_evenly()) {
    }
  }

 private:
  int64_t& extent(int stage, int number) { return task_.tensors[stage].axes[number].extent; }

  int64_t size_of(int tensor, int dim) {
    return task_.tensors[tensor].is_input() ? task_.tensors[tensor].shape[dim] : extent(tensor, dim);
  }

  uint64_t unknown_axes(const Subscript& at) {
    uint64_t unknown = 0;
    for (int number = 0; number < std::ssize(task_.tensors[at.stage].axes); ++number) {
      if (at.index.uses_axis(number) && extent(at.stage, number) == kUnknownExtent)
        unknown |= uint64_t{1} << number;
    }
    return unknown;
  }

  // The largest value of the index if its unknown axes have the given extent.
  int64_t reach(const Subscript& at, int64_t assumed) {
    std::vector<Interval> ranges = ranges_of(task_.tensors[at.stage].axes);
    std::ranges::replace(ranges, indices_of(kUnknownExtent), indices_of(assumed));
    return Bounds(ranges).of(at.index).hi;
  }

  static bool is_plain(const Subscript& at) { return at.index.op() == Op::Axis && !at.is_guarded; }

  // An axis that is a whole index spans that dimension.
  bool copy_forward() {
    bool settled = false;
    for (const Subscript& at : subscripts_) {
      const int64_t size = size_of(at.tensor, at.dim);
      if (!is_plain(at) || size == kUnknownExtent) continue;
      int64_t& spanned = extent(at.stage, at.index.id());
      // A reduction takes the larger of two dimensions that disagree, so that validation reports the other.
      const bool is_reduced = at.index.id() >= task_.tensors[at.stage].rank();
      if (spanned == kUnknownExtent || (is_reduced && spanned < size)) {
        spanned = size;
        settled = true;
      }
    }
    return settled;
  }

  // The converse: an open dimension that a known axis indexes as a whole has that axis's extent.
  bool copy_backward() {
    bool settled = false;
    for (const auto& at : std::views::reverse(subscripts_)) {
      if (!is_plain(at) || size_of(at.tensor, at.dim) != kUnknownExtent || unknown_axes(at) != 0) continue;
      extent(at.tensor, at.dim) = extent(at.stage, at.index.id());
      settled = true;
    }
    return settled;
  }

  // Recognises a padded dimension: its axis occurs in just one subscript, a guarded one of the form
  // axis - leading.
  std::optional<Padding> padding_of(int stage, int dim) {
    std::optional<Padding> padding;
    for (const Subscript& at : subscripts_) {
      if (at.stage != stage || !at.index.uses_axis(dim)) continue;
      const Affine form = to_affine(at.index);
      const int64_t inner = size_of(at.tensor, at.dim);
      const bool is_shift = form.terms.size() == 1 && form.coefficient_of(dim) == 1 && form.constant <= 0;
      if (padding || !at.is_guarded || !is_shift || inner == kUnknownExtent) return std::nullopt;
      padding = {-form.constant, inner};
    }
    return padding;
  }

  // Even padding of nothing would be no padding at all, so with none in front the amount behind stays open.
  static std::optional<int64_t> evenly_padded(const std::optional<Padding>& padding) {
    if (!padding || padding->leading == 0) return std::nullopt;
    return padding->inner + 2 * padding->leading;
  }

  // An index with one unknown axis: a window covers the input and its leading padding, an output takes all
  // the positions that fit.
  bool fit_an_axis() {
    return std::ranges::any_of(subscripts_, [&](const Subscript& at) {
      const uint64_t unknown = unknown_axes(at);
      if (at.is_guarded || !std::has_single_bit(unknown)) return false;
      const int number = std::countr_zero(unknown);
      const Tensor& stage = task_.tensors[at.stage];
      const bool is_window = number >= stage.rank();

      int64_t size = size_of(at.tensor, at.dim);
      const std::optional<Padding> padding =
          size == kUnknownExtent ? padding_of(at.tensor, at.dim) : std::nullopt;
      if (padding)
        size = is_window ? padding->leading + padding->inner : evenly_padded(padding).value_or(size);
      if (size == kUnknownExtent || reach(at, kMaxElements) < size) return false;

      // Binary search for the greatest extent with which the index stays below `size`.
      int64_t fitting = 1;
      for (int64_t step = kMaxElements / 2; step > 0; step /= 2)
        fitting += reach(at, fitting + step) < size ? step : 0;
      extent(at.stage, number) = fitting;
      if (is_window) {
        notes_.push_back(
            fmt::format("the window '{}' of '{}' is taken as {}, the least that covers its input",
                        stage.axes[number].name, stage.name, fitting));
      } else if (padding) {
        note_even_padding(at.tensor);
      }
      return true;
    });
  }

  // A stage that its own reads do not bound, such as padding, is as large as its readers need.
  bool cover_a_reader() {
    std::map<std::pair<int, int>, int64_t> needed;
    for (const Subscript& at : subscripts_) {
      if (size_of(at.tensor, at.dim) != kUnknownExtent) continue;
      int64_t& need = needed[{at.tensor, at.dim}];
      need = std::max(need, unknown_axes(at) == 0 && !at.is_guarded ? reach(at, 1) + 1 : INT64_MAX);
    }
    std::erase_if(needed, [](const auto& entry) { return entry.second > kMaxElements || entry.second < 1; });
    for (const auto& [dimension, need] : needed) extent(dimension.first, dimension.second) = need;
    return !needed.empty();
  }

  // The last resort, for padding that no reader bounds: as much follows the data as precedes it.
  bool pad_evenly() {
    for (const int stage : task_.stages()) {
      for (int dim = 0; dim < task_.tensors[stage].rank(); ++dim) {
        const auto size =
            extent(stage, dim) == kUnknownExtent ? evenly_padded(padding_of(stage, dim)) : std::nullopt;
        if (!size) continue;
        extent(stage, dim) = *size;
        note_even_padding(stage);
        return true;
      }
    }
    return false;
  }

  void note_even_padding(int stage) {
    const std::string note = fmt::format(
        "no output shape is given, so '{}' is taken to pad both sides evenly", task_.tensors[stage].name);
    if (std::ranges::count(notes_, note) == 0) notes_.push_back(note);
  }

  Task& task_;
  std::vector<std::string>& notes_;
  std::vector<Subscript> subscripts_;
};

}  // namespace

void infer_tvm_shapes(Task& task, std::vector<std::string>& notes) {
  ShapeSolver(task, notes).solve();
  for (const int position : task.stages()) {
    Tensor& stage = task.tensors[position];
    for (size_t number = 0; number < stage.axes.size(); ++number) {
      const Axis& each = stage.axes[number];
      if (each.extent == kUnknownExtent) {
        throw Unrecoverable(
            "the extent of '{}' in '{}' cannot be inferred; include the workload key with its shapes",
            each.name, stage.name);
      }
      if (number < stage.shape.size()) stage.shape[number] = each.extent;
    }
  }
}

}  // namespace hone
