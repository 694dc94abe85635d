// A device as the log stores it. Private to db.
#pragma once

#include <nlohmann/json.hpp>

#include "ir/records.h"

namespace hone {

// Leaves out the name, which has its own column, and the probed GPU and memory, which a log does not keep.
nlohmann::json description_of(const Device& device);

// The inverse, which gives a device without a name. Throws nlohmann::json::exception.
Device device_described(const nlohmann::json& description);

// For a device that no user has named: "Intel(R) Xeon(R) CPU @ 2.20GHz" gives "intel-xeon-cpu-2.20ghz".
std::string name_from_cpu(const std::string& model);

}  // namespace hone
