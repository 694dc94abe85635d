// A kind of processor, with all that Hone does for it. The driver picks one for each request and asks nothing
// else about the target. tests/backends/test_contract.py holds every back end to what is promised here.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "db/log.h"
#include "requests/results.h"

namespace hone {

class Backend {
 public:
  virtual ~Backend() = default;

  // What it supports.
  virtual std::string_view name() const = 0;
  // Whether the flags ask for it. Back ends are asked in the order of all_backends(), and the first to say so
  // serves.
  virtual bool is_named_by(const Destination& destination) const = 0;
  // Whether a target, as a log or a manifest has it, is one of its own. No two own the same, and this never
  // throws.
  virtual bool owns(std::string_view target) const = 0;
  // Its settings that fit the flags and have records of the source; none if it cannot take that source.
  virtual std::vector<Setting> settings_with_records(const Query& query, const Log& log) const = 0;
  // The flags that choose this setting among those of its device.
  virtual std::string flags_for(const Setting& setting) const;

  // What it does. `log` is the query's, or null. Bad input throws InputError before anything is written.
  virtual ListResult list(const Query& query, const Log* log, const Listener& listener) const = 0;
  // The request's limits are complete, and its destination has their cutoff.
  virtual TuneResult tune(const TuneRequest& request, const Listener& listener) const = 0;
  virtual CompileResult compile(const CompileRequest& request, const Log* log,
                                const Listener& listener) const = 0;
};

std::span<const Backend* const> all_backends();

// Null if the flags leave the choice open. Throws InputError for an unknown target.
const Backend* backend_named_by(const Destination& destination);
// Null for a target that only a later Hone has.
const Backend* backend_of(std::string_view target);

// Throws InputError, with the flags that choose each of these settings.
[[noreturn]] void refuse_ambiguity(const std::vector<Setting>& settings, const Query& query);

}  // namespace hone
