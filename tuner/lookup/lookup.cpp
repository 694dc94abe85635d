#include "tuner/lookup/lookup.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "ir/targets/target.h"
#include "ir/text/printer.h"
#include "ir/work.h"
#include "support/error.h"

namespace hone {
namespace {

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

Lookup RecordFinder::record_of(const Task& task) const {
  const std::string key = task_key(task);
  Lookup found{log_.best(key, setting_)};
  found.is_stale = found.best && found.best->generator != generator_of(setting_.target);
  for (const auto& [status, count] : log_.trial_counts(key, setting_)) found.trials += count;
  return found;
}

Lookup RecordFinder::find(const ListedTask& listed) {
  if (Lookup own = record_of(listed.task.value()); own.best) return own;
  for (const Task* former : predecessors_of(listed, former_)) {
    Lookup carried = record_of(*former);
    if (!carried.best) continue;
    carried.former = *former;
    return carried;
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
