// Times a compiled model or task list, task by task.
#pragma once

#include "requests/library.h"

namespace hone {

struct Latency {
  double min_ms = 0;
  double median_ms = 0;
};

struct BenchedTask {
  int index = 0;
  std::string name;
  int64_t weight = 1;
  Latency latency;  // Of one use; for a model, within a whole run.
};

struct BenchResult {
  Setting setting;  // With the peak rates of this run.
  std::vector<BenchedTask> tasks;
  Latency by_weight;
  std::optional<Latency> model;
};

BenchResult bench(const LibraryChoice& library, const Listener& listener = {});

}  // namespace hone
