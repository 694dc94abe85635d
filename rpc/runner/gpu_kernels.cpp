#include "rpc/runner/gpu_kernels.h"

namespace hone {
namespace {

// A copy of a buffer on the device, with its guard zones. Poison stays poison as halves.
class Mirror {
 public:
  Mirror(Gpu& gpu, const GuardedBuffer& host, hone_float_form form)
      : gpu_(gpu),
        host_(host),
        form_(form),
        guard_bytes_(gpu.has_guard_zones() ? GuardedBuffer::kGuardBytes : 0),
        memory_(gpu.allocate(on_device(host.bytes() + 2 * guard_bytes_))) {}

  hone_place place(int64_t offset = 0) const {
    return {memory_.get(), static_cast<uint32_t>(on_device(guard_bytes_ + offset))};
  }

  void send() const {
    gpu_.require(hone_gpu_write(gpu_.get(), place(-guard_bytes_), host_.data() - guard_bytes_,
                                host_.bytes() + 2 * guard_bytes_, form_));
  }
  void fetch_guards() const {
    fetch(-guard_bytes_, guard_bytes_);
    fetch(host_.bytes(), guard_bytes_);
  }
  void fetch() const { fetch(-guard_bytes_, host_.bytes() + 2 * guard_bytes_); }

 private:
  int64_t on_device(int64_t bytes) const { return form_ == HONE_AS_IS ? bytes : bytes / 2; }
  void fetch(int64_t offset, int64_t bytes) const {
    gpu_.require(hone_gpu_read(gpu_.get(), place(offset), host_.data() + offset, bytes, form_, nullptr));
  }

  Gpu& gpu_;
  const GuardedBuffer& host_;
  hone_float_form form_;
  int64_t guard_bytes_;
  std::shared_ptr<void> memory_;
};

// Memory that only the device uses.
struct OwnMemory {
  OwnMemory(Gpu& gpu, int64_t bytes) : host(bytes), device(gpu, host, HONE_AS_IS) {}
  GuardedBuffer host;
  Mirror device;
};

}  // namespace

struct GpuCandidates::Mirrors {
  std::shared_ptr<TaskTensors> tensors;
  std::vector<Mirror> inputs;
  std::vector<Mirror> outputs;
};

class GpuCandidates::Candidate : public Code {
 public:
  Candidate(GpuCandidates& owner, GpuCode code) : owner_(owner), code_(std::move(code)) {}

  BoundKernel bind(const AddKernel& request, std::shared_ptr<TaskTensors> tensors) override {
    const auto bound = std::make_shared<Bound>(owner_.gpu_, code_, request, owner_.mirrors_of(tensors));
    return {std::move(tensors), [=] { return bound->run_once(); },
            [=](int calls) { return bound->time(calls); }, kMostGpuCalls};
  }

 private:
  class Bound {
   public:
    Bound(Gpu& gpu, const GpuCode& code, const AddKernel& request, std::shared_ptr<Mirrors> mirrors)
        : gpu_(gpu),
          mirrors_(std::move(mirrors)),
          packed_(gpu, request.packed_bytes),
          scratch_(gpu, request.scratch_bytes),
          first_run_(code.pack.size()),
          end_(first_run_ + code.run.size()),
          program_(gpu, code.source, all_launches(code)) {
      std::vector<hone_place> places;
      for (const std::vector<Mirror>* list : {&mirrors_->inputs, &mirrors_->outputs}) {
        for (const Mirror& mirror : *list) places.push_back(mirror.place());
      }
      places.insert(places.end(), {packed_.device.place(), scratch_.device.place()});
      poison(packed_);
      program_.bind(0, first_run_, places);
      program_.run(0, first_run_);
      gpu.take_notice();  // How packing runs is not the schedule's choice.
      program_.bind(first_run_, end_, places);
      refusal_ = gpu.take_notice();
    }

    double time(int calls) { return program_.run(first_run_, end_, calls); }

    CheckResult run_once() {
      for (const Mirror& output : mirrors_->outputs) output.send();
      poison(scratch_);
      const double ms = time(1);
      if (std::string notice = gpu_.take_notice(); refusal_.empty()) refusal_ = std::move(notice);
      for (const Mirror& input : mirrors_->inputs) input.fetch_guards();
      for (const Mirror& output : mirrors_->outputs) output.fetch();
      packed_.device.fetch_guards();
      scratch_.device.fetch_guards();
      return {.fault = fault_in({&packed_.host, &scratch_.host}), .ms = ms, .refusal = refusal_};
    }

   private:
    static std::vector<GpuLaunch> all_launches(const GpuCode& code) {
      std::vector<GpuLaunch> launches = code.pack;
      launches.insert(launches.end(), code.run.begin(), code.run.end());
      return launches;
    }

    // A driver that looks for faults itself sees the use of memory that was never written.
    void poison(const OwnMemory& memory) const {
      if (gpu_.has_guard_zones()) memory.device.send();
    }

    Gpu& gpu_;
    std::shared_ptr<Mirrors> mirrors_;
    OwnMemory packed_;
    OwnMemory scratch_;
    size_t first_run_;
    size_t end_;
    GpuProgram program_;
    std::string refusal_;
  };

  GpuCandidates& owner_;
  GpuCode code_;
};

std::unique_ptr<Code> GpuCandidates::load(GpuCode code) {
  return std::make_unique<Candidate>(*this, std::move(code));
}

std::shared_ptr<GpuCandidates::Mirrors> GpuCandidates::mirrors_of(
    const std::shared_ptr<TaskTensors>& tensors) {
  std::erase_if(mirrors_, [](const auto& entry) { return entry.second.expired(); });
  if (const auto known = mirrors_.find(tensors.get()); known != mirrors_.end()) return known->second.lock();
  auto mirrors = std::make_shared<Mirrors>(Mirrors{tensors});
  for (size_t k = 0; k < tensors->buffers().size(); ++k) {
    (k < tensors->input_count() ? mirrors->inputs : mirrors->outputs)
        .emplace_back(gpu_, tensors->buffers()[k], tensors->form_of(k));
  }
  for (const Mirror& input : mirrors->inputs) input.send();
  mirrors_[tensors.get()] = mirrors;
  return mirrors;
}

}  // namespace hone
