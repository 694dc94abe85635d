// NumPy's .npy files, versions 1 to 3.
#pragma once

#include <string>
#include <string_view>

#include "ir/task.h"

namespace hone {

// The array's elements as they lie in the input's storage. Either order and either endianness is taken. Any
// numbers are rounded to float32, and become integers if they fit. Throws InputError, naming `file`, if the
// file is damaged, has another shape, or holds what the input cannot.
std::string read_npy(std::string_view bytes, const Tensor& input, const std::string& file);

// Throws InputError if the file is damaged.
Shape shape_of_npy(std::string_view bytes, const std::string& file);

// The bytes of a version 1 file. `elements` must be dense, row-major and little-endian, with the output's
// type and shape.
std::string write_npy(std::string_view elements, const Tensor& output);

}  // namespace hone
