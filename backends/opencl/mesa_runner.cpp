#include "backends/opencl/mesa_runner.h"

#include <unistd.h>

#include <future>
#include <map>

#include "backends/opencl/panfrost.h"
#include "support/hash.h"

namespace hone {
namespace {

// Cycles become times on a usual configuration. Only ratios of these times mean much.
constexpr int kCores = 4;
constexpr double kCyclesPerMs = 800'000;
constexpr double kLaunchMs = 0.02;
// Too few threads leave some latency exposed. How much is a guess.
constexpr double kSlowdownWithHalfTheThreads = 1.15;
constexpr double kItemsToFillCore = 256;

double ms_of(const std::vector<ShaderFigures>& launches) {
  double ms = 0;
  for (const ShaderFigures& each : launches) {
    const double items = std::max(static_cast<double>(each.items) / kCores, kItemsToFillCore);
    ms += kLaunchMs +
          items * each.cycles() * (each.has_all_threads ? 1 : kSlowdownWithHalfTheThreads) / kCyclesPerMs;
  }
  return ms;
}

// To fill an image with data takes a launch, and a load and a store for each texel.
double ms_filling_images(const GpuCode& code) {
  double ms = 0;
  for (const GpuLaunch& launch : code.run) {
    if (launch.image.data_place > 0)
      ms += kLaunchMs +
            2 * static_cast<double>(launch.image.width * launch.image.height) / (kCores * kCyclesPerMs);
  }
  return ms;
}

class MesaRunner {
 public:
  explicit MesaRunner(const MesaGpu& gpu) : gpu_(gpu), compiler_(gpu) {}

  std::string answer(const Request& request) {
    const std::chrono::milliseconds timeout(request.timeout_ms);
    const auto pass_on = [&]<Message Body>(const Body& body) { return verifier_.call(body, timeout); };
    switch (request.call) {
      case Call::Hello: return encode(report());
      case Call::ListOpenCl: return encode(OpenClDevices{{name()}});
      case Call::UseGpu: return encode(GpuReport{name(), 0, pass_on(UseGpu()).has_half_arithmetic});
      case Call::MeasureRoofline:
        return encode(
            Roofline{2e3 * gpu_.multiply_adds * kCores * kCyclesPerMs, 16e3 * kCores * kCyclesPerMs});
      case Call::TimeArithmetic: return encode(Samples{{1}});
      case Call::AddTask: return encode(pass_on(decode<AddTask>(request.body)));
      case Call::AddCode: return encode(pass_on(noted(decode<AddCode>(request.body))));
      case Call::AddKernel: return encode(pass_on(noted(decode<AddKernel>(request.body))));
      case Call::Drop: return encode(pass_on(noted(decode<Drop>(request.body))));
      case Call::SetReference: return encode(pass_on(decode<SetReference>(request.body)));
      case Call::Check: {
        const auto check = decode<Check>(request.body);
        CheckResult result = pass_on(check);
        result.ms = estimate_ms(check.kernel);
        return encode(result);
      }
      case Call::Time: return encode(time(decode<Time>(request.body)));
      default:
        throw Failure(
            "mesa://{} only estimates single kernels for OpenCL; use --target opencl, or a real device",
            gpu_.name);
    }
  }

 private:
  std::string name() const { return fmt::format("{}, as Mesa models it", gpu_.name); }

  DeviceReport report() const {
    return {.protocol = kProtocolVersion,
            .features = {"neon"},
            .clusters = {{fmt::format("Mesa {}", gpu_.name), {0}}},
            .system = "none",
            .boot = std::to_string(getpid()),
            .free_memory_bytes = verifier_.device().free_memory_bytes,
            .is_estimated = true};
  }

  AddCode noted(AddCode request) {
    codes_[request.id] = request.bytes;
    return request;
  }

  AddKernel noted(AddKernel request) {
    kernels_[request.id] = codes_.at(request.code);
    return request;
  }

  Drop noted(Drop request) {
    for (const int64_t id : request.ids) {
      codes_.erase(id);
      kernels_.erase(id);
    }
    return request;
  }

  double estimate_ms(int64_t kernel) {
    const std::string& code = kernels_.at(kernel);
    const Hash key = hash_of(code);
    if (const auto known = estimates_ms_.find(key); known != estimates_ms_.end()) return known->second;
    // The host's time-out is for a kernel's run. An empty frame starts it again.
    std::future<double> ms = std::async(std::launch::async, [&, decoded = decode<GpuCode>(code)] {
      return ms_of(compiler_.figures_of(decoded)) + ms_filling_images(decoded);
    });
    while (ms.wait_for(std::chrono::seconds(1)) != std::future_status::ready) write_frame(STDOUT_FILENO, "");
    return estimates_ms_.emplace(key, ms.get()).first->second;
  }

  Timings time(const Time& request) {
    Timings timings;
    for (const int64_t kernel : request.kernels)
      timings.kernels.push_back({std::vector(request.rounds, estimate_ms(kernel))});
    return timings;
  }

  const MesaGpu& gpu_;
  Panfrost compiler_;
  RunnerClient verifier_{endpoint_at("local", programs_folder(), "")};
  std::map<int64_t, std::string> codes_;  // Both as encoded GpuCode, by id.
  std::map<int64_t, std::string> kernels_;
  std::map<Hash, double> estimates_ms_;
};

}  // namespace

void serve_mesa_runner(std::string_view gpu) {
  MesaRunner runner(mesa_gpu_named(gpu));
  while (const std::optional<std::string> frame = read_frame(STDIN_FILENO)) {
    Response response;
    try {
      response.body = runner.answer(decode<Request>(*frame));
    } catch (const Failure& refusal) {
      response.error = refusal.what();
    }
    if (!write_frame(STDOUT_FILENO, encode(response))) return;
  }
}

}  // namespace hone
