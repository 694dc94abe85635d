#include "rpc/agent/server.h"

#include <arpa/inet.h>
#include <grpcpp/grpcpp.h>

#include <atomic>
#include <csignal>

#include "agent.grpc.pb.h"
#include "rpc/agent/limits.h"
#include "rpc/agent/turns.h"
#include "rpc/agent/uploads.h"
#include "rpc/child.h"
#include "rpc/protocol.h"
#include "support/at_exit.h"
#include "support/error.h"

namespace hone {
namespace {

using agent::FromAgent;
using agent::ToAgent;
using grpc::Status;
using grpc::StatusCode;
using Stream = grpc::ServerReaderWriter<FromAgent, ToAgent>;

constexpr int kMostClients = 16;
constexpr std::chrono::milliseconds kLongestTurn = std::chrono::hours(1);
constexpr std::chrono::seconds kGrace(3);  // After the runner's own watchdog.

class Service : public agent::Agent::Service {
 public:
  explicit Service(const AgentOptions& options)
      : options_(options), uploads_(options.folder, 2 * options.max_upload_bytes) {}

  Status Attach(grpc::ServerContext* context, Stream* stream) override {
    if (!is_authorized(*context))
      return {StatusCode::UNAUTHENTICATED,
              "the agent refuses the token; pass --credentials with the client.pem that was made for it"};
    const AtExit leaves([&] { --clients_; });
    if (++clients_ > kMostClients)
      return {StatusCode::RESOURCE_EXHAUSTED,
              fmt::format("the agent has {} clients already; try later", kMostClients)};
    try {
      return relay(*context, *stream);
    } catch (const ChildLost& lost) {
      FromAgent farewell;
      farewell.set_runner_status(lost.status());
      farewell.set_data(lost.last_words());
      stream->Write(farewell);
      return Status::OK;
    } catch (const std::exception& error) {
      return {StatusCode::ABORTED, fmt::format("the agent reports: {}", error.what())};
    }
  }

 private:
  bool is_authorized(const grpc::ServerContext& context) const {
    if (!options_.credentials) return true;
    const auto found = context.client_metadata().find("authorization");
    return found != context.client_metadata().end() &&
           is_same_secret({found->second.data(), found->second.size()},
                          "Bearer " + options_.credentials->token);
  }

  static Status check_version(uint32_t version) {
    if (version >= kOldestAgentVersion && version <= kAgentVersion) return Status::OK;
    return {StatusCode::FAILED_PRECONDITION,
            fmt::format("the client speaks version {} and the agent {}; upgrade {}", version, kAgentVersion,
                        version > kAgentVersion ? "hone-agent on the device" : "hone on the client")};
  }

  // A large request is announced by its hash, and its pieces are asked for only if it is not kept already.
  Status receive_upload(const ToAgent& announced, Stream& stream, std::string& request) {
    if (!Uploads::is_valid_name(announced.upload_name()))
      return {StatusCode::INVALID_ARGUMENT, "an upload's name must be its hash"};
    if (announced.upload_bytes() > options_.max_upload_bytes) {
      return {
          StatusCode::RESOURCE_EXHAUSTED,
          fmt::format("{} bytes are over the agent's limit of {} MiB; start it with a larger --max-upload",
                      announced.upload_bytes(), options_.max_upload_bytes >> 20)};
    }
    if (std::optional<std::string> kept = uploads_.find(announced.upload_name())) {
      request = *std::move(kept);
      return Status::OK;
    }
    FromAgent invitation;
    invitation.set_wants_upload(true);
    stream.Write(invitation);
    for (ToAgent piece; request.size() < announced.upload_bytes() && stream.Read(&piece);)
      request += piece.data();
    if (request.size() == announced.upload_bytes() && uploads_.keep(announced.upload_name(), request))
      return Status::OK;
    return {StatusCode::INVALID_ARGUMENT, "an upload does not match its name or size"};
  }

