// The content hash behind task keys, the equality of expressions, caches and uploads. It is not
// cryptographic.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace hone {

// XXH3's 128 bits: wide enough to stand for the thing hashed, and the same on every machine.
struct Hash {
  uint64_t high = 0;
  uint64_t low = 0;
  auto operator<=>(const Hash&) const = default;
};

Hash hash_of(std::string_view bytes);
Hash hash_of(std::span<const uint64_t> words);

// 32 hexadecimal digits.
std::string to_string(Hash hash);

}  // namespace hone
