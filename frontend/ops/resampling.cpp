#include "frontend/ops/resampling.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hone::ops {
namespace {

using Kind = Filter::Kind;

constexpr int64_t kMostTableEntries = int64_t{1} << 22;
constexpr int64_t kMostUnrolledTaps = 4;
constexpr double kFarthest = 0x1p28;  // Keeps the sums of coordinates and taps within i32.

int radius_of(Kind kind) {
  return kind == Kind::Cubic ? 2 : 1;
}

// Keys's kernel, for a distance of up to 1 or of 1 to 2.
template <typename Number>
Number cubic_weight(const Number& distance, bool is_near, double a) {
  return is_near ? (distance * (a + 2) - (a + 3)) * distance * distance + 1.0
                 : (((distance - 5.0) * distance + 8.0) * distance - 4.0) * a;
}

double weight_at(double distance, const Filter& filter) {
  if (distance >= radius_of(filter.kind)) return 0;
  return filter.kind == Kind::Linear ? 1 - distance
                                     : cubic_weight(distance, distance <= 1, filter.cubic_coefficient);
}

// table[place], as arithmetic if the table only repeats or skips evenly. Doubling gives 0 0 1 1 2 2, which is
// place / 2, and needs no table at run time.
Expr look_up(const Shape& table, const Expr& place, const Value& x, int dim) {
  const auto count = std::ssize(table);
  const int64_t repeats = std::max<int64_t>(count / x.shape[dim], 1);
  const int64_t skips = std::max<int64_t>(x.shape[dim] / count, 1);
  bool is_even = true;
  for (int64_t k = 0; k < count; ++k) is_even = is_even && table[k] == k / repeats * skips + table[0];
  if (is_even) return place / repeats * skips + table[0];
  return clamp(x.graph->integers({count}, table, DType::I32)[{place}], 0, x.shape[dim] - 1);
}

}  // namespace

Value bilinear_in_fixed_point(const Value& x, const std::vector<FixedPointTap>& rows,
                              const std::vector<FixedPointTap>& columns) {
  constexpr int kOne = 1024;
  const auto along_dim = [](const Value& from, int dim, const std::vector<FixedPointTap>& taps, DType dtype) {
    const auto table_of = [&](int64_t FixedPointTap::* field) {
      Shape values;
      for (const FixedPointTap& tap : taps) values.push_back(tap.*field);
      return from.graph->integers({std::ssize(taps)}, values, DType::I32);
    };
    const Value lowers = table_of(&FixedPointTap::lower);
    const Value uppers = table_of(&FixedPointTap::upper);
    const Value fractions = table_of(&FixedPointTap::fraction);
    Shape shape = from.shape;
    shape[dim] = std::ssize(taps);
    return from.graph->compute(shape, [&](const Indices& at) {
      const auto element = [&](const Value& places) {
        Indices source = at;
        source[dim] = clamp(places[{at[dim]}], 0, from.shape[dim] - 1);
        return cast(dtype, from[source]);
      };
      const Expr fraction = cast(dtype, fractions[{at[dim]}]);
      return element(lowers) * (kOne - fraction) + element(uppers) * fraction;
    });
  };
  return along_dim(along_dim(x, 2, columns, DType::I32), 1, rows,
                   bytes_of(x.dtype) == 1 ? DType::I32 : DType::I64);
}

// All coordinates are known when compiling, so the filter becomes two tables: each result's first source
// index, and its weights.
//
//   out[i] = sum over t of x[clamp(first[i] + t)] * weight[i, t]
//
// A linear filter at 2.25 has first = 2 and the weights 0.75 and 0.25. Each row is scaled to add up to 1,
// which a widened kernel, or one that leaves out taps beyond the edge, would not do by itself.
Value resample(const Value& x, int dim, int64_t count, const Coordinates& coordinate_of,
               const Filter& filter) {
  const double reach = std::ceil(radius_of(filter.kind) * filter.width);
  require(count >= 1 && x.elements() > 0 && 2 * reach * static_cast<double>(count) <= kMostTableEntries,
          "it cannot resize an extent of {} to {}", x.shape[dim], count);
  const int64_t last = x.shape[dim] - 1;
  std::vector<double> coordinates;
  bool changes = count != x.shape[dim];
  for (int64_t place = 0; place < count; ++place) {
    coordinates.push_back(coordinate_of(static_cast<float>(place)));
    require(std::abs(coordinates.back()) < kFarthest, "its scales or region are out of range");
    changes = changes || coordinates.back() != static_cast<double>(place);
  }
  if (!changes) return x;
  Shape shape = x.shape;
  shape[dim] = count;
  const auto source = [&](Indices at, const Expr& index) {
    at.resize(shape.size());
    at[dim] = index;
    return x[at];
  };

  if (filter.kind == Kind::Nearest) {
    Shape table;
    for (const double coordinate : coordinates)
      table.push_back(std::clamp<int64_t>(std::lround(coordinate), 0, last));
    return x.graph->compute(shape,
                            [&](const Indices& at) { return source(at, look_up(table, at[dim], x, dim)); });
  }

  require(is_float(x.dtype), "only float32 is interpolated; cast it first");
  const auto taps = static_cast<int64_t>(2 * reach);
  Shape firsts;
  std::vector<float> weights;
  for (const double coordinate : coordinates) {
    firsts.push_back(std::lround(std::floor(coordinate) - reach + 1));
    std::vector<double> row;
    for (int64_t index = firsts.back(); index < firsts.back() + taps; ++index) {
      const bool is_left_out = filter.excludes_outside && (index < 0 || index > last);
      row.push_back(
          is_left_out ? 0
                      : weight_at(std::abs(static_cast<double>(index) - coordinate) / filter.width, filter));
    }
    const double total = std::reduce(row.begin(), row.end());
    for (const double weight : row) weights.push_back(static_cast<float>(total == 0 ? 0 : weight / total));
  }
  const Value first_of = x.graph->integers({count}, firsts, DType::I32);
  const Value weight_of = x.graph->reals({count, taps}, weights);
  const auto term = [&](const Indices& at, const Expr& tap) {
    return source(at, clamp(first_of[{at[dim]}] + tap, 0, last)) * weight_of[{at[dim], tap}];
  };
  if (taps > kMostUnrolledTaps)
    return x.graph->reduce(Reduce::Sum, shape, {taps},
                           [&](const Indices& at) { return term(at, at.back()); });
  return x.graph->compute(shape, [&](const Indices& at) {
    Expr sum = term(at, 0);
    for (int tap = 1; tap < taps; ++tap) sum = sum + term(at, tap);
    return sum;
  });
}

