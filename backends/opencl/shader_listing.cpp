#include "backends/opencl/shader_listing.h"

#include <re2/re2.h>

#include <array>
#include <map>
#include <ranges>

namespace hone {
namespace {

// Valhall has three arithmetic units. Bifrost issues a tuple of two instructions at a time, which counts as
// Convert here.
enum Unit : uint8_t { MultiplyAdd, Convert, Special, LoadStore, Texture, UnitCount };
using Counts = std::array<double, UnitCount>;

struct Block {
  Counts counts{};
  std::vector<int> successors;
};

// By their numbers, which rise in the order of the source.
using Blocks = std::map<int, Block>;

Unit unit_of(std::string_view mnemonic) {
  const auto is = [&](std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return mnemonic.starts_with(start); });
  };
  if (is({"LOAD", "STORE", "LD_", "ST_", "LEA_"})) return LoadStore;
  if (is({"TEX"})) return Texture;
  if (is({"FMA_", "FMA.", "FADD", "FMUL", "IDP"})) return MultiplyAdd;
  return is({"IMUL", "LSHIFT", "RSHIFT", "FRCP", "FRSQ", "FEXP", "FLOG", "FSIN", "FCOS"}) ? Special : Convert;
}

// A line of Bifrost's starts with * for the first half of a tuple, and with + for the second. A tuple with a
// message to another unit is that unit's.
void count_line(std::string_view line, Counts& counts) {
  static const RE2 form(R"(\s+([*+]?)\s*(?:[^=]* = )?\s*([A-Z][\w.]*).*)");
  std::string half;
  std::string mnemonic;
  if (!RE2::FullMatch({line.data(), line.size()}, form, &half, &mnemonic) ||
      (half.empty() && mnemonic.starts_with("NOP")))
    return;
  const Unit unit = unit_of(mnemonic);
  if (half == "*") ++counts[Convert];
  if (half == "+" && unit >= LoadStore) --counts[Convert];
  if (half.empty() || unit >= LoadStore || (half == "*" && unit == MultiplyAdd)) ++counts[unit];
}

// The shader is printed after several passes, and the last is what runs.
Blocks blocks_in(std::string_view printed) {
  static const RE2 opening(R"(block(\d+) \{)");
  static const RE2 successor(R"(\}? *(?:->)? *block(\d+))");
  Blocks blocks;
  Block* open = nullptr;
  for (const auto range : std::views::split(printed.substr(printed.rfind("\nblock0 {") + 1), '\n')) {
    re2::StringPiece line(range.data(), range.size());
    if (int number = 0; RE2::FullMatch(line, opening, &number)) {
      open = &blocks[number];
    } else if (open != nullptr && line.starts_with("}")) {
      while (RE2::Consume(&line, successor, &number)) open->successors.push_back(number);
      open = nullptr;
    } else if (open != nullptr) {
      count_line({line.data(), line.size()}, open->counts);
    }
  }
  return blocks;
}

// Control flow is structured, so a loop is the blocks from a branch's target back up to that branch.
std::map<int, double> weights_of(const Blocks& blocks, std::span<const int64_t> trips) {
  std::map<int, int> last_of_loop;
  for (const auto& [number, block] : blocks) {
    for (const int next : block.successors) {
      if (next <= number) last_of_loop[next] = number;
    }
  }
  std::map<int, double> weights;
  for (const auto& [number, block] : blocks) {
    size_t depth = 0;
    double& weight = weights[number] = 1;
    for (const auto& [first, last] : last_of_loop) {
      if (first <= number && number <= last && depth < trips.size())
        weight *= static_cast<double>(trips[depth++]);
    }
  }
  return weights;
}

// The most of each unit on any path. A loop is left at its top, so its last block is taken to lead to the one
// after it.
Counts longest_path(const Blocks& blocks, const std::map<int, double>& weights) {
  std::map<int, Counts> from;
  for (const auto& [number, block] : std::views::reverse(blocks)) {
    Counts rest{};
    for (const int next : block.successors) {
      const auto later = from.lower_bound(std::max(next, number));
      for (size_t unit = 0; later != from.end() && unit < rest.size(); ++unit)
        rest.at(unit) = std::max(rest.at(unit), later->second.at(unit));
    }
    for (size_t unit = 0; unit < rest.size(); ++unit)
      rest.at(unit) += weights.at(number) * block.counts.at(unit);
    from[number] = rest;
  }
  return from.begin()->second;
}

double figure_in(std::string_view summary, std::string_view name) {
  double figure = 0;
  RE2::PartialMatch({summary.data(), summary.size()}, fmt::format(R"( ([\d.]+)(?::\d+)? (?:{})\b)", name),
                    &figure);
  return figure;
}

}  // namespace

ShaderFigures read_shader_listing(std::string_view printed, std::span<const int64_t> trips) {
  const size_t summary_start = printed.rfind("MESA_SHADER_KERNEL shader:");
  const Blocks blocks = blocks_in(printed.substr(0, summary_start));
  if (summary_start == std::string_view::npos || blocks.empty())
    throw Failure("Mesa's compiler printed no figures; `tools/setup --mali` installs a version that does");
  const std::string_view summary = printed.substr(summary_start);

  // Each unit's rate is what the summary makes of its instructions, so none is assumed here.
  const Counts path = longest_path(blocks, weights_of(blocks, trips));
  const auto cycles = [&](Unit unit, std::string_view name, Unit counted) {
    double all = 0;
    for (const auto& [number, block] : blocks) all += block.counts.at(unit);
    return all > 0 ? figure_in(summary, name) * path.at(counted) / all : 0;
  };
  const bool has_tuples = figure_in(summary, "tuples") > 0;
  const double multiply_add =
      has_tuples ? cycles(Convert, "arith", MultiplyAdd) : cycles(MultiplyAdd, "fma", MultiplyAdd);
  return {.registers = static_cast<int>(figure_in(summary, "registers")),
          .spills = static_cast<int>(figure_in(summary, "spills")),
          .has_all_threads = figure_in(summary, "threads") > 1,
          .multiply_add_cycles = multiply_add,
          .arithmetic_cycles = std::max(
              {multiply_add, cycles(Convert, "cvt|arith", Convert), cycles(Special, "sfu", Special)}),
          .load_store_cycles = cycles(LoadStore, "ls|ldst", LoadStore),
          .texture_cycles = cycles(Texture, "t", Texture)};
}

}  // namespace hone
