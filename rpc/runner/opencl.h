// The runtime's OpenCL host code, as C++ objects. Errors are std::runtime_error.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "rpc/protocol.h"
#include "runtime/gpu_launch.h"

namespace hone {

// None if the device has no OpenCL library.
OpenClDevices list_opencl_devices();

// What a hone_listener was told.
struct Messages {
  std::string error;
  std::vector<std::string> notices;

  static void listen(void* messages, hone_status status, const char* message);
  // If there is one, and forgets it.
  void throw_error();
};

// An open device, with its context and queue. It must outlive its memory and programs.
class Gpu {
 public:
  explicit Gpu(const UseGpu& request);
  ~Gpu() { hone_gpu_close(&gpu_); }
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  hone_gpu* get() { return &gpu_; }
  const GpuReport& report() const { return report_; }
  bool has_guard_zones() const { return has_guard_zones_; }
  // Unless the status is HONE_OK, throws with what the listener was told.
  void require(hone_status status);
  // The first since the last call; empty if there is none.
  std::string take_notice();

  std::shared_ptr<void> allocate(int64_t bytes);

 private:
  Messages messages_;
  hone_gpu gpu_{};
  GpuReport report_;
  bool has_guard_zones_;
};

// Built from source, never cached.
class GpuProgram {
 public:
  GpuProgram(Gpu& gpu, const std::string& source, std::vector<GpuLaunch> launches);
  ~GpuProgram();
  GpuProgram(const GpuProgram&) = delete;
  GpuProgram& operator=(const GpuProgram&) = delete;

  // These work on the launches from `first` to before `end`. The second gives the device's time in ms.
  void bind(size_t first, size_t end, const std::vector<hone_place>& places);
  double run(size_t first, size_t end, int calls = 1);

  hone_launch& launch(size_t number) { return launches_.at(number); }

 private:
  Gpu& gpu_;
  std::vector<GpuLaunch> described_;  // Holds the names.
  std::vector<hone_launch> launches_;
};

}  // namespace hone
