// The placement report of `hone tasks` and `hone compile`.
#pragma once

#include "ir/offloads.h"
#include "tools/cli/commands.h"

namespace hone {

// The numbers of operators and of crossings.
std::string summary_of(const Offloads& offloads);

// That, and then every operator.
std::string to_text(const Offloads& offloads);

// Adds the report to the JSON, and writes it where --dump-offloads says.
void add_offloads(const Offloads& offloads, const CompileFlags& flags, Printout& printout);

}  // namespace hone
