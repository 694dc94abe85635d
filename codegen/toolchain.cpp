#include "codegen/toolchain.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

#include "codegen/runtime_sources.h"
#include "ir/error.h"

namespace hone {
namespace {

std::string describe_errno(int code) {
  return std::generic_category().message(code);
}

// No shell is involved. The tool runs in `folder`, so that no temporary path finds its way into its output.
void run_tool(const WorkFolder& folder, std::vector<std::string> command) {
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.path().c_str());
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "messages", O_WRONLY | O_CREAT,
                                   S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    throw Failure("cannot start {}: {}; tools/setup installs it", command[0], describe_errno(error));

  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status != 0) throw Failure("{} failed: {}", command[0], folder.read("messages"));
}

void add_objects(const WorkFolder& folder, const std::vector<std::string>& objects,
                 std::vector<std::string>& command) {
  for (size_t k = 0; k < objects.size(); ++k) {
    command.push_back(fmt::format("{}.o", k));
    folder.write(command.back(), objects[k]);
  }
}

}  // namespace

WorkFolder::WorkFolder() {
  std::string pattern = std::filesystem::absolute(std::filesystem::temp_directory_path()) / "hone-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr)
    throw Failure("cannot make {}: {}; set TMPDIR", pattern, describe_errno(errno));
  path_ = pattern;
}

WorkFolder::~WorkFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string WorkFolder::write(std::string_view name, std::string_view bytes) const {
  write_file(path_ / name, bytes);
  return path_of(name);
}

std::string WorkFolder::read(std::string_view name) const {
  const std::ifstream stream(path_ / name, std::ios::binary);
  if (!stream) throw Failure("cannot read {}: {}", path_of(name), describe_errno(errno));
  return (std::ostringstream() << stream.rdbuf()).str();
}

void write_file(const std::filesystem::path& file, std::string_view bytes) {
  std::ofstream stream(file, std::ios::binary);
  stream << bytes;
  stream.close();
  if (!stream) throw Failure("cannot write {}: {}", file.string(), describe_errno(errno));
}

std::string compile_c(std::string_view source, const Isa& isa, const Files& others) {
  const WorkFolder folder;
  for (const auto& [name, bytes] : others) folder.write(name, bytes);
  for (const auto& [name, text] : runtime_sources()) folder.write(name, text);
  folder.write("driver.c", source);
  std::vector<std::string> command{HONE_CLANG,       "-std=c11",     "-O2", "-fPIC",
                                   "-ffreestanding", "-nostdlibinc", "-c",  "driver.c"};
  switch (isa.arch) {
    case Arch::OpenCL: bug("a driver is built for a CPU");
    case Arch::X86_64: command.emplace_back("--target=x86_64-linux-gnu"); break;
    case Arch::Arm64:
      command.insert(command.end(),
                     {isa.is_android ? "--target=aarch64-linux-android21" : "--target=aarch64-linux-gnu",
                      "-mno-outline-atomics"});
      break;
    case Arch::Armv7:
      command.insert(command.end(), {isa.is_android ? "--target=armv7a-linux-androideabi21"
                                                    : "--target=armv7a-linux-gnueabihf",
                                     "-fno-unwind-tables", "-fno-asynchronous-unwind-tables"});
      break;
  }
  run_tool(folder, command);
  return folder.read("driver.o");
}

std::string rename_symbols(std::string_view object, const std::map<std::string, std::string>& new_names) {
  const WorkFolder folder;
  folder.write("in.o", object);
  std::vector<std::string> command{HONE_OBJCOPY, "in.o", "out.o"};
  for (const auto& [from, to] : new_names)
    command.insert(command.end(),
                   {fmt::format("--redefine-sym={}={}", from, to), "--keep-global-symbol=" + from});
  run_tool(folder, command);
  return folder.read("out.o");
}

std::string link_shared(const std::vector<std::string>& objects, const std::string& soname,
                        const std::vector<std::string>& exported) {
  const WorkFolder folder;
  folder.write("exports", fmt::format("{{ global: {}; local: *; }};", fmt::join(exported, "; ")));
  std::vector<std::string> command{
      HONE_LLD, "-shared", "--threads=1", "--undefined-version", "--version-script=exports", "-soname",
      soname,   "-o",      "out.so"};
  add_objects(folder, objects, command);
  run_tool(folder, command);
  return folder.read("out.so");
}

std::string disassemble(std::string_view object) {
  const WorkFolder folder;
  folder.write("kernel.o", object);
  run_tool(folder, {HONE_OBJDUMP, "--disassemble", "--reloc", "--no-show-raw-insn", "kernel.o"});
  return folder.read("messages");
}

std::string combine_objects(const std::vector<std::string>& objects) {
  const WorkFolder folder;
  std::vector<std::string> command{HONE_LLD, "-r", "-o", "out.o"};
  add_objects(folder, objects, command);
  run_tool(folder, command);
  return folder.read("out.o");
}

std::string make_archive(const std::vector<std::string>& objects) {
  const WorkFolder folder;
  std::vector<std::string> command{HONE_AR, "rcsD", "out.a"};
  add_objects(folder, objects, command);
  run_tool(folder, command);
  return folder.read("out.a");
}

}  // namespace hone
