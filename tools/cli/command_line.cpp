#include "tools/cli/command_line.h"

#include <CLI/CLI.hpp>

#include "support/error.h"
#include "tools/cli/completion.h"

namespace hone {
namespace {

constexpr int kMostThreads = 1024;
constexpr int kMostDevices = 64;
constexpr const char* kAddresses = "local, grpc://HOST:PORT, ssh://USER@HOST or adb://SERIAL";

using Command = std::function<Result(const Options&)>;

void add_completions(const CLI::App& command, const std::string& path, Completions& completions) {
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) completions[path].push_back("--" + name);
  }
  for (const CLI::App* below : command.get_subcommands({})) {
    completions[path].push_back(below->get_name());
    add_completions(*below, path + " " + below->get_name(), completions);
  }
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "hone " HONE_VERSION);
    app_.require_subcommand(1)->footer(
        "Example: hone tune model.onnx --log t.db && hone compile model.onnx --log t.db -o out");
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
    CLI::App& doctor =
        add(app_, "doctor", "Try each step of tuning on a device, and say which fails and what to do",
            examine_device, "hone doctor --device adb://R58M12345");
    add_device(doctor, kAddresses, 1);
    add_target(doctor);
    add(app_, "targets", "List the targets and boards that --target takes", list_targets, "hone targets");
    add(app_, "operators", "List the operators of ONNX and TFLite that Hone takes", list_operators,
        "hone operators");
    declare_log();
    CLI::App& report = add(app_, "report", "Write one HTML page about a log, which works offline",
                           write_report, "hone report t.db -o report.html");
    add_log(report);
    report.add_option("-o,--output", options_.output, "The page to write")
        ->type_name("FILE.html")
        ->required();
    add(app_, "completion", "Print a script that completes commands and flags in bash or zsh", {},
        "source <(hone completion)")
        .callback([this] {
          Completions completions;
          add_completions(app_, "hone", completions);
          command_ = [script = completion_script(completions)](const Options&) {
            return Result{{{"script", script}}, script};
          };
        });
  }

  std::function<Result()> parse(std::span<char*> arguments) {
    try {
      app_.parse(static_cast<int>(arguments.size()), arguments.data());
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return {};
    } catch (const CLI::ParseError& error) {
      throw InputError("{}; see --help", error.what());
    }
    return std::bind_front(command_, options_);
  }

 private:
  CLI::App& add(CLI::App& parent, const std::string& name, const std::string& purpose, const Command& command,
                const std::string& example) {
    CLI::App* added = parent.add_subcommand(name, purpose)->footer("Example: " + example);
    added->callback([this, command] { command_ = command; });
    added->add_flag("--json", options_.json, "Print one JSON object");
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
    command
        .add_option("--signature", options_.signature,
                    "Of a TFLite model that has several; by default its first")
        ->type_name("KEY");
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
    command.add_option("--target", options_.target,
                       "cpu or opencl (the device's best); an instruction set, board, GPU or NPU that `hone "
                       "targets` lists; or TVM's string");
  }

  void add_task_list(CLI::App& command) {
    add_source(command);
    add_selection(command);
    add_target(command);
    command
        .add_option(
            "--sram", options_.sram_bytes,
            "Fuse layers, and keep what lies between them within this many bytes; for Ethos-U, its SRAM")
        ->transform(CLI::AsSizeValue(false))
        ->check(CLI::Range(int64_t{1}, int64_t{1} << 40))
        ->type_name("BYTES");
    command
        .add_option("--precision", options_.precision,
                    "On a GPU: fp16 stores halves, and fp16_math also sums in them")
        ->check(CLI::IsMember({"fp32", "fp16", "fp16_math"}));
    add_npu(command);
  }

  void add_npu(CLI::App& command) {
    const auto add_flag = [&](const char* name, auto& value, const char* type, const char* meaning) {
      return command.add_option(name, value, meaning)->type_name(type)->group("NPUs");
    };
    add_flag("--vela", options_.vela.program, "PROGRAM",
             "Arm's compiler; by default Hone's own, or the one on the PATH")
        ->envname("HONE_VELA");
    add_flag("--vela-config", options_.vela.config_file, "FILE.ini", "Describes the board to Vela");
    add_flag("--system-config", options_.vela.system_config, "NAME",
             "The board's clocks and memories, as Vela names them");
    add_flag("--memory-mode", options_.vela.memory_mode, "NAME", "Keep to this memory mode of Vela's");
    add_flag("--delegate", options_.delegate, "PATH",
             "For an Ethos-U board: its delegate, if not libethosu_delegate.so");
    add_flag("--delegate-option", options_.delegate_options, "KEY=VALUE",
             "Repeat a key to try each of its values")
        ->allow_extra_args(false);
    add_flag("--python", options_.python, "PROGRAM", "The device's Python, which has its TFLite interpreter")
        ->capture_default_str();
    add_flag("--delegate-timeout", options_.delegate_timeout, "TIME",
             "For one trial, with the delegate's compiling")
        ->capture_default_str();
    add_flag("--tolerance", options_.tolerance, "SHARE",
             "How far outputs may be from the CPU's, as a share of their range")
        ->check(CLI::Range(0.0, 0.5))
        ->capture_default_str();
  }

  void add_log(CLI::App& command) { command.add_option("DB", options_.input, "The log")->required(); }

  void add_launch_limit(CLI::App& command) {
    command
        .add_option("--max-launch-ms", options_.max_launch_ms,
                    "The longest that one GPU launch may take; 250 on a Mali, and 0 is no limit")
        ->check(CLI::Range(0.0, 1e9));
  }

  void add_records(CLI::App& command) {
    add_task_list(command);
    add_device(command, "Whom it is for: a name in the log, or an address", 1);
    command.add_option("--log", options_.log, "A log that `hone tune` wrote, or an export of one")
        ->type_name("DB");
    command.add_option("--records-from", options_.records_from,
                       "Borrow the records of another device in the log");
    command
        .add_option("--dump-offloads", options_.dump_offloads,
                    "Write where each operator runs, and why: as JSON to FILE.json, or - for the terminal")
        ->type_name("FILE");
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
    tune.add_flag("--retime", options_.retime,
                  "Check and time the best records again, also other devices', without a search");
    tune.add_option("--records-from", options_.records_from,
                    "First try the best records of this device in the log")
        ->type_name("NAME");
    tune.add_option("--shard", options_.shard,
                    "Only the Kth of N parts of about equal cost; `hone log merge` joins their logs")
        ->type_name("K/N");
    tune.add_option("--inputs", options_.tensors,
                    "Real inputs to verify kernels on: [NAME=]a.npy for each, or one .npz");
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
                   "[NAME=]a.npy for each input, constants too, in declared order; or one .npz");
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
    validate.add_option(
        "--inputs", options_.tensors,
        "[NAME=]a.npy for each input, or one .npz; without them, noise, bright and flat values");
    validate.add_option("--expected", options_.expected, "[NAME=]a.npy for each output");
    validate.add_option("--seed", options_.seed, "Seeds the inputs");
    validate.add_flag("--layers", options_.layers,
                      "Also compare each inner tensor of a model with the evaluator");
  }

  void declare_log() {
    CLI::App& log = *app_.add_subcommand("log", "Work with tuning logs")
                         ->require_subcommand(1)
                         ->footer("Example: hone log show t.db");
    CLI::App& show = add(log, "show", "Summarise a log by device and task", show_log,
                         "hone log show t.db --device pi5 --task 3");
    add_log(show);
    show.add_option("--task", options_.tasks,
                    "Only these, in detail: numbers as listed, a name, or a key's first 8 digits");
    show.add_option("--device", options_.device_name, "Only the device of this name");
    show.add_option("--target", options_.target, "Only this target");
    show.add_option("--threads", options_.threads, "Only this number of threads");

    CLI::App& merge = add(log, "merge", "Add logs to one; order and repetition make no difference",
                          merge_logs, "hone log merge all.db a.db b.db");
    merge.add_option("OUT", options_.input, "The log to add to; made if missing")->required();
    merge.add_option("DB", options_.logs, "Logs or exports")->required();

    CLI::App& import =
        add(log, "import", "Add exports to a log", merge_logs, "hone log import t.db best.jsonl");
    import.add_option("DB", options_.input, "The log to add to; made if missing")->required();
    import.add_option("FILE", options_.logs, "Exports, or - for standard input")->required();

    CLI::App& exporting = add(log, "export", "Write a log as JSON Lines, in a stable order", export_log,
                              "hone log export t.db --best-only -o best.jsonl");
    add_log(exporting);
    exporting.add_flag("--best-only,--best", options_.best_only,
                       "Only what compiling needs, which is small enough to commit");
    exporting.add_option("-o,--output", options_.output, "In place of standard output")->type_name("FILE");

    CLI::App& prune = add(log, "prune", "Remove slow trials and old final rounds; the best records stay",
                          prune_log, "hone log prune t.db --keep 8");
    add_log(prune);
    prune
        .add_option("--keep", options_.trials_kept, "The fastest trials to keep of each task in each setting")
        ->check(CLI::Range(0, INT32_MAX))
        ->capture_default_str();
    prune.add_option("--drop-device", options_.dropped_devices, "Also remove all records of this device")
        ->type_name("NAME")
        ->allow_extra_args(false);
    prune.add_flag("--dry-run", options_.dry_run, "Only say what would go");
  }

  CLI::App app_{"Hone finds the fastest correct kernels for a device, and remembers them.", "hone"};
  Options options_;
  Command command_;
};

}  // namespace

std::function<Result()> parse_command_line(std::span<char*> arguments) {
  return CommandLine().parse(arguments);
}

}  // namespace hone
