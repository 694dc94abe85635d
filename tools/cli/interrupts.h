// What Ctrl-C, SIGTERM and SIGHUP do: they end the command, and leave no temporary file and no log in the
// middle of a write.
#pragma once

#include <span>

namespace hone {

void handle_interrupts();

// The next interrupt only makes was_interrupted() true, so that work in flight can finish.
void defer_one_interrupt();
bool was_interrupted();

// An interrupted process becomes `hone tidy-up`, since starting a program is the one way to stop all threads
// wherever they are, and to drop their locks. This is that command; it ends by the signal.
constexpr const char* kTidyUp = "tidy-up";
[[noreturn]] void tidy_up(std::span<char*> arguments);

}  // namespace hone
