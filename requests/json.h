// The JSON that a command's output and a compiled folder's manifest have in common. Its fields are released.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "requests/npu.h"

namespace hone {

using Json = nlohmann::ordered_json;

// Names may come from anywhere, so bytes that are not UTF-8 are replaced.
std::string to_text(const Json& json);

Json to_json(const Tensor& tensor);
Json tensors_as_json(const Task& task, const std::vector<int>& positions);
Json to_json(const std::vector<Layer>& layers);

// Its target, and what its maker's tools say of it.
Json facts_as_json(const NpuBuild& build);
Json signature_as_json(const NpuBuild& build);

}  // namespace hone
