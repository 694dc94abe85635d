// The user's choices on what a model takes, gives and keeps. Fields are named after the flags of
// docs/commands.md.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/arithmetic.h"

namespace hone {

struct ModelFlags {
  std::map<std::string, Interval> dims;                     // A range of one size fixes the dimension.
  std::map<std::string, int64_t> capacities;                // By node.
  std::vector<std::pair<std::string, std::string>> states;  // Patterns: the outputs', then the inputs'.
  std::vector<std::string> from;
  std::vector<std::string> to;

  bool operator==(const ModelFlags&) const = default;
};

// The names and numbers in a dimension's name, which may be a sum such as "past + sequence".
std::vector<std::string> terms_of_dim(std::string_view name);

}  // namespace hone
