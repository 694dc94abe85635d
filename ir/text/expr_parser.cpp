#include "ir/text/expr_parser.h"

#include <charconv>
#include <limits>
#include <utility>

#include "ir/limits.h"

namespace hone {
namespace {

const OpInfo* find_op(std::string_view spelling, int arity) {
  for (const OpInfo& info : spelled_ops()) {
    if (info.spelling == spelling && info.arity == arity) return &info;
  }
  return nullptr;
}

Expr parse_real(const Token& token) {
  float value = 0;
  if (std::from_chars(token.text.begin(), token.text.end(), value).ec != std::errc()) {
    throw SyntaxError(token.place, "this number is out of f32's range; write inf or 0.0");
  }
  return static_cast<double>(value);
}

// Precedence climbing: binary(p) reads operands that are joined by operators of precedence p or higher. A
// right operand is read one level higher, which makes a - b - c group to the left. The IR has no > or >=, so
// those become < and <= with their operands swapped.
class ExprParser {
 public:
  ExprParser(Lexer& lexer, const Scope& scope) : lexer_(lexer), scope_(scope) {}

  Expr binary(int least_precedence) {
    Expr left = unary();
    while (lexer_.peek().kind == Token::Kind::Symbol) {
      const std::string_view symbol = lexer_.peek().text;
      const bool mirrored = symbol == ">" || symbol == ">=";
      const OpInfo* info = mirrored ? &info_of(symbol == ">" ? Op::Less : Op::LessEqual) : find_op(symbol, 2);
      if (info == nullptr || info->precedence < least_precedence) break;
      const Place place = lexer_.take().place;
      Expr right = binary(info->precedence + 1);
      if (mirrored) std::swap(left, right);
      left = located(place, [&] { return apply(info->op, {left, right}); });
      limit_depth(left.depth(), place);
    }
    return left;
  }

 private:
  static void limit_depth(int depth, Place place) {
    if (depth <= kMaxExprDepth) return;
    throw SyntaxError(
        place,
        fmt::format("nested over {} deep, Hone's limit; split the expression into stages", kMaxExprDepth));
  }

  Expr unary() {
    const Place place = lexer_.peek().place;
    limit_depth(++open_, place);
    Expr result = located(place, [&] {
      if (lexer_.accept("-")) return negated();
      if (lexer_.accept("!")) return !unary();
      return primary();
    });
    --open_;
    return result;
  }

  // The least integer is a literal although its magnitude is none.
  Expr negated() {
    return lexer_.peek().kind == Token::Kind::Integer ? Expr(lexer_.expect_integer("", true)) : -unary();
  }

  Expr primary() {
    if (lexer_.accept("(")) {
      Expr inner = binary(1);
      lexer_.expect(")");
      return inner;
    }
    switch (lexer_.peek().kind) {
      case Token::Kind::Integer: return lexer_.expect_integer("");
      case Token::Kind::Real: return parse_real(lexer_.take());
      case Token::Kind::Word: return named(lexer_.take().text);
      default: lexer_.fail_expecting("a value");
    }
  }

  Expr named(std::string_view name) {
    const auto operand = [&] { return binary(1); };
    if (lexer_.accept("[")) return scope_.element(name, lexer_.list_until("]", operand));
    if (lexer_.accept("(")) return scope_.call(name, lexer_.list_until(")", operand));
    if (name == "true" || name == "false") return boolean(name == "true");
    if (name == "inf") return std::numeric_limits<double>::infinity();
    if (name == "nan") return std::numeric_limits<double>::quiet_NaN();
    return scope_.variable(name);
  }

  Lexer& lexer_;
  const Scope& scope_;
  int open_ = 0;  // Calls of unary() in progress. Parentheses take stack without making the tree deeper.
};

}  // namespace

std::optional<Expr> call_builtin(std::string_view name, std::vector<Expr> args) {
  const auto require_operands = [&](size_t count) {
    if (args.size() != count) throw InputError("'{}' takes {} operand(s), not {}", name, count, args.size());
  };
  if (const std::optional<DType> dtype = parse_dtype(name)) {
    require_operands(1);
    return cast(*dtype, args[0]);
  }
  if (name == "clamp") {
    require_operands(3);
    return clamp(args[0], args[1], args[2]);
  }
  for (const OpInfo& info : spelled_ops()) {
    if (info.spelling == name) return apply(info.op, std::move(args));
  }
  return std::nullopt;
}

Expr parse_expr(Lexer& lexer, const Scope& scope) {
  return ExprParser(lexer, scope).binary(1);
}

}  // namespace hone
