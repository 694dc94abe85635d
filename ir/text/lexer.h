// The tokens of the task language, and errors that name their place in a file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/error.h"

namespace hone {

// Lines and columns count from 1, and columns count bytes.
struct Place {
  std::string_view file;
  int line = 1;
  int column = 1;
};

// An InputError that already names its place.
class SyntaxError : public InputError {
 public:
  SyntaxError(Place place, std::string_view cause)
      : InputError("{}:{}:{}: {}", place.file, place.line, place.column, cause) {}
};

// Runs `action` and gives any InputError from it a place.
template <typename Action>
auto located(Place place, const Action& action) {
  try {
    return action();
  } catch (const SyntaxError&) {
    throw;
  } catch (const InputError& error) {
    throw SyntaxError(place, error.what());
  }
}

struct Token {
  enum class Kind : uint8_t { Word, Integer, Real, Quoted, Symbol, End };
  Kind kind = Kind::End;
  std::string_view text;  // A Quoted token has its quotes.
  Place place;
};

// Cuts text into tokens on demand. White space and `#` comments are dropped; the text must outlive the lexer.
// A copy is cheap and independent, which is how a parser looks further ahead than one token.
class Lexer {
 public:
  Lexer(std::string_view text, Place start);

  const Token& peek() const { return next_; }
  Token take();

  // Takes the next token if it is this word or symbol.
  bool accept(std::string_view text);

  // These throw SyntaxError if the next token is not the one wanted.
  void expect(std::string_view text);
  std::string expect_word(std::string_view what);
  int64_t expect_integer(std::string_view what, bool is_negated = false);
  [[noreturn]] void fail_expecting(std::string_view what) const;

  // Reads `item, item, ...` and then `close`. A trailing comma is fine.
  template <typename ReadItem>
  auto list_until(std::string_view close, const ReadItem& read_item) {
    std::vector<decltype(read_item())> items;
    while (!accept(close)) {
      items.push_back(read_item());
      if (!accept(",") && peek().text != close) fail_expecting(fmt::format("',' or '{}'", close));
    }
    return items;
  }

 private:
  Token scan();
  std::string_view advance(size_t count);

  std::string_view rest_;
  Place place_;
  Token next_;
};

// Whether a tensor or an axis may have this name.
bool is_free_name(std::string_view name);

}  // namespace hone
