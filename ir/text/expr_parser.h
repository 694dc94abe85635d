// The grammar of scalar expressions, apart from what their names refer to.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "ir/expr.h"
#include "ir/text/lexer.h"

namespace hone {

// Says what the names in an expression mean. The functions may throw InputError; the parser adds the place.
struct Scope {
  std::function<Expr(std::string_view name)> variable;                            // name
  std::function<Expr(std::string_view name, std::vector<Expr> indices)> element;  // name[...]
  std::function<Expr(std::string_view name, std::vector<Expr> args)> call;        // name(...)
};

// The language's own functions and conversions; nothing if `name` is none of them.
std::optional<Expr> call_builtin(std::string_view name, std::vector<Expr> args);

// Reads the longest expression at the lexer's position. Throws SyntaxError.
Expr parse_expr(Lexer& lexer, const Scope& scope);

}  // namespace hone
