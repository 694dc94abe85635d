#include "backends/opencl/shader_listing.h"

#include <gmock/gmock.h>

#include <array>

namespace hone {
namespace {

// A prologue, then a loop of two loads and a multiply-add or else a smaller tile without a loop, then a
// store. The pass before it must not count.
constexpr const char* kListing = R"(
block0 {
    %1 = LOAD.i128 %2, %3
}

block0 {
    r0 = IADD_IMM.i32 u256, index:0
} -> block1 block5

block1 {
    BRANCHZ.i16.eq r1 -> block3
} -> block2 block3  from block0 block2

block2 {
    r4:r5:r6:r7 = LOAD.i128 r2, r3, byte_offset:0
    r8:r9:r10:r11 = LOAD.i128.flow1 r2, r3, byte_offset:0
    r12:r13:r14:r15 = TEX_FETCH.rgba.2d.f32 r2:r3, r24, r25, sr_count:2
    r0 = FMA.f32 r4, r8, r0^
} -> block1  from block1

block3 {
    NOP.flow10
} -> block6  from block1

block5 {
    r4 = LOAD.i32 r2, r3, byte_offset:0
} -> block6  from block0

block6 {
    STORE.i32 r0, r2, r3, byte_offset:0
} from block3 block5

MESA_SHADER_KERNEL shader: 8 instrs, 4.000000 cycles, 0.031250 fma, 0.062500 cvt, 0.000000 sfu, 0.000000 v, 0.250000 t, 4.000000 ls, 128 code size, 1 threads, 1 loops, 3:5 spills:fills, 7 spill cost, 40 registers used, 3 uniforms used
)";

TEST(ShaderListing, WeighsLoopsByTheirTripsAlongTheLongestPath) {
  const ShaderFigures figures = read_shader_listing(kListing, std::array<int64_t, 1>{32});
  EXPECT_EQ(figures.load_store_cycles, 2 * 32 + 1);
  EXPECT_EQ(figures.texture_cycles, 8);
  EXPECT_EQ(figures.multiply_add_cycles, 1);
  EXPECT_EQ(figures.arithmetic_cycles, 33.0 / 32);
  EXPECT_EQ(figures.registers, 40);
  EXPECT_EQ(figures.spills, 3);
  EXPECT_FALSE(figures.has_all_threads);
  EXPECT_THROW(read_shader_listing("nothing", {}), Failure);
}

}  // namespace
}  // namespace hone
