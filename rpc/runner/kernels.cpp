#include "rpc/runner/kernels.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "runtime/abi.h"

namespace hone {
namespace {

// Loaded from memory: no file is left behind, and no folder needs to allow execution. Older Androids lack the
// function for that.
class SharedObject {
 public:
  explicit SharedObject(const std::string& bytes)
      : file_(static_cast<int>(syscall(SYS_memfd_create, "hone", 0))) {
    const bool is_written = file_ >= 0 && write(file_, bytes.data(), bytes.size()) == std::ssize(bytes);
    // The loader tells objects apart by path, so the descriptor stays open while the object is loaded.
    if (is_written)
      handle_ = dlopen(("/proc/self/fd/" + std::to_string(file_)).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) return;
    close(file_);
    throw std::runtime_error(std::string("cannot load the code: ") +
                             (is_written ? dlerror() : "out of memory"));
  }
  ~SharedObject() {
    dlclose(handle_);
    close(file_);
  }
  SharedObject(const SharedObject&) = delete;
  SharedObject& operator=(const SharedObject&) = delete;

  template <typename Function>
  Function find(const std::string& name) const {
    void* symbol = dlsym(handle_, name.c_str());
    if (symbol == nullptr) throw std::runtime_error("the code has no function " + name);
    return reinterpret_cast<Function>(symbol);
  }

 private:
  int file_;
  void* handle_ = nullptr;
};

class Candidate : public Code {
 public:
  Candidate(const std::string& bytes, hone_pool* pool)
      : object_(std::make_shared<SharedObject>(bytes)), pool_(pool) {}

  BoundKernel bind(const AddKernel& request, std::shared_ptr<TaskTensors> tensors) override {
    BoundKernel kernel{.tensors = std::move(tensors),
                       .packed = std::make_shared<GuardedBuffer>(request.packed_bytes),
                       .scratch = std::make_shared<GuardedBuffer>(request.scratch_bytes)};
    std::vector<void*> buffers = kernel.tensors->pointers();
    buffers.insert(buffers.end(), {kernel.packed->data(), kernel.scratch->data()});
    object_->find<hone_kernel>("kernel_pack")(pool_, buffers.data());
    kernel.run = [object = object_, run = object_->find<hone_kernel>("kernel_run"), pool = pool_, buffers] {
      run(pool, buffers.data());
    };
    return kernel;
  }

 private:
  std::shared_ptr<SharedObject> object_;
  hone_pool* pool_;
};

void require_ok(hone_status status) {
  if (status == HONE_UNSUPPORTED_CPU)
    throw std::runtime_error("this CPU lacks the library's instructions; compile with another --target");
  if (status == HONE_NO_RESOURCES)
    throw std::runtime_error("the library could not get its memory or threads");
  if (status != HONE_OK)
    throw std::runtime_error("the library does not match its manifest; compile it again");
}

// Goes through the public functions, as an application does.
class Library : public Code {
 public:
  Library(const AddCode& request, int threads)
      : object_(std::make_shared<SharedObject>(request.shared_object)), prefix_(request.library_prefix) {
    void* instance = nullptr;
    const auto destroy = object_->find<void (*)(void*)>(prefix_ + "_destroy");
    require_ok(object_->find<hone_status (*)(int32_t, void**)>(prefix_ + "_create")(threads, &instance));
    instance_ = {instance, [object = object_, destroy](void* done) { destroy(done); }};
  }

  BoundKernel bind(const AddKernel& request, std::shared_ptr<TaskTensors> tensors) override {
    void* const* inputs = tensors->pointers().data();
    void* const* outputs = inputs + tensors->input_count();
    const int index = request.library_index;
    require_ok(object_->find<hone_status (*)(void*, int32_t, const void* const*)>(prefix_ + "_pack")(
        instance_.get(), index, inputs));
    const auto run =
        object_->find<hone_status (*)(void*, int32_t, const void* const*, void* const*)>(prefix_ + "_run");
    return {std::move(tensors),
            [=, instance = instance_] { require_ok(run(instance.get(), index, inputs, outputs)); }};
  }

 private:
  std::shared_ptr<SharedObject> object_;
  std::string prefix_;
  std::shared_ptr<void> instance_;
};

// The same for a model, in an arena that starts as poison.
class ModelLibrary : public Code {
 public:
  ModelLibrary(const AddCode& request, int threads)
      : object_(std::make_shared<SharedObject>(request.shared_object)),
        prefix_(request.library_prefix),
        threads_(threads) {}

  BoundKernel bind(const AddKernel& /*request*/, std::shared_ptr<TaskTensors> tensors) override {
    const hone_model_info* info = object_->find<const hone_model_info* (*)()>(prefix_ + "_info")();
    require_ok(fits(*info, *tensors) ? HONE_OK : HONE_BAD_ARGUMENT);
    const auto arena = std::make_shared<GuardedBuffer>(
        object_->find<uint64_t (*)(int32_t)>(prefix_ + "_arena_bytes")(threads_));
    const auto destroy = object_->find<void (*)(void*)>(prefix_ + "_destroy");
    void* created = nullptr;
    require_ok(object_->find<hone_status (*)(int32_t, void*, uint64_t, void**)>(prefix_ + "_create")(
        threads_, arena->data(), arena->bytes(), &created));
    const std::shared_ptr<void> instance(created,
                                         [object = object_, arena, destroy](void* done) { destroy(done); });

    void* const* inputs = tensors->pointers().data();
    void* const* outputs = inputs + tensors->input_count();
    const auto run =
        object_->find<hone_status (*)(void*, const void* const*, void* const*)>(prefix_ + "_run");
    const auto run_steps =
        object_->find<hone_status (*)(void*, const void* const*, void* const*, int32_t, int32_t)>(
            prefix_ + "_run_steps");
    return {
        .tensors = std::move(tensors),
        .run = [=] { require_ok(run(instance.get(), inputs, outputs)); },
        .run_steps = [=](int first,
                         int count) { require_ok(run_steps(instance.get(), inputs, outputs, first, count)); },
        .arena = arena};
  }

 private:
  static bool fits(const hone_model_info& info, const TaskTensors& tensors) {
    std::vector<int64_t> wanted;
    for (int k = 0; k < info.input_count; ++k) wanted.push_back(info.inputs[k]->bytes);
    for (int k = 0; k < info.output_count; ++k) wanted.push_back(info.outputs[k]->bytes);
    return std::ranges::equal(wanted, tensors.buffers(), {}, {}, &GuardedBuffer::bytes);
  }

  std::shared_ptr<SharedObject> object_;
  std::string prefix_;
  int threads_;
};

}  // namespace

std::unique_ptr<Code> load_code(const AddCode& request, hone_pool* pool, int threads) {
  if (request.library_prefix.empty()) return std::make_unique<Candidate>(request.shared_object, pool);
  if (request.is_model) return std::make_unique<ModelLibrary>(request, threads);
  return std::make_unique<Library>(request, threads);
}

}  // namespace hone
