#include "support/random_task.h"

#include <algorithm>
#include <array>

#include "ir/builder.h"
#include "ir/text/task_parser.h"
#include "support/error.h"

namespace hone {
namespace {

constexpr int64_t kMostElements = 6000;

class Chain {
 public:
  explicit Chain(Rng& rng) : rng_(rng), dtype_(pick({DType::F32, DType::F32, DType::F32, DType::I32})) {
    Shape shape(pick({1, 2, 2, 3, 3, 4}));
    do {
      std::ranges::generate(shape, [&] { return extent(); });
    } while (element_count(shape) > kMostElements);
    Tensor input{.name = "x", .role = Role::Activation, .shape = shape};
    input.dtype = is_float(dtype_) ? dtype_ : pick({DType::I8, DType::U8, DType::I16, DType::I32});
    if (pick({false, false, false, true})) {
      input.strides = dense_strides(shape);
      for (int64_t& stride : input.strides) stride *= 2;
    }
    const TensorRef x = builder_.add(input);
    stage(shape, [&](const Indices& at) { return cast(dtype_, x[at]); });
  }

  Task finish() {
    constexpr std::array kSteps{&Chain::arithmetic,  &Chain::arithmetic, &Chain::stencil,    &Chain::stencil,
                                &Chain::contraction, &Chain::reduction,  &Chain::transpose,  &Chain::reshape,
                                &Chain::gather,      &Chain::upsample,   &Chain::concatenate};
    std::vector<TensorRef> outputs;
    for (size_t left = 1 + random_below(4, rng_); left > 0; --left) {
      (this->*kSteps.at(random_below(kSteps.size(), rng_)))();
      if (left == 1 || random_below(6, rng_) == 0) outputs.push_back(last_);
    }
    Task task = builder_.finish(outputs);
    if (pick({false, false, true})) {
      Shape roomy = shape_;
      roomy.back() += 3;
      if (shape_.size() > 1) task.tensors.back().strides = dense_strides(roomy);
    }
    return task;
  }

 private:
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return *(choices.begin() + random_below(choices.size(), rng_));
  }
  int64_t extent() { return pick({1, 2, 3, 4, 5, 7, 8, 9, 13, 15, 16, 17, 31, 33, 40}); }
  size_t some_dim() { return random_below(shape_.size(), rng_); }
  std::string new_name() const { return "t" + std::to_string(builder_.so_far().tensors.size()); }
  TensorRef constant(const Shape& shape) { return builder_.constant(new_name(), shape, dtype_); }

  Shape with_extent(size_t dim, int64_t value) const {
    Shape shape = shape_;
    shape[dim] = 1;
    shape[dim] = std::clamp<int64_t>(kMostElements / element_count(shape), 1, value);
    return shape;
  }

  // The previous stage at the same place, but for one index.
  Expr previous(Indices at, size_t dim, const Expr& index) const {
    at.resize(shape_.size());
    at[dim] = index;
    return last_[at];
  }

  void stage(const Shape& shape, const TaskBuilder::Body& body, Reduce kind = Reduce::None,
             int64_t steps = 0) {
    std::vector<Axis> axes;
    for (const int64_t each : shape) axes.push_back({"i" + std::to_string(axes.size()), each});
    last_ = builder_.reduce(new_name(), kind, axes,
                            steps > 0 ? std::vector<Axis>{{"k", steps}} : std::vector<Axis>(), body);
    shape_ = shape;
  }

  void arithmetic() {
    const size_t dim = some_dim();
    const TensorRef other = constant({shape_[dim]});
    const size_t form = random_below(5, rng_);
    stage(shape_, [&](const Indices& at) {
      const Expr a = last_[at];
      const Expr b = other(at[dim]);
      const Expr odd = is_float(dtype_) ? apply(pick({Op::Tanh, Op::Sigmoid, Op::Erf}), {a}) : a / b + a % 7;
      return std::array{a + b, a * b - a, select(a < 0, a * b, a), clamp(a, -1, 2) - b, odd}.at(form);
    });
  }

