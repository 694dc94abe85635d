// From a request's source to the tasks that a back end works on. All of these throw InputError.
#pragma once

#include "frontend/input.h"
#include "requests/query.h"
#include "tuner/build/cache.h"

namespace hone {

// The source's chosen tasks.
Workload selected_workload(const Source& source, Edition edition = Edition::Latest);

// The same, and tells the listener what the importer noticed.
Workload listed_workload(const Query& query, const Listener& listener);

// The same for requests that work on them: tells of skipped ones, and needs at least one that is not.
Workload usable_workload(const Query& query, const Listener& listener);

BuildCache cache_for(const CacheChoice& choice);

}  // namespace hone
