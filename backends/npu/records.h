// How results on any NPU are found in a log.
#pragma once

#include <functional>
#include <vector>

#include "backends/npu/model.h"
#include "db/log.h"

namespace hone {

// Its key hashes the whole file, since a vendor's compiler looks at the weights too.
Subject subject_of_file(const NpuModel& model);

// The settings that `fits` accepts and that have a sound record of the model: one that has not failed on the
// board since it won. A board's replace the estimates for the same target.
std::vector<Setting> npu_settings(const Log& log, const Subject& subject,
                                  const std::function<bool(const Setting&)>& fits);

// What won on any device for this target, the setting's own first.
std::vector<FinalRound> npu_winners(const Log& log, const Subject& subject, const Setting& setting);

}  // namespace hone
