// Protobuf's wire format for plain structs. A message lists its fields in `fields(self)`, and they are
// numbered from 1 in that order: so fields are only ever appended. Unknown ones are skipped and absent ones
// keep their defaults, which lets two releases talk.
//
// Each field is a varint key, number * 8 + wire type, and then its value. Integers are varints (type 0),
// doubles take 8 bytes (type 1), and strings and messages follow their length (type 2). A vector repeats its
// field for each item. For example, UseThreads{.threads = 2, .cores = {4, 5}} is the bytes
//
//     08 02  10 04  10 05
#pragma once

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

namespace hone {

template <typename T>
concept Message = requires(T& message) { T::fields(message); };

// Unlike proto3, it writes zeros and empty strings too, so a field may have any default. Only a vector must
// be empty by default, as decoding appends to it.
template <Message T>
std::string encode(const T& message);

// Throws std::exception if the bytes are malformed.
template <Message T>
T decode(std::string_view bytes);

namespace wire {

// int64 for integers, bool and enums; double; bytes; a nested message; or a repeated, unpacked field of
// these.
template <typename T>
void put(protozero::pbf_writer& writer, uint32_t number, const T& value) {
  if constexpr (Message<T>) {
    writer.add_bytes(number, encode(value));
  } else if constexpr (std::is_same_v<T, std::string>) {
    writer.add_bytes(number, value);
  } else if constexpr (std::is_same_v<T, double>) {
    writer.add_double(number, value);
  } else if constexpr (std::is_scalar_v<T>) {
    writer.add_int64(number, static_cast<int64_t>(value));
  } else {
    for (const auto& item : value) put(writer, number, item);
  }
}

// Reads the field at which `reader` stands. A vector gains one item.
template <typename T>
void get(protozero::pbf_reader& reader, T& value) {
  const auto require = [&](protozero::pbf_wire_type type) {
    if (reader.wire_type() != type) throw std::runtime_error("a field of a message has the wrong type");
  };
  if constexpr (Message<T>) {
    require(protozero::pbf_wire_type::length_delimited);
    const auto view = reader.get_view();
    value = decode<T>({view.data(), view.size()});
  } else if constexpr (std::is_same_v<T, std::string>) {
    require(protozero::pbf_wire_type::length_delimited);
    value = reader.get_bytes();
  } else if constexpr (std::is_same_v<T, double>) {
    require(protozero::pbf_wire_type::fixed64);
    value = reader.get_double();
  } else if constexpr (std::is_scalar_v<T>) {
    require(protozero::pbf_wire_type::varint);
    value = static_cast<T>(reader.get_int64());
  } else {
    get(reader, value.emplace_back());
  }
}

}  // namespace wire

template <Message T>
std::string encode(const T& message) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  uint32_t number = 0;
  std::apply([&](const auto&... field) { (wire::put(writer, ++number, field), ...); }, T::fields(message));
  return bytes;
}

template <Message T>
T decode(std::string_view bytes) {
  T message;
  for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next();) {
    uint32_t number = 0;
    const auto take = [&](auto& field) {
      if (++number != reader.tag()) return false;
      wire::get(reader, field);
      return true;
    };
    if (!std::apply([&](auto&... field) { return (take(field) || ...); }, T::fields(message))) reader.skip();
  }
  return message;
}

}  // namespace hone
