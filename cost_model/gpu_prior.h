// An analytic model of a phone's GPU, from its profile. No GPU has been at hand to fit its constants to, so
// they follow from what is published of a Mali; the learned model corrects them on the device.
#pragma once

#include "cost_model/prior.h"

namespace hone {

// The work is the bottleneck of three totals: the instructions of all warps, the cache lines that their loads
// and stores touch, and the bytes that each group fetches. It is divided among the cores, slowed where
// occupancy is too low to hide latency, and a launch is added.
NestEstimate estimate_on_gpu(const Nest& nest, const Tiling& tiling, const Target& target);

}  // namespace hone
