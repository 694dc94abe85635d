// Pieces of the C that is written for each library. A user's names appear in it only inside escaped string
// literals, or with all but plain characters replaced.
#pragma once

#include <string>

#include "codegen/library/library.h"

namespace hone {

std::string string_literal(std::string_view text);

// The C for the counts and the hone_tensor_info lists of a task's inputs and outputs.
std::string tensor_infos(const Task& task);

// "x f32[1,8] -> y f32[1,4]", safe in a comment.
std::string signature_of(const Task& task);

// As a hone_float_form.
std::string_view c_name_of(FloatForm form);

std::string kernel_name(const Library& library, int index);

}  // namespace hone
