/* What LLVM calls on Armv7 for lack of an instruction. An object's references are redirected to these, so
 * that it needs neither the compiler's own library nor libm. */
#include <stdint.h>

/* The helpers of Arm's run-time ABI pass everything in core registers, where a vector comes back in four. */
#ifdef __arm__
#define HELPER __attribute__((pcs("aapcs")))
#else
#define HELPER
#endif
typedef uint64_t quotient_and_remainder __attribute__((vector_size(16)));

/* NOLINTBEGIN(misc-use-internal-linkage): only the linker connects their callers. */

static uint64_t size_of(int64_t value) {
  return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

/* Long division in base 2, from the shift at which the leading bits line up. A divisor of 0 gives the
   quotient 0. */
HELPER quotient_and_remainder hone_aeabi_uldivmod(uint64_t dividend, uint64_t divisor) {
  uint64_t quotient = 0;
  for (int shift = dividend < divisor || divisor == 0 ? -1
                                                      : __builtin_clzll(divisor) - __builtin_clzll(dividend);
       shift >= 0; --shift) {
    const int fits = (dividend >> shift) >= divisor;
    quotient = 2 * quotient + fits;
    dividend -= fits ? divisor << shift : 0;
  }
  return (quotient_and_remainder){quotient, dividend};
}

HELPER quotient_and_remainder hone_aeabi_ldivmod(int64_t dividend, int64_t divisor) {
  const quotient_and_remainder sizes = hone_aeabi_uldivmod(size_of(dividend), size_of(divisor));
  return (quotient_and_remainder){(dividend < 0) != (divisor < 0) ? -sizes[0] : sizes[0],
                                  dividend < 0 ? -sizes[1] : sizes[1]};
}

static uint64_t in_two_words(quotient_and_remainder both) {
  return (uint32_t)both[0] | both[1] << 32;
}

HELPER uint64_t hone_aeabi_uidivmod(uint32_t dividend, uint32_t divisor) {
  return in_two_words(hone_aeabi_uldivmod(dividend, divisor));
}
HELPER uint64_t hone_aeabi_idivmod(int32_t dividend, int32_t divisor) {
  return in_two_words(hone_aeabi_ldivmod(dividend, divisor));
}
HELPER uint32_t hone_aeabi_uidiv(uint32_t dividend, uint32_t divisor) {
  return (uint32_t)hone_aeabi_uidivmod(dividend, divisor);
}
HELPER uint32_t hone_aeabi_idiv(int32_t dividend, int32_t divisor) {
  return (uint32_t)hone_aeabi_idivmod(dividend, divisor);
}

HELPER double hone_aeabi_l2d(int64_t value) {
  return (double)(int32_t)(value >> 32) * 0x1p32 + (double)(uint32_t)value;
}

/* Bits that a double would drop are gathered in one that it keeps, so that only the last step rounds. */
HELPER float hone_aeabi_l2f(int64_t value) {
  const int is_long = size_of(value) >> 53 != 0;
  return (float)hone_aeabi_l2d(is_long ? (value | ((value & 0x7FF) + 0x7FF)) & ~(int64_t)0x7FF : value);
}

HELPER uint64_t hone_aeabi_d2lz(double value) {
  const double size = __builtin_fabs(value);
  const uint32_t high = (uint32_t)(size * 0x1p-32);
  const uint64_t whole = (uint64_t)high << 32 | (uint32_t)(size - high * 0x1p32);
  return value < 0 ? -whole : whole;
}

HELPER uint64_t hone_aeabi_f2lz(float value) {
  return hone_aeabi_d2lz(value);
}

/* From 2^52 on a double is whole, so adding that much rounds to even. */
double hone_nearbyint(double value) {
  const double size = __builtin_fabs(value);
  return __builtin_copysign(size < 0x1p52 ? size + 0x1p52 - 0x1p52 : size, value);
}

float hone_nearbyintf(float value) {
  return (float)hone_nearbyint(value);
}

float hone_floorf(float value) {
  const float nearest = hone_nearbyintf(value);
  return nearest > value ? nearest - 1 : nearest;
}

float hone_ceilf(float value) {
  return -hone_floorf(-value);
}

/* NOLINTEND(misc-use-internal-linkage) */
