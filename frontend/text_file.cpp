#include "frontend/text_file.h"

#include <re2/re2.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <sstream>
#include <system_error>
#include <utility>

#include "support/arithmetic.h"
#include "support/error.h"

namespace hone {
namespace {

InputError cannot_read(const std::filesystem::path& file) {
  return InputError("{}: cannot read it: {}", file.string(), std::generic_category().message(errno));
}

// The encoding that a byte order mark names, or else UTF-8.
const char* encoding_of(std::string_view start) {
  UErrorCode status = U_ZERO_ERROR;
  const char* marked =
      ucnv_detectUnicodeSignature(start.begin(), static_cast<int32_t>(start.size()), nullptr, &status);
  return marked != nullptr ? marked : "UTF-8";
}

// Unifies line ends, spaces, quotes and dashes, and drops invisible format characters.
std::string with_plain_forms(const icu::UnicodeString& decoded) {
  std::string text;
  decoded.toUTF8String(text);
  constexpr auto kPlainForms = std::to_array<std::pair<const char*, const char*>>({
      {R"(\r\r?\n|[\r\f\x{85}\p{Zl}\p{Zp}])", "\n"},
      {R"([^\P{Zs} ]|\x{FFFD})", " "},       // A no-break space saved as Latin-1 decodes to U+FFFD.
      {R"(\p{Cf}|\x1A|\x1B\[[\d;]*m)", ""},  // The last is a terminal's colour.
      {"[“”„]", "\""},
      {"[‘’]", "'"},
      {"[−–]", "-"},
  });
  for (const auto& [pattern, plain] : kPlainForms) RE2::GlobalReplace(&text, pattern, plain);
  return text;
}

}  // namespace

std::string read_input_file(const std::filesystem::path& file, int64_t max_bytes) {
  const auto require_within_limit = [&](uintmax_t size) {
    if (std::cmp_greater(size, max_bytes))
      throw InputError("{}: larger than the limit of {} MiB; split it", file.string(),
                       ceil_div(max_bytes, 1 << 20));
  };
  std::string bytes;
  std::error_code is_stream;
  if (const uintmax_t size = std::filesystem::file_size(file, is_stream); !is_stream) {
    require_within_limit(size);
    bytes.reserve(size);
  }

  // A pipe has no size to ask for, so the limit is also checked while reading.
  std::ifstream stream(file, std::ios::binary);
  std::array<char, 1U << 16U> chunk{};
  while (stream.read(chunk.data(), chunk.size()).gcount() > 0) {
    bytes.append(chunk.data(), stream.gcount());
    require_within_limit(bytes.size());
  }
  if (!stream.eof()) throw cannot_read(file);
  return bytes;
}

void refuse_lfs_pointer(std::string_view start, std::string_view file) {
  if (start.starts_with(kLfsSignature))
    throw InputError("{}: this is a Git LFS pointer, not the file itself; fetch it with `git lfs pull`",
                     file);
}

std::string decode_text(std::string_view bytes) {
  return with_plain_forms(
      icu::UnicodeString(bytes.data(), static_cast<int32_t>(bytes.size()), encoding_of(bytes)));
}

void for_each_line(std::istream& stream, const std::filesystem::path& file,
                   const std::function<void(std::string_view)>& take) {
  constexpr int32_t kLongestLine = 64 << 20;
  std::string chunk(size_t{1} << 20U, '\0');
  std::u16string decoded(2 * chunk.size(), u'\0');
  icu::LocalUConverterPointer converter;
  icu::UnicodeString pending;
  while (!stream.eof()) {
    const std::string_view bytes(chunk.data(), stream.read(chunk.data(), std::ssize(chunk)).gcount());
    if (!stream && !stream.eof()) throw cannot_read(file);
    UErrorCode status = U_ZERO_ERROR;
    if (converter.isNull() != 0) {
      refuse_lfs_pointer(bytes, file.string());
      converter.adoptInstead(ucnv_open(encoding_of(bytes), &status));
    }
    const char* from = bytes.begin();
    char16_t* to = decoded.data();
    ucnv_toUnicode(converter.getAlias(), &to, to + decoded.size(), &from, bytes.end(), nullptr,
                   static_cast<UBool>(stream.eof()), &status);
    pending.append(decoded.data(), static_cast<int32_t>(to - decoded.data()));

    // An unfinished line waits for the next chunk, so that no pattern is cut in two.
    const int32_t whole = stream.eof() ? pending.length() : pending.lastIndexOf(u'\n') + 1;
    std::istringstream lines(with_plain_forms(pending.tempSubString(0, whole)));
    for (std::string line; std::getline(lines, line);) take(line);
    if (pending.remove(0, whole).length() > kLongestLine)
      throw InputError("{}: a line is longer than {} MiB; name another file", file.string(),
                       kLongestLine >> 20);
  }
}

}  // namespace hone
