/* Stands in for a Pixel's libOpenCL-pixel.so, which exports no function of OpenCL's and hands out none before
 * it is turned on. */
#include <dlfcn.h>
#include <stddef.h>

static void* driver;

/* NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage) */
void enableOpenCL(void) {
  driver = dlopen("libOpenCL.so.1", RTLD_LAZY);
}

void* loadOpenCLPointer(const char* name) {
  return driver != NULL ? dlsym(driver, name) : NULL;
}
/* NOLINTEND(readability-identifier-naming, misc-use-internal-linkage) */
