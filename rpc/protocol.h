// What `hone` and `hone-runner` say to each other: one Request, then one Response, each in a frame. An empty
// frame in between says that the request waits its turn. The host numbers the things that it adds. See wire.h
// before changing a message.
//
// The body of a request is a struct that names its Call and its Reply. Tuning a task goes like this:
//
//     Hello, UseThreads or UseGpu         once for each runner
//     AddTask                             the tensors
//     AddCode, AddKernel, SetReference    the plain kernel, whose samples the host checks
//     AddCode, AddKernel, Check, Time     each candidate
//     Drop                                what is no longer needed
//
// Inputs are usually made from seeds, and outputs are compared on the device, so whole tensors seldom cross
// the link.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "rpc/wire.h"

namespace hone {

constexpr int kProtocolVersion = 1;

// The values go over the wire, so new calls are appended.
enum class Call : uint8_t {
  Hello = 1,
  UseThreads,
  MeasureRoofline,
  AddTask,
  AddCode,
  AddKernel,
  Drop,
  SetReference,
  Check,
  Time,
  Run,
  RunSteps,
  TimeSteps,
  TimeArithmetic,
  ListOpenCl,
  UseGpu,
  RunPython,
  BuildForGpu,
  TimeHandOvers,
  AddWeights
};

struct Request {
  Call call = Call::Hello;
  std::string body;
  int64_t timeout_ms =
      0;  // The runner ends itself after this long, so that a hung kernel never outlives its host.
  static auto fields(auto& m) { return std::tie(m.call, m.body, m.timeout_ms); }
};

struct Response {
  std::string error;  // Empty on success.
  std::string body;
  std::vector<std::string> notices;  // For the user, from a compiled library.
  static auto fields(auto& m) { return std::tie(m.error, m.body, m.notices); }
};

struct Nothing {
  static auto fields(auto& /*message*/) { return std::tuple(); }
};

// Cores of one kind and speed.
struct Cluster {
  std::string cpu_model;
  std::vector<int> cores;  // Those that the runner may use, by the system's numbers.
  int64_t max_khz = 0;     // These three are 0 if unknown.
  int64_t l1_bytes = 0;
  int64_t l2_bytes = 0;
  std::vector<int> siblings;  // Those of `cores` that are a further hardware thread of another of them.
  static auto fields(auto& m) {
    return std::tie(m.cpu_model, m.cores, m.max_khz, m.l1_bytes, m.l2_bytes, m.siblings);
  }
};

// What the runner finds out about its machine.
struct DeviceReport {
  int protocol = 0;
  std::vector<std::string> features;  // As runtime/cpu.h names them, and "android".
  std::vector<Cluster> clusters;      // The fastest first.
  std::string chip;                   // Where the cores' names do not tell it.
  std::string system;
  bool is_emulated = false;
  std::string boot;  // Equal for runners that share a machine.
  std::vector<int> offline_cores;
  double quota_cores = 0;         // How many cores' worth of time the runner gets; 0 is no limit.
  int64_t free_memory_bytes = 0;  // 0 if unknown.
  int64_t thread_bytes = 0;       // What each further thread takes of that.
  bool is_estimated = false;      // Its times come from a model of the device.
  static auto fields(auto& m) {
    return std::tie(m.protocol, m.features, m.clusters, m.chip, m.system, m.is_emulated, m.boot,
                    m.offline_cores, m.quota_cores, m.free_memory_bytes, m.thread_bytes, m.is_estimated);
  }
};

struct Hello : Nothing {
  static constexpr Call kCall = Call::Hello;
  using Reply = DeviceReport;
};

// Pins the runner to these cores, if any are given. Comes before any kernel.
struct UseThreads {
  static constexpr Call kCall = Call::UseThreads;
  using Reply = Nothing;
  int threads = 1;
  std::vector<int> cores;
  static auto fields(auto& m) { return std::tie(m.threads, m.cores); }
};

struct GpuReport {
  std::string name;          // With its driver's version.
  int cpu_vector_bytes = 0;  // 0 unless it is a CPU.
  bool has_half_arithmetic = false;
  static auto fields(auto& m) { return std::tie(m.name, m.cpu_vector_bytes, m.has_half_arithmetic); }
};

// From here on, code is for the first OpenCL device with this in its name, and rates are that device's. Comes
// before any code.
struct UseGpu {
  static constexpr Call kCall = Call::UseGpu;
  using Reply = GpuReport;
  std::string name;
  double max_launch_ms = 0;     // For candidates; 0 is no limit.
  bool has_guard_zones = true;  // They would hide stray accesses from a driver that looks for them itself.
  static auto fields(auto& m) { return std::tie(m.name, m.max_launch_ms, m.has_guard_zones); }
};

struct Roofline {
  double flops_per_second = 0;
  double bytes_per_second = 0;
  static auto fields(auto& m) { return std::tie(m.flops_per_second, m.bytes_per_second); }
};

// The best rates of a few tries with the widest vectors, on all threads in use.
struct MeasureRoofline : Nothing {
  static constexpr Call kCall = Call::MeasureRoofline;
  using Reply = Roofline;
};

// A tensor as the runner knows it: a flat buffer of `elements`, gaps included.
struct TensorSpec {
  bool is_float = true;
  int element_bytes = 4;
  int64_t elements = 0;
  // An input is filled by seeded_value() of rpc/seeded.h, unless it has data.
  double lo = 0;
  double hi = 0;
  uint64_t seed = 0;
  std::string data;

