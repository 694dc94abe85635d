// The C of a compiled model.
#pragma once

#include "codegen/library/library.h"
#include "codegen/library/weights.h"

namespace hone {

// The driver takes Weights::bytes from this file.
constexpr const char* kWeightsFile = "weights";

std::string model_header(const Library& library, const Model& model);

// The runtime, the weights, the table of steps and the public functions, as one translation unit.
std::string model_driver(const Library& library, const Model& model, const Weights& weights);

}  // namespace hone
