// Files that the host sends: a shared object, and a model's weights.
#pragma once

#include <stdexcept>
#include <string>

namespace hone {

// Bytes that a library opens by a path, for as long as this lives. Errors are std::runtime_error.
class ReceivedFile {
 public:
  ReceivedFile();
  ~ReceivedFile();
  ReceivedFile(const ReceivedFile&) = delete;
  ReceivedFile& operator=(const ReceivedFile&) = delete;

  void append(const std::string& bytes) const;
  const std::string& path() const { return path_; }

 private:
  int file_;
  std::string path_;
  bool is_on_disk_;
};

// Generated code, loaded by the system's own loader as an application would load it. No file is left behind.
// Errors are std::runtime_error.
class SharedObject {
 public:
  explicit SharedObject(const std::string& bytes);
  ~SharedObject();
  SharedObject(const SharedObject&) = delete;
  SharedObject& operator=(const SharedObject&) = delete;

  // `Function` is a pointer type. The pointer is valid while this object lives. Throws if there is no such
  // symbol.
  template <typename Function>
  Function find(const std::string& name) const {
    return reinterpret_cast<Function>(address_of(name));
  }

 private:
  void* address_of(const std::string& name) const;
  // Takes the open file, writes it and loads it under `path`. Gives the cause of a failure.
  std::string load(int file, const std::string& path, const std::string& bytes);

  int file_ = -1;
  void* handle_ = nullptr;
};

}  // namespace hone
