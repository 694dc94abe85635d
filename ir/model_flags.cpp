#include "ir/model_flags.h"

#include <ranges>

namespace hone {

std::vector<std::string> terms_of_dim(std::string_view name) {
  std::vector<std::string> terms;
  for (const auto part : std::views::split(name, '+')) {
    std::string& term = terms.emplace_back(part.begin(), part.end());
    term.erase(term.find_last_not_of(' ') + 1).erase(0, term.find_first_not_of(' '));
  }
  return terms;
}

}  // namespace hone
