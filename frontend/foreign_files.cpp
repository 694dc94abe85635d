#include "frontend/foreign_files.h"

#include <re2/re2.h>

#include <array>
#include <fstream>

#include "support/error.h"

namespace hone {
namespace {

struct Format {
  const char* start;      // A pattern for its first bytes,
  const char* extension;  // and one for its name's end.
  const char* what;
  const char* remedy;
};

constexpr const char* kFromHub =
    "export the model that it belongs to, as with `optimum-cli export onnx --model FOLDER OUT`";
constexpr const char* kFromTorch = "export the model with torch.onnx.export";
constexpr const char* kFromKeras = "convert it with tf.lite.TFLiteConverter";
constexpr const char* kFromOrigin = "give the .onnx file that it was made from";

constexpr auto kFormats = std::to_array<Format>({
    {R"(.{4}\x00{4}\{\s*")", ".*", "a safetensors file, which has weights but no graph", kFromHub},
    {"GGUF", ".*", "a GGUF file, which has weights but no graph", kFromHub},
    {"PK\x03\x04", R"(\.keras)", "a Keras model", kFromKeras},
    {"\x89HDF", ".*", "an HDF5 file, as Keras writes them", kFromKeras},
    {"PK\x03\x04|\x80[\x02-\x05]", R"(\.(pt2?|pth|bin|ckpt|pkl))", "a file of PyTorch's", kFromTorch},
    {"PK\x03\x04", ".*", "a zip archive", "unpack it, and give the model in it"},
    {"\x1F\x8B", ".*", "a gzip archive", "unpack it, and give the model in it"},
    {"\x93NUMPY", ".*", "a NumPy array", "give the model here, and arrays with --inputs"},
    {"SQLite format 3", ".*", "a database", "give the model here, and a log with --log"},
    {".{4}ORTM", ".*", "a model in ONNX Runtime's own format", kFromOrigin},
    {"", R"(\.(data|onnx_data))", "the external data of a model", "give the .onnx file beside it"},
    {"", R"(\.pb)", "a TensorFlow graph, by its name", kFromKeras},
});

}  // namespace

void refuse_foreign_file(const std::filesystem::path& file) {
  constexpr size_t kBytesLookedAt = 32;
  std::error_code error;
  if (!std::filesystem::is_regular_file(file, error)) return;
  std::string start(kBytesLookedAt, '\0');
  start.resize(std::ifstream(file, std::ios::binary).read(start.data(), kBytesLookedAt).gcount());
  for (const Format& format : kFormats) {
    if (RE2::PartialMatch(start, RE2(fmt::format("(?s)^(?:{})", format.start), RE2::Latin1)) &&
        RE2::FullMatch(file.extension().string(), RE2(format.extension, RE2::Latin1)))
      throw InputError("{}: this is {}; {}", file.string(), format.what, format.remedy);
  }
}

}  // namespace hone
