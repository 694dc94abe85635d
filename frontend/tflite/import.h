// The TFLite importer. import.cpp walks the subgraph, the files that call.h lists lower its operators, and
// quantized.h chooses how each is computed on quantized tensors.
#pragma once

#include "frontend/model_file.h"
#include "frontend/operator_table.h"

namespace hone {

// Lowers every operator of the chosen signature's subgraph, or of the first subgraph. Throws InputError; the
// caller adds the file's name. `bytes` must be aligned as a string's own are.
Graph import_tflite(std::string_view bytes, const ImportOptions& options);

// The supported operators, family by family.
std::vector<OperatorInfo> tflite_operators();

}  // namespace hone
