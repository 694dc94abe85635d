#include "rpc/transport.h"

#include <algorithm>
#include <fstream>
#include <regex>
#include <sstream>

#include "ir/error.h"
#include "ir/hash.h"

namespace hone {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kToLogIn(40);
constexpr std::chrono::minutes kToUpload(2);

// All that a device's shell is ever given: it holds no text of the user's. It is one line without single
// quotes, which any login shell passes on. The runner is kept under its hash, so it is sent once; the shell
// stays, to report how it ended.
constexpr std::string_view kBootstrap =
    R"(if [ -e /system/bin/getprop ]; then s=android; d=/data/local/tmp/hone; else s=linux; d=${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/hone; fi; )"
    R"(echo "hone-is $(uname -m) $s"; read -r hash size || exit 1; f=$d/runner-$hash; )"
    R"(if [ -x "$f" ]; then echo hone-wants nothing; else umask 077; mkdir -p "$d" || exit 1; )"
    R"(find "$d" -name "runner-*" -mtime +7 -exec rm -f {} +; echo hone-wants runner; )"
    R"(head -c "$size" >"$f.$$" && [ $(wc -c <"$f.$$") -eq "$size" ] && chmod 700 "$f.$$" && mv "$f.$$" "$f" || { rm -f "$f.$$"; exit 1; }; fi; )"
    R"(echo hone-ready; "$f"; exit $?)";

// `kind` is the machine as uname names it, and the system.
fs::path runner_for(const std::string& kind, const fs::path& programs) {
  const bool is_android = kind.ends_with("android");
  const auto is = [&](std::string_view machine) { return kind.starts_with(machine); };
  if (is("x86_64") && !is_android) return programs / "hone-runner";
  if (!is("aarch64") && !is("armv7") && !is("armv8l"))
    throw Failure("Hone has no runner for {}; it knows x86-64 Linux, and Arm64 and Armv7 Linux and Android",
                  kind);
  const fs::path runner =
      programs / "runners" /
      fmt::format("{}{}", is("aarch64") ? "arm64" : "armv7", is_android ? "-android" : "") / "hone-runner";
  if (!fs::exists(runner))
    throw Failure("the runner for {} has not been built; run `tools/setup{}`", kind,
                  is_android ? " --android-ndk DIR" : "");
  return runner;
}

std::unique_ptr<Child> start_through_shell(std::vector<std::string> command, const fs::path& programs) {
  command.push_back(fmt::format("sh -c '{}'", kBootstrap));
  auto child = std::make_unique<Child>(std::move(command));
  const fs::path file = runner_for(child->await_line("hone-is ", kToLogIn), programs);
  const std::string runner = (std::ostringstream() << std::ifstream(file, std::ios::binary).rdbuf()).str();
  child->send(fmt::format("{} {}\n", to_string(hash_of(runner)), runner.size()), kToLogIn);
  if (child->await_line("hone-wants ", kToLogIn) == "runner") child->send(runner, kToUpload);
  child->await_line("hone-ready", kToUpload);
  return child;
}

// Never asks for a password, which would hang a reconnection, and notices a dead link within 20 s.
std::vector<std::string> ssh_command(const std::string& user, std::string host, const std::string& port) {
  std::erase_if(host, [](char c) { return c == '[' || c == ']'; });
  std::vector<std::string> command{"ssh",
                                   "-T",
                                   "-oBatchMode=yes",
                                   "-oConnectTimeout=15",
                                   "-oServerAliveInterval=5",
                                   "-oServerAliveCountMax=3"};
  if (!user.empty()) command.insert(command.end(), {"-l", user});
  if (!port.empty()) command.insert(command.end(), {"-p", port});
  command.insert(command.end(), {"--", host});
  return command;
}

// A device on the network is known to adb only after `adb connect`, and again so after a reboot.
std::unique_ptr<Child> start_through_adb(const std::string& serial, const fs::path& programs) {
  if (std::regex_match(serial, std::regex(R"(.+:\d+)")))
    Child({"adb", "connect", serial}).await_line("connect", kToLogIn);
  return start_through_shell({"adb", "-s", serial, "shell", "-T"}, programs);
}

}  // namespace

Endpoint command_endpoint(std::string address, std::vector<std::string> command) {
  return {std::move(address), [command = std::move(command)] { return std::make_unique<Child>(command); }};
}

bool is_address(std::string_view text) {
  return text == "local" || text.find("://") != std::string_view::npos;
}

// No part may start with a dash, which ssh or adb would take for an option.
Endpoint endpoint_at(const std::string& address, const fs::path& programs, const std::string& credentials) {
  constexpr size_t kLongestAddress = 400;
  const std::string host = R"((\w[\w.-]*|\[[\w:.%]+\]))";
  std::smatch part;
  const auto is = [&](const std::string& form) {
    return address.size() <= kLongestAddress && std::regex_match(address, part, std::regex(form));
  };
  if (address == "local") return command_endpoint(address, {programs / "hone-runner"});
  if (is("grpc://(" + host + R"(:\d{1,5})/?)")) {
    std::vector<std::string> command{programs / "hone-agent", "--connect", part[1]};
    if (!credentials.empty()) command.push_back("--credentials=" + credentials);
    return command_endpoint(address, command);
  }
  if (is(R"(ssh://(?:(\w[\w.@-]*)@)?)" + host + R"((?::(\d{1,5}))?/?)")) {
    return {address, std::bind_front(start_through_shell, ssh_command(part[1], part[2], part[3]), programs)};
  }
  if (is(R"(adb://([\w\[][\w.:\]-]*)/?)"))
    return {address, std::bind_front(start_through_adb, part.str(1), programs)};
  throw InputError(
      "--device '{}' is no address; write local, grpc://HOST:PORT, ssh://USER@HOST or adb://SERIAL", address);
}

}  // namespace hone
