#include "tools/cli/interrupts.h"

#include <semaphore.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <string>
#include <thread>
#include <vector>

#include "driver/logs.h"
#include "support/cleanup.h"

namespace hone {
namespace {

constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP};
constexpr std::string_view kLog = "log";

// A handler may do next to nothing, so it wakes a thread.
sem_t wake;
std::atomic<int> last_signal = 0;
std::atomic<bool> defers = false;

void on_signal(int signal) {
  last_signal = signal;
  if (!defers.exchange(false)) sem_post(&wake);
}

[[noreturn]] void end_by(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  _exit(128 + signal);
}

void await_interrupt() {
  while (sem_wait(&wake) != 0) {
  }
  const int signal = last_signal;
  for (const int each : kSignals) std::signal(each, SIG_IGN);
  std::vector<std::string> words{"hone", kTidyUp, std::to_string(signal)};
  for (const auto& [kind, path] : Cleanup::freeze())
    words.insert(words.end(), {std::string(kind == Cleanup::Kind::Log ? kLog : "temporary"), path});
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execv("/proc/self/exe", arguments.data());
  end_by(signal);
}

}  // namespace

void handle_interrupts() {
  sem_init(&wake, 0, 0);
  std::thread(await_interrupt).detach();
  for (const int signal : kSignals) {
    // As under nohup.
    if (std::signal(signal, on_signal) == SIG_IGN && signal == SIGHUP) std::signal(signal, SIG_IGN);
  }
}

void defer_one_interrupt() {
  defers = true;
}

bool was_interrupted() {
  return last_signal != 0;
}

void tidy_up(std::span<char*> arguments) {
  for (size_t k = 1; k + 1 < arguments.size(); k += 2) {
    if (arguments[k] == kLog) {
      recover_log(arguments[k + 1]);
      continue;
    }
    // A child that has not yet noticed may add a file meanwhile.
    constexpr int kMostTries = 5;
    std::error_code error = std::make_error_code(std::errc::directory_not_empty);
    for (int tries = 0; error && tries < kMostTries; ++tries)
      std::filesystem::remove_all(arguments[k + 1], error);
  }
  end_by(std::stoi(arguments[0]));
}

}  // namespace hone
