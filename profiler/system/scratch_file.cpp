#include "profiler/system/scratch_file.h"

#include <utility>

#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::system {

ScratchFile::Extent ScratchFile::append(std::span<const unsigned char> bytes) {
  const std::lock_guard lock(mutex_);
  file_.seekp(size_).write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes)).flush();
  check();
  return {std::exchange(size_, size_ + std::ssize(bytes)), std::ssize(bytes)};
}

std::vector<unsigned char> ScratchFile::read(Extent extent) {
  std::vector<unsigned char> bytes(extent.size);
  const std::lock_guard lock(mutex_);
  file_.seekg(extent.offset).read(reinterpret_cast<char*>(bytes.data()), extent.size);
  check();
  return bytes;
}

void ScratchFile::check() const {
  if (file_) return;
  throw Error(ErrorCode::kSystem, model::printable(folder_.path().string()) +
                                      ": cannot hold a large run's analysis. Set TMPDIR to a "
                                      "folder with more room.");
}

}  // namespace weft::system
