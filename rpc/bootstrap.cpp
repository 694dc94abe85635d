// One shell script runs on the device, and the host answers it line by line:
//
//     device  hone-is MACHINE BITS LOADERS...
//     host    the hash of the runner that fits
//     device  hone-wants nothing PATH, hone-wants runner PATH, or hone-wants folder if none is usable
//     host    sent, after copying the runner, if it was wanted
//     device  hone-ready
//
// From then on, the same streams carry the runner's frames.
#include "rpc/bootstrap.h"

#include <sstream>

#include "rpc/systems.h"
#include "support/error.h"
#include "support/hash.h"
#include "support/work_folder.h"

namespace hone {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kToLogIn(40);
constexpr std::chrono::minutes kToUpload(2);

// All that a device's shell is ever given holds no text of the user's. Each script is one line without single
// quotes, which any login shell passes on. Android 5 has little beyond the shell's own commands, mkdir,
// chmod, mv, rm and cat.
constexpr std::string_view kSaysWhatItIs =
    R"(l=; for p in {loaders}; do [ -e $p ] && l="$l $p"; done; )"
    R"(echo "hone-is $(uname -m 2>/dev/null || getprop ro.product.cpu.abi) 0$(getconf LONG_BIT 2>/dev/null)$l"; )";

// A runner is kept under its hash, so it is sent once. It goes into the first folder that is the user's own
// and lets a file run: a board's root may be read-only, and its /tmp mounted noexec.
constexpr std::string_view kFetchesTheRunner =
    R"(read -r hash || exit 1; umask 077; f=; )"
    R"(for d in "${XDG_CACHE_HOME:-${HOME:-/nowhere}/.cache}/hone" /data/local/tmp/hone "${TMPDIR:-/tmp}/hone-$USER" "/var/tmp/hone-$USER"; do )"
    R"(case $d in /data/local/*) [ -d /data/local/tmp ] || continue;; /nowhere/*) continue;; esac; )"
    R"(mkdir -p "$d" 2>/dev/null && [ -O "$d" ] || continue; )"
    R"(if [ -x "$d/runner-$hash" ]; then f=$d/runner-$hash; echo "hone-wants nothing $f"; break; fi; )"
    R"(t=$d/runner-$hash.$$; (: >"$t") 2>/dev/null && chmod 700 "$t" && [ -x "$t" ] || { rm -f "$t"; continue; }; )"
    R"(find "$d" -name "runner-*" -mtime +7 -exec rm -f {} + 2>/dev/null; f=$d/runner-$hash; echo "hone-wants runner $t"; )"
    R"(read -r sent && [ "$sent" = sent ] && chmod 700 "$t" && mv "$t" "$f" || { rm -f "$t"; exit 1; }; break; done; )"
    R"([ -n "$f" ] || { echo hone-wants folder; exit 1; }; )";

// The shell stays, to report how the runner ended. A terminal is one stream without an exit status, so there
// both follow the frames; see Child.
constexpr std::string_view kStartsIt =
    R"(if [ -t 0 ]; then exec 3>"$f.$$" 4<"$f.$$"; rm -f "$f.$$"; "$f" --terminal 2>&3; echo "{farewell}$?"; cat <&4; )"
    R"(else echo hone-ready; "$f"; exit $?; fi)";

// Takes the path and the size from its input, and then the bytes.
constexpr std::string_view kReceivesAFile =
    R"(read -r size t && cat >"$t" && [ $(wc -c <"$t") -eq "$size" ])";

std::vector<std::string> with_script(const Endpoint& endpoint, std::string_view script) {
  std::vector<std::string> command = endpoint.command;
  // Without -T, which an adbd without shell_v2 refuses. The others give a command no terminal anyway.
  if (endpoint.transport == Transport::Adb) command.emplace_back("shell");
  command.push_back(fmt::format("sh -c '{}'", script));
  return command;
}

std::string bootstrap_script() {
  std::string loaders;
  for (const System& system : known_systems()) loaders += fmt::format(" {}", system.loader);
  return fmt::format(kSaysWhatItIs, fmt::arg("loaders", loaders)) + std::string(kFetchesTheRunner) +
         fmt::format(kStartsIt, fmt::arg("farewell", kFarewell));
}

SystemSigns signs_in(const std::string& line, int wanted_bits) {
  SystemSigns signs;
  std::istringstream words(line);
  words >> signs.machine >> signs.pointer_bits;
  for (std::string loader; words >> loader;) signs.loaders.push_back(loader);
  if (wanted_bits != 0) signs.pointer_bits = wanted_bits;
  return signs;
}

// Over a second connection: no program that every device has takes a known number of bytes from a stream,
// and no more.
void copy_file(const Endpoint& endpoint, const fs::path& file, const std::string& bytes,
               const std::string& to) {
  if (endpoint.transport == Transport::Adb) {
    std::vector<std::string> command = endpoint.command;
    command.insert(command.end(), {"push", file, to});
    Child(command, endpoint.cutoff).finish(kToUpload);
    return;
  }
  Child receiver(with_script(endpoint, kReceivesAFile), endpoint.cutoff);
  receiver.send(fmt::format("{} {}\n{}", bytes.size(), to, bytes), kToUpload);
  receiver.finish(kToUpload);
}

}  // namespace

std::unique_ptr<Child> start_through_shell(const Endpoint& endpoint, const PreparationListener& listener) {
  auto shell = std::make_unique<Child>(with_script(endpoint, bootstrap_script()), endpoint.cutoff);
  const SystemSigns signs = signs_in(shell->await_line("hone-is ", kToLogIn), endpoint.pointer_bits);
  listener(Preparation::Connect,
           fmt::format("a shell on {}, with {}", signs.machine, fmt::join(signs.loaders, ", ")));

  const System& system = system_of(signs);
  const fs::path file = runner_file(system, endpoint.programs);
  if (!fs::exists(file))
    throw Failure("{} is missing; run tools/setup, or install Hone again", file.string());
  const std::string runner = read_file(file);
  shell->send(to_string(hash_of(runner)) + "\n", kToLogIn);
  const std::string request = shell->await_line("hone-wants ", kToLogIn);
  if (request == "folder")
    throw Failure("{}: no folder there is writable and lets programs run; make ~/.cache or /tmp so",
                  endpoint.address);
  const std::string place = request.substr(request.find(' ') + 1);
  if (request.starts_with("runner")) {
    try {
      copy_file(endpoint, file, runner, place);
    } catch (const ChildLost& lost) {
      throw ChildLost(lost.status(), fmt::format("cannot copy the runner to {}: {}", place, lost.what()));
    }
    shell->send("sent\n", kToLogIn);
  }
  listener(Preparation::Copy,
           fmt::format("the runner for {}, in {}", system.name, fs::path(place).parent_path().string()));
  shell->await_line("hone-ready", kToLogIn);
  return shell;
}

}  // namespace hone
