#include "schedules/rewrites/winograd.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "ir/builder.h"
#include "ir/limits.h"
#include "ir/simplify.h"
#include "ir/work.h"
#include "schedules/rewrites/winograd_transforms.h"

namespace hone {
namespace {

constexpr int kTaps = 3;
constexpr int64_t kLeastChannels = 8;  // With fewer, the transforms cost more than they save.

struct Window {
  int position;  // A spatial axis,
  int tap;       // and the reduced axis that is only ever added to it.
};

// A stage's operands, and the part that each of its axes plays in a convolution.
struct Match {
  Expr data;
  Expr weights;
  std::array<Window, 2> windows{};
  std::vector<int> batch;     // The other spatial axes that the data depends on,
  std::vector<int> filters;   // and those it does not.
  std::vector<int> channels;  // The other reduced axes.
};

// Whether the data depends on the two axes only through their sum. If so, moving the tap into the position
// leaves the expression as it was.
bool slides(const Tensor& stage, const Expr& data, Window window) {
  Indices at = first_axes(stage.axes.size());
  at[window.position] = axis(window.position) + axis(window.tap);
  at[window.tap] = 0;
  Simplifier simplify(ranges_of(stage.axes));
  return data.uses_axis(window.position) && simplify(substitute(data, at)) == simplify(data);
}

// Pairs two reduced axes of extent 3 with the spatial axes that they slide along, and sorts the remaining
// axes by whether the data depends on them. A depthwise convolution fails, for want of channels to sum over.
std::optional<Match> match_operands(const Tensor& stage, const Expr& data, const Expr& weights) {
  Match found{data, weights};
  size_t window_count = 0;
  std::vector<bool> is_position(stage.shape.size());
  for (int tap = stage.rank(); tap < std::ssize(stage.axes); ++tap) {
    const size_t before = window_count;
    for (int position = 0; position < stage.rank() && window_count == before && window_count < 2;
         ++position) {
      if (stage.axes[tap].extent == kTaps && stage.shape[position] > 1 && !is_position[position] &&
          !weights.uses_axis(position) && slides(stage, data, {position, tap})) {
        found.windows.at(window_count++) = {position, tap};
        is_position[position] = true;
      }
    }
    if (window_count == before) found.channels.push_back(tap);
  }
  for (int number = 0; number < stage.rank(); ++number) {
    if (!is_position[number]) (data.uses_axis(number) ? found.batch : found.filters).push_back(number);
  }
  const auto count = [&](const std::vector<int>& numbers) {
    int64_t product = 1;
    for (const int number : numbers) product *= stage.axes[number].extent;
    return product;
  };
  // Transformed, the operands are at most 16 times as large as all positions, or all taps, of their channels.
  const int64_t widest =
      std::max(element_count(stage.shape) / count(found.filters), count(found.batch) * count(found.filters));
  const bool fits_limits =
      std::max(widest * count(found.channels), element_count(stage.shape)) <= kMaxElements / 64;
  if (window_count < 2 || std::min(count(found.channels), count(found.filters)) < kLeastChannels ||
      !fits_limits)
    return std::nullopt;
  return found;
}

std::optional<Match> match(const Task& task, const Tensor& stage) {
  if (stage.reduce != Reduce::Sum || !is_float(stage.dtype) || stage.body.op() != Op::Mul)
    return std::nullopt;
  const std::vector<bool> is_constant = constant_tensors(task);
  for (const size_t side : {1, 0}) {
    const Expr& weights = stage.body.arg(side);
    if (weights.op() == Op::Read && is_constant[weights.id()] &&
        std::ranges::none_of(weights.args(), &Expr::reads_data)) {
      return match_operands(stage, Simplifier(ranges_of(stage.axes))(stage.body.arg(1 - side)), weights);
    }
  }
  return std::nullopt;
}

// The helpers are written over the stage's own axis numbers: a window's position counts tiles, and its tap
// counts the points of a transformed tile. Each helper then keeps the axes it needs.
class Transformer {
 public:
  Transformer(const Tensor& stage, Match found, int tile, const std::string& key, RewrittenTask& into)
      : stage_(stage), found_(std::move(found)), tile_(tile), key_(key), into_(into), axes_(stage.axes) {
    for (const auto [position, tap] : found_.windows) {
      axes_[position].extent = ceil_div(axes_[position].extent, tile);
      axes_[tap].extent = tile + kTaps - 1;
    }
  }

