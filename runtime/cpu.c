#include "cpu.h"

#include <stdint.h>

static int same_text(const char* a, const char* b) {
  while (*a != 0 && *a == *b) {
    ++a;
    ++b;
  }
  return *a == *b;
}

#ifdef __x86_64__
#include <cpuid.h>

static int has_all(uint32_t bits, uint32_t wanted) {
  return (bits & wanted) == wanted;
}

/* Which registers the operating system saves on a context switch. */
static uint32_t saved_state(void) {
  uint32_t low = 0;
  uint32_t high = 0;
  __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

int hone_cpu_has(const char* feature) {
  enum { YMM_STATE = 0x06, ZMM_STATE = 0xE6 };
  unsigned unused = 0;
  unsigned basic = 0;
  unsigned extended = 0;
  __get_cpuid(1, &unused, &unused, &basic, &unused);
  __get_cpuid_count(7, 0, &unused, &extended, &unused, &unused);

  const int sse4 = has_all(basic, bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT);
  const int avx2 = sse4 && has_all(basic, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C) &&
                   has_all(extended, bit_AVX2 | bit_BMI | bit_BMI2) && has_all(saved_state(), YMM_STATE);
  const int avx512 =
      avx2 && has_all(saved_state(), ZMM_STATE) &&
      has_all(extended, bit_AVX512F | bit_AVX512CD | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL);
  return (sse4 && same_text(feature, "sse4")) || (avx2 && same_text(feature, "avx2")) ||
         (avx512 && same_text(feature, "avx512"));
}

#elif defined(__aarch64__)

int hone_cpu_has(const char* feature) {
  return same_text(feature, "neon");
}

#elif defined(__arm__)

/* Only the system knows. Where there is none, the library's builder is trusted. */
__attribute__((weak)) unsigned long getauxval(unsigned long type);

int hone_cpu_has(const char* feature) {
  enum { HARDWARE_CAPABILITIES = 16, HAS_NEON = 1 << 12 };
  return same_text(feature, "neon32") &&
         (getauxval == 0 || (getauxval(HARDWARE_CAPABILITIES) & HAS_NEON) != 0);
}

#else
#error "Hone's runtime knows x86-64, Arm64 and Armv7"
#endif
