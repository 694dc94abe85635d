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

// All of these fail if the stream ends or breaks, or when the deadline passes. A writing process must ignore
// SIGPIPE, and only a descriptor that does not block keeps its deadline for writing.

// Also fails if the length is over the limit. After a failure, part of a frame may be gone, so the stream is
// of no further use.
std::optional<std::string> read_frame(int descriptor, Deadline deadline = Deadline::max());
bool write_frame(int descriptor, std::string_view message, Deadline deadline = Deadline::max());

bool await_bytes(int descriptor, Deadline deadline);  // Also true at the stream's end.
bool read_exactly(int descriptor, char* into, size_t count, Deadline deadline);
bool write_all(int descriptor, std::string_view bytes, Deadline deadline);

}  // namespace hone
