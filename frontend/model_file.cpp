#include "frontend/model_file.h"

#include <algorithm>
#include <cstring>

#include "frontend/graph_builder.h"

namespace hone {
namespace {

constexpr size_t kMostNodesNamed = 8;

// The option to suggest, such as "--shape x=?x3x224x224". An open rank is shown as four dimensions.
std::string pattern_of(const DeclaredInput& input) {
  std::vector<std::string> extents;
  for (const int64_t extent : input.shape.value_or(Shape(4, -1)))
    extents.push_back(extent < 1 ? "?" : std::to_string(extent));
  return fmt::format("--shape {}={}", input.name, fmt::join(extents, "x"));
}

// Some exporters write 0 for an open extent.
bool fits(const Shape& shape, const Shape& declared) {
  return std::ranges::equal(shape, declared,
                            [](int64_t extent, int64_t wanted) { return wanted < 1 || extent == wanted; });
}

std::string_view remark_on(std::string_view op) {
  for (const std::string_view name :
       {"NonZero", "Compress", "Unique", "NonMaxSuppression", "WHERE", "UNIQUE", "NON_MAX_SUPPRESSION"}) {
    if (op.starts_with(name)) return ", which has a data-dependent shape";
  }
  return "";
}

}  // namespace

std::vector<Shape> resolve_shapes(const std::vector<DeclaredInput>& inputs, InputShapes given) {
  if (inputs.size() == 1 && given.contains("")) given[inputs[0].name] = given.extract("").mapped();
  std::vector<std::string> names;
  for (const DeclaredInput& input : inputs) {
    names.push_back(input.name);
    if (!input.alias.empty() && given.contains(input.alias))
      given[input.name] = given.extract(input.alias).mapped();
  }
  for (const auto& [name, shape] : given) {
    require(std::ranges::count(names, name) > 0, "--shape: it has no input '{}'; its inputs are: {}", name,
            fmt::join(names, ", "));
  }

  std::vector<Shape> shapes;
  std::vector<std::string> wanted;
  for (const DeclaredInput& input : inputs) {
    if (const auto found = given.find(input.name); found != given.end()) {
      require(!input.shape || fits(found->second, *input.shape),
              "input '{}' cannot be {}; the model allows {}", input.name, fmt::join(found->second, "x"),
              pattern_of(input));
      shapes.push_back(found->second);
    } else if (input.shape && std::ranges::all_of(*input.shape, [](int64_t extent) { return extent >= 0; }) &&
               (input.shape->empty() || input.shape->front() > 0 || inputs.size() > 1)) {
      shapes.push_back(*input.shape);
    } else {
      wanted.push_back(pattern_of(input));
    }
  }
  require(wanted.empty(), "an input has open dimensions; pass {}, with a number for each ?",
          fmt::join(wanted, " "));
  return shapes;
}

void refuse_unsupported(const std::vector<Layer>& layers) {
  std::map<std::string, std::vector<std::string>> names;
  for (const Layer& layer : layers) names[layer.op].push_back(layer.name);
  std::string list;
  for (const auto& [op, nodes] : names) {
    const size_t named = std::min(nodes.size(), kMostNodesNamed);
    list +=
        fmt::format("\n  {}{}: '{}'", op, remark_on(op), fmt::join(std::span(nodes).first(named), "', '"));
    if (named < nodes.size()) list += fmt::format(" and {} more", nodes.size() - named);
  }
  require(
      list.empty(),
      "these operators are not supported; cut them off or replace them (`hone operators` lists the rest):{}",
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

}  // namespace hone
