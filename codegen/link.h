// What a kernel's object needs around it on each target.
#pragma once

#include <string>
#include <vector>

#include "ir/targets/target.h"
#include "support/blob.h"

namespace hone {

// Takes into the object the helper functions that the instruction set makes it call, as local ones. `defined`
// are its global symbols.
Blob with_helpers(Blob object, const Isa& isa, const std::vector<std::string>& defined);

// As link_shared(). It also names the system's libraries that the architecture says are needed.
Blob link_for(const Isa& isa, std::vector<Blob> objects, const std::string& soname,
              const std::vector<std::string>& exported, bool uses_dlopen = false);

}  // namespace hone
