// A TFLite file, as an NPU's tools take it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "frontend/tflite/outline.h"
#include "ir/offloads.h"

namespace hone {

struct NpuModel {
  std::filesystem::path file;
  std::string bytes;
  Outline outline;
};

// Throws InputError for any other kind of file.
NpuModel read_npu_model(const std::filesystem::path& file);

// `is_on_npu` has an entry for each operator.
Crossings crossings_in(const Outline& outline, const std::vector<bool>& is_on_npu);

}  // namespace hone
