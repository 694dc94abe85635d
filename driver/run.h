// Runs a compiled model, or one task of a compiled list, on tensors in files.
#pragma once

#include "requests/library.h"

namespace hone {

struct RunRequest {
  LibraryChoice library;
  std::vector<std::string> inputs;  // "[NAME=]a.npy" for each, or one .npz.
  std::string output_folder;
  bool writes_layers = false;  // A model's inner tensors too.
};

struct WrittenTensor {
  Tensor tensor;
  std::string file;
};

struct RunResult {
  std::vector<WrittenTensor> outputs;
  std::vector<WrittenTensor> layers;
};

RunResult run(const RunRequest& request, const Listener& listener = {});

}  // namespace hone
