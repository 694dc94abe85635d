// The device mesa://NAME: a runner for a Mali that is not there. It passes every request on to this machine's
// own runner, so kernels are verified on whatever OpenCL driver that has. But it answers for a Mali, and for
// each time it gives an estimate from Mesa's compiler.
#pragma once

#include <string_view>

namespace hone {

// Answers requests on the standard streams until they close. Throws InputError.
void serve_mesa_runner(std::string_view gpu);

}  // namespace hone
