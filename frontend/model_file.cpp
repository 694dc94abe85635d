#include "frontend/model_file.h"

#include <algorithm>
#include <cstring>

#include "frontend/graph_builder.h"

namespace hone {
namespace {

constexpr size_t kMostNodesNamed = 8;

}  // namespace

void refuse_unsupported(const std::vector<Layer>& layers) {
  std::map<std::string, std::vector<std::string>> names;
  for (const Layer& layer : layers) names[layer.op].push_back(layer.name);
  std::string list;
  for (const auto& [op, nodes] : names) {
    const size_t named = std::min(nodes.size(), kMostNodesNamed);
    list += fmt::format("\n  {}: '{}'", op, fmt::join(std::span(nodes).first(named), "', '"));
    if (named < nodes.size()) list += fmt::format(" and {} more", nodes.size() - named);
  }
  require(list.empty(),
          "these operators are not supported; cut them off with --from or --to, or replace them (`hone "
          "operators` lists the rest):{}",
          list);
}

std::string widen_halves(std::string_view bytes) {
  require(bytes.size() % 2 == 0, "a constant of float16 has an odd number of bytes; the file is damaged");
  std::string widened(2 * bytes.size(), '\0');
  for (size_t k = 0; k < bytes.size() / 2; ++k) {
    _Float16 half = 0;
    std::memcpy(&half, &bytes[2 * k], sizeof half);
    const auto single = static_cast<float>(half);
    std::memcpy(&widened[4 * k], &single, sizeof single);
  }
  return widened;
}

std::string widen_integers(std::string_view bytes, int bits, bool is_signed, int64_t count) {
  const int levels = 1 << bits;
  std::string widened(count, '\0');
  for (int64_t k = 0; k < count; ++k) {
    const int code = (static_cast<uint8_t>(bytes[k * bits / 8]) >> (k * bits % 8)) % levels;
    widened[k] = static_cast<char>(is_signed && 2 * code >= levels ? code - levels : code);
  }
  return widened;
}

}  // namespace hone
