// What an Android app needs beside a compiled library, laid out as under its src/main.
#pragma once

#include "codegen/library/library.h"

namespace hone {

// The library in its ABI's folder. For a model, also a Java class, the JNI library behind it, and that
// library's source: so the app needs no NDK either. `compiled` holds the library's own files, by name. Throws
// Failure if the bridge cannot be built.
Files android_files(const Library& library, const Files& compiled, bool is_model);

}  // namespace hone
