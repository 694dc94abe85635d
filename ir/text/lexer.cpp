#include "ir/text/lexer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

namespace hone {
namespace {

constexpr size_t kLongestQuote = 40;

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
bool starts_word(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}
bool continues_word(char c) {
  return starts_word(c) || is_digit(c);
}

size_t span_of(std::string_view text, size_t from, bool (*belongs)(char)) {
  while (from < text.size() && belongs(text[from])) ++from;
  return from;
}

// Digits, then an optional fraction, exponent and C's `f`.
size_t number_length(std::string_view text) {
  const auto at = [&](size_t k) { return k < text.size() ? text[k] : '\0'; };
  size_t end = span_of(text, 0, is_digit);
  if (at(end) == '.') end = span_of(text, end + 1, is_digit);
  if (at(end) == 'e' || at(end) == 'E') {
    const size_t digits = end + (at(end + 1) == '+' || at(end + 1) == '-' ? 2 : 1);
    if (is_digit(at(digits))) end = span_of(text, digits, is_digit);
  }
  return at(end) == 'f' ? end + 1 : end;
}

}  // namespace

Lexer::Lexer(std::string_view text, Place start) : rest_(text), place_(start), next_(scan()) {}

Token Lexer::take() {
  return std::exchange(next_, scan());
}

bool Lexer::accept(std::string_view text) {
  if (next_.text != text) return false;
  take();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) fail_expecting(fmt::format("'{}'", text));
}

std::string Lexer::expect_word(std::string_view what) {
  if (next_.kind != Token::Kind::Word) fail_expecting(what);
  return std::string(take().text);
}

int64_t Lexer::expect_integer(std::string_view what, bool is_negated) {
  if (next_.kind != Token::Kind::Integer) fail_expecting(what);
  int64_t value = 0;
  const std::string text = fmt::format("{}{}", is_negated ? "-" : "", next_.text);
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) {
    throw SyntaxError(next_.place, fmt::format("{} overflows 64 bits", next_.text.substr(0, kLongestQuote)));
  }
  take();
  return value;
}

void Lexer::fail_expecting(std::string_view what) const {
  const std::string found =
      next_.kind == Token::Kind::End ? "the end" : fmt::format("'{}'", next_.text.substr(0, kLongestQuote));
  throw SyntaxError(next_.place, fmt::format("syntax error: expected {}, found {}", what, found));
}

std::string_view Lexer::advance(size_t count) {
  const std::string_view passed = rest_.substr(0, count);
  rest_.remove_prefix(passed.size());
  for (const char c : passed) {
    place_.line += c == '\n' ? 1 : 0;
    place_.column = c == '\n' ? 1 : place_.column + 1;
  }
  return passed;
}

Token Lexer::scan() {
  advance(rest_.find_first_not_of(" \t\r\n"));
  while (rest_.starts_with('#')) {
    advance(rest_.find('\n'));
    advance(rest_.find_first_not_of(" \t\r\n"));
  }
  const Place start = place_;
  if (rest_.empty()) return {Token::Kind::End, {}, start};
  if (starts_word(rest_[0])) return {Token::Kind::Word, advance(span_of(rest_, 0, continues_word)), start};
  if (is_digit(rest_[0]) || (rest_[0] == '.' && rest_.size() > 1 && is_digit(rest_[1]))) {
    const std::string_view number = advance(number_length(rest_));
    return {std::ranges::all_of(number, is_digit) ? Token::Kind::Integer : Token::Kind::Real, number, start};
  }
  if (rest_[0] == '"') {
    const size_t close = rest_.find_first_of("\"\n", 1);
    if (close == std::string_view::npos || rest_[close] != '"')
      throw SyntaxError(start, "this \" is never closed");
    return {Token::Kind::Quoted, advance(close + 1), start};
  }
  constexpr std::array<std::string_view, 6> kPairs{"<=", ">=", "==", "!=", "&&", "||"};
  if (std::ranges::count(kPairs, rest_.substr(0, 2)) > 0) return {Token::Kind::Symbol, advance(2), start};
  // A stray character outside ASCII is taken whole, so that the message about it is valid UTF-8.
  const size_t length =
      span_of(rest_, 1, [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U; });
  return {Token::Kind::Symbol, advance(length), start};
}

bool is_free_name(std::string_view name) {
  constexpr std::array<std::string_view, 4> kLiterals{"true", "false", "inf", "nan"};
  return !name.empty() && starts_word(name[0]) && std::ranges::all_of(name, continues_word) &&
         std::ranges::count(kLiterals, name) == 0;
}

}  // namespace hone
