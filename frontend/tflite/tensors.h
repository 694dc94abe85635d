// Reads a TFLite file's constants and scalings into a graph. Private to the importer; everything throws
// InputError.
#pragma once

#include "frontend/tflite/call.h"
#include "frontend/tflite/file.h"

namespace hone {

// Dense, with float16 as float32 and int4 as int8. One that is quantized in blocks becomes floats.
Value constant_of(const TfliteFile& file, int64_t number, GraphBuilder& graph);

// The scaling of a quantized tensor of up to 16 bits, and nothing for any other, or for -1.
std::optional<ops::Scaling> scaling_of(const TfliteFile& file, int64_t number, GraphBuilder& graph);

// A constant matrix of int4 as it can stay in a product of floats, if it is one.
std::optional<ops::BlockWeights> block_weights_of(const TfliteFile& file, int64_t number,
                                                  GraphBuilder& graph);

}  // namespace hone
