// Temporary files, and other programs that work on them. All of these throw Failure.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "support/cleanup.h"

namespace hone {

// How a program ended, and what it printed.
struct Finished {
  int status = 0;  // A shell's: 128 + N after signal N.
  std::string output;
  std::string messages;  // Its standard error.
};

// A private temporary folder, removed with all its files.
class WorkFolder {
 public:
  WorkFolder();

  const std::filesystem::path& path() const { return folder_.path(); }
  std::string path_of(std::string_view name) const { return path() / name; }
  std::string write(std::string_view name, std::string_view bytes) const;  // Gives the path.
  std::string read(std::string_view name) const;

  // Runs a program here, unless told to start it `elsewhere`, so that no temporary path finds its way into
  // its results. No shell is involved. `variables` are NAME=VALUE, and take precedence over this process's.
  // It waits for the program, and a status other than 0 is no exception. The output goes through fixed files
  // in the folder, so only one may run in it at a time.
  Finished run(std::vector<std::string> command, std::vector<std::string> variables = {},
               const std::filesystem::path& elsewhere = {}) const;

 private:
  Cleanup folder_;
};

std::string read_file(const std::filesystem::path& file);
void write_file(const std::filesystem::path& file, std::string_view bytes);

// Where this process's program lies, and with it Hone's others.
std::filesystem::path programs_folder();

}  // namespace hone
