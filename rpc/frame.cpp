#include "rpc/frame.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

namespace hone {
namespace {

bool await(int descriptor, int16_t event, Deadline deadline) {
  for (;;) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left.count() <= 0 || descriptor < 0) return false;
    pollfd watched{.fd = descriptor, .events = event};
    if (poll(&watched, 1, static_cast<int>(std::min<int64_t>(left.count(), INT32_MAX))) > 0) return true;
  }
}

// Whether a read or a write failed only for the moment, and should be tried again.
bool is_passing(ssize_t result) {
  return result < 0 && (errno == EINTR || errno == EAGAIN);
}

}  // namespace

bool await_bytes(int descriptor, Deadline deadline) {
  return await(descriptor, POLLIN, deadline);
}

bool read_exactly(int descriptor, char* into, size_t count, Deadline deadline) {
  while (count > 0 && await_bytes(descriptor, deadline)) {
    const ssize_t got = read(descriptor, into, count);
    if (is_passing(got)) continue;
    if (got <= 0) break;
    into += got;
    count -= got;
  }
  return count == 0;
}

bool write_all(int descriptor, std::string_view bytes, Deadline deadline) {
  while (!bytes.empty() && await(descriptor, POLLOUT, deadline)) {
    const ssize_t sent = write(descriptor, bytes.data(), bytes.size());
    if (is_passing(sent)) continue;
    if (sent < 0) break;
    bytes.remove_prefix(sent);
  }
  return bytes.empty();
}

std::optional<std::string> read_frame(int descriptor, Deadline deadline) {
  // A varint has seven bits in each byte, the lowest first, and the top bit says that more follow. Five bytes
  // hold any length up to the limit.
  constexpr unsigned kLongestShift = 28;
  uint64_t length = 0;
  for (unsigned shift = 0, more = 1; more != 0; shift += 7) {
    char byte = 0;
    if (shift > kLongestShift || !read_exactly(descriptor, &byte, 1, deadline)) return std::nullopt;
    length |= (static_cast<uint64_t>(byte) & 0x7FU) << shift;
    more = static_cast<unsigned>(byte) & 0x80U;
  }
  if (length > kMaxFrameBytes) return std::nullopt;
  std::string message(length, '\0');
  if (!read_exactly(descriptor, message.data(), length, deadline)) return std::nullopt;
  return message;
}

bool write_frame(int descriptor, std::string_view message, Deadline deadline) {
  std::string length;
  protozero::add_varint_to_buffer(&length, message.size());
  return write_all(descriptor, length, deadline) && write_all(descriptor, message, deadline);
}

}  // namespace hone
