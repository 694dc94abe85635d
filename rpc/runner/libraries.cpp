#include "rpc/runner/libraries.h"

#include <algorithm>
#include <bit>

#include "rpc/runner/device.h"
#include "rpc/runner/shared_object.h"
#include "rpc/runner/stopwatch.h"
#include "runtime/abi.h"

namespace hone {
namespace {

// One instance of a library. Copies share it.
class Instance {
 public:
  Instance(const AddCode& request, LibraryHome home)
      : object_(std::make_shared<SharedObject>(request.bytes)),
        prefix_(request.library_prefix),
        home_(std::move(home)),
        is_split_(request.is_split),
        may_fault_(request.may_fault) {}

  bool is_gpu() const { return home_.gpu.has_value(); }
  bool is_split() const { return is_split_; }
  bool may_fault() const { return may_fault_; }
  void* handle() const { return handle_.get(); }
  int threads() const { return home_.threads; }

  template <typename Function>
  Function* find(const char* name) const {
    return object_->find<Function*>(prefix_ + "_" + name);
  }

  // `kept` lives as long as the instance. `arguments` are those that a CPU's library takes after the threads.
  template <typename... Arguments>
  void create(const std::shared_ptr<void>& kept, Arguments... arguments) {
    void* created = nullptr;
    if (is_split_) {
      require(
          find<hone_status(int32_t, Arguments..., const char*, const char*, hone_listener, void*, void**)>(
              "create_with")(home_.threads, arguments..., home_.gpu ? home_.gpu->c_str() : nullptr, nullptr,
                             Messages::listen, home_.messages, &created));
    } else if (home_.weights) {
      require(find<hone_status(const char*, int32_t, Arguments..., void**)>("create_from")(
          home_.weights->path().c_str(), home_.threads, arguments..., &created));
    } else if (home_.gpu) {
      require(find<hone_status(const char*, const char*, hone_listener, void*, void**)>("create_on")(
          home_.gpu->c_str(), nullptr, Messages::listen, home_.messages, &created));
    } else {
      require(
          find<hone_status(int32_t, Arguments..., void**)>("create")(home_.threads, arguments..., &created));
    }
    handle_ = {created, [object = object_, kept, destroy = find<void(void*)>("destroy")](void* done) {
                 destroy(done);
               }};
  }

  // The function of this name, on this instance.
  template <typename... Arguments>
  auto method(const char* name) const {
    return [*this, function = find<hone_status(void*, Arguments...)>(name)](Arguments... arguments) {
      require(function(handle_.get(), arguments...));
    };
  }

  double device_ms() const {
#ifdef __arm__
    // Android returns a double in integer registers, and the runner is compiled for Linux.
    if (is_android()) return std::bit_cast<double>(find<uint64_t(void*)>("device_ms")(handle_.get()));
#endif
    return find<double(void*)>("device_ms")(handle_.get());
  }

  void require(hone_status status) const {
    if (status == HONE_OK) return;
    home_.messages->throw_error();
    if (status == HONE_UNSUPPORTED_CPU)
      throw std::runtime_error("this CPU lacks the library's instructions; compile with another --target");
    if (status == HONE_OVER_CAPACITY || status == HONE_WRONG_SIZE)
      throw std::runtime_error(find<const char*(void*)>("fault")(handle()));
    if (status == HONE_NO_WEIGHTS)
      throw std::runtime_error("the file of weights is not the library's own; compile it again");
    if (status == HONE_NO_RESOURCES)
      throw std::runtime_error("the library could not get its memory or threads");
    throw std::runtime_error("the library does not match its manifest; compile it again");
  }

 private:
  std::shared_ptr<SharedObject> object_;
  std::string prefix_;
  LibraryHome home_;
  bool is_split_;
  bool may_fault_;
  std::shared_ptr<void> handle_;
};

class ListLibrary : public Code {
 public:
  explicit ListLibrary(Instance instance) : instance_(std::move(instance)) { instance_.create({}); }

  BoundKernel bind(const AddKernel& request, std::shared_ptr<TaskTensors> tensors) override {
    void* const* inputs = tensors->pointers().data();
    void* const* outputs = inputs + tensors->input_count();
    const int index = request.library_index;
    instance_.method<int32_t, const void* const*>("pack")(index, inputs);
    const auto run = [=, call = instance_.method<int32_t, const void* const*, void* const*>("run")] {
      call(index, inputs, outputs);
    };
    BoundKernel kernel = cpu_kernel(std::move(tensors), run);
    if (!instance_.is_gpu()) return kernel;
    kernel.most_calls = 1;
    kernel.time = [run, instance = instance_](int /*calls*/) {
      run();
      return instance.device_ms();
    };
    return kernel;
  }

