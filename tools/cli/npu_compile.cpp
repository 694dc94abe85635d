// hone tasks and hone compile, for an NPU
#include <fmt/format.h>

#include <algorithm>

#include "codegen/library/library.h"
#include "support/output.h"
#include "tools/cli/format.h"
#include "tools/cli/manifest.h"
#include "tools/cli/npu.h"
#include "tools/cli/offloads.h"
#include "tuner/delegate_search.h"
#include "tuner/ethos_search.h"

namespace hone {
namespace {

struct NpuBuild {
  std::string target;
  std::string file_suffix;
  std::string deployable;
  Offloads offloads;
  bool is_tuned = false;
  double ms = 0;
  Json flops;
  Json facts;  // For the result and the manifest.
  std::string text;
};

template <typename Aspect>
void require_one(const std::vector<Setting>& settings, const Aspect& aspect) {
  if (std::ranges::all_of(settings, [&](const Setting& each) { return aspect(each) == aspect(settings[0]); }))
    return;
  std::string choices;
  for (const Setting& each : settings)
    choices +=
        fmt::format("\n  --device {} --target {} --threads {}", each.device.name, each.target, each.threads);
  throw InputError("the log has records of this model for several settings; choose one:{}", choices);
}

// Records of another description of the board are never passed over in silence.
void keep_same_system(std::vector<Setting>& settings, const Vela& vela) {
  const std::string system = describe_system(vela);
  const std::vector<Setting> all = settings;
  std::erase_if(settings, [&](const Setting& each) { return each.accelerator != system; });
  if (settings.empty() && !all.empty()) {
    throw InputError(
        "the log has records of this model for {}, and none for {}; pass the --system-config, "
        "--memory-mode and --vela-config that it was tuned with, or leave --log out",
        all[0].accelerator, system);
  }
}

NpuBuild build_with_vela(const Options& options, const std::string& target, const NpuModel& model,
                         const Log* log, std::vector<Setting> settings) {
  const Vela vela = vela_for(options, target, model);
  keep_same_system(settings, vela);
  require_one(settings, [](const Setting& each) { return describe(each) + std::to_string(each.threads); });
  const std::optional<FinalRound> record =
      settings.empty() ? std::nullopt : log->best(subject_of_file(model).key, settings[0]);
  auto [chosen, result, is_tuned] =
      choose_for_ethos(vela, record, record && !settings[0].device.is_estimated, options.sram_bytes);

  const std::vector<std::string> flags = vela.flags_for(chosen);
  NpuBuild build{
      target,    "_vela.tflite", std::move(result.deployable), std::move(result.offloads), is_tuned,
      result.ms, result.flops};
  build.facts = {{"basis", "estimated"},
                 {"vela", vela.version()},
                 {"vela_flags", flags},
                 {"system_config", result.system_config},
                 {"memory_mode", result.memory_mode},
                 {"cycles", result.cycles},
                 {"sram_bytes", result.sram_bytes},
                 {"dram_bytes", result.dram_bytes},
                 {"flash_bytes", result.flash_bytes}};
  build.text = fmt::format(
      "Vela {} with {} options: {}\nEstimated for the NPU alone, on {}: {} cycles, {}.\n"
      "In the memory mode {} it takes {} bytes of SRAM at the peak, {} of DRAM and {} of flash.\n",
      vela.version(), is_tuned ? "the best logged" : "untuned", fmt::join(flags, " "), result.system_config,
      result.cycles, format_ms(result.ms), result.memory_mode, result.sram_bytes, result.dram_bytes,
      result.flash_bytes);
  if (result.memory_mode != vela.defaults().memory_mode)
    build.text +=
        "That is not Vela's default, so the firmware must place the arena and the weights to match; "
        "--memory-mode fixes it.\n";
  return build;
}

// Only the board knows what a delegate takes, so without a record it is asked.
NpuBuild build_for_delegate(const Options& options, const std::string& target, const NpuModel& model,
                            const Log* log, const std::vector<Setting>& settings) {
  require_one(settings, describe);
  const std::string path = delegate_in(target);
  const bool is_tuned = !settings.empty();
  Device device;
  DelegateRecord record;
  if (is_tuned) {
    device = settings[0].device;
    record = delegate_record_in(log->best(subject_of_file(model).key, settings[0]).value());
  } else {
    Board board;
    std::tie(board, device) = board_for(options, path);
    record = tune_delegate(board, model, delegate_candidates(options.delegate_options), nullptr, {}, {}).best;
  }
  NpuBuild build{target,   ".tflite", model.bytes, offloads_to(path, model.outline, record.part_of_operator),
                 is_tuned, record.ms};
  build.facts = {{"basis", basis_of(device)},
                 {"delegate", path},
                 {"delegate_options", record.options},
                 {"first_run_ms", record.first_run_ms}};
  build.text = fmt::format("{} on {}: {} with {} and the options {}, after a first run of {}.\n",
                           format_basis(device), device.cpu_model, format_ms(record.ms), path,
                           Json(record.options).dump(), format_ms(record.first_run_ms));
  return build;
}

NpuBuild build_for_npu(const Options& options, const NpuModel& model, const Log* log) {
  const std::vector<Setting> settings = records_for(options, log, model);
  require_one(settings, [](const Setting& each) { return each.target; });
  if (settings.empty() && options.require_tuned)
    throw Failure(
        "--require-tuned: there is no record of this file for {}, or it has failed since; nothing was "
        "written",
        options.target);
  const std::string target = settings.empty() ? options.target : settings[0].target;
  NpuBuild build = delegate_in(target).empty() ? build_with_vela(options, target, model, log, settings)
                                               : build_for_delegate(options, target, model, log, settings);
  build.facts["target"] = target;
  return build;
}

Json tensors_as_json(const Outline& outline, const std::vector<int64_t>& numbers) {
  Json list = Json::array();
  for (const int64_t number : numbers) {
    const Outline::Tensor& tensor = outline.tensors[number];
    list.push_back({{"name", tensor.name}, {"shape", tensor.shape}, {"dtype", tensor.dtype}});
  }
  return list;
}

Json signature_of(const Outline& outline) {
  return {{"inputs", tensors_as_json(outline, outline.inputs)},
          {"outputs", tensors_as_json(outline, outline.outputs)}};
}

}  // namespace

Result list_for_npu(const Options& options, const Log* log) {
  const NpuModel model = npu_model_for(options);
  const NpuBuild build = build_for_npu(options, model, log);
  const Subject subject = subject_of_file(model);
  Json task{{"index", 1},  {"name", subject.name}, {"key", subject.key},
            {"weight", 1}, {"flops", build.flops}, {"best_ms", if_measured(build.ms)}};
  task.update(signature_of(model.outline));
  Result result{build.facts,
                (options.dump_offloads.empty() ? to_text(build.offloads) + "\n" : "") + build.text};
  result.json["tasks"] = Json::array({task});
  add_offloads(build.offloads, options, result);
  return result;
}

Result compile_for_npu(const Options& options, const Log* log) {
  const std::string prefix = options.prefix.value_or("model");
  validate_prefix(prefix);
  const NpuModel model = npu_model_for(options);
  const NpuBuild build = build_for_npu(options, model, log);
  const std::string name = prefix + build.file_suffix;
  Result result{{{"tuned", build.is_tuned ? 1 : 0},
                 {"untuned", build.is_tuned ? 0 : 1},
                 {"best_ms", if_measured(build.ms)}},
                (options.dump_offloads == "-" ? "" : summary_of(build.offloads)) + build.text};
  result.json.update(build.facts);
  if (options.require_tuned && !build.is_tuned) {
    result.error = "--require-tuned: no record of this file fits the SRAM; nothing was written";
    result.exit_status = kExitFailed;
    return result;
  }
  Json manifest{{"format", kManifestFormat}, {"kind", "npu"}, {"prefix", prefix}, {"model", name}};
  manifest.update(build.facts);
  manifest.update(signature_of(model.outline));
  write_folder(options.output, {{name, build.deployable}, {kManifestName, to_text(manifest)}});
  const std::string file = std::filesystem::path(options.output) / name;
  result.json["file"] = file;
  result.text += fmt::format("Wrote {} for {}.\n", file, build.target);
  add_offloads(build.offloads, options, result);
  return result;
}

}  // namespace hone
