// What both ends of agent.proto agree on.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hone {

constexpr uint32_t kAgentVersion = 1;
constexpr uint32_t kOldestAgentVersion = 1;

// A larger request is an upload, and a larger response comes in pieces.
constexpr size_t kPieceBytes = size_t{1} << 20;
constexpr int kMaxMessageBytes = 2 << 20;

}  // namespace hone
