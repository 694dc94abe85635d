#include "backends/ethos/vela.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "backends/ethos/vela_report.h"
#include "ir/targets/target_names.h"
#include "support/error.h"
#include "support/work_folder.h"

namespace hone {
namespace {

namespace fs = std::filesystem;

constexpr int kTimedOut = 124;

// It runs in a folder of its own, so a path must not be relative.
std::string program_named(const std::string& given) {
  if (!given.empty()) return given.find('/') == std::string::npos ? given : fs::absolute(given).string();
  const fs::path beside = programs_folder() / "vela";
  return fs::exists(beside) ? beside.string() : "vela";
}

Finished run_vela(const WorkFolder& folder, const VelaSetup& setup, std::vector<std::string> flags) {
  constexpr double kLongestSeconds = 600;
  const double seconds_left =
      std::chrono::duration<double>(setup.cutoff - std::chrono::steady_clock::now()).count();
  flags.insert(flags.begin(),
               {"timeout", "--", fmt::format("{:.3f}", std::clamp(seconds_left, 1e-3, kLongestSeconds)),
                setup.program});
  // Or what its Python part prints would run on from the last reason that its C++ part gives.
  Finished vela = folder.run(std::move(flags), {"PYTHONUNBUFFERED=1"});
  if (vela.status == kTimedOut && seconds_left < kLongestSeconds) throw OutOfTime();
  return vela;
}

// Of a traceback or a usage message, the last line has the cause.
std::string cause_of(const Finished& vela) {
  if (vela.status == kTimedOut) return "it did not finish in 10 minutes";
  std::string text = vela.messages.empty() ? vela.output : vela.messages;
  text.resize(text.find_last_not_of("\n ") + 1);
  return text.empty() ? fmt::format("it ended with status {}", vela.status)
                      : text.substr(text.rfind('\n') + 1);
}

void add_flag(std::vector<std::string>& flags, const char* flag, const std::string& value) {
  if (!value.empty()) flags.insert(flags.end(), {flag, value});
}

std::vector<std::string> flags_of(const VelaOptions& options) {
  std::vector<std::string> flags;
  add_flag(flags, "--memory-mode", options.memory_mode);
  add_flag(flags, "--optimise", options.optimise);
  add_flag(flags, "--arena-cache-size",
           options.arena_cache_bytes > 0 ? std::to_string(options.arena_cache_bytes) : "");
  add_flag(flags, "--tensor-allocator", options.allocator);
  return flags;
}

void require_for_vela(const NpuModel& model, const VelaSetup& setup) {
  if (std::ranges::count(ethos_accelerators(), setup.accelerator) == 0)
    throw InputError("--target {}: there is no such Ethos-U; choose from {}", setup.accelerator,
                     fmt::join(ethos_accelerators(), ", "));
  if (!setup.config_file.empty() && (setup.system_config.empty() || setup.memory_mode.empty()))
    throw InputError("--vela-config needs --system-config and --memory-mode, which name its sections");
  if (std::ranges::any_of(model.outline.operators,
                          [](const Outline::Operator& op) { return op.layer.op == kEthosU; }))
    throw InputError("{}: Vela has compiled it already; give the original model", model.file.string());
  if (!model.outline.is_quantized)
    throw InputError(
        "{}: it computes in floats, and Ethos-U only in quantized integers; quantize it to int8, or use "
        "--target cpu",
        model.file.string());
}

}  // namespace

std::string to_text(const VelaOptions& options) {
  return fmt::to_string(fmt::join(flags_of(options), " "));
}

std::optional<VelaOptions> parse_vela_options(const std::string& text) {
  static const RE2 form(
      R"((?:--memory-mode (\w\S*) ?)?(?:--optimise (\w+) ?)?(?:--arena-cache-size (\d{1,15}) ?)?(?:--tensor-allocator (\w+))?)");
  VelaOptions options;
  std::string bytes;
  if (!RE2::FullMatch(text, form, &options.memory_mode, &options.optimise, &bytes, &options.allocator))
    return std::nullopt;
  if (!bytes.empty()) options.arena_cache_bytes = std::stoll(bytes);
  return options;
}

Vela::Vela(VelaSetup setup, const NpuModel& model) : setup_(std::move(setup)), model_(model) {
  require_for_vela(model, setup_);
  setup_.program = program_named(setup_.program);
  // Any other name is one of the files that Vela ships, such as Arm/vela.ini.
  if (fs::exists(setup_.config_file)) setup_.config_file = fs::absolute(setup_.config_file);

  const Finished asked = run_vela(WorkFolder(), setup_, {"--version"});
  if (asked.status != 0 || !RE2::PartialMatch(asked.output, R"((\d+\.\d+\S*))", &version_)) {
    throw InputError(
        "Ethos-U needs Arm's compiler, Vela, which cannot be run ({}); install it with `pip install "
        "ethos-u-vela`, or name it with --vela",
        cause_of(asked));
  }
  defaults_ = compile({});
  if (!defaults_.error.empty())
    throw InputError("{}: Vela {} refuses it or its flags: {}", model.file.string(), version_,
                     defaults_.error);
}

std::vector<std::string> Vela::flags_for(VelaOptions options) const {
  if (!setup_.memory_mode.empty()) options.memory_mode = setup_.memory_mode;
  std::vector<std::string> flags{"--accelerator-config", setup_.accelerator};
  add_flag(flags, "--config", setup_.config_file);
  add_flag(flags, "--system-config", setup_.system_config);
  std::ranges::copy(flags_of(options), std::back_inserter(flags));
  return flags;
}

VelaResult Vela::compile(const VelaOptions& options) const {
  const WorkFolder folder;
  folder.write("model.tflite", model_.bytes);
  std::vector<std::string> flags = flags_for(options);
  flags.insert(flags.end(), {"--enable-debug-db", "--output-dir", ".", "model.tflite"});
  const Finished vela = run_vela(folder, setup_, flags);
  if (vela.status != 0) return {.error = cause_of(vela)};

  VelaReport report{.printed = vela.output};
  for (const fs::directory_entry& entry : fs::directory_iterator(folder.path())) {
    const std::string name = entry.path().filename();
    if (name.starts_with("model_summary")) report.summary = folder.read(name);
    if (name == "model_debug.xml") report.database = folder.read(name);
    if (name == "model_vela.tflite") report.deployable = folder.read(name);
  }
  return read_vela_report(std::move(report), model_.outline);
}

}  // namespace hone
