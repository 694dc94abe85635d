// The sigmoid and tanh of TFLite's integer LSTM. Those are gemmlowp's on 16 bits, and some steps away from
// the true values. Each is worked out for all int16 when compiling, rounding for rounding.
#pragma once

#include "frontend/graph_builder.h"

namespace hone {

// `x` holds an int16 with so many bits before the point, and the result, an i32, one with none.
Value gate_sigmoid(const Value& x, int integer_bits);
Value gate_tanh(const Value& x, int integer_bits);

}  // namespace hone
