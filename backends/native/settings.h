// Which setting a request is for: the flags say a part, and the log or the device the rest.
#pragma once

#include "backends/native/backend.h"
#include "tuner/lookup/lookup.h"

namespace hone {

// The one setting that fits the flags and has records of these tasks; if none does, or there is no log, the
// device's own. Throws InputError, with the choices, if several do. A device is asked only if the log cannot
// tell.
ChosenSetting choose_setting(const NativeBackend& backend, const Query& query, const Log* log,
                             const std::vector<ListedTask>& tasks);

// The setting in which to go on tuning. Where the log has what an earlier release chose and not `setting`,
// this is that: so the same command still adds to the same records.
Setting continued_setting(const NativeBackend& backend, const Log& log, Setting setting,
                          const Destination& destination);

}  // namespace hone
