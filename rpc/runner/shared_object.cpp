#include "rpc/runner/shared_object.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "rpc/frame.h"
#include "rpc/runner/device.h"

namespace hone {
namespace {

// Android always resolves at once, and its 32-bit loader takes the usual RTLD_NOW for RTLD_GLOBAL.
int resolve_now() {
  return is_android() ? RTLD_LAZY : RTLD_NOW;
}

// A file in memory spares the device's flash. Linux has those from 3.17, and Android's SELinux policy does
// not let its shell open one by a path. Then this gives -1.
int file_in_memory() {
  return is_android() ? -1 : static_cast<int>(syscall(SYS_memfd_create, "hone", 0));
}

// The runner was started from its folder, so code may run from there.
std::string unused_path_beside_runner() {
  static int count = 0;
  std::string runner(PATH_MAX, '\0');
  runner.resize(std::max<ssize_t>(readlink("/proc/self/exe", runner.data(), runner.size()), 0));
  return runner + "." + std::to_string(getpid()) + "." + std::to_string(++count) + ".so";
}

}  // namespace

ReceivedFile::ReceivedFile()
    : file_(file_in_memory()), path_("/proc/self/fd/" + std::to_string(file_)), is_on_disk_(file_ < 0) {
  if (!is_on_disk_) return;
  path_ = unused_path_beside_runner();
  file_ = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
}

ReceivedFile::~ReceivedFile() {
  close(file_);
  if (is_on_disk_) unlink(path_.c_str());
}

void ReceivedFile::append(const std::string& bytes) const {
  if (!write_all(file_, bytes, Deadline::max()))
    throw std::runtime_error("cannot write " + path_ + "; make room on the device");
}

SharedObject::SharedObject(const std::string& bytes) {
  const int memory = file_in_memory();
  const std::string cause = load(memory, "/proc/self/fd/" + std::to_string(memory), bytes);
  if (handle_ != nullptr) return;
  const std::string path = unused_path_beside_runner();
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL, S_IRWXU);
  const std::string second_cause = load(file, path, bytes);
  unlink(path.c_str());
  if (handle_ == nullptr)
    throw std::runtime_error("cannot load the code: " + (memory < 0 ? second_cause : cause));
}

// The loader tells objects apart by their paths, so the descriptor stays open while the object is loaded.
std::string SharedObject::load(int file, const std::string& path, const std::string& bytes) {
  const bool is_written = write_all(file, bytes, Deadline::max());
  if (is_written) handle_ = dlopen(path.c_str(), resolve_now());
  if (handle_ != nullptr) {
    file_ = file;
    return {};
  }
  close(file);
  return is_written ? dlerror() : "cannot write " + path + "; make room on the device";
}

SharedObject::~SharedObject() {
  dlclose(handle_);
  close(file_);
}

void* SharedObject::address_of(const std::string& name) const {
  void* address = dlsym(handle_, name.c_str());
  if (address == nullptr) throw std::runtime_error("the code has no function " + name);
  return address;
}

}  // namespace hone
