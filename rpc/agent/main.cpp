// hone-agent: lends a device to `hone --device grpc://HOST:PORT`, and is that command's way to reach it.
#include <grpc/support/log.h>

#include <CLI/CLI.hpp>

#include "rpc/agent/own_runner.h"
#include "rpc/agent/relay.h"
#include "rpc/agent/server.h"
#include "support/error.h"

namespace hone {
namespace {

namespace fs = std::filesystem;

fs::path usual_folder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  if (cache == nullptr && home == nullptr)
    throw InputError("there is no home folder for uploads; name one with --folder");
  return (cache != nullptr ? fs::path(cache) : fs::path(home) / ".cache") / "hone/uploads";
}

int run_agent(int argc, char** argv) {
  AgentOptions options{.address = "127.0.0.1:9190"};
  std::string credentials;
  std::string new_credentials;
  std::string remote;
  uint64_t max_upload_mib = 512;
  int lease_seconds = 30;

  CLI::App app("Lends this device to Hone's users. They can run any code here, with this program's rights.",
               "hone-agent");
  app.set_version_flag("--version", "hone-agent " HONE_VERSION);
  app.add_option("--listen", options.address,
                 "Any address but loopback needs --credentials; port 0 picks a free one")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  app.add_option("--credentials", credentials, "Use TLS and a token: agent.pem")->type_name("FILE");
  app.add_option("--make-credentials", new_credentials,
                 "Write agent.pem and client.pem into this folder, and exit")
      ->type_name("DIR");
  app.add_option("--folder", options.folder, "Where uploads are kept while the agent runs")->type_name("DIR");
  app.add_option("--max-upload", max_upload_mib, "The largest request, in MiB")
      ->check(CLI::Range(1, 2047))
      ->capture_default_str();
  app.add_option("--lease", lease_seconds, "Seconds after which a silent client is dropped")
      ->check(CLI::Range(2, 3600))
      ->capture_default_str();
  app.add_option("--connect", remote, "What `hone` starts to reach an agent")->type_name("HOST:PORT");
  app.add_option("RUNNER", options.runner, "After --, the command that starts a runner; by default its own");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  if (!new_credentials.empty()) {
    make_credentials(new_credentials);
    fmt::print(
        "On the device:  hone-agent --listen 0.0.0.0:9190 --credentials {0}/agent.pem\n"
        "On each client: hone devices --device grpc://HOST:9190 --credentials {0}/client.pem\n",
        new_credentials);
    return 0;
  }
  if (!credentials.empty()) options.credentials = read_credentials(credentials);
  gpr_set_log_function([](gpr_log_func_args*) {});  // Its errors come back as statuses, too.
  if (!remote.empty()) return relay_to_agent(remote, options.credentials);

  if (options.folder.empty()) options.folder = usual_folder();
  if (options.runner.empty()) options.runner = {own_runner(options.folder)};
  options.max_upload_bytes = max_upload_mib << 20U;
  options.lease = std::chrono::seconds(lease_seconds);
  serve(options);
  return 0;
}

}  // namespace
}  // namespace hone

int main(int argc, char** argv) try {
  return hone::run_agent(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "hone-agent: %s\n", error.what());
  return dynamic_cast<const hone::InputError*>(&error) != nullptr ? 2 : 1;
}
