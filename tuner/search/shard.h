// Splits tuning among machines that share nothing but the input.
#pragma once

#include <string_view>
#include <vector>

#include "ir/task.h"

namespace hone {

struct Shard {
  int number = 1;  // From 1.
  int count = 1;
};

// "2/8". Throws InputError.
Shard parse_shard(std::string_view text);

// Keeps the shard's tasks. The shards have about equal expected costs, equal tasks stay together, and nothing
// but the tasks decides: so every machine comes to the same split.
void keep_shard(std::vector<ListedTask>& tasks, Shard shard);

}  // namespace hone
