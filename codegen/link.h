// What a kernel's object needs around it on each target.
#pragma once

#include <string>
#include <vector>

#include "ir/targets/target.h"
#include "support/blob.h"

namespace hone {

// Where an architecture has no instruction for a division, conversion or rounding, LLVM calls a helper
// function. This takes Hone's own (runtime/armv7.c) into the object as local symbols, so that no system
// library has to provide them. `defined` are the symbols that stay global. An object that calls none passes
// unchanged.
Blob with_helpers(Blob object, const Isa& isa, const std::vector<std::string>& defined);

// As link_shared(). It also names the system's libraries that the architecture says are needed.
Blob link_for(const Isa& isa, std::vector<Blob> objects, const std::string& soname,
              const std::vector<std::string>& exported, bool uses_dlopen = false);

}  // namespace hone
