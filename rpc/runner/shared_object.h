#pragma once

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <stdexcept>
#include <string>

namespace hone {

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

}  // namespace hone
