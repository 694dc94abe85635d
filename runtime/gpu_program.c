#include "gpu_program.h"

#include "libc.h"

enum { PATH_BYTES = 4096 };

/* Generated code has unused values, of which some drivers warn on standard error. */
static const char build_options[] = "-w";

/* A file that holds the binary's size and checksum, then the binary. */
typedef struct {
  uint64_t key;
  char path[PATH_BYTES]; /* Empty without a cache. */
} cache_entry;

/* FNV-1a. */
static uint64_t hash_onto(uint64_t hash, const void* bytes, size_t count) {
  for (size_t k = 0; k < count; ++k) hash = (hash ^ ((const unsigned char*)bytes)[k]) * 0x100000001B3U;
  return hash;
}

/* The key covers the source, the options and the device's name, which holds the driver's version. So a new
   driver gets a new entry. */
static void locate_entry(cache_entry* entry, const hone_gpu* gpu, const char* source, const char* folder) {
  static const char* const homes[][2] = {
      {"HONE_CACHE", ""}, {"XDG_CACHE_HOME", "/hone"}, {"HOME", "/.cache/hone"}};
  const char* const keyed_on[] = {source, build_options, gpu->name};
  entry->key = 0xCBF29CE484222325U;
  for (int k = 0; k < 3; ++k) entry->key = hash_onto(entry->key, keyed_on[k], strlen(keyed_on[k]) + 1);
  const char* below = "";
  for (int k = 0; k < 3 && folder == NULL; ++k) {
    folder = getenv(homes[k][0]);
    below = homes[k][1];
    if (folder != NULL && folder[0] == 0) folder = NULL;
  }
  if (folder == NULL || folder[0] == 0 ||
      snprintf(entry->path, PATH_BYTES, "%s%s/%016llx.hone-cache", folder, below,
               (unsigned long long)entry->key) >= PATH_BYTES) {
    entry->path[0] = 0;
  }
}

/* Null unless the entry is whole: drivers may crash on a damaged binary. */
static void* cached_program(hone_gpu* gpu, const cache_entry* entry) {
  hone_file* file = fopen(entry->path, "rb");
  if (file == NULL) return NULL;
  uint64_t head[2] = {0};
  unsigned char* binary =
      fread(head, sizeof head, 1, file) == 1 && head[0] < INT32_MAX ? hone_allocate(head[0]) : NULL;
  const size_t bytes = (size_t)head[0];
  void* program = NULL;
  if (binary != NULL && fread(binary, bytes, 1, file) == 1 &&
      hash_onto(entry->key, binary, bytes) == head[1]) {
    program = gpu->cl.CreateProgramWithBinary(gpu->context, 1, &gpu->device, &bytes,
                                              (const unsigned char**)&binary, NULL, NULL);
  }
  free(binary);
  fclose(file);
  return program;
}

static void make_parents(char* path) {
  for (char* at = path + 1; *at != 0; ++at) {
    if (*at != '/') continue;
    *at = 0;
    mkdir(path, 0700);
    *at = '/';
  }
}

/* Two processes that write at once leave a whole entry or one that fails its checksum. */
static void keep_binary(hone_gpu* gpu, void* program, cache_entry* entry) {
  size_t bytes = 0;
  if (entry->path[0] == 0) return;
  make_parents(entry->path);
  hone_file* file = fopen(entry->path, "wb");
  if (file == NULL) return;
  gpu->cl.GetProgramInfo(program, HONE_CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL);
  void* binary = hone_allocate(bytes);
  if (binary != NULL &&
      gpu->cl.GetProgramInfo(program, HONE_CL_PROGRAM_BINARIES, sizeof binary, (void*)&binary, NULL) == 0) {
    const uint64_t head[2] = {bytes, hash_onto(entry->key, binary, bytes)};
    fwrite(head, sizeof head, 1, file);
    fwrite(binary, bytes, 1, file);
  }
  free(binary);
  fclose(file);
}

/* Gives OpenCL's code. */
static int32_t make_kernels(hone_gpu* gpu, void* program, hone_launch* launches, int32_t count) {
  int32_t code = gpu->cl.BuildProgram(program, 1, &gpu->device, build_options, NULL, NULL);
  for (int32_t k = 0; k < count && code == 0; ++k)
    launches[k].kernel = gpu->cl.CreateKernel(program, launches[k].name, &code);
  if (code != 0) hone_gpu_unload(gpu, launches, count);
  return code;
}

static hone_status explain_failure(hone_gpu* gpu, void* program, int32_t code) {
  size_t bytes = 0;
  gpu->cl.GetProgramBuildInfo(program, gpu->device, HONE_CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
  char* log = hone_allocate(bytes);
  const int has_log =
      log != NULL && bytes > 0 &&
      gpu->cl.GetProgramBuildInfo(program, gpu->device, HONE_CL_PROGRAM_BUILD_LOG, bytes, log, NULL) == 0;
  hone_gpu_say(gpu, HONE_OPENCL_FAILED, "building the kernels failed on %s: CL_%s (%d)\n%s", gpu->name,
               hone_cl_error_name(code), code, has_log ? log : "");
  free(log);
  return HONE_OPENCL_FAILED;
}

hone_status hone_gpu_load(hone_gpu* gpu, const char* source, const char* cache_folder, hone_launch* launches,
                          int32_t count) {
  cache_entry entry;
  locate_entry(&entry, gpu, source, cache_folder);
  void* program = cached_program(gpu, &entry);
  int32_t code = 0;
  if (program != NULL) {
    code = make_kernels(gpu, program, launches, count);
    gpu->cl.ReleaseProgram(program);
    if (code == 0) return HONE_OK;
  }
  program = gpu->cl.CreateProgramWithSource(gpu->context, 1, &source, NULL, &code);
  if (code != 0) return hone_gpu_check(gpu, code, "loading the kernels");
  code = make_kernels(gpu, program, launches, count);
  /* Only now: a Mali compiles when a kernel is made, and a binary from before that saves nothing. */
  if (code == 0) keep_binary(gpu, program, &entry);
  const hone_status status = code == 0 ? HONE_OK : explain_failure(gpu, program, code);
  gpu->cl.ReleaseProgram(program);
  return status;
}

void hone_gpu_unload(hone_gpu* gpu, hone_launch* launches, int32_t count) {
  for (int32_t k = 0; k < count; ++k) {
    if (launches[k].kernel != NULL) gpu->cl.ReleaseKernel(launches[k].kernel);
    launches[k].kernel = NULL;
    hone_gpu_free(gpu, launches[k].image.memory);
    launches[k].image.memory = NULL;
  }
}
