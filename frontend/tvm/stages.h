// Parses the statements of one dumped task into tensor expressions.
#pragma once

#include <string>
#include <vector>

#include "frontend/tvm/dump.h"
#include "ir/task.h"

namespace hone {

// Marks an extent that the dump does not print.
constexpr int64_t kUnknownExtent = 0;

// One tensor for each statement, with unique names and roles, and with every extent of a stage unknown.
// Adds what it had to infer to `notes`. Throws SyntaxError or Unrecoverable.
Task parse_tvm_statements(const std::vector<DumpLine>& statements, std::vector<std::string>& notes);

}  // namespace hone
