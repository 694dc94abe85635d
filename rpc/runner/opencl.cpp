#include "rpc/runner/opencl.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>

namespace hone {
namespace {

// The few declarations of OpenCL's headers that listing needs; cross compilers need not have those.
using GetPlatforms = int32_t (*)(uint32_t, void**, uint32_t*);
using GetDevices = int32_t (*)(void*, uint64_t, uint32_t, void**, uint32_t*);
using GetDeviceInfo = int32_t (*)(void*, uint32_t, size_t, void*, size_t*);
constexpr uint64_t kAllTypes = 0xFFFFFFFF;
constexpr uint32_t kDeviceName = 0x102B;
constexpr uint32_t kDriverVersion = 0x102D;
constexpr uint32_t kMostListed = 16;

// Android keeps the library among the vendor's, where a Mali's may be its graphics driver.
void* open_library() {
  for (const std::string folder : {"", sizeof(void*) == 8 ? "/vendor/lib64/" : "/vendor/lib/",
                                   sizeof(void*) == 8 ? "/system/vendor/lib64/" : "/system/vendor/lib/"}) {
    for (const char* name :
         {"libOpenCL.so.1", "libOpenCL.so", folder.empty() ? "libmali.so" : "egl/libGLES_mali.so"}) {
      if (void* library = dlopen((folder + name).c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
    }
  }
  return nullptr;
}

template <typename List>
std::vector<void*> listed(const List& list) {
  std::vector<void*> handles(kMostListed);
  uint32_t count = 0;
  handles.resize(list(kMostListed, handles.data(), &count) == 0 ? std::min(count, kMostListed) : 0);
  return handles;
}

}  // namespace

OpenClDevices list_opencl_devices() {
  void* library = open_library();
  if (library == nullptr) return {};
  const auto get_platforms = reinterpret_cast<GetPlatforms>(dlsym(library, "clGetPlatformIDs"));
  const auto get_devices = reinterpret_cast<GetDevices>(dlsym(library, "clGetDeviceIDs"));
  const auto get_info = reinterpret_cast<GetDeviceInfo>(dlsym(library, "clGetDeviceInfo"));
  if (get_platforms == nullptr || get_devices == nullptr || get_info == nullptr) return {};

  OpenClDevices found;
  for (void* platform : listed(get_platforms)) {
    for (void* device : listed([&](auto... rest) { return get_devices(platform, kAllTypes, rest...); })) {
      const auto text = [&](uint32_t what) {
        std::array<char, 512> value{};
        get_info(device, what, value.size() - 1, value.data(), nullptr);
        return std::string(value.data());
      };
      found.names.push_back(text(kDeviceName) + ", driver " + text(kDriverVersion));
    }
  }
  return found;
}

}  // namespace hone
