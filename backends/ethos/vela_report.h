// Reads what Vela wrote.
#pragma once

#include "backends/ethos/vela.h"

namespace hone {

struct VelaReport {
  std::string printed;
  std::string summary;   // A CSV file of one row.
  std::string database;  // From --enable-debug-db.
  std::string deployable;
};

// Throws Failure if it is not in the form that Vela 5 writes.
VelaResult read_vela_report(VelaReport report, const Outline& original);

}  // namespace hone
