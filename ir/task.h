// A task is a small graph of tensor expressions: the unit that Hone tunes, logs and compiles.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ir/expr.h"

namespace hone {

using Shape = std::vector<int64_t>;
// A tensor's elements as they lie in memory. They are immutable, so that graphs and plans can share weights.
using Bytes = std::shared_ptr<const std::string>;

int64_t element_count(const Shape& shape);
Shape with_ones_for_zeros(Shape shape);   // For checking one that may be empty.
Shape dense_strides(const Shape& shape);  // Row-major, in elements.

// Where `indices` lie in a tensor with these strides: the sum of index * stride, in elements.
Expr offset_of(const std::vector<Expr>& indices, const Shape& strides);

// A loop variable of a stage, which runs from 0 to extent - 1. Expressions refer to it by position; the name
// is for the text form.
struct Axis {
  std::string name;
  int64_t extent = 1;
};

std::vector<Interval> ranges_of(const std::vector<Axis>& axes);

enum class Role : uint8_t {
  Activation,  // An input that changes from call to call.
  Constant,    // An input that may be packed ahead of time.
  Temporary,   // A stage that the caller never sees.
  Output,
};

enum class Reduce : uint8_t { None, Sum, Max, Min, Product };

// The operation that joins the terms of a reduction.
Op combiner_of(Reduce reduce);

// The value with which a reduction starts.
Expr identity_of(Reduce reduce, DType dtype);

struct ValueRange {
  double lo = 0;
  double hi = 0;
};

// An integer q stands for (q - zero_point) * scale. On a float tensor, it says that all values are of that
// form.
struct Quantization {
  float scale = 1;
  int zero_point = 0;
};

// An input, or a stage: tensor[axes...] = reduce over the remaining axes of body.
struct Tensor {
  std::string name;
  Role role = Role::Temporary;
  DType dtype = DType::F32;
  Shape shape;

  Shape strides;  // Of an input or output, in elements; empty means dense and row-major.

  // Inputs only.
  std::optional<ValueRange> range;  // The values to try kernels on. Code never relies on it.

  // Stages only.
  std::vector<Axis> axes;  // One for each dimension, then those reduced.
  Reduce reduce = Reduce::None;
  Expr body;

  std::optional<Quantization> quantization;  // Of a model's tensor, for people. Code gets its scales as data.
  std::string alias;  // Of a model's input or output that has two names: its own, and its signature's.
  // Of a model's input or output whose extents change from run to run, and for which `shape` has the most: a
  // name for each such dimension, and an empty one for each other. Otherwise none at all.
  std::vector<std::string> open_dims;

  int rank() const { return static_cast<int>(shape.size()); }
  bool is_input() const { return role == Role::Activation || role == Role::Constant; }
  Shape layout() const { return strides.empty() ? dense_strides(shape) : strides; }  // The strides in effect.
  int64_t storage_elements() const;  // From the first element to the last, with the gaps that strides leave.
  int64_t iterations() const;        // How often a stage's body is evaluated.
};

// How a device holds the f32 tensors that a task takes and gives. Stages in between are always f32.
enum class Precision : uint8_t {
  Fp32,
  Fp16,      // As halves.
  Fp16Math,  // As halves, and sums of products are half arithmetic too.
  Bf16,      // As bfloats: the upper 16 bits of a float.
};

// In the order of hone_float_form in runtime/half.h.
enum class FloatForm : uint8_t { Single, Half, Bfloat };

// What to compute, with no word on loop order or on storage in between. Tasks from TaskBuilder and the parser
// are valid (ir/validate.h).
struct Task {
  std::string name;
  std::vector<Tensor> tensors;  // A stage reads only tensors before it, by their position here.

  Precision precision = Precision::Fp32;
  int64_t sram_bytes = 0;  // The most that its stages in between may take at once; 0 is no limit.

  // Whether such a tensor takes half of its type's bytes, in either form.
  bool is_halved(DType dtype) const { return precision != Precision::Fp32 && is_float(dtype); }
  FloatForm form_of(DType dtype) const {
    if (!is_halved(dtype)) return FloatForm::Single;
    return precision == Precision::Bf16 ? FloatForm::Bfloat : FloatForm::Half;
  }
  // Positions in `tensors`, in order.
  std::vector<int> inputs() const;
  std::vector<int> outputs() const;
  std::vector<int> stages() const;

  std::vector<Tensor> at(const std::vector<int>& positions) const;
};

// Hashes structure, shapes, types, roles, strides, the precision and the SRAM. Names and value ranges do not
// count.
std::string task_key(const Task& task);

// One operator of a model's file.
struct Layer {
  std::string name;
  std::string op;
  int number = 0;  // Its position in the file.
  enum class Work : uint8_t {
    None,         // No output needs it, or it only changes its neighbours' indices, weights or scales.
    AtCompiling,  // It reads only constants.
    AtRunning
  };
  Work work = Work::None;  // Known once the tasks are extracted.
};

// One entry of a task list.
struct ListedTask {
  int index = 0;  // From 1.
  std::string name;
  int64_t weight = 1;              // How often the task runs.
  std::optional<Task> task;        // Absent when skipped.
  std::string skipped;             // Why.
  std::vector<std::string> notes;  // What had to be inferred.
  std::vector<Layer> layers;       // Those of a model that it computes, over all its uses.
  std::vector<int> members;        // Of a fused group: the indices of its steps' tasks.
};

}  // namespace hone
