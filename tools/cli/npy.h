// NumPy's .npy files, versions 1 to 3.
#pragma once

#include <string>
#include <string_view>

#include "ir/task.h"

namespace hone {

// The array's elements as they lie in the input's storage. Either order and either endianness is taken.
// Throws InputError, naming `file`, if the file is damaged or has another shape or type.
std::string read_npy(std::string_view bytes, const Tensor& input, const std::string& file);

std::string write_npy(std::string_view elements, const Tensor& output);

// Reads a file for each of the tensors. An argument is NAME=FILE, or a FILE for the next tensor that none
// names. `owner` says what has them: "the model takes".
std::vector<std::string> read_npy_files(const std::vector<std::string>& arguments,
                                        const std::vector<Tensor>& tensors, std::string_view owner);

}  // namespace hone
