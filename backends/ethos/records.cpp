#include "backends/ethos/records.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "frontend/text_file.h"
#include "ir/limits.h"
#include "support/error.h"
#include "support/hash.h"

namespace hone {
namespace {

using nlohmann::json;

json as_json(const EthosPoint& point) {
  return {{"cycles", point.cycles}, {"sram_bytes", point.sram_bytes}, {"cpu_operators", point.cpu_operators}};
}

EthosPoint point_from(const json& figures, std::string options, double ms) {
  return {std::move(options), figures.at("cycles"), figures.at("sram_bytes"), figures.at("cpu_operators"),
          ms};
}

}  // namespace

Device vela_as_device() {
  return {.cpu_model = "Vela", .system = "Arm's model of Ethos-U", .is_estimated = true};
}

std::string describe_system(const Vela& vela) {
  const VelaSetup& setup = vela.setup();
  std::string text = vela.defaults().system_config;
  if (!setup.memory_mode.empty()) text += " with " + setup.memory_mode;
  if (std::filesystem::exists(setup.config_file))
    text += fmt::format(
        " of {:.8}", to_string(hash_of(decode_text(read_input_file(setup.config_file, kMaxTaskFileBytes)))));
  return text;
}

std::string details_of(const EthosPoint& point, const Vela& vela) {
  json details = as_json(point);
  details["vela"] = vela.version();
  return details.dump();
}

std::optional<EthosPoint> point_of(const Trial& trial, const Vela& vela) {
  const json details = json::parse(trial.details);
  if (trial.status != Status::Ok || trial.samples_ms.empty() || details.value("vela", "") != vela.version())
    return std::nullopt;
  return point_from(details, trial.configuration, trial.samples_ms[0]);
}

std::vector<EthosPoint> front_of(std::vector<EthosPoint> points) {
  std::ranges::stable_sort(points, {},
                           [](const EthosPoint& each) { return std::pair(each.sram_bytes, each.ms); });
  std::vector<EthosPoint> front;
  for (EthosPoint& point : points) {
    if (front.empty() || point.ms < front.back().ms) front.push_back(std::move(point));
  }
  return front;
}

std::string details_of(const std::vector<EthosPoint>& front, int64_t sram_limit_bytes, const Vela& vela) {
  json details{{"vela", vela.version()}, {"sram_limit_bytes", sram_limit_bytes}, {"front", json::array()}};
  for (const EthosPoint& point : front) {
    details["front"].push_back(as_json(point));
    details["front"].back().update({{"options", point.options}, {"ms", point.ms}});
  }
  return details.dump();
}

std::vector<EthosPoint> front_in(const FinalRound& round) {
  std::vector<EthosPoint> front;
  for (const json& each : json::parse(round.details).value("front", json::array()))
    front.push_back(point_from(each, each.at("options"), each.at("ms")));
  return front;
}

int64_t sram_limit_in(const FinalRound& round) {
  return json::parse(round.details).value("sram_limit_bytes", int64_t{0});
}

}  // namespace hone
