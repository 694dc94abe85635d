// The values of flags, as people type them. All of these throw InputError.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "requests/tuning.h"

namespace hone {

// "90s", "10m", "1h30m", "0.5", ...
double parse_seconds(std::string_view text, std::string_view flag);

// "x=1x3x224x224" for each input.
std::map<std::string, Shape> parse_shapes(const std::vector<std::string>& arguments);

// "2/8".
Shard parse_shard(std::string_view text);

// NAME=128, NAME=1..256 or NAME=1,16,64, of which the last is the range that holds them.
std::map<std::string, Interval> parse_dims(const std::vector<std::string>& arguments);
std::map<std::string, int64_t> parse_capacities(const std::vector<std::string>& arguments);
std::vector<std::pair<std::string, std::string>> parse_states(const std::vector<std::string>& arguments);

}  // namespace hone