 private:
  Instance instance_;
};

// On a CPU, its arena starts as poison.
class ModelLibrary : public Code {
 public:
  explicit ModelLibrary(Instance instance) : uncreated_(std::move(instance)) {}

  BoundKernel bind(const AddKernel& request, std::shared_ptr<TaskTensors> tensors) override {
    Instance instance = uncreated_;
    instance.require(fits(*instance.find<const hone_model_info*()>("info")(), *tensors) ? HONE_OK
                                                                                        : HONE_BAD_ARGUMENT);
    const auto arena = std::make_shared<GuardedBuffer>(
        request.takes_own_arena ? 0 : instance.find<uint64_t(int32_t)>("arena_bytes")(instance.threads()));
    instance.create<void*, uint64_t>(arena, request.takes_own_arena ? nullptr : arena->data(),
                                     arena->bytes());

    void* const* inputs = tensors->pointers().data();
    void* const* outputs = inputs + tensors->input_count();
    const auto run = instance.method<const void* const*, void* const*>("run");
    const auto run_steps = instance.method<const void* const*, void* const*, int32_t, int32_t>("run_steps");
    BoundKernel kernel = cpu_kernel(std::move(tensors), [=] { run(inputs, outputs); }, {}, arena);
    kernel.run_steps = [=](int first, int count) {
      const double ms = ms_taken_by([&] { run_steps(inputs, outputs, first, count); });
      return instance.is_gpu() && !instance.is_split() ? instance.device_ms() : ms;
    };
    kernel.read_arena = [=](int64_t offset, int64_t bytes) {
      if (!instance.is_gpu())
        return std::string(std::string_view(arena->data(), arena->bytes()).substr(offset, bytes));
      std::string copy(bytes, '\0');
      instance.method<uint64_t, uint64_t, void*>("read_arena")(offset, bytes, copy.data());
      return copy;
    };
    if (instance.may_fault()) add_states(instance, request, kernel);
    return kernel;
  }

 private:
  // A checked run starts afresh. Timed ones follow each other as in an application, until a state is full.
  static void add_states(const Instance& instance, const AddKernel& request, BoundKernel& kernel) {
    for (const NamedSize& each : request.sizes)
      instance.method<const char*, int64_t>("set_size")(each.name.c_str(), each.size);
    const auto reset = [instance] { instance.find<void(void*)>("reset")(instance.handle()); };
    kernel.run_once = [reset, run_once = kernel.run_once] {
      reset();
      return run_once();
    };
    kernel.run_steps = [reset, run_steps = kernel.run_steps](int first, int count) {
      if (first == 0) reset();
      return run_steps(first, count);
    };
    void* const* inputs = kernel.tensors->pointers().data();
    kernel.time =
        [=, outputs = inputs + kernel.tensors->input_count(),
         run = instance.find<hone_status(void*, const void* const*, void* const*)>("run")](int calls) {
          return ms_taken_by([&] {
            for (int call = 0; call < calls; ++call) {
              if (run(instance.handle(), inputs, outputs) == HONE_OK) continue;
              reset();
              instance.require(run(instance.handle(), inputs, outputs));
            }
          });
        };
    kernel.output_extents = [instance] {
      const hone_model_info& info = *instance.find<const hone_model_info*()>("info")();
      std::vector<int64_t> extents;
      for (int k = 0; k < info.output_count; ++k) {
        const size_t start = extents.size();
        extents.resize(start + info.outputs[k]->rank);
        if (extents.size() > start) instance.method<int32_t, int64_t*>("output_shape")(k, &extents[start]);
      }
      return extents;
    };
  }

  static bool fits(const hone_model_info& info, const TaskTensors& tensors) {
    std::vector<int64_t> wanted;
    for (int k = 0; k < info.input_count; ++k) wanted.push_back(info.inputs[k]->bytes);
    for (int k = 0; k < info.output_count; ++k) wanted.push_back(info.outputs[k]->bytes);
    return std::ranges::equal(wanted, tensors.buffers(), {}, {}, &GuardedBuffer::bytes);
  }

  Instance uncreated_;
};

}  // namespace

std::unique_ptr<Code> load_library(const AddCode& request, const LibraryHome& home) {
  if (request.is_model) return std::make_unique<ModelLibrary>(Instance(request, home));
  return std::make_unique<ListLibrary>(Instance(request, home));
}

}  // namespace hone
