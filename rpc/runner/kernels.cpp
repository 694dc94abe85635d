#include "rpc/runner/kernels.h"

#include <algorithm>

#include <cstring>
#include <optional>
#include "rpc/runner/shared_object.h"
#include "rpc/runner/stopwatch.h"

namespace hone {
namespace {

// Copies of a kernel's packed constants, one after another. They are made when they are first needed.
class WeightRing {
 public:
  WeightRing(std::shared_ptr<GuardedBuffer> packed, int copies)
      : packed_(std::move(packed)), copies_(copies) {}

  void fill() {
    if (ring_) return;
    ring_.emplace(packed_->bytes() * copies_);
    for (int k = 0; k < copies_; ++k) std::memcpy(next(), packed_->data(), packed_->bytes());
  }

  char* next() {
    turn_ = (turn_ + 1) % copies_;
    return ring_->data() + turn_ * packed_->bytes();
  }

 private:
  std::shared_ptr<GuardedBuffer> packed_;
  int copies_;
  int turn_ = 0;
  std::optional<GuardedBuffer> ring_;
};

class Candidate : public Code {
 public:
  Candidate(const std::string& bytes, hone_pool* pool)
      : object_(std::make_shared<SharedObject>(bytes)), pool_(pool) {}

  BoundKernel bind(const AddKernel& request, std::shared_ptr<TaskTensors> tensors) override {
    const auto packed = std::make_shared<GuardedBuffer>(request.packed_bytes);
    const auto scratch = std::make_shared<GuardedBuffer>(request.scratch_bytes);
    std::vector<void*> buffers = tensors->narrow_pointers();
    buffers.insert(buffers.end(), {packed->data(), scratch->data()});
    object_->find<hone_kernel>("kernel_pack")(pool_, buffers.data());
    const auto run = [object = object_, kernel = object_->find<hone_kernel>("kernel_run"),
                      pool = pool_](const std::vector<void*>& given) { kernel(pool, given.data()); };
    BoundKernel bound = cpu_kernel(tensors, [=] { run(buffers); }, scratch, packed);
    if (request.packed_copies > 1) {
      bound.time = [=,
                    ring = std::make_shared<WeightRing>(packed, request.packed_copies)](int calls) mutable {
        ring->fill();
        return ms_taken_by([&] {
          for (int call = 0; call < calls; ++call) {
            buffers[buffers.size() - 2] = ring->next();
            run(buffers);
          }
        });
      };
    }
    bound.run_once = [tensors, run_once = bound.run_once] {
      tensors->narrow_outputs();
      CheckResult result = run_once();
      if (!tensors->widen_outputs()) result.fault = "it wrote outside its tensors";
      return result;
    };
    return bound;
  }

 private:
  std::shared_ptr<SharedObject> object_;
  hone_pool* pool_;
};

}  // namespace

std::string fault_in(std::initializer_list<const GuardedBuffer*> own_memory) {
  const bool strayed = std::ranges::any_of(own_memory, [](const GuardedBuffer* memory) {
    return memory != nullptr && !memory->has_intact_guards();
  });
  return strayed ? "it wrote outside its own memory" : "";
}

BoundKernel cpu_kernel(std::shared_ptr<TaskTensors> tensors, const std::function<void()>& run,
                       const std::shared_ptr<GuardedBuffer>& scratch,
                       const std::shared_ptr<GuardedBuffer>& kept) {
  const auto run_once = [=] {
    if (scratch) scratch->poison();
    const double ms = ms_taken_by(run);
    return CheckResult{fault_in({scratch.get(), kept.get()}), ms};
  };
  const auto time = [=](int calls) {
    return ms_taken_by([&] {
      for (int call = 0; call < calls; ++call) run();
    });
  };
  return {std::move(tensors), run_once, time};
}

std::unique_ptr<Code> load_candidate(const std::string& shared_object, hone_pool* pool) {
  return std::make_unique<Candidate>(shared_object, pool);
}

}  // namespace hone
