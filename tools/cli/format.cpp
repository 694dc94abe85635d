#include "tools/cli/format.h"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>

namespace hone {
namespace {

std::string scaled(double value, std::initializer_list<std::string_view> units) {
  const auto* unit = units.begin();
  for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
  return fmt::format("{:.{}f}{}", value, unit->empty() || value >= 99.95 ? 0 : (value >= 9.995 ? 1 : 2),
                     *unit);
}

bool continues_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

}  // namespace

std::string format_ms(double ms) {
  return ms > 0 ? scaled(ms * 1e6, {" ns", " us", " ms", " s"}) : "-";
}

std::string format_count(double count) {
  return scaled(count, {"", " k", " M", " G", " T"});
}

std::string format_ratio(double numerator, double denominator) {
  return numerator > 0 && denominator > 0 ? fmt::format("{:.2f}x", numerator / denominator) : "-";
}

std::string format_shape(const Shape& shape) {
  return shape.empty() ? "scalar" : fmt::to_string(fmt::join(shape, "x"));
}

std::string format_basis(const Device& device) {
  std::string basis(to_text(basis_of(device)));
  basis[0] = static_cast<char>(std::toupper(basis[0]));
  return basis;
}

std::string format_peaks(const Setting& setting) {
  return fmt::format("{:.1f} GFLOP/s and {:.1f} GB/s", setting.peak_flops_per_second / 1e9,
                     setting.peak_bytes_per_second / 1e9);
}

std::string printable(std::string_view text) {
  std::string safe(text);
  std::ranges::replace_if(safe, [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7F; }, '?');
  return safe;
}

std::string abbreviated(std::string_view name) {
  constexpr size_t kHead = 20;
  constexpr size_t kTail = 17;
  if (name.size() <= kHead + kTail + 3) return std::string(name);
  size_t head = kHead;
  size_t tail = name.size() - kTail;
  while (head > 0 && continues_character(name[head])) --head;
  while (tail < name.size() && continues_character(name[tail])) ++tail;
  return fmt::format("{}...{}", name.substr(0, head), name.substr(tail));
}

std::string format_table(std::string_view alignment, const std::vector<Row>& rows) {
  const auto runs_on = [&](const Row& row, size_t column) {
    return row.size() < alignment.size() && column + 1 == row.size();
  };
  std::vector<size_t> widths(alignment.size());
  for (const Row& row : rows) {
    for (size_t k = 0; k < row.size() && !runs_on(row, k); ++k)
      widths.at(k) = std::max(widths.at(k), row[k].size());
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (size_t k = 0; k < row.size(); ++k) {
      const bool is_left = alignment[k] == '<' || runs_on(row, k);
      line +=
          is_left ? fmt::format("{:<{}}  ", row[k], widths[k]) : fmt::format("{:>{}}  ", row[k], widths[k]);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace hone