  void stencil() {
    const size_t dim = some_dim();
    const int64_t taps = pick({2, 3, 5});
    const int64_t stride = pick({1, 1, 2, 3});
    const int64_t dilation = pick({1, 1, 2});
    const int64_t before = pick({0, 1, 2});
    const int64_t inner = shape_[dim];
    const int64_t span = (taps - 1) * dilation + 1;
    Shape shape = shape_;
    shape[dim] = std::max(inner + before + pick({0, 1, 2}), span);
    stage(shape, [&](const Indices& at) {
      return select(at[dim] >= before && at[dim] < before + inner, previous(at, dim, at[dim] - before),
                    pick({0, 0, 1}));
    });
    shape[dim] = (shape[dim] - span) / stride + 1;
    const Reduce kind = pick({Reduce::Sum, Reduce::Sum, Reduce::Max});
    const TensorRef weights = constant({taps, shape.back()});
    stage(
        shape,
        [&](const Indices& at) {
          const Expr value = previous(at, dim, at[dim] * stride + at.back() * dilation);
          return kind == Reduce::Sum ? value * weights(at.back(), at[shape.size() - 1]) : value;
        },
        kind, taps);
  }

  void contraction() {
    const size_t dim = some_dim();
    const Shape shape = with_extent(dim, extent());
    const bool is_transposed = pick({false, true});
    const TensorRef weights =
        constant(is_transposed ? Shape{shape[dim], shape_[dim]} : Shape{shape_[dim], shape[dim]});
    stage(
        shape,
        [&](const Indices& at) {
          return previous(at, dim, at.back()) *
                 (is_transposed ? weights(at[dim], at.back()) : weights(at.back(), at[dim]));
        },
        Reduce::Sum, shape_[dim]);
  }

  // Sometimes followed by a use of both the reduction and its operand, as in a softmax.
  void reduction() {
    const size_t dim = some_dim();
    const TensorRef operand = last_;
    const Shape whole = shape_;
    stage(
        with_extent(dim, 1), [&](const Indices& at) { return previous(at, dim, at.back()); },
        pick({Reduce::Sum, Reduce::Max, Reduce::Min}), shape_[dim]);
    if (pick({false, true}))
      stage(whole, [&](const Indices& at) { return operand[at] * 2 - previous(at, dim, 0); });
  }

  void transpose() {
    const size_t dim = some_dim();
    Shape shape = shape_;
    std::swap(shape[dim], shape.back());
    stage(shape, [&](Indices at) {
      std::swap(at[dim], at.back());
      return last_[at];
    });
  }

  void reshape() {
    const Shape strides = dense_strides(shape_);
    stage({shape_.back(), element_count(shape_) / shape_.back()}, [&](const Indices& at) {
      Indices source;
      for (size_t dim = 0; dim < shape_.size(); ++dim)
        source.push_back((at[0] * (element_count(shape_) / shape_.back()) + at[1]) / strides[dim] %
                         shape_[dim]);
      return last_[source];
    });
  }

  void gather() {
    const size_t dim = some_dim();
    const Shape shape = with_extent(dim, extent());
    const TensorRef places = builder_.add({.name = new_name(),
                                           .role = pick({Role::Activation, Role::Constant}),
                                           .dtype = DType::I32,
                                           .shape = {shape[dim]},
                                           .range = ValueRange{-2, static_cast<double>(shape_[dim] + 1)}});
    stage(shape,
          [&](const Indices& at) { return previous(at, dim, clamp(places(at[dim]), 0, shape_[dim] - 1)); });
  }

  void upsample() {
    const size_t dim = some_dim();
    const int64_t factor = pick({2, 3});
    stage(with_extent(dim, shape_[dim] * factor),
          [&](const Indices& at) { return previous(at, dim, at[dim] / factor); });
  }

  void concatenate() {
    const size_t dim = some_dim();
    const int64_t first = shape_[dim];
    stage(with_extent(dim, 2 * first), [&](const Indices& at) {
      return select(at[dim] < first, last_[at], -previous(at, dim, 2 * first - 1 - at[dim]));
    });
  }