  // Serves one client until its stream ends. A turn covers only the runner's work, so a slow upload or
  // download does not hold the device.
  Status relay(const grpc::ServerContext& context, Stream& stream) {
    std::optional<Child> runner;
    FromAgent queued;
    queued.set_is_queued(true);
    for (ToAgent message; stream.Read(&message);) {
      std::string request = std::move(*message.mutable_data());
      Status status = check_version(message.version());
      if (status.ok() && !message.upload_name().empty()) status = receive_upload(message, stream, request);
      if (!status.ok()) return status;

      const std::chrono::milliseconds asked(decode<Request>(request).timeout_ms);
      const auto timeout = (asked.count() > 0 ? std::min(asked, kLongestTurn) : kLongestTurn) + kGrace;
      std::string response;
      const bool has_run =
          turns_.take([&] { return stream.Write(queued); },
                      [&] {
                        if (!runner) runner.emplace(options_.runner);
                        response = runner->exchange(request, timeout, [&] { return !context.IsCancelled(); });
                      });
      for (size_t place = 0; has_run && place < response.size(); place += kPieceBytes) {
        FromAgent piece;
        piece.set_data(response.substr(place, kPieceBytes));
        piece.set_is_last(place + kPieceBytes >= response.size());
        stream.Write(piece);
      }
    }
    return Status::OK;
  }

  const AgentOptions& options_;
  Uploads uploads_;
  Turns turns_;
  std::atomic<int> clients_ = 0;
};

// Only literal addresses count, since a name may resolve to anything.
bool is_loopback(const std::string& host) {
  in_addr number{};
  return host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &number) == 1 && ntohl(number.s_addr) >> 24U == IN_LOOPBACKNET);
}

std::shared_ptr<grpc::ServerCredentials> security_for(const std::string& host,
                                                      const std::optional<Credentials>& credentials) {
  if (!credentials && is_loopback(host)) return grpc::InsecureServerCredentials();
  if (!credentials) {
    throw InputError(
        "the agent runs its clients' code, so on {} it needs TLS and a token; run `hone-agent "
        "--make-credentials DIR` and pass --credentials DIR/agent.pem",
        host);
  }
  if (credentials->key.empty())
    throw InputError("--credentials holds no private key; give the agent agent.pem, not client.pem");
  grpc::SslServerCredentialsOptions tls;
  tls.pem_key_cert_pairs.push_back({credentials->key, credentials->certificate});
  return grpc::SslServerCredentials(tls);
}

}  // namespace

void serve(const AgentOptions& options) {
  const size_t colon = options.address.rfind(':');
  const std::string port_text = options.address.substr(colon + 1);
  if (port_text.empty() || port_text.find_first_not_of("0123456789") != std::string::npos)
    throw InputError("--listen '{}' is no address; write HOST:PORT", options.address);
  std::string host = colon == std::string::npos ? "" : options.address.substr(0, colon);
  if (host.empty() || host == "localhost") host = "127.0.0.1";
  const auto security = security_for(host, options.credentials);

  // Blocked before the server starts its threads, which inherit the mask, so that sigwait() gets them.
  sigset_t endings;
  sigemptyset(&endings);
  for (const int signal : {SIGINT, SIGTERM}) sigaddset(&endings, signal);
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);

  Service service(options);
  grpc::EnableDefaultHealthCheckService(true);
  // Half of the lease passes before a ping, and the other half in waiting for its answer.
  const auto half_lease_ms = static_cast<int>(std::chrono::milliseconds(options.lease).count() / 2);
  int port = 0;
  grpc::ServerBuilder builder;
  builder.AddListeningPort(host + ":" + port_text, security, &port)
      .RegisterService(&service)
      .SetMaxReceiveMessageSize(kMaxMessageBytes)
      .AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0)
      .AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, half_lease_ms)
      .AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, half_lease_ms)
      .AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0)
      .AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (!server)
    throw Failure("cannot listen on {}; the port may be taken, or the credentials damaged", options.address);
  fmt::print("grpc://{}:{}\n", host, port);
  std::fflush(stdout);

  int signal = 0;
  sigwait(&endings, &signal);
  server->Shutdown(std::chrono::system_clock::now());
}

}  // namespace hone
