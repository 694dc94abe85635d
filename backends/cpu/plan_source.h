// A model's steps and states as the C initialisers of runtime/model.h's tables.
#pragma once

#include <string>

#include "codegen/library/arena.h"
#include "codegen/library/library.h"

namespace hone {

// A hone_model_step for each public step. Those of other processors are empty.
std::string steps_source(const Library& library, const Model& model, const Weights& weights,
                         const ArenaPlan& arena);

// The fields of a hone_model_info on sizes.
std::string sizes_source(const Model& model);

// The fields of a hone_model_table from `histories` to `shape_offsets`.
std::string states_source(const Model& model, const ArenaPlan& arena);

}  // namespace hone