// Here the coordinates are data, so the weights are computed at run time. The interpolation is written out as
// one expression, with 2^dims reads for Linear and 4^dims for Cubic.
Value grid_sample(const Value& x, const Value& grid, Kind kind, Border border, bool aligns_corners) {
  const int dims = x.rank() - 2;
  require(dims >= 1 && dims <= (kind == Kind::Cubic ? 2 : 3) && grid.rank() == x.rank() &&
              grid.shape[0] == x.shape[0] && grid.shape.back() == dims,
          "a grid of [{}] does not fit data of [{}] in this mode", fmt::join(grid.shape, ", "),
          fmt::join(x.shape, ", "));
  std::vector<Value> coordinates;
  for (int k = 0; k < dims; ++k) {
    const auto extent = static_cast<double>(x.shape[2 + k]);
    coordinates.push_back(x.graph->compute({grid.shape.begin(), grid.shape.end() - 1}, [&](Indices at) {
      at.emplace_back(dims - 1 - k);
      // With aligned corners, -1 and 1 are the centres of the outer pixels; otherwise they are their outer
      // edges.
      const Expr from_edge = grid[at] + 1;
      return clamp(aligns_corners ? from_edge * 0.5 * (extent - 1) : (from_edge * extent - 1) * 0.5,
                   -kFarthest, kFarthest);
    }));
  }
  Shape shape = coordinates[0].shape;
  shape.insert(shape.begin() + 1, x.shape[1]);
  return x.graph->compute(shape, [&](const Indices& at) {
    Indices point = at;
    point.erase(point.begin() + 1);
    // Interpolates along the dimensions that `source` still lacks.
    const auto sample = [&](const auto& self, const Indices& source, const Expr& is_inside) -> Expr {
      if (source.size() == x.shape.size())
        return border == Border::Constant ? select(is_inside, x[source], 0) : x[source];
      const int64_t extent = x.shape[source.size()];
      const Expr coordinate = coordinates[source.size() - 2][point];
      const Expr whole = apply(kind == Kind::Nearest ? Op::Round : Op::Floor, {coordinate});
      const auto tap = [&](int step) {
        const Expr index = cast(DType::I32, whole) + step;
        Indices longer = source;
        longer.push_back(index_within(index, extent, border));
        return self(self, longer, is_inside && index >= 0 && index < extent);
      };
      const Expr t = coordinate - whole;
      if (kind == Kind::Nearest) return tap(0);
      if (kind == Kind::Linear) return tap(0) * (1 - t) + tap(1) * t;
      const double a = Filter().cubic_coefficient;
      return tap(-1) * cubic_weight(t + 1, false, a) + tap(0) * cubic_weight(t, true, a) +
             tap(1) * cubic_weight(1 - t, true, a) + tap(2) * cubic_weight(2 - t, false, a);
    };
    return sample(sample, {at[0], at[1]}, boolean(true));
  });
}

Value affine_grid(const Value& theta, const Shape& space, bool aligns_corners) {
  const auto dims = std::ssize(space);
  require(theta.rank() == 3 && theta.shape[1] == dims && theta.shape[2] == dims + 1,
          "matrices of [{}] do not fit {} dimension(s)", fmt::join(theta.shape, ", "), dims);
  Shape shape = space;
  shape.insert(shape.begin(), theta.shape[0]);
  shape.push_back(dims);
  return theta.graph->compute(shape, [&](const Indices& at) {
    Expr sum = theta[{at[0], at.back(), dims}];
    for (int64_t k = 0; k < dims; ++k) {
      const auto extent = static_cast<double>(space[k]);
      const Expr place = cast(DType::F32, at[1 + k]);
      const Expr even =
          (aligns_corners ? place * (2 / std::max(extent - 1, 1.0)) : (place + 0.5) * (2 / extent)) - 1;
      sum = sum + theta[{at[0], at.back(), dims - 1 - k}] * even;
    }
    return sum;
  });
}

}  // namespace hone::ops
