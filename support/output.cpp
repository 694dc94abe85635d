#include "support/output.h"

#include <unistd.h>

#include <fstream>
#include <list>

#include "support/cleanup.h"
#include "support/error.h"

namespace hone {

namespace {

std::filesystem::path draft_of(const std::filesystem::path& file) {
  return fmt::format("{}.{}.new", file.string(), getpid());
}

}  // namespace

void make_output_folder(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw InputError("-o {}: cannot make this folder: {}", folder, error.message());
}

void write_folder(const std::filesystem::path& folder, const Files& files) {
  std::list<Cleanup> written;
  for (const auto& [name, contents] : files) {
    make_output_folder((folder / name).parent_path());
    contents.put_at(written.emplace_back(Cleanup::Kind::Temporary, draft_of(folder / name)).path());
  }
  auto next = written.begin();
  for (const auto& [name, contents] : files) std::filesystem::rename(next++->path(), folder / name);
}

void write_in_place(const std::filesystem::path& file, const std::function<void(std::ostream&)>& write) {
  namespace fs = std::filesystem;
  // A device or a pipe cannot be replaced.
  const bool is_special = fs::exists(file) && !fs::is_regular_file(file);
  const fs::path place = is_special ? file : fs::weakly_canonical(file);
  const Cleanup draft(Cleanup::Kind::Temporary, draft_of(place));
  const fs::path written = is_special ? file : draft.path();
  std::ofstream stream(written, std::ios::binary);
  if (!stream)
    throw InputError("{}: cannot write it: {}", file.string(), std::generic_category().message(errno));
  write(stream);
  stream.close();
  if (!stream) throw Failure("cannot write {}: {}", file.string(), std::generic_category().message(errno));
  if (!is_special) fs::rename(written, place);
}

void require_other_file(const std::string& output, const std::string& input) {
  if (std::error_code missing; std::filesystem::equivalent(output, input, missing))
    throw InputError("{} is what the command reads, and would be overwritten; name another file", output);
}

}  // namespace hone
