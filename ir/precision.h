// Half precision: its names, its error bounds and what it does to a model.
#pragma once

#include <optional>
#include <string_view>

#include "ir/model.h"

namespace hone {

// "fp32", "fp16", "fp16_math" or "bf16".
std::string_view to_text(Precision precision);
std::optional<Precision> parse_precision(std::string_view name);

// Both as a share of an output's largest value. The first is how far one kernel may be from the exact result
// of inputs that are halves already; the second how far a compiled task or model may be from the f32 one.
double kernel_tolerance(Precision precision);
double error_bound(Precision precision);

// Gives every task this precision, and halves the memories that hold a model's floats. All must be fp32 so
// far. Throws InputError for a quantized model.
Workload with_precision(Workload workload, Precision precision);

}  // namespace hone
