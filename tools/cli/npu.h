// `tasks`, `tune` and `compile` for NPUs, where the one task is the whole model.
#pragma once

#include "tools/cli/commands.h"
#include "tuner/board_contest.h"
#include "tuner/search/limits.h"

namespace hone {

// Whether --target names an NPU or, without it, whether the log has records of the model for one. Throws
// InputError, with the choices, if it also has some for Hone's own code.
bool is_for_npu(const Options& options, const Log* log);

Result list_for_npu(const Options& options, const Log* log);
Result compile_for_npu(const Options& options, const Log* log);
Result tune_on_npu(const Options& options, const Limits& limits);

// What those share. All throw InputError.

// Also refuses the flags that mean nothing for an NPU.
NpuModel npu_model_for(const Options& options);

// The settings in the log, if there is one, that have a record of the model and fit the flags.
std::vector<Setting> records_for(const Options& options, const Log* log, const NpuModel& model);

// Empty for Ethos-U.
std::string delegate_in(const std::string& target);

Vela vela_for(const Options& options, const std::string& target, const NpuModel& model);

// Probes the device.
std::pair<Board, Device> board_for(const Options& options, const std::string& delegate_path);

}  // namespace hone
