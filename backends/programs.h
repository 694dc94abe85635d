// The processes that a back end works through.
#pragma once

#include "requests/query.h"
#include "tuner/measure/device.h"

namespace hone {

// A runner for each address of the destination, or for this machine. A device that runs programs of two sizes
// gets the runner for `cpu`. Throws InputError.
Programs programs_for(const Destination& destination, const std::optional<Isa>& cpu = std::nullopt);

// The device's CPU, on the destination's cores.
inline Device device_from(const RunnerClient& runner, const Destination& destination) {
  return device_from(runner.device(), {destination.threads, destination.cores});
}

// For a description that is kept or shown, as it takes a while. A driver that crashes takes the runner with
// it.
std::vector<std::string> opencl_devices_of(RunnerClient& runner);

}  // namespace hone
