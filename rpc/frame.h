// Length-delimited messages on a file descriptor: a varint, then that many bytes.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hone {

using Deadline = std::chrono::steady_clock::time_point;

constexpr uint64_t kMaxFrameBytes = (uint64_t{1} << 31U) - 1;  // Protobuf's own limit.

// Nothing if the stream ends, breaks or stays silent past the deadline, or if the length is over the limit.
std::optional<std::string> read_frame(int descriptor, Deadline deadline = Deadline::max());

// False if the stream is closed. The process must ignore SIGPIPE.
bool write_frame(int descriptor, std::string_view message);

}  // namespace hone
