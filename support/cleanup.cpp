#include "support/cleanup.h"

#include <mutex>

namespace hone {
namespace {

struct Register {
  std::mutex mutex;
  Cleanup::Notes notes;
};

Register& the_register() {
  static Register only;
  return only;
}

}  // namespace

Cleanup::Cleanup(Kind kind, const std::function<std::filesystem::path()>& make) {
  auto& [mutex, notes] = the_register();
  const std::scoped_lock lock(mutex);
  note_ = notes.emplace(notes.end(), kind, make());
}

Cleanup::~Cleanup() {
  std::error_code ignored;
  if (note_->first == Kind::Temporary) std::filesystem::remove_all(path(), ignored);
  auto& [mutex, notes] = the_register();
  const std::scoped_lock lock(mutex);
  notes.erase(note_);
}

Cleanup::Notes Cleanup::freeze() {
  the_register().mutex.lock();
  return the_register().notes;
}

}  // namespace hone
