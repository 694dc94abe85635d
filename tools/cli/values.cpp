#include "tools/cli/values.h"

#include <re2/re2.h>

#include <algorithm>
#include <sstream>

namespace hone {

double parse_seconds(std::string_view text, std::string_view flag) {
  static const RE2 part(R"(\s*(\d+(?:\.\d*)?|\.\d+)\s*(ms|h|min|m|sec|s|$))");
  re2::StringPiece rest(text.data(), text.size());
  double seconds = 0;
  double count = 0;
  std::string unit;
  while (RE2::Consume(&rest, part, &count, &unit)) {
    seconds += count * (unit == "ms" ? 1e-3 : (unit == "h" ? 3600 : (unit.starts_with('m') ? 60 : 1)));
  }
  if (text.empty() || !rest.empty())
    throw InputError("{} '{}' is no duration; write 90s, 10m or 1h30m", flag, text);
  return seconds;
}

std::map<std::string, Shape> parse_shapes(const std::vector<std::string>& arguments) {
  static const RE2 form(R"((?s)(?:(.*)=)?\s*(\[?\s*(?:\d{1,18}\s*[x,]\s*)*\d{1,18}\s*\]?)\s*)");
  std::map<std::string, Shape> shapes;
  for (const std::string& argument : arguments) {
    std::string name;
    std::string extents;
    if (!RE2::FullMatch(argument, form, &name, &extents) || shapes.contains(name)) {
      throw InputError("--shape '{}' is no shape, or a second one for its input; write NAME=1x3x224x224",
                       argument);
    }
    re2::StringPiece rest(extents);
    for (int64_t extent = 0; RE2::FindAndConsume(&rest, R"((\d+))", &extent);) shapes[name].push_back(extent);
  }
  return shapes;
}

Shard parse_shard(std::string_view text) {
  constexpr int kMostShards = 100'000;
  Shard shard;
  char slash = 0;
  std::istringstream stream{std::string(text)};
  const bool parses = stream >> shard.number >> slash >> shard.count && slash == '/' && stream.eof();
  if (!parses || shard.number < 1 || shard.number > shard.count || shard.count > kMostShards)
    throw InputError("--shard '{}' is no shard; write K/N, with K from 1 to N and N up to {}", text,
                     kMostShards);
  return shard;
}

std::map<std::string, Interval> parse_dims(const std::vector<std::string>& arguments) {
  static const RE2 form(R"((?s)\s*(.*\S)\s*=\s*(\d{1,8}(?:\s*\.\.\s*\d{1,8}|(?:\s*,\s*\d{1,8})*))\s*)");
  std::map<std::string, Interval> dims;
  for (const std::string& argument : arguments) {
    std::string name;
    std::string sizes;
    if (!RE2::FullMatch(argument, form, &name, &sizes) || dims.contains(name))
      throw InputError(
          "--dim '{}' is no size, or a second one for its name; write NAME=128, NAME=1..256 or NAME=1,16,64",
          argument);
    re2::StringPiece rest(sizes);
    Interval& range = dims[name] = {INT64_MAX, 0};
    for (int64_t size = 0; RE2::FindAndConsume(&rest, R"((\d+))", &size);)
      range = {std::min(range.lo, size), std::max(range.hi, size)};
  }
  return dims;
}

std::map<std::string, int64_t> parse_capacities(const std::vector<std::string>& arguments) {
  std::map<std::string, int64_t> capacities;
  for (const std::string& argument : arguments) {
    std::string name;
    int64_t most = 0;
    if (!RE2::FullMatch(argument, R"((?s)(.+)=\s*(\d{1,8})\s*)", &name, &most) || most < 1 ||
        !capacities.emplace(name, most).second)
      throw InputError("--capacity '{}' is no size above 0, or a second one for its node; write NODE=1000",
                       argument);
  }
  return capacities;
}

std::vector<std::pair<std::string, std::string>> parse_states(const std::vector<std::string>& arguments) {
  std::vector<std::pair<std::string, std::string>> states;
  for (const std::string& argument : arguments) {
    auto& [output, input] = states.emplace_back();
    if (!RE2::FullMatch(argument, "(?s)([^=]+)=(.+)", &output, &input) ||
        std::ranges::count(output, '*') < std::ranges::count(input, '*'))
      throw InputError("--state '{}' is no pair; write OUTPUT=INPUT, or 'present.*=past.*' for many",
                       argument);
  }
  return states;
}

}  // namespace hone
