#include "ir/records.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "support/error.h"
#include "support/hash.h"

namespace hone {
namespace {

constexpr std::array<std::string_view, 8> kStatuses{"ok",          "build_failed", "build_timed_out",
                                                    "crashed",     "timed_out",    "wrong_output",
                                                    "device_lost", "refused"};
constexpr std::array<std::string_view, 4> kSubjectKinds{"task", "group", "model", "file"};
constexpr std::array<std::string_view, 3> kBases{"measured", "emulated", "estimated"};

template <typename Enum>
Enum parse_word(std::span<const std::string_view> words, std::string_view text, std::string_view what) {
  const auto found = std::ranges::find(words, text);
  if (found == words.end()) throw InputError("the log holds the unknown {} '{}'; it is damaged", what, text);
  return static_cast<Enum>(found - words.begin());
}

}  // namespace

std::vector<std::string> identifying_features(const Device& device) {
  std::vector<std::string> features{"android", "avx2", "avx512", "dot", "neon", "neon32", "sse4", "vnni"};
  std::erase_if(features,
                [&](const std::string& each) { return std::ranges::count(device.features, each) == 0; });
  return features;
}

std::string identity_of(const Device& device) {
  const Basis basis = basis_of(device);
  return to_string(
      hash_of(fmt::format("{}\n{}{}", device.cpu_model, fmt::join(identifying_features(device), ","),
                          basis == Basis::Measured ? "" : fmt::format("\n{}", to_text(basis)))));
}

std::string_view to_text(Basis basis) {
  return kBases.at(static_cast<size_t>(basis));
}

Basis basis_of(const Device& device) {
  return device.is_estimated ? Basis::Estimated : (device.is_emulated ? Basis::Emulated : Basis::Measured);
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
  return parse_word<Status>(kStatuses, text, "status");
}

std::string_view to_text(SubjectKind kind) {
  return kSubjectKinds.at(static_cast<size_t>(kind));
}

SubjectKind parse_subject_kind(std::string_view text) {
  return parse_word<SubjectKind>(kSubjectKinds, text, "kind of subject");
}

}  // namespace hone
