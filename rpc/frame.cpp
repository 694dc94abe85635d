#include "rpc/frame.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

namespace hone {
namespace {

bool read_exactly(int descriptor, char* into, size_t count, Deadline deadline) {
  while (count > 0) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left.count() <= 0) return false;
    pollfd watched{.fd = descriptor, .events = POLLIN};
    if (poll(&watched, 1, static_cast<int>(std::min<int64_t>(left.count(), INT32_MAX))) <= 0) continue;
    const ssize_t got = read(descriptor, into, count);
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) return false;
    into += got;
    count -= got;
  }
  return true;
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = write(descriptor, bytes.data(), bytes.size());
    if (sent < 0 && errno != EINTR) return false;
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  return true;
}

}  // namespace

std::optional<std::string> read_frame(int descriptor, Deadline deadline) {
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

bool write_frame(int descriptor, std::string_view message) {
  std::string length;
  protozero::add_varint_to_buffer(&length, message.size());
  return write_all(descriptor, length) && write_all(descriptor, message);
}

}  // namespace hone
