#include "tuner/lookup/lookup.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "ir/text/printer.h"
#include "ir/work.h"
#include "support/error.h"

namespace hone {
namespace {

std::optional<Setting> only_fit(const Log& log, std::vector<Setting> settings,
                                const std::vector<ListedTask>& tasks, const std::optional<Device>& device,
                                const TargetChoice& target, std::string_view device_flag) {
  std::erase_if(settings, [&](const Setting& setting) {
    const auto has_record = [&](const ListedTask& listed) {
      return listed.task && log.best(task_key(*listed.task), setting);
    };
    return is_npu_target(setting.target) || (device && identity_of(*device) != identity_of(setting.device)) ||
           (target.isa && target.isa->name != setting.target) ||
           (target.unit != Unit::Any &&
            (target.unit == Unit::Gpu) != isa_named(setting.target).arch->launches_grids) ||
           (!device && target.board != nullptr && !may_be(setting.device, *target.board)) ||
           setting.accelerator.find(target.gpu) == std::string::npos ||
           (target.threads && *target.threads != setting.threads) || std::ranges::none_of(tasks, has_record);
  });
  // One GPU's whole name may be a part of another's.
  if (!target.gpu.empty() && std::ranges::count(settings, target.gpu, &Setting::accelerator) > 0)
    std::erase_if(settings, [&](const Setting& setting) { return setting.accelerator != target.gpu; });
  if (settings.size() <= 1) return settings.empty() ? std::nullopt : std::optional(settings[0]);
  std::string choices;
  for (const Setting& setting : settings) {
    choices += fmt::format("\n  {} {} --target {} {}", device_flag, setting.device.name, setting.target,
                           setting.accelerator.empty() ? fmt::format("--threads {}", setting.threads)
                                                       : fmt::format("--gpu '{}'", setting.accelerator));
  }
  throw InputError("the log has records of these tasks for several settings; choose one:{}", choices);
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream >> std::ws, line);) lines.push_back(line);
  return lines;
}

std::string without_digits(std::string text) {
  std::erase_if(text, [](char c) { return c >= '0' && c <= '9'; });
  return text;
}

// Lines that differ only in their numbers are nearer than lines that differ in form.
size_t distance_between(const std::vector<std::string>& a, const std::vector<std::string>& b) {
  constexpr size_t kOtherForm = 10;
  size_t distance = kOtherForm * (std::max(a.size(), b.size()) - std::min(a.size(), b.size()));
  for (size_t k = 0; k < std::min(a.size(), b.size()); ++k) {
    if (a[k] != b[k]) distance += without_digits(a[k]) == without_digits(b[k]) ? 1 : kOtherForm;
  }
  return distance;
}

// The former tasks that computed some of its layers, those with the most of them and the most work first. A
// copy has no layers, and may follow from any change.
std::vector<const Task*> predecessors_of(const ListedTask& listed, std::span<const ListedTask> former) {
  std::set<int> own;
  for (const Layer& layer : listed.layers) own.insert(layer.number);
  std::multimap<std::pair<int64_t, int64_t>, const Task*, std::greater<>> ranked;
  for (const ListedTask& each : former) {
    const int64_t shared =
        std::ranges::count_if(each.layers, [&](const Layer& layer) { return own.contains(layer.number); });
    if (shared > 0 || own.empty())
      ranked.emplace(std::pair(shared, flops_of(each.task.value())), &each.task.value());
  }
  std::vector<const Task*> tasks;
  for (const auto& [rank, task] : ranked) tasks.push_back(task);
  return tasks;
}

}  // namespace

Device device_named(const std::vector<Setting>& settings, const std::string& name) {
  std::set<std::string> names;
  for (const Setting& setting : settings) {
    if (setting.device.name == name) return setting.device;
    names.insert(setting.device.name);
  }
  throw InputError("the log has no device named '{}'; it has: {}", name,
                   names.empty() ? "none" : fmt::to_string(fmt::join(names, ", ")));
}

