
#pragma once

#include <list>
#include <string>
#include <vector>

#include "profiler/import/input_files.h"
#include "storage/model/run.h"
#include "storage/model/temporary.h"

namespace weft::readers {

/// Archives, unpacked into temporary folders for as long as this lives.
class UnpackedArchives {
 public:
  /// `files` with each archive replaced by what it holds. Throws Error(kBadInput).
  std::vector<InputFile> unpack(const std::vector<InputFile>& files);

  /// Puts each archive's name where `text` has its temporary folder.
  std::string name_archives(std::string text) const;
  /// The same for all that the run says. Also adds the warnings about the archives.
  void name_archives(model::Run& run) const;

 private:
  struct Unpacked {
    explicit Unpacked(std::filesystem::path path) : archive(std::move(path)) {}

    std::filesystem::path archive;
    model::Temporary folder{model::make_temporary_folder()};
    std::string damage;
  };

  std::vector<InputFile> unpack_once(const std::vector<InputFile>& files,
                                     std::uint64_t& room_bytes);

  std::list<Unpacked> archives_;
};

}  // namespace weft::readers
