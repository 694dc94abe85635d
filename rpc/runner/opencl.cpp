#include "rpc/runner/opencl.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include "runtime/gpu_program.h"

namespace hone {
namespace {

GpuReport report_on(const hone_gpu& gpu) {
  uint64_t type = 0;
  uint32_t lanes = 0;
  size_t length = 0;
  gpu.cl.GetDeviceInfo(gpu.device, HONE_CL_DEVICE_TYPE, sizeof type, &type, nullptr);
  gpu.cl.GetDeviceInfo(gpu.device, HONE_CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, sizeof lanes, &lanes, nullptr);
  gpu.cl.GetDeviceInfo(gpu.device, HONE_CL_DEVICE_EXTENSIONS, 0, nullptr, &length);
  std::string extensions(length, '\0');
  gpu.cl.GetDeviceInfo(gpu.device, HONE_CL_DEVICE_EXTENSIONS, length, extensions.data(), nullptr);
  const bool is_cpu = (type & (HONE_CL_DEVICE_TYPE_CPU | HONE_CL_DEVICE_TYPE_GPU)) == HONE_CL_DEVICE_TYPE_CPU;
  return {gpu.name, is_cpu ? static_cast<int>(lanes * sizeof(float)) : 0,
          extensions.find("cl_khr_fp16") != std::string::npos};
}

}  // namespace

OpenClDevices list_opencl_devices() {
  hone_cl cl;
  std::vector<void*> devices(32);
  devices.resize(hone_cl_load(&cl) != 0 ? hone_cl_devices(&cl, devices.data(), devices.size()) : 0);
  OpenClDevices found;
  for (void* device : devices) {
    std::array<char, HONE_CL_NAME_BYTES> name{};
    hone_cl_name(&cl, device, name.data());
    found.names.emplace_back(name.data());
  }
  return found;
}

void Messages::listen(void* messages, hone_status status, const char* message) {
  Messages& self = *static_cast<Messages*>(messages);
  if (status == HONE_OK) {
    self.notices.emplace_back(message);
  } else if (self.error.empty()) {
    self.error = message;
  }
}

void Messages::throw_error() {
  if (!error.empty()) throw std::runtime_error(std::exchange(error, {}));
}

Gpu::Gpu(const UseGpu& request) : has_guard_zones_(request.has_guard_zones) {
  const hone_status status = hone_gpu_open(&gpu_, request.name.c_str(), Messages::listen, &messages_);
  if (status != HONE_OK) hone_gpu_close(&gpu_);
  require(status);
  gpu_.max_launch_ms = request.max_launch_ms;
  report_ = report_on(gpu_);
}

void Gpu::require(hone_status status) {
  if (status == HONE_OK) return;
  messages_.throw_error();
  throw std::runtime_error("the device is out of memory");
}

std::string Gpu::take_notice() {
  const std::vector<std::string> notices = std::exchange(messages_.notices, {});
  return notices.empty() ? "" : notices[0];
}

std::shared_ptr<void> Gpu::allocate(int64_t bytes) {
  void* memory = nullptr;
  require(hone_gpu_allocate(&gpu_, bytes, &memory));
  return {memory, [this](void* done) { hone_gpu_free(&gpu_, done); }};
}

GpuProgram::GpuProgram(Gpu& gpu, const std::string& source, std::vector<GpuLaunch> launches)
    : gpu_(gpu), described_(std::move(launches)) {
  for (const auto& [name, items, group, image, trips] : described_) {
    hone_launch& launch = launches_.emplace_back(hone_launch{.name = name.c_str()});
    launch.image = {static_cast<uint32_t>(image.channel_type),
                    static_cast<uint32_t>(image.offset_bytes),
                    {static_cast<size_t>(image.width), static_cast<size_t>(image.height)},
                    static_cast<uint32_t>(image.data_place)};
    for (size_t dim = 0; dim < std::size(launch.items); ++dim) {
      launch.items[dim] = items.at(dim);
      launch.group[dim] = group.at(dim);
    }
  }
  gpu.require(
      hone_gpu_load(gpu.get(), source.c_str(), "", launches_.data(), static_cast<int32_t>(launches_.size())));
}

GpuProgram::~GpuProgram() {
  hone_gpu_unload(gpu_.get(), launches_.data(), static_cast<int32_t>(launches_.size()));
}

void GpuProgram::bind(size_t first, size_t end, const std::vector<hone_place>& places) {
  for (size_t k = first; k < end; ++k)
    gpu_.require(
        hone_launch_bind(gpu_.get(), &launch(k), places.data(), static_cast<int32_t>(places.size())));
}

double GpuProgram::run(size_t first, size_t end, int calls) {
  gpu_.get()->busy_ms = 0;
  for (int call = 0; call < calls; ++call) {
    for (size_t k = first; k < end; ++k) gpu_.require(hone_launch_run(gpu_.get(), &launch(k)));
  }
  gpu_.require(hone_gpu_wait(gpu_.get()));
  // A coarse clock may see no time pass.
  return std::max(gpu_.get()->busy_ms, 1e-6);
}

}  // namespace hone
