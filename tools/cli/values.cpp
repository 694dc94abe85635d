#include "tools/cli/values.h"

#include <re2/re2.h>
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

}  // namespace hone
