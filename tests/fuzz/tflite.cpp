// Any bytes must give tasks or an InputError.
#include "frontend/passes/extract.h"
#include "frontend/tflite/import.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const std::string_view bytes(data, size);
  try {
    hone::extract_tasks(hone::import_tflite(bytes, {}));
  } catch (const hone::InputError&) {
    return 0;
  }
  return 0;
}
