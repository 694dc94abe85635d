// What must not be left behind when the process is interrupted. Each is noted for as long as it is in use.
#pragma once

#include <filesystem>
#include <functional>
#include <list>
#include <utility>

namespace hone {

// Notes one path in a register of the whole process, which the handler of an interrupt reads with freeze().
// Any thread may make and drop these.
class Cleanup {
 public:
  enum class Kind : uint8_t {
    Temporary,  // A file or a folder, which the destructor removes too.
    Log,        // It may be in the middle of a write.
  };
  using Notes = std::list<std::pair<Kind, std::filesystem::path>>;

  // `make` gives the path. An interrupt waits for it, so it may also create the file.
  Cleanup(Kind kind, const std::function<std::filesystem::path()>& make);
  Cleanup(Kind kind, const std::filesystem::path& path)
      : Cleanup(kind, std::function([&] { return path; })) {}
  ~Cleanup();
  Cleanup(const Cleanup&) = delete;
  Cleanup& operator=(const Cleanup&) = delete;

  const std::filesystem::path& path() const { return note_->second; }

  // For a process that is about to end: from here on, a thread that makes or drops any waits forever.
  static Notes freeze();

 private:
  Notes::iterator note_;
};

}  // namespace hone
