#pragma once

#include "ir/task.h"
#include "schedules/space/space.h"

namespace hone {

// A chain of stencils, contractions, reductions, gathers, reshapes and arithmetic. Its extents are 1, primes
// and the numbers around a vector's lanes, and it is small enough for the evaluator to do whole.
Task random_task(Rng& rng);

struct Convolution {
  int64_t batch = 1;
  int64_t height = 9;
  int64_t width = 9;
  int64_t channels = 8;
  int64_t filters = 8;
  int64_t groups = 1;
  int64_t taps = 3;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;
};

// Channels last, with a bias and a PReLU.
Task convolution_task(const Convolution& conv);

// A 3x3 one with a stride of 1, of any size and padding.
Task random_convolution(Rng& rng);

// A sum of products of narrow integers and constants, with a bias and a rounding shift.
Task random_integer_product(Rng& rng);

// A sample, mutated a few times.
ScheduledTask random_schedule(Space& space, Rng& rng);

}  // namespace hone
