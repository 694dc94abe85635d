// Splits tuning among machines that share nothing but the input.
#pragma once

#include <vector>

#include "ir/task.h"
#include "requests/tuning.h"

namespace hone {

// Keeps the shard's tasks. The shards have about equal expected costs, equal tasks stay together, and nothing
// but the tasks decides: so every machine comes to the same split.
void keep_shard(std::vector<ListedTask>& tasks, Shard shard);

}  // namespace hone
