#pragma once

#include <filesystem>

#include "frontend/model_file.h"
#include "frontend/operator_table.h"

namespace hone {

constexpr int kNewestOnnxOpset = 29;

// `folder` is the model's own, for external data. Throws InputError; the caller adds the file's name.
Graph import_onnx(std::string bytes, const std::filesystem::path& folder, const ImportOptions& options);

std::vector<OperatorInfo> onnx_operators();

}  // namespace hone
