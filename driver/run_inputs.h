// The inputs of one run of a compiled folder, with the sizes that their files' shapes set.
#pragma once

#include "backends/native/manifest.h"

namespace hone {

struct RunInputs {
  std::vector<std::string> storage;  // With room for the largest shape of each.
  NamedSizes sizes;
};

// `files` are as frontend/arrays/tensor_files.h takes them. Throws InputError, also if their shapes disagree
// on a size.
RunInputs read_run_inputs(const std::vector<std::string>& files, const Task& task, const Manifest& manifest);

}  // namespace hone
