#include "tuner/search/shard.h"

#include <algorithm>
#include <map>
#include <set>

#include "ir/text/printer.h"
#include "ir/work.h"

namespace hone {
namespace {

// The search gives each task time by its share of the whole, and some time however small it is.
constexpr double kFlopsPerByte = 4;
constexpr double kEvenShare = 0.25;

std::map<std::string, double> expected_costs(const std::vector<ListedTask>& tasks) {
  std::map<std::string, double> costs;
  double total = 0;
  for (const ListedTask& listed : tasks) {
    if (!listed.task) continue;
    const double cost = static_cast<double>(listed.weight) *
                        std::max(static_cast<double>(flops_of(*listed.task)),
                                 kFlopsPerByte * static_cast<double>(compulsory_bytes(*listed.task)));
    costs[task_key(*listed.task)] += cost;
    total += cost;
  }
  for (auto& [key, cost] : costs) cost += kEvenShare * total / static_cast<double>(costs.size());
  return costs;
}

}  // namespace

void keep_shard(std::vector<ListedTask>& tasks, Shard shard) {
  std::multimap<double, std::string, std::greater<>> dearest_first;
  for (const auto& [key, cost] : expected_costs(tasks)) dearest_first.emplace(cost, key);
  std::set<std::pair<double, int>> loads;
  for (int number = 1; number <= shard.count; ++number) loads.emplace(0, number);

  std::set<std::string> kept;
  for (const auto& [cost, key] : dearest_first) {
    const auto [load, number] = loads.extract(loads.begin()).value();
    loads.emplace(load + cost, number);
    if (number == shard.number) kept.insert(key);
  }
  std::erase_if(tasks, [&](const ListedTask& listed) {
    return !listed.task || !kept.contains(task_key(*listed.task));
  });
}

}  // namespace hone