ChosenSetting choose_setting(const Log& log, const std::vector<ListedTask>& tasks, const RecordChoice& choice,
                             const std::function<Device()>& probe) {
  const std::vector<Setting> settings = log.settings();
  const auto probed = [&] {
    Device device = probe();
    if (!device.name.empty()) return device;
    const auto known = std::ranges::find(settings, identity_of(device),
                                         [](const Setting& each) { return identity_of(each.device); });
    device.name =
        known == settings.end() ? (is_address(choice.device) ? choice.device : "local") : known->device.name;
    return device;
  };
  std::optional<Device> device;
  if (!choice.device.empty())
    device = is_address(choice.device) ? probed() : device_named(settings, choice.device);

  if (choice.records_from.empty()) {
    const std::optional<Setting> found = only_fit(log, settings, tasks, device, choice.target, "--device");
    const Setting setting = found ? *found : setting_for(device ? *device : probed(), choice.target);
    return {setting, setting};
  }
  const Device source = device_named(settings, choice.records_from);
  const Setting lent = only_fit(log, settings, tasks, source, choice.target, "--records-from")
                           .value_or(setting_for(source, choice.target));
  const Device destination = device ? *device : probed();
  const Isa isa = isa_named(lent.target);
  if (isa.arch->launches_grids) return {setting_for(destination, {.isa = isa, .unit = Unit::Gpu}), lent};
  const bool runs_the_same = can_run(isa, destination.features);
  return {setting_for(destination, {runs_the_same ? isa : choice.target.isa, lent.threads}), lent};
}

Setting continued_setting(const Log& log, Setting setting, const TargetChoice& choice) {
  std::vector<Setting> logged = log.settings();
  std::erase_if(logged,
                [&](const Setting& each) { return identity_of(each.device) != identity_of(setting.device); });
  const auto is_same = [&](const Setting& each) {
    return std::tie(each.target, each.threads, each.accelerator) ==
           std::tie(setting.target, setting.threads, setting.accelerator);
  };
  const auto is_former = [&](const Setting& each) {
    if (choice.unit != Unit::Gpu)
      return each.target == setting.target && each.threads == choice.threads.value_or(setting.device.cores);
    const bool is_same_gpu =
        !each.accelerator.empty() && (setting.accelerator + " ").starts_with(each.accelerator + " ");
    return is_same_gpu &&
           (each.target == setting.target || (!choice.isa && each.target == gpu_profile_for("").name));
  };
  const auto former = std::ranges::find_if(logged, is_former);
  if (former != logged.end() && std::ranges::none_of(logged, is_same))
    std::tie(setting.target, setting.threads, setting.accelerator) =
        std::tie(former->target, former->threads, former->accelerator);
  return setting;
}

Lookup RecordFinder::record_of(const Task& task) const {
  const std::string key = task_key(task);
  Lookup found{log_.best(key, setting_)};
  for (const auto& [status, count] : log_.trial_counts(key, setting_)) found.trials += count;
  return found;
}

Lookup RecordFinder::find(const ListedTask& listed) {
  if (Lookup own = record_of(listed.task.value()); own.best) return own;
  for (const Task* former : predecessors_of(listed, former_)) {
    Lookup carried = record_of(*former);
    carried.former = former;
    if (carried.best) return carried;
  }
  return {.miss = explain_miss(*listed.task)};
}

std::string RecordFinder::explain_miss(const Task& task) {
  for (const Setting& other : log_.settings()) {
    if (log_.best(task_key(task), other))
      return fmt::format("it has records for {}, but none for {}", describe(other), describe(setting_));
  }
  if (!subjects_) subjects_ = log_.subjects(setting_);
  if (subjects_->empty()) return fmt::format("the log has no records for {}", describe(setting_));

  const std::vector<std::string> wanted = lines_of(canonical_text(task));
  const Subject& nearest = *std::ranges::min_element(
      *subjects_, {}, [&](const Subject& each) { return distance_between(wanted, lines_of(each.text)); });
  const std::vector<std::string> logged = lines_of(nearest.text);
  const auto [ours, theirs] = std::ranges::mismatch(wanted, logged);
  if (ours == wanted.end() || theirs == logged.end()) return "it is not in the log";
  return fmt::format("it is not in the log; the nearest is '{}', which has `{}` where this has `{}`",
                     nearest.name, *theirs, *ours);
}

}  // namespace hone
