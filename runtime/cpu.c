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
  unsigned newer = 0;
  __get_cpuid(1, &unused, &unused, &basic, &unused);
  __get_cpuid_count(7, 0, &unused, &extended, &newer, &unused);

  const int sse4 = has_all(basic, bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT);
  const int avx2 = sse4 && has_all(basic, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C) &&
                   has_all(extended, bit_AVX2 | bit_BMI | bit_BMI2) && has_all(saved_state(), YMM_STATE);
  const int avx512 =
      avx2 && has_all(saved_state(), ZMM_STATE) &&
      has_all(extended, bit_AVX512F | bit_AVX512CD | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL);
  /* With all else that came with Ice Lake, which the code generator takes for granted beside it. */
  const int vnni = avx512 && has_all(extended, bit_AVX512IFMA) &&
                   has_all(newer, bit_AVX512VNNI | bit_AVX512VBMI | bit_AVX512VBMI2 | bit_AVX512BITALG |
                                      bit_AVX512VPOPCNTDQ | bit_GFNI | bit_VAES | bit_VPCLMULQDQ);
  return (vnni && same_text(feature, "vnni")) || (sse4 && same_text(feature, "sse4")) ||
         (avx2 && same_text(feature, "avx2")) || (avx512 && same_text(feature, "avx512"));
}

#elif defined(__aarch64__) || defined(__arm__)

/* Only the system knows. Where there is none, the library's builder is trusted. */
__attribute__((weak)) unsigned long getauxval(unsigned long type);

static int has_capability(int bit) {
  enum { HARDWARE_CAPABILITIES = 16 };
  return getauxval == 0 || (getauxval(HARDWARE_CAPABILITIES) >> bit & 1) != 0;
}

int hone_cpu_has(const char* feature) {
  enum { ARMV7_NEON = 12, ARM64_DOT_PRODUCT = 20 };
  if (sizeof(void*) == 4) return same_text(feature, "neon32") && has_capability(ARMV7_NEON);
  return same_text(feature, "neon") || (same_text(feature, "dot") && has_capability(ARM64_DOT_PRODUCT));
}

#else
#error "Hone's runtime knows x86-64, Arm64 and Armv7"
#endif
