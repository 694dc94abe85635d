#include "support/hash.h"

#include <fmt/core.h>
#include <xxhash.h>

namespace hone {

Hash hash_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

Hash hash_of(std::span<const uint64_t> words) {
  return hash_of({reinterpret_cast<const char*>(words.data()), words.size_bytes()});
}

std::string to_string(Hash hash) {
  return fmt::format("{:016x}{:016x}", hash.high, hash.low);
}

}  // namespace hone
