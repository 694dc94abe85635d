#include "support/error.h"

namespace hone {

void ensure(bool holds, const char* what) {
  if (!holds) bug(what);
}

void bug(const char* what) {
  throw std::logic_error(fmt::format("a bug in Hone, please report it: {}", what));
}

}  // namespace hone