  Rng& rng_;
  DType dtype_;
  TaskBuilder builder_{"random"};
  TensorRef last_;
  Shape shape_;
};

}  // namespace

Task random_task(Rng& rng) {
  return Chain(rng).finish();
}

Task convolution_task(const Convolution& conv) {
  const int64_t padding = conv.pad_before + conv.pad_after;
  const auto output = [&](int64_t extent) {
    return (extent + padding - (conv.taps - 1) * conv.dilation - 1) / conv.stride + 1;
  };
  const int64_t depth = conv.channels / conv.groups;
  return parse_task(fmt::format(
      R"(task conv {{
        input x: f32[{n}, {h}, {w}, {c}]
        const w: f32[{k}, {k}, {depth}, {f}]
        const bias: f32[{f}]
        const slope: f32[{f}] in [-2, 2]
        let padded[n: {n}, y: {ph}, x: {pw}, c: {c}] =
          select(y >= {p} && y < {p} + {h} && x >= {p} && x < {p} + {w}, x[n, y - {p}, x - {p}, c], 0)
        let conv[n: {n}, y: {oh}, x: {ow}, f: {f}] = sum(i: {k}, j: {k}, c: {depth})
          padded[n, y * {s} + i * {d}, x * {s} + j * {d}, f / {per_group} * {depth} + c] * w[i, j, c, f]
        let biased[n: {n}, y: {oh}, x: {ow}, f: {f}] = conv[n, y, x, f] + bias[f]
        output out[n: {n}, y: {oh}, x: {ow}, f: {f}] = max(biased[n, y, x, f], 0) + slope[f] * min(biased[n, y, x, f], 0)
      }})",
      fmt::arg("n", conv.batch), fmt::arg("h", conv.height), fmt::arg("w", conv.width),
      fmt::arg("c", conv.channels), fmt::arg("k", conv.taps), fmt::arg("depth", depth),
      fmt::arg("f", conv.filters), fmt::arg("p", conv.pad_before), fmt::arg("ph", conv.height + padding),
      fmt::arg("pw", conv.width + padding), fmt::arg("oh", output(conv.height)),
      fmt::arg("ow", output(conv.width)), fmt::arg("s", conv.stride), fmt::arg("d", conv.dilation),
      fmt::arg("per_group", conv.filters / conv.groups)));
}

Task random_convolution(Rng& rng) {
  const auto from = [&](int64_t least, size_t count) {
    return least + static_cast<int64_t>(random_below(count, rng));
  };
  return convolution_task({.batch = from(1, 2),
                           .height = from(4, 10),
                           .width = from(4, 10),
                           .channels = from(8, 12),
                           .filters = from(8, 26),
                           .pad_before = from(0, 3),
                           .pad_after = from(0, 3)});
}

Task random_integer_product(Rng& rng) {
  constexpr std::array kTypes{"i8", "u8", "i16"};
  const std::array<size_t, 6> drawn{random_below(3, rng),      random_below(2, rng),
                                    1 + random_below(13, rng), 2 + random_below(70, rng),
                                    2 + random_below(40, rng), random_below(2, rng)};
  const auto [data, weights, rows, depth, columns, is_transposed] = drawn;
  return parse_task(fmt::format(
      R"(task product {{
        input x: {0}[{2}, {3}]
        const w: {1}[{5}]
        const bias: i32[{4}] in [-5000, 5000]
        let sums[i: {2}, j: {4}] = sum(k: {3}) i32(x[i, k]) * i32(w[{6}])
        output y[i: {2}, j: {4}] = shift_round(sums[i, j] + bias[j], 3) }})",
      kTypes.at(data), kTypes.at(weights), rows, depth, columns,
      is_transposed != 0 ? fmt::format("{}, {}", columns, depth) : fmt::format("{}, {}", depth, columns),
      is_transposed != 0 ? "j, k" : "k, j"));
}

ScheduledTask random_schedule(Space& space, Rng& rng) {
  ScheduledTask scheduled = space.sample(rng);
  for (size_t left = random_below(6, rng); left > 0; --left) scheduled = space.mutate(scheduled, rng);
  return scheduled;
}

}  // namespace hone