  Tensor build() {
    const WinogradTransforms matrices = winograd_transforms(tile_);
    const Window y = found_.windows[0];
    const Window x = found_.windows[1];
    const std::vector<int> tiles{y.position, x.position};
    const std::vector<int> points{y.tap, x.tap};
    std::vector<int> groups = found_.batch;
    std::erase_if(groups, [&](int number) { return !found_.weights.uses_axis(number); });

    const Expr weights = add("weights", {groups, points, found_.channels, found_.filters}, {},
                             times_both_ways(matrices.weights, axis(y.tap), axis(x.tap), [&](int i, int j) {
                               return at(found_.weights, {axis(y.position), axis(x.position)}, {i, j});
                             }));
    const Expr data = add("data", {found_.batch, tiles, points, found_.channels}, {},
                          times_both_ways(matrices.data, axis(y.tap), axis(x.tap), [&](int i, int j) {
                            const Expr row = axis(y.position) * tile_ + i;
                            const Expr column = axis(x.position) * tile_ + j;
                            // The last tiles may reach past all that the stage reads.
                            return select(row < stage_.shape[y.position] + kTaps - 1 &&
                                              column < stage_.shape[x.position] + kTaps - 1,
                                          at(found_.data, {row, column}, {0, 0}), 0.0);
                          }));
    const Expr product =
        add("product", {found_.batch, tiles, points, found_.filters}, found_.channels, data * weights);
    // An output's index gives its tile by division, and its place in the tile as the remainder. split_axes()
    // or a tile of the period (see summarize.cpp) later makes both of those simple.
    const Expr result =
        times_both_ways(matrices.out, axis(y.position) % tile_, axis(x.position) % tile_, [&](int i, int j) {
          return at(product, {axis(y.position) / tile_, axis(x.position) / tile_}, {i, j});
        });
    return make_stage(stage_.name, {stage_.axes.begin(), stage_.axes.begin() + stage_.rank()}, result);
  }

 private:
  // The expression with these values for the two windows' positions and taps.
  Expr at(const Expr& expr, const std::array<Expr, 2>& positions, const std::array<Expr, 2>& taps) const {
    Indices values = first_axes(axes_.size());
    for (size_t k = 0; k < 2; ++k) {
      values[found_.windows.at(k).position] = positions.at(k);
      values[found_.windows.at(k).tap] = taps.at(k);
    }
    return substitute(expr, values);
  }

  // Adds a helper whose spatial axes are those of `kept`, in that order, and which sums over `summed`. Gives
  // the read of it, in the stage's own axis numbers.
  Expr add(const std::string& suffix, const std::vector<std::vector<int>>& kept,
           const std::vector<int>& summed, const Expr& body) {
    Indices renumbered(axes_.size());
    Indices indices;
    std::vector<Axis> spatial;
    std::vector<Axis> reduced;
    const auto keep = [&](int number, std::vector<Axis>& list) {
      renumbered[number] = axis(static_cast<int>(spatial.size() + reduced.size()));
      list.push_back(axes_[number]);
    };
    for (const std::vector<int>& numbers : kept) {
      for (const int number : numbers) {
        keep(number, spatial);
        indices.push_back(axis(number));
      }
    }
    for (const int number : summed) keep(number, reduced);
    Tensor helper = make_stage(stage_.name, spatial, substitute(body, renumbered),
                               summed.empty() ? Reduce::None : Reduce::Sum, reduced);
    // A product's rows are the tiles, which often lie a power of two apart.
    if (kept[1] != std::vector{found_.windows[0].tap, found_.windows[1].tap})
      helper.strides = padded_strides(helper.shape, kept[0].size() + 1);
    return read(into_.add(std::move(helper), key_, suffix), DType::F32, indices);
  }

  const Tensor& stage_;
  Match found_;
  int tile_;
  const std::string& key_;
  RewrittenTask& into_;
  std::vector<Axis> axes_;
};

}  // namespace

bool fits_winograd(const Task& task, const Tensor& stage) {
  return match(task, stage).has_value();
}

std::optional<Tensor> winograd(const Tensor& stage, int tile, const std::string& key, RewrittenTask& into) {
  std::optional<Match> found =
      std::ranges::count(kWinogradTiles, tile) > 0 ? match(into.task, stage) : std::nullopt;
  if (!found) return std::nullopt;
  return Transformer(stage, *std::move(found), tile, key, into).build();
}

}  // namespace hone