  // Of an output that has gaps, which a kernel must not touch. Its data and offsets in messages leave them
  // out.
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;

  bool is_half = false;  // For a candidate kernel. In messages and for a library it is floats all the same.
  bool is_unsigned = false;
  int64_t steps_allowed = 0;  // By which an integer output may differ from the reference.
  bool is_bfloat = false;     // With is_half: its 16 bits are a bfloat's.

  static auto fields(auto& m) {
    return std::tie(m.is_float, m.element_bytes, m.elements, m.lo, m.hi, m.seed, m.data, m.shape, m.strides,
                    m.is_half, m.is_unsigned, m.steps_allowed, m.is_bfloat);
  }
};

constexpr double kFloatTolerance = 1e-4;

// Allocates a task's tensors and fills its inputs. All kernels of the task share them.
struct AddTask {
  static constexpr Call kCall = Call::AddTask;
  using Reply = Nothing;
  int64_t id = 0;
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  // Floats may differ from the reference by this share of its largest value.
  double tolerance = kFloatTolerance;
  static auto fields(auto& m) { return std::tie(m.id, m.inputs, m.outputs, m.tolerance); }
};

// See hone_image in runtime/gpu_launch.h.
struct GpuImage {
  int64_t channel_type = 0;
  int64_t offset_bytes = 0;
  int64_t width = 0;
  int64_t height = 0;
  int64_t data_place = 0;
  static auto fields(auto& m) {
    return std::tie(m.channel_type, m.offset_bytes, m.width, m.height, m.data_place);
  }
};

// See hone_launch.
struct GpuLaunch {
  std::string name;
  std::vector<int64_t> items;
  std::vector<int64_t> group;
  GpuImage image;
  std::vector<int64_t> trips;  // Of its nested loops, outermost first, for a runner that estimates.
  static auto fields(auto& m) { return std::tie(m.name, m.items, m.group, m.image, m.trips); }
};

// OpenCL C, with the launches that pack the constants once and those that make up each run.
struct GpuCode {
  std::string source;
  std::vector<GpuLaunch> pack;
  std::vector<GpuLaunch> run;
  static auto fields(auto& m) { return std::tie(m.source, m.pack, m.run); }
};

// A compiled library with this prefix; or a candidate, which is a shared object with kernel_pack and
// kernel_run, or after UseGpu an encoded GpuCode.
struct AddCode {
  static constexpr Call kCall = Call::AddCode;
  using Reply = Nothing;
  int64_t id = 0;
  std::string bytes;
  std::string library_prefix;
  bool is_model = false;
  bool is_split = false;  // Whether that runs on both the threads and the GPU in use.
  bool may_fault =
      false;  // Whether a model has routines or states. It is then reset before each checked run.
  bool has_weights_file = false;  // Whether it takes what AddWeights has sent since the last such model.
  static auto fields(auto& m) {
    return std::tie(m.id, m.bytes, m.library_prefix, m.is_model, m.is_split, m.may_fault, m.has_weights_file);
  }
};

// The next part of a model's file of weights, which may be too large for one message.
struct AddWeights {
  static constexpr Call kCall = Call::AddWeights;
  using Reply = Nothing;
  std::string bytes;
  static auto fields(auto& m) { return std::tie(m.bytes); }
};

struct NamedSize {
  std::string name;
  int64_t size = 0;
  static auto fields(auto& m) { return std::tie(m.name, m.size); }
};

// Binds code to a task's tensors and packs the constants.
struct AddKernel {
  static constexpr Call kCall = Call::AddKernel;
  using Reply = Nothing;
  int64_t id = 0;
  int64_t task = 0;
  int64_t code = 0;
  int library_index = 0;     // For a library of tasks.
  int64_t packed_bytes = 0;  // For a candidate.
  int64_t scratch_bytes = 0;
  // For a candidate on a CPU. Unless this is 0, timed calls take their packed constants from one part after
  // another of so many bytes, and so find them as far from the core as a model's are.
  int64_t cold_bytes = 0;
  bool takes_own_arena = false;  // For a model, as in most applications. Then its arena cannot be read.
  std::vector<NamedSize> sizes;  // For a model.
  static auto fields(auto& m) {
    return std::tie(m.id, m.task, m.code, m.library_index, m.packed_bytes, m.scratch_bytes, m.cold_bytes,
                    m.takes_own_arena, m.sizes);
  }
};

// A task or code lives on while a kernel uses it.
struct Drop {
  static constexpr Call kCall = Call::Drop;
  using Reply = Nothing;
  std::vector<int64_t> ids;
  static auto fields(auto& m) { return std::tie(m.ids); }
};

// Positions in one output, in elements, as if it were dense and row-major.
struct Offsets {
  std::vector<int64_t> values;
  static auto fields(auto& m) { return std::tie(m.values); }
};

// What the host needs to check a reference against the evaluator, and to judge how much agreeing with it
// proves.
struct OutputSummary {
  std::string samples;  // The elements asked for, as they lie in memory.
  // The rest is for floats; the last two also for integers of up to 16 bits.
  double largest = 0;  // Finite magnitude, but for outliers such as a mask's.
  int64_t nans = 0;
  int64_t infinities = 0;
  int64_t at_least = 0;  // How many elements equal the least finite one,
  int64_t at_most = 0;   // and the greatest.
  static auto fields(auto& m) {
    return std::tie(m.samples, m.largest, m.nans, m.infinities, m.at_least, m.at_most);
  }
};

struct CheckResult {
  std::string fault;                   // What is wrong; empty if nothing is.
  double ms = 0;                       // Of this one run.
  std::vector<OutputSummary> outputs;  // From SetReference.
  std::string refusal;                 // Why a GPU did not run it as it was scheduled.
  static auto fields(auto& m) { return std::tie(m.fault, m.ms, m.outputs, m.refusal); }
};

// Runs a kernel and keeps its outputs as the right ones for its task.
struct SetReference {
  static constexpr Call kCall = Call::SetReference;
  using Reply = CheckResult;
  int64_t kernel = 0;
  std::vector<Offsets> samples;  // For each output.
  static auto fields(auto& m) { return std::tie(m.kernel, m.samples); }
};

// Poisons outputs and scratch, runs a kernel, and compares every element and the guard zones.
struct Check {
  static constexpr Call kCall = Call::Check;
  using Reply = CheckResult;
  int64_t kernel = 0;
  static auto fields(auto& m) { return std::tie(m.kernel); }
};

struct Samples {
  std::vector<double> ms;  // One for each round: the time of a single call.
  static auto fields(auto& m) { return std::tie(m.ms); }
};

// In the order of the request's kernels, or of a model's steps.
struct Timings {
  std::vector<Samples> kernels;
  static auto fields(auto& m) { return std::tie(m.kernels); }
};

// A fast kernel is called again and again for one sample, until about this long has passed.
constexpr double kLeastSampleMs = 1;

// Each round samples every kernel once, in the reverse order of the round before, which cancels steady drift.
struct Time {
  static constexpr Call kCall = Call::Time;
  using Reply = Timings;
  std::vector<int64_t> kernels;
  int rounds = 1;
  static auto fields(auto& m) { return std::tie(m.kernels, m.rounds); }
};

struct Outputs {
  std::vector<std::string> data;
  std::vector<int64_t> extents;  // Of a model that may fault: those of one output after another.
  static auto fields(auto& m) { return std::tie(m.data, m.extents); }
};

// Runs a kernel once and gives its whole outputs. A touched guard zone is an error.
struct Run {
  static constexpr Call kCall = Call::Run;
  using Reply = Outputs;
  int64_t kernel = 0;
  static auto fields(auto& m) { return std::tie(m.kernel); }
};

// Bytes of one of a model's outputs, or of its arena if `output` is negative.
struct Span {
  int output = -1;
  int64_t offset = 0;
  int64_t bytes = 0;
  static auto fields(auto& m) { return std::tie(m.output, m.offset, m.bytes); }
};

// Runs some steps of a model, and gives what the spans then hold.
struct RunSteps {
  static constexpr Call kCall = Call::RunSteps;
  using Reply = Outputs;
  int64_t kernel = 0;
  int first = 0;
  int count = 0;
  std::vector<Span> spans;
  static auto fields(auto& m) { return std::tie(m.kernel, m.first, m.count, m.spans); }
};

// Times each of a model's first `count` steps within whole runs, so that it finds the caches as it does in
// use.
struct TimeSteps {
  static constexpr Call kCall = Call::TimeSteps;
  using Reply = Timings;
  int64_t kernel = 0;
  int count = 0;
  int rounds = 1;
  static auto fields(auto& m) { return std::tie(m.kernel, m.count, m.rounds); }
};

// Times a fixed piece of arithmetic on all threads in use, a few times. It is slower when the device is hot.
struct TimeArithmetic : Nothing {
  static constexpr Call kCall = Call::TimeArithmetic;
  using Reply = Samples;
};

struct OpenClDevices {
  std::vector<std::string> names;  // Each with its driver's version.
  static auto fields(auto& m) { return std::tie(m.names); }
};

// Loads the OpenCL driver, if there is one, which may take long or crash.
struct ListOpenCl : Nothing {
  static constexpr Call kCall = Call::ListOpenCl;
  using Reply = OpenClDevices;
};

// Builds a program and drops it, for what the driver prints meanwhile.
struct BuildForGpu {
  static constexpr Call kCall = Call::BuildForGpu;
  using Reply = Nothing;
  std::string source;
  static auto fields(auto& m) { return std::tie(m.source); }
};

// What it takes to use the GPU at all, by the wall clock.
struct HandOverTimes {
  double launch_ms = 0;
  double crossing_ms = 0;  // To wait for it and move a tensor either way, and then for each byte.
  double ms_per_byte = 0;

  static auto fields(auto& m) { return std::tie(m.launch_ms, m.crossing_ms, m.ms_per_byte); }
};

struct TimeHandOvers : Nothing {
  static constexpr Call kCall = Call::TimeHandOvers;
  using Reply = HandOverTimes;
};

struct PythonResult {
  bool has_started = false;
  int status = 0;  // A shell's: 128 + N after signal N.
  std::string output;
  std::string messages;  // The end of its standard error.
  static auto fields(auto& m) { return std::tie(m.has_started, m.status, m.output, m.messages); }
};

// Runs a script in a process of its own. Boards offer their NPUs through Python's TFLite interpreter alone.
struct RunPython {
  static constexpr Call kCall = Call::RunPython;
  using Reply = PythonResult;
  std::string program;  // A path, or a name on the device's PATH.
  std::string script;
  std::string input;
  int timeout_seconds = 0;  // After which it gets SIGALRM.
  static auto fields(auto& m) { return std::tie(m.program, m.script, m.input, m.timeout_seconds); }
};

}  // namespace hone
