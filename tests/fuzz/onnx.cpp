// Any bytes must give tasks or an InputError.
#include "frontend/onnx/import.h"
#include "frontend/passes/extract.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const std::string_view bytes(data, size);
  try {
    hone::extract_tasks(hone::import_onnx(std::string(bytes), "no-such-folder", {}));
  } catch (const hone::InputError&) {
    return 0;
  }
  return 0;
}
