#pragma once

#include "rpc/protocol.h"

namespace hone {

PythonResult run_python(const RunPython& request);

}  // namespace hone
