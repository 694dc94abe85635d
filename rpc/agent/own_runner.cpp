#include "rpc/agent/own_runner.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <map>

#include "rpc/systems.h"
#include "support/hash.h"
#include "support/work_folder.h"

namespace hone {

namespace fs = std::filesystem;

// By their systems' names. The build writes it.
extern const std::map<std::string_view, std::string_view> kCarriedRunners;

fs::path own_runner(const fs::path& folder) {
  if (kCarriedRunners.empty()) return programs_folder() / "hone-runner";

  utsname kernel{};
  uname(&kernel);
  SystemSigns signs{kernel.machine};
  for (const System& system : known_systems()) {
    if (fs::exists(system.loader)) signs.loaders.emplace_back(system.loader);
  }
  const std::string_view bytes = kCarriedRunners.at(system_of(signs).name);
  // Another agent may be running the same file, so it is replaced and not written to.
  const fs::path runner = folder / ("runner-" + to_string(hash_of(bytes)));
  const fs::path partial = runner.string() + "." + std::to_string(getpid());
  fs::create_directories(folder);
  write_file(partial, bytes);
  fs::permissions(partial, fs::perms::owner_all);
  fs::rename(partial, runner);
  return runner;
}

}  // namespace hone
