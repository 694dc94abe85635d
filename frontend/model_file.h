// What the importers of model files share.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "ir/edition.h"
#include "ir/task.h"
#include "support/error.h"

namespace hone {

// What --shape says, by input name. The empty name means the only input.
using InputShapes = std::map<std::string, Shape>;

// The user's choices on how a model is read.
struct ImportOptions {
  InputShapes shapes;
  std::string signature;  // Of a TFLite file; empty means its first subgraph.
  // Whether all weights are to go into one library, so that too many are refused before they are read.
  bool is_for_library = false;
  Edition edition = Edition::Latest;
};

// An input as the file declares it. --shape may call it by its name or by its alias.
struct DeclaredInput {
  std::string name;
  std::optional<Shape> shape;  // Absent if even the rank is open. An open extent is below 0.
  std::string alias;
};

// The shape of each input. Throws InputError, with the --shape to pass, if one stays open or contradicts the
// model.
std::vector<Shape> resolve_shapes(const std::vector<DeclaredInput>& inputs, InputShapes given);

// Takes the layers that the importer cannot lower. Unless there are none, throws one InputError that lists
// them by operator, so that the user learns of all at once.
void refuse_unsupported(const std::vector<Layer>& layers);

// Runs `action`, and puts what it was working on before the message of any InputError.
template <typename Action>
auto concerning(std::string_view subject, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError("{}: {}", subject, error.what());
  }
}

// Converts the bytes of little-endian IEEE halves to the bytes of as many floats.
std::string widen_halves(std::string_view bytes);

}  // namespace hone
