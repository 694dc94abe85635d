#include "rpc/agent/credentials.h"

#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <sys/stat.h>

#include <array>
#include <fstream>
#include <memory>

#include "support/error.h"

namespace hone {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTokenLabel = "Token:";

template <auto Free, typename Object>
auto owned(Object* object) {
  if (object == nullptr) throw Failure("OpenSSL could not make a key or a certificate");
  return std::unique_ptr<Object, decltype(Free)>(object, Free);
}

template <typename Write>
std::string pem_text(const Write& write) {
  const auto memory = owned<BIO_free>(BIO_new(BIO_s_mem()));
  if (write(memory.get()) != 1) throw Failure("OpenSSL could not write a key or a certificate");
  char* text = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(memory.get(), &text));
  return {text, size};
}

// Valid at any time, as boards often have no clock.
std::string certificate_for(EVP_PKEY* key) {
  const auto certificate = owned<X509_free>(X509_new());
  X509* made = certificate.get();
  X509_set_version(made, X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(made), 1);
  ASN1_TIME_set_string_X509(X509_getm_notBefore(made), "19700101000000Z");
  ASN1_TIME_set_string_X509(X509_getm_notAfter(made), "99991231235959Z");
  X509_NAME* name = X509_get_subject_name(made);
  X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(kCertificateName), -1, -1, 0);
  X509_set_issuer_name(made, name);
  const std::string alternative = fmt::format("DNS:{}", kCertificateName);
  X509_add_ext(made,
               owned<X509_EXTENSION_free>(
                   X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, alternative.c_str()))
                   .get(),
               -1);
  X509_set_pubkey(made, key);
  return pem_text(
      [&](BIO* out) { return X509_sign(made, key, EVP_sha256()) > 0 ? PEM_write_bio_X509(out, made) : 0; });
}

}  // namespace

void make_credentials(const fs::path& folder) {
  for (const char* name : {"agent.pem", "client.pem"}) {
    if (fs::exists(folder / name))
      throw InputError("{} exists, and clients may rely on it; remove it or name another folder",
                       (folder / name).string());
  }
  std::array<unsigned char, 32> secret{};
  if (RAND_bytes(secret.data(), secret.size()) != 1) throw Failure("the system gives no random numbers");
  const auto key = owned<EVP_PKEY_free>(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  const std::string shared =
      fmt::format("{} {:02x}\n{}", kTokenLabel, fmt::join(secret, ""), certificate_for(key.get()));
  const std::string private_key = pem_text([&](BIO* out) {
    return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });

  umask(S_IRWXG | S_IRWXO);
  fs::create_directories(folder);
  for (const auto& [name, text] :
       {std::pair("agent.pem", shared + private_key), std::pair("client.pem", shared)}) {
    if (!(std::ofstream(folder / name) << text << std::flush))
      throw Failure("cannot write {}", (folder / name).string());
  }
}

// Line by line, so that line ends and indentation from a paste do no harm.
Credentials read_credentials(const fs::path& file) {
  constexpr int kMostLines = 200;
  std::ifstream stream(file);
  Credentials read;
  std::string* block = nullptr;
  std::string line;
  for (int count = 0; count < kMostLines && std::getline(stream >> std::ws, line); ++count) {
    line.erase(line.find_last_not_of(" \t\r") + 1);
    if (line.find(kTokenLabel) != std::string::npos) read.token = line.substr(line.find_last_of(": ") + 1);
    if (line.starts_with("-----BEGIN"))
      block = line.find("KEY") != std::string::npos ? &read.key : &read.certificate;
    if (block != nullptr) *block += line + "\n";
    if (line.starts_with("-----END")) block = nullptr;
  }
  if (read.token.empty() || read.certificate.empty())
    throw InputError(
        "{} holds no token and certificate; give a file that `hone-agent --make-credentials` wrote",
        file.string());
  return read;
}

bool is_same_secret(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.begin(), b.begin(), a.size()) == 0;
}

}  // namespace hone
