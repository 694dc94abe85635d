#include "tools/cli/progress.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "tools/cli/commands.h"
#include "tools/cli/format.h"

namespace hone {
namespace {

constexpr const char* kClearLine = "\r\033[K";
constexpr double kSecondsBetweenPlainLines = 10;
constexpr int kBarWidth = 12;

size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Listener terminal_listener() {
  return {.on_notice = [](const std::string& notice) { fmt::print(stderr, "{}\n", printable(notice)); }};
}

ProgressDisplay::ProgressDisplay(const Limits& limits)
    : limits_(limits), is_live_(isatty(STDERR_FILENO) != 0) {}

ProgressDisplay::~ProgressDisplay() {
  if (is_live_) std::fputs(kClearLine, stderr);
}

void ProgressDisplay::show(const TuneReport& report, const std::string& activity) {
  const double seconds = limits_.seconds_taken();
  if (!is_live_ && seconds < next_plain_line_seconds_) return;
  next_plain_line_seconds_ = seconds + kSecondsBetweenPlainLines;
  const WeightedTimes total = weighted_times(report);
  std::string line = fmt::format("{:.0f} s, {} trials", seconds, report.trials);
  if (total.best_ms > 0)
    line += fmt::format(", {} -> {}", format_ms(total.default_ms), format_ms(total.claimed_ms));
  line += ": " + activity;
  if (!is_live_) {
    fmt::print(stderr, "{}\n", line);
    return;
  }
  const double by_time =
      seconds / std::max(limits_.seconds.value_or(limits_.trials ? INFINITY : kUsualSeconds), 1e-3);
  const double by_trials = limits_.trials ? static_cast<double>(report.trials) /
                                                std::max(static_cast<double>(*limits_.trials), 1.0)
                                          : 0;
  const auto filled = static_cast<size_t>(kBarWidth * std::min(std::max(by_time, by_trials), 1.0));
  line = fmt::format("[{:<{}}] {}", std::string(filled, '#'), kBarWidth, line);
  fmt::print(stderr, "{}{}", kClearLine, line.substr(0, terminal_columns() - 1));
}

}  // namespace hone
