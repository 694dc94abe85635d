// The flags of `hone`.
#pragma once

#include <functional>
#include <span>

#include "tools/cli/commands.h"

namespace hone {

// Gives the command to run; or nothing after --help or --version, which it has answered. Throws InputError.
std::function<Printout()> parse_command_line(std::span<char*> arguments);

}  // namespace hone
