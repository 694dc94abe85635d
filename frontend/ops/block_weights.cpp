#include "frontend/ops/block_weights.h"

#include "frontend/ops/elementwise.h"
#include "frontend/ops/extents.h"
#include "frontend/ops/movement.h"
#include "frontend/ops/reductions.h"

namespace hone::ops {
namespace {

constexpr int kWordBits = 32;
constexpr int64_t kMostWordsInStep = 4;
constexpr int kNibblesInWord = 8;

Expr code_in(const Expr& word, const Expr& number, int bits) {
  return bit_and(shift_right(word, number * bits), (1 << bits) - 1);
}

// The sum runs over the blocks, and over the steps of each. One step takes a few words, each from a constant
// of its own, and is written out so that its scales are applied once. Its axes are the row, n, the block and
// the step.
class BlockProduct {
 public:
  BlockProduct(const Value& rows, const BlockWeights& weights)
      : weights_(weights),
        words_in_step_(std::min(weights.words.shape[2], kMostWordsInStep)),
        codes_in_word_(kWordBits / weights.bits),
        steps_(weights.words.shape[2] / words_in_step_) {
    const Shape& shape = weights.words.shape;
    require(shape[2] % words_in_step_ == 0, "its blocks must have a power of two of weights");
    const int64_t depth = shape[1] * shape[2] * codes_in_word_;
    require(rows.shape[1] <= depth && depth - rows.shape[1] < depth / shape[1],
            "its data does not fit its weights");
    data_ =
        reshape(resized(rows, 1, {depth}), {rows.shape[0], shape[1], steps_, words_in_step_, codes_in_word_});
    for (int64_t k = 0; k < words_in_step_; ++k)
      words_.push_back(slice(weights.words, 2, k, shape[2], words_in_step_)[{n_, block_, step_}]);
  }

  Value in_floats() const {
    Expr sum;
    for (int64_t k = 0; k < words_in_step_ * codes_in_word_; ++k) {
      const Expr weight = cast(
          DType::F32, code_in(words_[k / codes_in_word_], k % codes_in_word_, weights_.bits) - zero_point());
      const Expr term = data_[{row_, block_, step_, k / codes_in_word_, k % codes_in_word_}] * weight;
      sum = k == 0 ? term : sum + term;
    }
    return summed(sum);
  }

  // A word's low nibbles are its even codes and the high ones its odd, so the data's bytes go into words
  // likewise.
  Value in_integers() const {
    GraphBuilder& graph = *data_.graph;
    const Value scales = map(reduce(Reduce::Max, map(data_, Op::Abs), {2, 3, 4}),
                             [](const Expr& most) { return most / INT8_MAX; });
    const Value inverses = map(scales, [](const Expr& scale) { return select(scale > 0, 1 / scale, 0); });
    const Value bytes = zip(data_, inverses, [](const Expr& x, const Expr& inverse) {
      return cast(DType::I32, apply(Op::Round, {x * inverse}));
    });
    const Value totals = reduce(Reduce::Sum, bytes, {3, 4});
    Shape shape = data_.shape;
    shape.back() = 2;
    const Value words = graph.compute(shape, [&](const Indices& at) {
      Expr word = 0;
      for (int k = kNibblesInWord - 2; k >= 0; k -= 2)
        word = word * 256 + bit_and(bytes[{at[0], at[1], at[2], at[3], at[4] + k}], 255);
      return word;
    });
    Expr sum = totals[{row_, block_, step_, 0, 0}] * -zero_point();
    for (int64_t k = 0; k < 2 * words_in_step_; ++k)
      sum = sum + nibble_dot(k % 2 == 0 ? words_[k / 2] : shift_right(words_[k / 2], 4),
                             words[{row_, block_, step_, k / 2, k % 2}]);
    return summed(cast(DType::F32, sum) * scales[{row_, block_, 0, 0, 0}]);
  }

 private:
  Expr zero_point() const {
    return weights_.zero_points ? cast(DType::I32, (*weights_.zero_points)[{n_, block_}])
                                : Expr(1 << (weights_.bits - 1));
  }

  Value summed(const Expr& of_step) const {
    const Shape& shape = weights_.words.shape;
    return data_.graph->reduce(Reduce::Sum, {data_.shape[0], shape[0]}, {shape[1], steps_},
                               [&](const Indices&) { return of_step * weights_.scales[{n_, block_}]; });
  }

  const Expr row_ = axis(0);
  const Expr n_ = axis(1);
  const Expr block_ = axis(2);
  const Expr step_ = axis(3);
  const BlockWeights& weights_;
  int64_t words_in_step_;
  int64_t codes_in_word_;
  int64_t steps_;
  Value data_;  // [rows, blocks, steps, words, codes]
  std::vector<Expr> words_;
};

}  // namespace

Value unpacked(const Value& bytes, int bits) {
  const int parts = 8 / bits;
  Shape shape = bytes.shape;
  shape[bytes.dim(-1)] *= parts;
  return bytes.graph->compute(shape, [&](Indices at) {
    const Expr part = at.back() % parts;
    at.back() = at.back() / parts;
    return cast(DType::U8, code_in(cast(DType::I32, bytes[at]), part, bits));
  });
}

Value packed(const Value& codes, int bits) {
  const int parts = kWordBits / bits;
  require(codes.shape[2] % parts == 0, "its blocks do not fill words of {} bits", kWordBits);
  return codes.graph->compute(
      {codes.shape[0], codes.shape[1], codes.shape[2] / parts}, [&](const Indices& at) {
        Expr word = 0;
        for (int k = parts - 1; k >= 0; --k)
          word = word * (1 << bits) + cast(DType::I32, codes[{at[0], at[1], at[2] * parts + k}]);
        return word;
      });
}

Value block_product(const Value& x, const BlockWeights& weights, bool rounds_data) {
  const Shape blocks{weights.words.shape[0], weights.words.shape[1]};
  require(is_float(x.dtype) && x.elements() > 0 && is_float(weights.scales.dtype) &&
              weights.scales.shape == blocks && weights.zero_points.value_or(weights.scales).shape == blocks,
          "it takes floats, and a scale and a zero point for each block of its weights");
  Extents extents = x.extents();
  const int64_t depth = x.shape[x.dim(-1)];
  // Rows keep their count where they can, so that only those in use are computed.
  const auto outermost = std::ranges::find_if(extents, [](const Extent& each) { return each != Extent(); });
  const Value rows =
      reshape(uncounted(x, dims_from(x, static_cast<int>(outermost - extents.begin()) + 1)), {-1, depth});
  extents.back() = {blocks[0]};
  const BlockProduct product(rows, weights);
  return x.graph->with_extents(
      reshape(rounds_data && weights.bits == 4 ? product.in_integers() : product.in_floats(),
              capacities_of(extents)),
      extents);
}

Value spread_over_blocks(const Value& x, int dim, int64_t size, const Shape& shape) {
  Shape blocks = shape;
  if (size > 0) blocks[dim] = ceil_div(shape[dim], size);
  require(size > 0 && x.shape == blocks, "[{}] is not one number for each block of {} in [{}]",
          fmt::join(x.shape, ", "), size, fmt::join(shape, ", "));
  return x.graph->compute(shape, [&](Indices at) {
    at[dim] = at[dim] / std::min(size, shape[dim]);
    return x[at];
  });
}

}  // namespace hone::ops
