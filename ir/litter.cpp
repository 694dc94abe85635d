#include "ir/litter.h"

#include <mutex>

namespace hone {
namespace {

struct Register {
  std::mutex mutex;
  Litter::Notes notes;
};

Register& the_register() {
  static Register only;
  return only;
}

}  // namespace

Litter::Litter(Kind kind, const std::function<std::filesystem::path()>& make) {
  auto& [mutex, notes] = the_register();
  const std::scoped_lock lock(mutex);
  note_ = notes.emplace(notes.end(), kind, make());
}

Litter::~Litter() {
  std::error_code ignored;
  if (note_->first == Kind::Temporary) std::filesystem::remove_all(path(), ignored);
  auto& [mutex, notes] = the_register();
  const std::scoped_lock lock(mutex);
  notes.erase(note_);
}

Litter::Notes Litter::freeze() {
  the_register().mutex.lock();
  return the_register().notes;
}

}  // namespace hone
