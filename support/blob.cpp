#include "support/blob.h"

#include <fstream>
#include <vector>

#include "support/error.h"

namespace hone {

std::string Blob::bytes() const {
  return folder_ ? read_file(file_) : bytes_;
}

int64_t Blob::size() const {
  return static_cast<int64_t>(folder_ ? std::filesystem::file_size(file_) : bytes_.size());
}

void Blob::put_at(const std::filesystem::path& file) const {
  if (!folder_) {
    write_file(file, bytes_);
    return;
  }
  // std::filesystem::copy_file() would call a full disk an input/output error.
  std::ifstream source(file_, std::ios::binary);
  std::ofstream stream(file, std::ios::binary);
  std::vector<char> piece(size_t{1} << 20);
  while (stream && source.read(piece.data(), std::ssize(piece)).gcount() > 0)
    stream.write(piece.data(), source.gcount());
  stream.close();
  if (!stream || !source.eof())
    throw Failure("cannot write {}: {}", file.string(), std::generic_category().message(errno));
}

}  // namespace hone
