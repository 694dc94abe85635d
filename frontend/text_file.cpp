#include "frontend/text_file.h"

#include <re2/re2.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "ir/arithmetic.h"
#include "ir/error.h"

namespace hone {

std::string read_input_file(const std::filesystem::path& file, int64_t max_bytes) {
  const auto require_within_limit = [&](uintmax_t size) {
    if (std::cmp_greater(size, max_bytes))
      throw InputError("{}: larger than the limit of {} MiB; split it", file.string(),
                       ceil_div(max_bytes, 1 << 20));
  };
  std::error_code is_stream;
  if (const uintmax_t size = std::filesystem::file_size(file, is_stream); !is_stream)
    require_within_limit(size);

  std::ifstream stream(file, std::ios::binary);
  std::string bytes;
  std::array<char, 1U << 16U> chunk{};
  while (stream.read(chunk.data(), chunk.size()).gcount() > 0) {
    bytes.append(chunk.data(), stream.gcount());
    require_within_limit(bytes.size());
  }
  if (!stream.eof())
    throw InputError("{}: cannot read it: {}", file.string(), std::generic_category().message(errno));
  return bytes;
}

void refuse_lfs_pointer(std::string_view start, std::string_view file) {
  if (start.starts_with(kLfsSignature))
    throw InputError("{}: this is a Git LFS pointer, not the file itself; fetch it with `git lfs pull`",
                     file);
}

std::string decode_text(std::string_view bytes) {
  const auto size = static_cast<int32_t>(bytes.size());
  const char* first = bytes.data();
  UErrorCode status = U_ZERO_ERROR;
  const char* marked = ucnv_detectUnicodeSignature(first, size, nullptr, &status);
  std::string text;
  icu::UnicodeString(first, size, marked != nullptr ? marked : "UTF-8").toUTF8String(text);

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
