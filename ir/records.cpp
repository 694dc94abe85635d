#include "ir/records.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "support/error.h"
#include "support/hash.h"

namespace hone {
namespace {

constexpr std::array<std::string_view, 8> kStatuses{"ok",          "build_failed", "build_timed_out",
                                                    "crashed",     "timed_out",    "wrong_output",
                                                    "device_lost", "refused"};

}  // namespace

std::string identity_of(const Device& device) {
  // Those that the first release could detect. To hash one more would orphan every record that users have
  // stored for a CPU that has it; and a setting's target already tells whose code uses it.
  constexpr auto kIdentifying =
      std::to_array<std::string_view>({"android", "avx2", "avx512", "dot", "neon", "neon32", "sse4", "vnni"});
  std::vector<std::string_view> features;
  std::ranges::copy_if(kIdentifying, std::back_inserter(features),
                       [&](std::string_view each) { return std::ranges::count(device.features, each) > 0; });
  return to_string(hash_of(fmt::format("{}\n{}{}", device.cpu_model, fmt::join(features, ","),
                                       basis_of(device) == "measured" ? "" : "\n" + basis_of(device))));
}

std::string basis_of(const Device& device) {
  return device.is_estimated ? "estimated" : (device.is_emulated ? "emulated" : "measured");
}

std::string describe(const Setting& setting) {
  if (!setting.accelerator.empty())
    return fmt::format("{}, {}, {}", setting.device.name, setting.target, setting.accelerator);
  return fmt::format("{}, {}, {} thread{}", setting.device.name, setting.target, setting.threads,
                     setting.threads == 1 ? "" : "s");
}

std::string_view to_text(Status status) {
  return kStatuses.at(static_cast<size_t>(status));
}

Status parse_status(std::string_view text) {
  const auto* found = std::ranges::find(kStatuses, text);
  if (found == kStatuses.end())
    throw InputError("the log holds the unknown status '{}'; it is damaged", text);
  return static_cast<Status>(found - kStatuses.begin());
}

}  // namespace hone
