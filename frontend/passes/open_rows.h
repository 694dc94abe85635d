// Makes a step's time follow the size that a run has, and not its capacity. One kernel is made for a few rows
// of the open dimension, and a loop runs it for as many as are in use. So there is one copy of the weights,
// whatever the sizes.
#pragma once

#include <optional>

#include "ir/graph.h"

namespace hone {

// Has the counts that such loops need reach memory. Run it before the tasks are chosen.
void keep_counts_of_rows(Graph& graph);

struct RowLoop {
  Task task;         // For one turn.
  int count = 0;     // Its position in the graph.
  int64_t rows = 0;  // Of a turn. The last one moves back to end with the capacity.
  int64_t capacity = 0;
  Shape row_bytes;  // For each input and output: the distance between rows, or 0 if all turns take it whole.
};

// `task` computes the node `last`. Gives nothing unless it is worth a loop, and each row of its result
// follows from the same row of its operands alone.
std::optional<RowLoop> row_loop_for(const Task& task, const Graph& graph, int last);

}  // namespace hone
