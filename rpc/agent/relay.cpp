#include "rpc/agent/relay.h"

#include <grpcpp/grpcpp.h>
#include <unistd.h>

#include "agent.grpc.pb.h"
#include "rpc/agent/limits.h"
#include "rpc/frame.h"
#include "support/error.h"
#include "support/hash.h"

namespace hone {
namespace {

using agent::FromAgent;
using agent::ToAgent;
using Stream = grpc::ClientReaderWriter<ToAgent, FromAgent>;

constexpr int kPingMs = 5000;
constexpr int kDeadAfterMs = 15000;

std::shared_ptr<grpc::Channel> channel_to(const std::string& address,
                                          const std::optional<Credentials>& credentials) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);  // Boards are on the user's own network.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kPingMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kDeadAfterMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  if (credentials) arguments.SetSslTargetNameOverride(kCertificateName);
  return grpc::CreateCustomChannel(
      "dns:///" + address,
      credentials ? grpc::SslCredentials({credentials->certificate}) : grpc::InsecureChannelCredentials(),
      arguments);
}

ToAgent message_with(std::string data) {
  ToAgent message;
  message.set_version(kAgentVersion);
  message.set_data(std::move(data));
  return message;
}

// Gives the agent's last message about the request, with all of the response as its data; nothing if the call
// ended first.
std::optional<FromAgent> exchange(Stream& stream, const std::string& request) {
  ToAgent first = message_with(request.size() <= kPieceBytes ? request : "");
  if (request.size() > kPieceBytes) {
    first.set_upload_name(to_string(hash_of(request)));
    first.set_upload_bytes(request.size());
  }
  stream.Write(first);
  std::string response;
  for (FromAgent answer; stream.Read(&answer);) {
    for (size_t place = 0; answer.wants_upload() && place < request.size(); place += kPieceBytes)
      stream.Write(message_with(request.substr(place, kPieceBytes)));
    // An empty frame tells the host that the request is waiting its turn; see rpc/protocol.h.
    if (answer.is_queued() && !write_frame(STDOUT_FILENO, "")) throw Failure("the client has gone");
    response += answer.data();
    if (!answer.is_last() && !answer.has_runner_status()) continue;
    answer.set_data(std::move(response));
    return answer;
  }
  return std::nullopt;
}

}  // namespace

int relay_to_agent(const std::string& address, const std::optional<Credentials>& credentials) {
  const auto stub = agent::Agent::NewStub(channel_to(address, credentials));
  grpc::ClientContext context;
  if (credentials) context.AddMetadata("authorization", "Bearer " + credentials->token);
  const std::unique_ptr<Stream> stream = stub->Attach(&context);

  while (const std::optional<std::string> request = read_frame(STDIN_FILENO)) {
    const std::optional<FromAgent> answer = exchange(*stream, *request);
    if (!answer) {
      const grpc::Status status = stream->Finish();
      if (status.error_code() != grpc::StatusCode::UNAVAILABLE) throw Failure("{}", status.error_message());
      throw Failure("no link to the agent ({}); check that it runs, and that {}", status.error_message(),
                    credentials ? "--credentials were made for it" : "it needs no --credentials");
    }
    if (answer->has_runner_status()) {
      fmt::print(stderr, "{}", answer->data());
      return answer->runner_status();
    }
    if (!write_frame(STDOUT_FILENO, answer->data())) break;
  }
  return 0;
}

}  // namespace hone
