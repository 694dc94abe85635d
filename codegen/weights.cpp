#include "codegen/weights.h"

#include <map>

#include <cstring>
#include "ir/array_evaluator.h"
#include "ir/builder.h"
#include "ir/error.h"
#include "ir/scalar.h"
#include "runtime/half.h"

namespace hone {
namespace {

// Code reaches the block through 32-bit displacements.
constexpr int64_t kMostWeightBytes = (int64_t{2} << 30) - (int64_t{64} << 20);

// A nest that packs writes its whole buffer, in the order of its axes.
std::string evaluate_nest(const Nest& nest, const std::vector<std::string_view>& buffers) {
  const int reduced_buffer = static_cast<int>(buffers.size());
  const std::vector<Axis> spatial(nest.axes.begin(), nest.axes.begin() + nest.spatial_count);
  std::string reduced;
  const auto evaluate = [&](const Expr& expr, Reduce reduce, const std::vector<Axis>& summed) {
    const auto as_reads = [&](const auto& self, const Expr& root) -> Expr {
      return rewrite(root, [&](const Expr& node) -> std::optional<Expr> {
        if (node.op() == Op::Reduced) return read(reduced_buffer, node.dtype(), {nest.offset});
        if (node.op() != Op::Load) return std::nullopt;
        const Expr value = read(node.id(), node.dtype(), {self(self, node.arg(0))});
        return node.arg(1) == boolean(true)
                   ? value
                   : select(self(self, node.arg(1)), value, literal(node.dtype(), 0));
      });
    };
    return evaluate_stage(make_stage("", spatial, as_reads(as_reads, expr), reduce, summed), [&](int buffer) {
      return Operand{buffer == reduced_buffer ? reduced : buffers[buffer], {1}};
    });
  };
  if (nest.reduce != Reduce::None)
    reduced = evaluate(nest.term, nest.reduce, {nest.axes.begin() + nest.spatial_count, nest.axes.end()});
  return evaluate(nest.value, Reduce::None, {});
}

// Packing is evaluated in f32 throughout.
std::string as_stored(std::string_view values, const Buffer& buffer) {
  if (!buffer.is_half) return std::string(values);
  std::string halves(values.size() / 2, '\0');
  for (size_t k = 0; k < halves.size(); k += 2) {
    const uint16_t half = hone_half_from(static_cast<float>(load_scalar(DType::F32, &values[2 * k]).real));
    std::memcpy(&halves[k], &half, sizeof half);
  }
  return halves;
}

class Packer {
 public:
  explicit Packer(const Model& model) : model_(model) {}

  void add_step(const Step& step, const KernelPlan& plan) {
    std::vector<std::string_view> buffers(plan.buffers.size());
    for (size_t k = 0; k < buffers.size(); ++k) {
      const Buffer& buffer = plan.buffers[k];
      if (buffer.storage == Storage::Caller && buffer.is_constant)
        buffers[k] = *model_.memories[step.arguments[buffer.position].memory].data;
    }
    std::string packed(plan.memory.packed_bytes, '\0');
    std::vector<std::string> results(buffers.size());
    for (const PlannedNest& planned : plan.pack) {
      const int number = planned.nest.buffer;
      buffers[number] = results[number] = evaluate_nest(planned.nest, buffers);
      const Buffer& buffer = plan.buffers[number];
      ensure(std::ssize(results[number]) == buffer.elements * bytes_of(buffer.dtype),
             "packing must fill its buffer");
      if (buffer.storage == Storage::Packed)
        packed.replace(buffer.position, buffer.bytes(), as_stored(results[number], buffer));
    }

    StepWeights placed{offset_of(packed), std::vector<int64_t>(step.arguments.size())};
    const std::vector<bool> is_read = buffers_read_by_run(plan);
    for (size_t k = 0; k < buffers.size(); ++k) {
      const Buffer& buffer = plan.buffers[k];
      if (buffer.storage == Storage::Caller && buffer.is_constant && is_read[k])
        placed.argument_offsets[buffer.position] = offset_of(as_stored(buffers[k], buffer));
    }
    weights_.steps.push_back(std::move(placed));
  }

  Weights finish() { return std::move(weights_); }

 private:
  int64_t offset_of(std::string_view piece) {
    std::string& bytes = weights_.bytes;
    const auto [entry, is_new] = offsets_.emplace(hash_of(piece), bytes.size());
    if (is_new) bytes.append(piece).append(euclidean_mod(-std::ssize(piece), kCacheLineBytes), '\0');
    if (std::ssize(bytes) > kMostWeightBytes)
      throw InputError("the model's packed weights reach 2 GiB, the limit of a library; split the model");
    return entry->second;
  }

  const Model& model_;
  Weights weights_;
  std::map<Hash, int64_t> offsets_;
};

}  // namespace

Weights pack_weights(const Model& model, const std::vector<const KernelPlan*>& plans) {
  Packer packer(model);
  for (const Step& step : model.steps) packer.add_step(step, *plans[step.task]);
  return packer.finish();
}

}  // namespace hone
