#include "backends/manifest.h"

#include "frontend/text_file.h"
#include "requests/json.h"
#include "rpc/frame.h"

namespace hone {

void require_no_other_manifest(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / kManifestName;
  if (std::error_code unreachable; !std::filesystem::exists(file, unreachable)) return;
  const Json json = Json::parse(read_input_file(file, kMaxFrameBytes), nullptr, false);
  if (!json.contains("format") || !json.contains("kind") || !json.contains("target"))
    throw InputError(
        "{} is not one that Hone wrote, and would be replaced; name another folder with -o, or remove it",
        file.string());
}

}  // namespace hone
