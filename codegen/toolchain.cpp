#include "codegen/toolchain.h"

#include <fmt/format.h>

#include "codegen/runtime_sources.h"
#include "ir/error.h"

namespace hone {
namespace {

// The build links LLVM's programs beside Hone's own. An installation has copies, with their libraries.
std::string run_tool(const WorkFolder& folder, std::vector<std::string> command) {
  const std::string name = command[0];
  const std::filesystem::path home = programs_folder();
  command[0] = home / "llvm" / name;
  const Finished tool = folder.run(std::move(command), {"LD_LIBRARY_PATH=" + (home / "lib").string()});
  if (tool.status != 0) throw Failure("{} failed: {}", name, tool.messages);
  return tool.output;
}

void add_objects(const WorkFolder& folder, const std::vector<std::string>& objects,
                 std::vector<std::string>& command) {
  for (size_t k = 0; k < objects.size(); ++k) {
    command.push_back(fmt::format("{}.o", k));
    folder.write(command.back(), objects[k]);
  }
}

}  // namespace

std::string compile_c(std::string_view source, const Isa& isa, const Files& others) {
  const WorkFolder folder;
  for (const auto& [name, text] : runtime_sources()) folder.write(name, text);
  for (const auto& [name, bytes] : others) folder.write(name, bytes);
  folder.write("driver.c", source);
  std::vector<std::string> command{"clang",          "-std=c11",     "-O2", "-fPIC",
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
      command.insert(
          command.end(),
          {isa.is_android ? "--target=armv7a-linux-androideabi21" : "--target=armv7a-linux-gnueabihf",
           "-meabi", "gnu", "-fno-unwind-tables", "-fno-asynchronous-unwind-tables"});
      break;
  }
  run_tool(folder, command);
  return folder.read("driver.o");
}

std::string rename_symbols(std::string_view object, const std::map<std::string, std::string>& new_names) {
  const WorkFolder folder;
  folder.write("in.o", object);
  std::vector<std::string> command{"llvm-objcopy", "in.o", "out.o"};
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
      "ld.lld", "-shared", "--threads=1", "--undefined-version", "--version-script=exports", "-soname",
      soname,   "-o",      "out.so"};
  // Newer phones have pages of 16 KiB. For Arm, lld aligns segments to 64 KiB by itself; this ends the part
  // that turns read-only on such a page too.
  command.emplace_back("-zcommon-page-size=16384");
  add_objects(folder, objects, command);
  run_tool(folder, command);
  return folder.read("out.so");
}

std::string disassemble(std::string_view object) {
  const WorkFolder folder;
  folder.write("kernel.o", object);
  return run_tool(folder, {"llvm-objdump", "--disassemble", "--reloc", "--no-show-raw-insn", "kernel.o"});
}

std::string combine_objects(const std::vector<std::string>& objects) {
  const WorkFolder folder;
  std::vector<std::string> command{"ld.lld", "-r", "-o", "out.o"};
  add_objects(folder, objects, command);
  run_tool(folder, command);
  return folder.read("out.o");
}

std::string make_archive(const std::vector<std::string>& objects) {
  const WorkFolder folder;
  std::vector<std::string> command{"llvm-ar", "rcsD", "out.a"};
  add_objects(folder, objects, command);
  run_tool(folder, command);
  return folder.read("out.a");
}

}  // namespace hone
