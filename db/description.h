// A device as the log stores it. Private to db.
#pragma once

#include <nlohmann/json.hpp>

#include "ir/records.h"

namespace hone {

nlohmann::json description_of(const Device& device);

// It has no name. Throws nlohmann::json::exception.
Device device_described(const nlohmann::json& description);

// For a device that no user has named.
std::string name_from_cpu(const std::string& model);

}  // namespace hone
