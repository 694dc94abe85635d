// Text for people.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/records.h"
#include "ir/task.h"

namespace hone {

// Three digits and a unit: "4.21 ms", "35.0 ns". A time of 0 was not measured, and gives "-".
std::string format_ms(double ms);

// "839 M", "41.9 k".
std::string format_count(double count);

// "1.25x", or "-" if either is 0.
std::string format_ratio(double numerator, double denominator);

// "1x256x256x80".
std::string format_shape(const Shape& shape);

// "Measured", "Emulated" or "Estimated", to start a sentence.
std::string format_basis(const Device& device);

std::string format_peaks(const Setting& setting);

// Without the control characters with which a name could take over a terminal.
std::string printable(std::string_view text);

// Short enough for a table, keeping both ends.
std::string abbreviated(std::string_view name);

using Row = std::vector<std::string>;

// `alignment` has '<' or '>' for each column. The last cell of a short row runs on across the rest.
std::string format_table(std::string_view alignment, const std::vector<Row>& rows);

}  // namespace hone
