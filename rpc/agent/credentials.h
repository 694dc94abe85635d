// What secures a link to an agent: a self-signed certificate by which the client knows the agent, and a
// random token by which the agent knows the client.
#pragma once

#include <filesystem>
#include <string>

namespace hone {

// A client trusts this one certificate, whatever the agent's address, so all are made out to the same name.
constexpr const char* kCertificateName = "hone-agent";

struct Credentials {
  std::string token;
  std::string certificate;  // Both in PEM.
  std::string key;          // The agent's only.
};

// Writes agent.pem and client.pem, for their owner alone to read. Throws InputError rather than replace
// either.
void make_credentials(const std::filesystem::path& folder);

// Reads either file. Throws InputError.
Credentials read_credentials(const std::filesystem::path& file);

// Takes equally long wherever the two differ.
bool is_same_secret(std::string_view a, std::string_view b);

}  // namespace hone
