// Stands in for a Mali's driver: the system's OpenCL, with a Mali's name, limits and failures, and a clock
// that counts work items. It notes what it is asked in mali.log. The environment may set:
//   MALI_GROUP_ITEMS     what a kernel allows, by default 64
//   MALI_HIDES_LIMIT     to refuse larger groups only at the launch
//   MALI_NS_PER_ITEM     its speed, by default 1
//   MALI_DRIVER          its version
//   MALI_RELEASE         its release, by default 26
//   MALI_IS_UNNAMED      to give a code name, as an RK3588 does
//   MALI_REFUSES_BINARY
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <set>
#include <string>

#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(dlopen("libOpenCL.so.1", RTLD_LAZY), #name))

namespace {

constexpr size_t kMostInFlight = 40;
constexpr cl_ulong kWatchdogNs = 500'000'000;

std::map<cl_event, cl_ulong> ns_of_launches;  // A copy takes no time.
std::set<cl_program> compiled_programs;

size_t setting(const char* name, size_t usual = 0) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoul(text) : usual;
}

void note(const std::string& line) {
  std::ofstream("mali.log", std::ios::app) << line << "\n";
}

cl_int answer(const void* value, size_t bytes, void* to) {
  std::memcpy(to, value, bytes);
  return CL_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void* to, size_t* bytes) {
  const cl_device_type type = CL_DEVICE_TYPE_GPU;
  const std::string version = std::to_string(setting("MALI_DRIVER", 2));
  const std::map<cl_device_info, std::string> texts{
      {CL_DEVICE_NAME, setting("MALI_IS_UNNAMED") != 0 ? "Mali-LODX r0p0" : "Mali-G52 r1p0"},
      {CL_DRIVER_VERSION, version},
      {CL_DEVICE_VERSION,
       "OpenCL " + version + " v1.r" + std::to_string(setting("MALI_RELEASE", 26)) + "p0-01eac0.9113fb3d"}};
  if (const auto text = texts.find(what); text != texts.end())
    return answer(text->second.c_str(), text->second.size() + 1, to);
  return what == CL_DEVICE_TYPE ? answer(&type, sizeof type, to)
                                : REAL(clGetDeviceInfo)(device, what, room, to, bytes);
}

cl_int clGetKernelWorkGroupInfo(cl_kernel /*kernel*/, cl_device_id /*device*/,
                                cl_kernel_work_group_info /*what*/, size_t /*room*/, void* to,
                                size_t* /*bytes*/) {
  const size_t items = setting("MALI_HIDES_LIMIT") != 0 ? 256 : setting("MALI_GROUP_ITEMS", 64);
  return answer(&items, sizeof items, to);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dims, const size_t* offset,
                              const size_t* items, const size_t* group, cl_uint count, const cl_event* after,
                              cl_event* event) {
  if (group != nullptr && group[0] * group[1] * group[2] > setting("MALI_GROUP_ITEMS", 64))
    return CL_OUT_OF_RESOURCES;
  if (ns_of_launches.size() >= kMostInFlight) return CL_OUT_OF_HOST_MEMORY;
  const cl_int code =
      REAL(clEnqueueNDRangeKernel)(queue, kernel, dims, offset, items, group, count, after, event);
  if (code != CL_SUCCESS) return code;
  ns_of_launches[*event] = items[0] * items[1] * items[2] * setting("MALI_NS_PER_ITEM", 1);
  if (setting("MALI_NS_PER_ITEM") != 0) note("launch " + std::to_string(ns_of_launches[*event]));
  return CL_SUCCESS;
}

cl_int clWaitForEvents(cl_uint count, const cl_event* events) {
  cl_int code = REAL(clWaitForEvents)(count, events);
  for (cl_uint k = 0; k < count; ++k) {
    if (ns_of_launches[events[k]] > kWatchdogNs) code = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
  }
  return code;
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info what, size_t /*room*/, void* to,
                               size_t* /*bytes*/) {
  const cl_ulong ns = what == CL_PROFILING_COMMAND_END ? 1000 + ns_of_launches.at(event) : 0;
  return answer(&ns, sizeof ns, to);
}

cl_int clReleaseEvent(cl_event event) {
  ns_of_launches.erase(event);
  return REAL(clReleaseEvent)(event);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** texts,
                                     const size_t* lengths, cl_int* code) {
  note("source");
  return REAL(clCreateProgramWithSource)(context, count, texts, lengths, code);
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id* devices,
                                     const size_t* lengths, const unsigned char** binaries, cl_int* statuses,
                                     cl_int* code) {
  note("binary");
  return setting("MALI_REFUSES_BINARY") != 0
             ? nullptr
             : REAL(clCreateProgramWithBinary)(context, count, devices, lengths, binaries, statuses, code);
}

// A Mali compiles only here, so a binary from before holds nothing.
cl_kernel clCreateKernel(cl_program program, const char* name, cl_int* code) {
  compiled_programs.insert(program);
  return REAL(clCreateKernel)(program, name, code);
}

cl_int clGetProgramInfo(cl_program program, cl_program_info what, size_t room, void* to, size_t* bytes) {
  return compiled_programs.contains(program) ? REAL(clGetProgramInfo)(program, what, room, to, bytes)
                                             : CL_INVALID_PROGRAM;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
