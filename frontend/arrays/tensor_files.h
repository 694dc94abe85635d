// The files that a command line gives for a model's or a task's tensors.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/task.h"

namespace hone {

// The storage of each tensor. An argument is NAME=FILE, or a FILE for the next tensor that none names. The
// arrays of an .npz go by their names, or if those are not the tensors', in their order. `owner` says what
// has the tensors: "the model takes". Throws InputError.
std::vector<std::string> read_tensor_files(const std::vector<std::string>& arguments,
                                           const std::vector<Tensor>& tensors, std::string_view owner);

// The same for tensors that may have open dimensions. Such a tensor's storage is dense in its file's shape,
// and `shapes` has that of each.
struct TensorFiles {
  std::vector<std::string> contents;
  std::vector<Shape> shapes;
};
TensorFiles read_open_tensor_files(const std::vector<std::string>& arguments,
                                   const std::vector<Tensor>& tensors, std::string_view owner);

}  // namespace hone
