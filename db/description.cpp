#include "db/description.h"

#include <cctype>

namespace hone {

nlohmann::json description_of(const Device& device) {
  return {{"cpu_model", device.cpu_model},
          {"features", device.features},
          {"cores", device.cores},
          {"l1_bytes", device.l1_bytes},
          {"l2_bytes", device.l2_bytes},
          {"emulated", device.is_emulated},
          {"estimated", device.is_estimated},
          {"system", device.system},
          {"clusters", device.clusters},
          {"opencl_devices", device.opencl_devices},
          {"usual_threads", device.usual_threads}};
}

Device device_described(const nlohmann::json& description) {
  return {.cpu_model = description.at("cpu_model"),
          .features = description.at("features"),
          .cores = description.at("cores"),
          .l1_bytes = description.at("l1_bytes"),
          .l2_bytes = description.at("l2_bytes"),
          .is_emulated = description.at("emulated"),
          .system = description.at("system"),
          .clusters = description.at("clusters"),
          .opencl_devices = description.at("opencl_devices"),
          .is_estimated = description.at("estimated"),
          .usual_threads = description.value("usual_threads", 0)};
}

std::string name_from_cpu(const std::string& model) {
  std::string name;
  bool in_brackets = false;
  for (const unsigned char c : model) {
    in_brackets = c == '(' || (in_brackets && c != ')');
    if (in_brackets || c == ')') continue;
    if (std::isalnum(c) != 0 || c == '.') {
      name += static_cast<char>(std::tolower(c));
    } else if (!name.empty() && !name.ends_with('-')) {
      name += '-';
    }
  }
  return name.substr(0, name.find_last_not_of('-') + 1);
}

}  // namespace hone
