// Hone's C++ API: list, tune and compile from a program of your own. After find_package(Hone), link
// Hone::hone.
//
// Each call runs the `hone` program, so LLVM never enters your process, where it could clash with a GPU
// driver's. Calls may be made from several threads. Structs only ever gain fields at their end.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#ifndef HONE_PROGRAM
#define HONE_PROGRAM "hone"
#endif

namespace hone {

// Its message gives the cause and the remedy.
class Error : public std::runtime_error {
 public:
  Error(const std::string& message, bool is_bad_input)
      : std::runtime_error(message), is_bad_input_(is_bad_input) {}

  // As opposed to work that failed, as with a full disk.
  bool is_bad_input() const { return is_bad_input_; }

 private:
  bool is_bad_input_;
};

// What to work on, and for whom. An empty field has the default of the command's flag.
struct Job {
  std::filesystem::path input;  // A model or a task list.
  std::filesystem::path log;
  std::string device;
  std::string target;
  int threads = 0;
  std::vector<std::string> flags;  // Any others of the command, such as {"--shape", "x=1x3x224x224"}.
  std::string program = HONE_PROGRAM;
};

struct TaskInfo {
  int index = 0;
  std::string name;
  std::string key;
  int64_t weight = 0;
  int64_t flops = 0;
  std::string skipped;  // Why, if it is.
};

// The first limit reached ends the run; with neither, it takes 5 minutes.
struct Budget {
  std::optional<std::chrono::duration<double>> time;
  std::optional<int64_t> trials;
};

// Each result has the command's whole JSON object too. A time of 0 was not taken.
struct TaskListing {
  std::vector<TaskInfo> tasks;
  std::string json;
};

struct TuneResult {
  int64_t trials = 0;
  double seconds = 0;
  double default_ms = 0;  // Both of all tasks, by weight.
  double best_ms = 0;
  std::string basis;  // "measured", "emulated" or "estimated".
  std::string json;
};

struct CompileResult {
  int tuned = 0;
  int untuned = 0;
  std::string json;
};

// All of these throw Error.
TaskListing list_tasks(const Job& job);
TuneResult tune(const Job& job, const Budget& budget = {});
CompileResult compile(const Job& job, const std::filesystem::path& folder);

}  // namespace hone
