// The `hone` command: its flags, and how results and errors are printed.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <span>

#include "ir/error.h"
#include "rpc/child.h"
#include "tools/cli/commands.h"
#include "tools/cli/format.h"
#include "tuner/worker.h"

namespace hone {
namespace {

constexpr int kMostThreads = 1024;
constexpr int kMostDevices = 64;
constexpr const char* kAddresses = "local, grpc://HOST:PORT, ssh://USER@HOST or adb://SERIAL";

using Command = Result (*)(const Options&);

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "hone " HONE_VERSION);
    app_.require_subcommand(1);
    declare_tasks();
    declare_tune();
    declare_compile();
    declare_run_and_bench();
    declare_validate();
    CLI::App& devices = add(app_, "devices", "Describe devices, and measure their peak rates", list_devices,
                            "hone devices --device ssh://pi@board");
    add_device(devices, kAddresses, kMostDevices);
    add_target(devices);
    devices.add_option("--log", options_.log, "List the devices that a log knows")->type_name("DB");
    add(app_, "operators", "List the operators of ONNX and TFLite that Hone takes", list_operators,
        "hone operators");
    CLI::App* log = app_.add_subcommand("log", "Work with tuning logs")->require_subcommand(1);
    add(*log, "show", "Summarise a log by device and task", show_log, "hone log show t.db")
        .add_option("DB", options_.input, "The log")
        ->required();
  }

  // Gives an exit status at once for --help and --version.
  std::optional<int> parse(std::span<char*> arguments) {
    options_.json = std::ranges::count(arguments, std::string_view("--json")) > 0;
    try {
      app_.parse(static_cast<int>(arguments.size()), arguments.data());
    } catch (const CLI::Success& request) {
      return app_.exit(request);
    } catch (const CLI::ParseError& error) {
      throw InputError("{}; see --help", error.what());
    }
    return std::nullopt;
  }

  Result run() const { return command_(options_); }
  bool wants_json() const { return options_.json; }

 private:
  CLI::App& add(CLI::App& parent, const std::string& name, const std::string& purpose, Command command,
                const std::string& example) {
    CLI::App* added = parent.add_subcommand(name, purpose)->footer("Example: " + example);
    added->callback([this, command] { command_ = command; });
    added->add_flag("--json")->description("Print one JSON object");
    return *added;
  }

  void add_source(CLI::App& command) {
    command
        .add_option("INPUT", options_.input,
                    "An .onnx or .tflite model, or a task list: Hone's own, or what TVM printed")
        ->required();
    command
        .add_option("--shape", options_.shapes,
                    "The shape of an input that a model leaves open; once for each")
        ->type_name("NAME=1x3x224x224")
        ->allow_extra_args(false);
  }

  void add_folder(CLI::App& command) {
    command.add_option("DIR", options_.folder, "A folder that `hone compile` wrote")->required();
    add_device(command, kAddresses, 1);
    add_selection(command);
  }

  void add_cache(CLI::App& command) {
    command
        .add_option("--cache", options_.cache,
                    "Where built kernels are kept; by default hone/ in the user's cache folder")
        ->type_name("DIR")
        ->envname("HONE_CACHE");
    command.add_flag("--no-cache", options_.no_cache, "Neither read nor fill the cache");
  }

  void add_selection(CLI::App& command) {
    command.add_option("--task", options_.tasks, "Only these tasks, counted from 1: 3, or 1,4, or 2-5")
        ->type_name("K");
    command.add_option("--threads", options_.threads, "Threads that the kernels use")
        ->check(CLI::Range(1, kMostThreads));
  }

  void add_device(CLI::App& command, const std::string& meaning, int most) {
    command.add_option("--device", options_.devices, meaning)->expected(1, most)->allow_extra_args(false);
    command.add_option(
        "--cores", options_.cores,
        "Where threads run: big, little or a list such as 4-7; by default the fastest cluster");
    command.add_option("--gpu", options_.gpu, "A part of an OpenCL device's name; by default the first GPU");
    command.add_option("--credentials", options_.credentials, "For a hone-agent with TLS: its client.pem")
        ->type_name("FILE")
        ->envname("HONE_CREDENTIALS");
  }

  void add_target(CLI::App& command) {
    command.add_option(
        "--target", options_.target,
        "cpu or opencl (the device's best); x86-64-{vnni,avx512,avx2,sse4}, arm64[-dot][-android],  "
        "armv7[-android]; a GPU such as mali-g52; or TVM's string");
  }

  void add_task_list(CLI::App& command) {
    add_source(command);
    add_selection(command);
    add_target(command);
    command
        .add_option("--sram", options_.sram_bytes,
                    "Fuse layers, and keep what lies between them within this many bytes")
        ->transform(CLI::AsSizeValue(false))
        ->check(CLI::Range(int64_t{1}, int64_t{1} << 40))
        ->type_name("BYTES");
    command
        .add_option("--precision", options_.precision,
                    "On a GPU: fp16 stores halves, and fp16_math also sums in them")
        ->check(CLI::IsMember({"fp32", "fp16", "fp16_math"}));
  }

  void add_launch_limit(CLI::App& command) {
    command
        .add_option("--max-launch-ms", options_.max_launch_ms,
                    "The longest that one GPU launch may take; 250 on a Mali, and 0 is no limit")
        ->check(CLI::Range(0.0, 1e9));
  }

  void add_records(CLI::App& command) {
    add_task_list(command);
    add_device(command, "Whom it is for: a name in the log, or an address", 1);
    command.add_option("--log", options_.log, "A log that `hone tune` wrote")->type_name("DB");
    command.add_option("--records-from", options_.records_from,
                       "Borrow the records of another device in the log");
  }

  void declare_tasks() {
    add_records(add(app_, "tasks", "List tasks, with their times if a log is given", list_tasks,
                    "hone tasks ops.hone --task 2 --log t.db"));
  }

  void declare_tune() {
    CLI::App& tune = add(app_, "tune", "Search for the fastest kernels and log every trial", tune_tasks,
                         "hone tune ops.hone --log t.db --time 90s");
    add_task_list(tune);
    add_device(tune, fmt::format("{}; repeat it for equal devices", kAddresses), kMostDevices);
    tune.add_option("--patience", options_.patience, "How long to wait for a device that is away")
        ->capture_default_str();
    add_cache(tune);
    add_launch_limit(tune);
    tune.add_option("--log", options_.log, "The log to add to; made if missing")->type_name("DB")->required();
    tune.add_option("--time", options_.time,
                    "A limit for this run, such as 90s or 10m; 5m if there is no other");
    tune.add_option("--trials", options_.trials,
                    "A limit for this run; 0 only times the defaults and the log's best")
        ->check(CLI::Range(0, INT32_MAX));
    tune.add_option("--seed", options_.seed, "Seeds the search");
    tune.add_option("--device-name", options_.device_name, "The device's label in the log");
    tune.add_option("--ranker", options_.ranker, "What picks candidates; the others are for comparison")
        ->check(CLI::IsMember({"model", "prior", "random"}))
        ->capture_default_str();
  }

  void declare_compile() {
    CLI::App& compile = add(app_, "compile", "Build a library with a C header", compile_tasks,
                            "hone compile ops.hone --log t.db -o out");
    add_records(compile);
    compile.add_option("-o,--output", options_.output, "The folder to write")->type_name("DIR")->required();
    compile.add_option("--name", options_.prefix,
                       "The prefix of its files and symbols; model or kernels by default");
    compile.add_flag("--freestanding", options_.freestanding,
                     "One thread and a static arena; needs no C library");
    add_cache(compile);
    add_launch_limit(compile);
    compile.add_option(
        "--host", options_.host,
        "For OpenCL: the CPU that calls the library, such as arm64-android; by default the device's");
    compile.add_flag("--emit", options_.emit,
                     "Also write the OpenCL source or each kernel's assembly, for reading");
    compile.add_flag("--naive", options_.naive, "One output at a time in scalar code, to compare against");
    compile.add_flag("--require-tuned", options_.require_tuned, "Fail if a task has no record");
  }

  void declare_run_and_bench() {
    CLI::App& run = add(app_, "run", "Run a compiled model or task on .npy files", run_task,
                        "hone run out --task 1 x.npy w=w.npy -o results");
    CLI::App& bench =
        add(app_, "bench", "Time a compiled model or task list, task by task", bench_tasks, "hone bench out");
    add_folder(run);
    add_folder(bench);
    run.add_flag("--layers", options_.layers, "Also write a model's inner tensors, into OUTDIR/layers");
    run.add_option("FILES", options_.tensors,
                   "[NAME=]a.npy for each input, constants too, in declared order");
    run.add_option("-o,--output", options_.output, "The folder for 0.npy, 1.npy, ...")
        ->type_name("OUTDIR")
        ->required();
  }

  void declare_validate() {
    CLI::App& validate =
        add(app_, "validate", "Compare a compiled library with the evaluator or with expected outputs",
            validate_library, "hone validate out model.onnx --inputs x.npy");
    add_folder(validate);
    add_source(validate);
    validate.add_option("--inputs", options_.tensors,
                        "[NAME=]a.npy for each input; without them, seeded values");
    validate.add_option("--expected", options_.expected, "[NAME=]a.npy for each output");
    validate.add_option("--seed", options_.seed, "Seeds the inputs");
    validate.add_flag("--layers", options_.layers,
                      "Also compare each inner tensor of a model with the evaluator");
  }

  CLI::App app_{"Hone finds the fastest correct kernels for a device, and remembers them.", "hone"};
  Options options_;
  Command command_ = nullptr;
};

