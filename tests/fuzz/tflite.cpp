// Any bytes must give tasks or an InputError.
#include "frontend/passes/extract.h"
#include "frontend/tflite/import.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data,
                                      size_t size) {  // NOLINT(readability-identifier-naming)
  const std::string_view bytes(data, size);
  try {
    hone::extract_tasks(hone::import_tflite(bytes, {}));
  } catch (const hone::InputError&) {
    return 0;
  }
  return 0;
}
