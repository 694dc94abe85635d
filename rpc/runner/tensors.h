// The memory that kernels run on, and the checks of what they leave in it. Errors are std::runtime_error.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rpc/protocol.h"
#include "runtime/half.h"

namespace hone {

// Memory between two guard zones. All of it starts as poison, which as floats is NaN: so a kernel that relies
// on what it never wrote gives a wrong result, and one that strays is caught.
class GuardedBuffer {
 public:
  static constexpr int64_t kGuardBytes = 4096;

  explicit GuardedBuffer(int64_t bytes);

  char* data() const;  // On a cache line.
  int64_t bytes() const { return bytes_; }
  void poison() const;
  bool has_intact_guards() const;

 private:
  struct Unmap {
    size_t bytes;
    void operator()(char* start) const;
  };

  int64_t bytes_;
  std::unique_ptr<char, Unmap> memory_;
};

// The inputs and outputs of one task, and the outputs that are known to be right.
class TaskTensors {
 public:
  explicit TaskTensors(AddTask task);

  const std::vector<void*>& pointers() const { return pointers_; }  // Inputs, then outputs.
  const std::vector<GuardedBuffer>& buffers() const { return buffers_; }
  size_t input_count() const { return task_.inputs.size(); }

  hone_float_form form_of(size_t number) const {
    const TensorSpec& spec =
        number < input_count() ? task_.inputs[number] : task_.outputs[number - input_count()];
    return !spec.is_half ? HONE_AS_IS : (spec.is_bfloat ? HONE_AS_BFLOAT : HONE_AS_HALF);
  }

  // The same for a candidate on a CPU, which takes halves as they are: each such tensor has a copy in them.
  std::vector<void*> narrow_pointers();
  void narrow_outputs() const;
  // Gives whether the copies' guards are intact.
  bool widen_outputs() const;

  // Fills the outputs with values that fail the check, so that a kernel which skips an element is not saved
  // by what an earlier kernel wrote there.
  void poison_outputs();
  // Takes the present outputs as the right ones. `samples` has, for each output, the elements to send back.
  std::vector<OutputSummary> keep_as_reference(const std::vector<Offsets>& samples);
  std::vector<std::string> output_data() const;  // Without their gaps.

  // Each gives the first fault found, or an empty string. The first also checks the gaps in outputs, and the
  // second needs a reference.
  std::string check_guards() const;
  std::string check_outputs() const;

 private:
  const GuardedBuffer& output(size_t number) const { return buffers_[input_count() + number]; }

  std::string without_gaps(size_t number) const;

  AddTask task_;
  std::vector<GuardedBuffer> buffers_;
  std::vector<void*> pointers_;
  std::vector<std::optional<GuardedBuffer>> halves_;  // For each buffer, once a candidate needs them.
  std::vector<std::string> reference_;
  std::vector<float> scales_;  // Each output's largest value.
};

}  // namespace hone
