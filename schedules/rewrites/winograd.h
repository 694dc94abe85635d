// Winograd's minimal filtering for 3x3 convolutions. F(T x T, 3x3) computes a tile of T x T outputs from (T +
// 2)^2 products for each pair of an input and an output channel, in place of 9 T^2: 16 for 36 if T is 2, 36
// for 144 if it is 4, and 64 for 324 if it is 6. For a filter g and a patch of data d, both square, it makes
// these stages:
//
//   _weights:   U = G g G'                       (constant, so computed ahead of time)
//   _data:      V = B' d B                       (for each tile and input channel)
//   _product:   M = sum over channels of U * V   (a matrix product for each of the (T + 2)^2 points)
//   the stage:  Y = A' M A                       (for each tile and output channel)
//
// They are ordinary tensor expressions, so placement, tiling and code generation need no special case.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "schedules/rewrites/rewrites.h"

namespace hone {

constexpr std::array kWinogradTiles{2, 4, 6};

// Whether the stage sums data times constants over two sliding windows of 3 and over channels. That is read
// from the accesses: any layout or padding fits, and a stride or dilation does not.
bool fits_winograd(const Task& task, const Tensor& stage);

// Adds the stages of F(tile x tile, 3x3), for one of kWinogradTiles, and gives what replaces `stage`. Gives
// nothing, and adds nothing, if it does not fit.
std::optional<Tensor> winograd(const Tensor& stage, int tile, const std::string& key, RewrittenTask& into);

}  // namespace hone