int run_command(std::span<char*> arguments) {
  CommandLine line;
  Result result;
  try {
    if (const std::optional<int> status = line.parse(arguments)) return *status;
    result = line.run();
  } catch (const InputError& error) {
    result = {.error = error.what(), .exit_status = kExitBadInput};
  } catch (const ChildLost& lost) {
    result = {.error = fmt::format("the runner was lost: {}", lost.what()), .exit_status = kExitFailed};
  } catch (const std::exception& error) {
    result = {.error = error.what(), .exit_status = kExitFailed};
  }
  if (!result.error.empty()) result.json["error"] = result.error;
  const std::string output = line.wants_json() ? to_text(result.json) : printable(result.text);
  const bool is_written = std::fputs(output.c_str(), stdout) >= 0 && std::fflush(stdout) == 0;
  if (!result.error.empty()) fmt::print(stderr, "hone: {}\n", printable(result.error));
  return is_written ? result.exit_status : kExitFailed;
}

}  // namespace
}  // namespace hone

int main(int argc, char** argv) try {
  if (argc == 2 && std::string_view(argv[1]) == "build-worker") {
    hone::serve_builds();
    return 0;
  }
  return hone::run_command({argv, static_cast<size_t>(argc)});
} catch (const std::exception& error) {
  std::fprintf(stderr, "hone: %s\n", error.what());
  return hone::kExitFailed;
}
