#include "rpc/runner/kernels.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "rpc/runner/shared_object.h"
#include "rpc/runner/stopwatch.h"

namespace hone {
namespace {

class Candidate : public Code {
 public:
  Candidate(const std::string& bytes, hone_pool* pool, ColdWeights& cold)
      : object_(std::make_shared<SharedObject>(bytes)), pool_(pool), cold_(cold) {}

  BoundKernel bind(const AddKernel& request, std::shared_ptr<TaskTensors> tensors) override {
    const auto packed = std::make_shared<GuardedBuffer>(request.packed_bytes);
    const auto scratch = std::make_shared<GuardedBuffer>(request.scratch_bytes);
    std::vector<void*> buffers = tensors->narrow_pointers();
    buffers.insert(buffers.end(), {packed->data(), scratch->data()});
    object_->find<hone_kernel>("kernel_pack")(pool_, buffers.data());
    const auto run = [object = object_, kernel = object_->find<hone_kernel>("kernel_run"),
                      pool = pool_](const std::vector<void*>& given) { kernel(pool, given.data()); };
    BoundKernel bound = cpu_kernel(tensors, [=] { run(buffers); }, scratch, packed);
    if (request.cold_bytes >= request.packed_bytes && request.cold_bytes > 0) {
      cold_.reserve(request.cold_bytes);
      bound.time = [run, buffers, &cold = cold_, bytes = request.packed_bytes](int calls) mutable {
        return ms_taken_by([&] {
          for (int call = 0; call < calls; ++call) {
            buffers[buffers.size() - 2] = cold.next(bytes);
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
  ColdWeights& cold_;
};

}  // namespace

// No kernel branches on its constants, so any will do that are not denormal. As floats, these bytes are
// 0.0115.
void ColdWeights::reserve(int64_t bytes) {
  if (!ring_ || ring_->bytes() < bytes) std::memset(ring_.emplace(bytes).data(), 0x3C, bytes);
}

char* ColdWeights::next(int64_t bytes) {
  if (used_bytes_ + bytes > ring_->bytes()) used_bytes_ = 0;
  return ring_->data() + std::exchange(used_bytes_, used_bytes_ + bytes);
}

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

std::unique_ptr<Code> load_candidate(const std::string& shared_object, hone_pool* pool, ColdWeights& cold) {
  return std::make_unique<Candidate>(shared_object, pool, cold);
}

}  // namespace hone
