// Running a script with the device's own Python.
#pragma once

#include "rpc/protocol.h"

namespace hone {

// Waits for the script to end. A script that fails, or an interpreter that is missing, is a result; only a
// lack of memory or processes throws std::runtime_error.
PythonResult run_python(const RunPython& request);

}  // namespace hone
