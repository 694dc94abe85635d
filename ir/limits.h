// What Hone accepts. Each limit lies well above real use; docs/task-language.md lists them for users.
#pragma once

#include <cstdint>

namespace hone {

constexpr int64_t kMaxTaskFileBytes = int64_t{16} << 20;
constexpr int64_t kMaxModelFileBytes = (int64_t{1} << 31) - 2;  // That of protobuf and FlatBuffers.
constexpr int64_t kMaxConstantBytes = int64_t{32} << 30;  // Of one model, with those that folding makes.
// Code reaches a library's weights through 32-bit displacements. More go in a file.
constexpr int64_t kMaxWeightBytes = (int64_t{2} << 30) - (int64_t{64} << 20);
constexpr int kMaxModelStages = 1'000'000;
constexpr int kMaxBodyNesting = 16;          // Of loops and branches within each other.
constexpr int64_t kMaxUnrolledTurns = 1024;  // Of a loop whose tensors change their shapes.
constexpr int64_t kMaxSequenceLength = 4096;
constexpr int64_t kMaxTaskWeight = 1'000'000'000;
constexpr int kMaxTensorsPerTask = 1024;
constexpr int kMaxRank = 8;                         // Also the most axes that one stage reduces.
constexpr int64_t kMaxElements = int64_t{1} << 30;  // Offsets are 32-bit.
constexpr int64_t kMaxStageIterations = int64_t{1} << 44;
constexpr int kMaxExprDepth = 256;
constexpr int kMaxExprSize = 20'000;
constexpr int kMaxChainDepth = 3000;  // Nesting summed along a chain of stages, which passes recurse through.

}  // namespace hone
