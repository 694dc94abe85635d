#include "support/work_folder.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <system_error>

#include "support/error.h"

namespace hone {
namespace {

constexpr const char* kOutput = ".output";
constexpr const char* kMessages = ".messages";

std::string describe_errno(int code) {
  return std::generic_category().message(code);
}

std::vector<char*> ended_by_null(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

void inherit_variables(std::vector<std::string>& variables) {
  const std::vector<std::string> own = variables;
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view variable(*each);
    const std::string_view name = variable.substr(0, variable.find('=') + 1);
    if (std::ranges::none_of(own, [&](const std::string& given) { return given.starts_with(name); }))
      variables.emplace_back(variable);
  }
}

std::filesystem::path new_folder() {
  std::string pattern = std::filesystem::absolute(std::filesystem::temp_directory_path()) / "hone-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr)
    throw Failure("cannot make {}: {}; set TMPDIR", pattern, describe_errno(errno));
  return pattern;
}

}  // namespace

WorkFolder::WorkFolder() : folder_(Cleanup::Kind::Temporary, new_folder) {}

std::string WorkFolder::write(std::string_view name, std::string_view bytes) const {
  write_file(path() / name, bytes);
  return path_of(name);
}

std::string WorkFolder::read(std::string_view name) const {
  return read_file(path() / name);
}

std::string read_file(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary | std::ios::ate);
  std::string bytes(std::max<std::streamoff>(stream.tellg(), 0), '\0');
  if (!stream.seekg(0).read(bytes.data(), std::ssize(bytes)))
    throw Failure("cannot read {}: {}", file.string(), describe_errno(errno));
  return bytes;
}

void write_file(const std::filesystem::path& file, std::string_view bytes) {
  std::ofstream stream(file, std::ios::binary);
  stream << bytes;
  stream.close();
  if (!stream) throw Failure("cannot write {}: {}", file.string(), describe_errno(errno));
}

Finished WorkFolder::run(std::vector<std::string> command, std::vector<std::string> variables,
                         const std::filesystem::path& elsewhere) const {
  inherit_variables(variables);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, path().c_str());
  for (const auto& [stream, name] : {std::pair(STDOUT_FILENO, kOutput), std::pair(STDERR_FILENO, kMessages)})
    posix_spawn_file_actions_addopen(&actions, stream, name, O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
  if (!elsewhere.empty()) posix_spawn_file_actions_addchdir_np(&actions, elsewhere.c_str());
  pid_t child = 0;
  const int error = posix_spawnp(&child, command[0].c_str(), &actions, nullptr, ended_by_null(command).data(),
                                 ended_by_null(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw Failure("cannot start {}: {}; install Hone again", command[0], describe_errno(error));

  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), read(kOutput), read(kMessages)};
}

std::filesystem::path programs_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

}  // namespace hone
