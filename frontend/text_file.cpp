#include "frontend/text_file.h"

#include <re2/re2.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "ir/error.h"

namespace hone {

std::string read_input_file(const std::filesystem::path& file, int64_t max_bytes) {
  std::ifstream stream(file, std::ios::binary);
  std::string bytes;
  std::array<char, 1U << 16U> chunk{};
  while (stream.read(chunk.data(), chunk.size()).gcount() > 0) {
    bytes.append(chunk.data(), stream.gcount());
    if (std::ssize(bytes) > max_bytes) {
      throw InputError("{}: larger than the limit of {} MiB; split it", file.string(), max_bytes >> 20);
    }
  }
  if (!stream.eof())
    throw InputError("{}: cannot read it: {}", file.string(), std::generic_category().message(errno));
  return bytes;
}

std::string decode_text(std::string_view bytes) {
  const auto size = static_cast<int32_t>(bytes.size());
  UErrorCode status = U_ZERO_ERROR;
  const char* marked = ucnv_detectUnicodeSignature(bytes.data(), size, nullptr, &status);
  std::string text;
  icu::UnicodeString(bytes.data(), size, marked != nullptr ? marked : "UTF-8").toUTF8String(text);

  constexpr auto kPlainForms = std::to_array<std::pair<const char*, const char*>>({
      {R"(\r\r?\n|[\r\f\x{85}\p{Zl}\p{Zp}])", "\n"},
      {R"([^\P{Zs} ]|\x{FFFD})", " "},  // A no-break space saved as Latin-1 decodes to U+FFFD.
      {R"(\p{Cf}|\x1A)", ""},
      {"[“”„]", "\""},
      {"[‘’]", "'"},
      {"[−–]", "-"},
  });
  for (const auto& [pattern, plain] : kPlainForms) RE2::GlobalReplace(&text, pattern, plain);
  return text;
}

}  // namespace hone
