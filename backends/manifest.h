// What the manifests of all back ends have in common: each is a JSON object with a format, a kind and a
// target.
#pragma once

#include <filesystem>

namespace hone {

constexpr const char* kManifestName = "manifest.json";
constexpr int kManifestFormat = 1;

// Throws InputError if the folder has a manifest.json that is not Hone's, as many projects do.
void require_no_other_manifest(const std::filesystem::path& folder);

}  // namespace hone
