// The operators that an importer knows. docs/operators.md is written from these tables.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "frontend/graph_builder.h"

namespace hone {

// An operator's outputs, in order. Those at the end that nothing uses may be missing.
struct Results {
  Results(Value only) : values{std::move(only)} {}             // NOLINT(google-explicit-constructor)
  Results(std::vector<Value> all) : values(std::move(all)) {}  // NOLINT(google-explicit-constructor)

  std::vector<Value> values;
};

// One row of `hone operators`.
struct OperatorInfo {
  std::string name;
  std::string family;
  std::string limits;  // Where it falls short of its specification.
};

// Maps an operator's name to its lowering, the function that adds its stages to the graph. `Use` is what a
// lowering sees of one use of its operator.
template <typename Use, typename Outputs = Results>
class OperatorTable {
 public:
  using Lowering = std::function<Outputs(Use&)>;

  // The operators that are added from now on are listed under this heading.
  void begin_family(std::string family) { family_ = std::move(family); }

  void add(const std::string& name, Lowering lowering, std::string limits = {}) {
    lowerings_[name] = std::move(lowering);
    infos_.push_back({name, family_, std::move(limits)});
  }

  // Puts a special case before the lowering of an operator that is already in the table. Where `attempt`
  // gives nothing, that lowering runs.
  void try_first(const std::string& name, std::function<std::optional<Value>(Use&)> attempt) {
    lowerings_[name] = [attempt = std::move(attempt), usual = lowerings_.at(name)](Use& call) {
      const std::optional<Value> result = attempt(call);
      return result ? Outputs(*result) : usual(call);
    };
  }

  // Null for an operator that is not supported.
  const Lowering* find(const std::string& name) const {
    const auto found = lowerings_.find(name);
    return found == lowerings_.end() ? nullptr : &found->second;
  }

  const std::vector<OperatorInfo>& infos() const { return infos_; }

 private:
  std::string family_;
  std::map<std::string, Lowering> lowerings_;
  std::vector<OperatorInfo> infos_;
};

}  // namespace hone
