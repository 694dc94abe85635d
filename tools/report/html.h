#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hone {

// Any bytes as HTML text, which is also safe within a quoted attribute.
std::string escaped(std::string_view text);

// The cells are HTML, and the first row is the head. `alignment` has '<' or '>' for each column.
std::string html_table(std::string_view alignment, const std::vector<std::vector<std::string>>& rows);

// A whole page, which loads nothing and runs no script.
std::string html_page(std::string_view title, std::string_view body);

}  // namespace hone
