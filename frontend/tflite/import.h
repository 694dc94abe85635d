#pragma once

#include "frontend/model_file.h"
#include "frontend/operator_table.h"

namespace hone {

// Throws InputError; the caller adds the file's name. `bytes` must be aligned as a string's own are.
Graph import_tflite(std::string_view bytes, const ImportOptions& options);

std::vector<OperatorInfo> tflite_operators();

}  // namespace hone
