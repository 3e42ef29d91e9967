#include "profiler/import/files/archives.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <fstream>
#include <list>
#include <memory>

#include "profiler/import/format.h"
#include "profiler/import/input_error.h"
#include "storage/model/temporary.h"

namespace weft::readers {
namespace {

/// Empty files take no room, so the limit on expansion alone would let them use up the inodes.
constexpr int kMostArchiveEntries = 1 << 20;

using ArchiveReader = std::unique_ptr<archive, int (*)(archive*)>;

/// In a folder only the name counts: a model's checkpoint is a zip file too.
bool may_be_archive(const InputFile& file) {
  const std::string name = file.path.filename().string();
  return file.bytes > 0 && (file.is_named || name.ends_with(".zip") || name.ends_with(".tgz") ||
                            name.ends_with(".tar") || name.find(".tar.") != std::string::npos);
}

/// At its first entry. Null if it is no archive.
ArchiveReader open_archive(const std::filesystem::path& path, archive_entry*& entry) {
  ArchiveReader reader(archive_read_new(), archive_read_free);
  for (const auto support : {archive_read_support_format_tar, archive_read_support_format_zip,
                             archive_read_support_filter_gzip, archive_read_support_filter_zstd,
                             archive_read_support_filter_xz, archive_read_support_filter_bzip2}) {
    support(reader.get());
  }
  const bool is_open =
      archive_read_open_filename(reader.get(), path.c_str(), kReadBlockBytes) == ARCHIVE_OK;
  const int status = is_open ? archive_read_next_header(reader.get(), &entry) : ARCHIVE_FATAL;
  if (status != ARCHIVE_OK && status != ARCHIVE_WARN) reader.reset();
  return reader;
}

/// Within the archive's folder, wherever the entry says that it belongs. Empty for what is hidden,
/// and for links and folders.
std::filesystem::path place_of_entry(archive_entry* entry) {
  const char* name = archive_entry_pathname(entry);
  if (name == nullptr || archive_entry_filetype(entry) != AE_IFREG) return {};
  std::filesystem::path place;
  for (const std::filesystem::path& part : std::filesystem::path(name).relative_path()) {
    if (part == "." || part == "..") continue;
    if (part.native().starts_with('.')) return {};
    place /= part;
  }
  return place;
}

/// libarchive converts names to the locale's encoding, and loses those that "C" cannot spell.
class Utf8Locale {
 public:
  Utf8Locale() = default;
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() {
    uselocale(previous_);
    if (own_ != nullptr) freelocale(own_);
  }

 private:
  locale_t own_ = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  locale_t previous_ = uselocale(own_);
};

/// Returns what is wrong with the archive, if anything. All before that is unpacked.
std::string unpack_entries(archive* reader, archive_entry* entry, const InputFile& file,
                           const std::filesystem::path& folder, std::uint64_t& room_bytes) {
  const auto refuse = [&](std::string_view why) {
    throw Error(ErrorCode::kBadInput, about_file(file.path, why));
  };
  const auto damage = [&] {
    const char* text = archive_error_string(reader);
    return model::printable(text != nullptr ? text : "no reason given");
  };
  std::string block(kReadBlockBytes, '\0');

  for (int count = 0; count < kMostArchiveEntries; ++count) {
    if (archive_entry_is_encrypted(entry) != 0) refuse("is encrypted. Unpack it first.");
    if (const auto place = place_of_entry(entry); !place.empty()) {
      std::error_code told_below;
      std::filesystem::create_directories((folder / place).parent_path(), told_below);
      std::ofstream out(folder / place, std::ios::binary);
      la_ssize_t bytes = 0;
      while (out && (bytes = archive_read_data(reader, block.data(), block.size())) > 0) {
        if (static_cast<std::uint64_t>(bytes) > room_bytes) {
          refuse(
              fmt::format("expands over {} times, which is past weft's limit. If it holds real "
                          "traces, unpack it first.",
                          kMaxExpansion));
        }
        room_bytes -= static_cast<std::uint64_t>(bytes);
        out.write(block.data(), bytes);
      }
      if (!out.flush()) {
        refuse(fmt::format("cannot be unpacked at {}. Set TMPDIR to a folder with more room.",
                           model::printable(place.string())));
      }
      if (bytes < 0) return damage();
    }
    const int status = archive_read_next_header(reader, &entry);
    if (status == ARCHIVE_EOF) return {};
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) return damage();
  }
  refuse("holds over a million files. Unpack it, and name the traces.");
  return {};
}

const RegisteredFormat kArchive({
    .name = "archive",
    .matches = is_archive,
    .refusal = kArchiveRefusal,
});

struct UnpackedArchive {
  explicit UnpackedArchive(std::filesystem::path path) : archive(std::move(path)) {}

  std::filesystem::path archive;
  model::Temporary folder{model::make_temporary_folder()};
  std::string damage;
};

/// Puts each archive's name where `text` has its temporary folder.
std::string name_archives(std::string text, const std::list<UnpackedArchive>& archives) {
  for (const UnpackedArchive& one : archives) {
    const std::string& folder = one.folder.path().native();
    const std::string name = model::printable(one.archive.string());
    for (auto at = text.find(folder); at != std::string::npos;
         at = text.find(folder, at + name.size())) {
      text.replace(at, folder.size(), name);
    }
  }
  return text;
}

std::vector<InputFile> unpack_once(const std::vector<InputFile>& files, std::uint64_t& room_bytes,
                                   std::list<UnpackedArchive>& archives) {
  const Utf8Locale locale;
  std::vector<InputFile> all;
  for (const InputFile& file : files) {
    archive_entry* entry = nullptr;
    const ArchiveReader reader =
        may_be_archive(file) ? open_archive(file.path, entry) : ArchiveReader(nullptr, nullptr);
    if (!reader) {
      all.push_back(file);
      continue;
    }
    UnpackedArchive& unpacked = archives.emplace_back(name_archives(file.path, archives));
    unpacked.damage = unpack_entries(reader.get(), entry, file, unpacked.folder.path(), room_bytes);
    std::ranges::move(list_input_files(std::array{unpacked.folder.path()}),
                      std::back_inserter(all));
  }
  return all;
}

}  // namespace

bool is_archive(std::string_view head) {
  constexpr std::size_t kTarMagicOffset = 257;
  return head.starts_with("PK\x03\x04") ||
         (head.size() > kTarMagicOffset && head.substr(kTarMagicOffset).starts_with("ustar") &&
          head.find('\0') != std::string_view::npos);
}

std::vector<model::Warning> with_unpacked(const std::vector<InputFile>& files,
                                          const ReadUnpacked& read) {
  std::uint64_t room_bytes = 0;
  for (const InputFile& file : files) room_bytes += kMaxExpansion * file.bytes;
  room_bytes = std::max(room_bytes, kFreeExpansionBytes);
  std::list<UnpackedArchive> archives;
  const NameArchives named = [&](const std::string& text) { return name_archives(text, archives); };
  std::vector<model::Warning> warnings;
  try {
    // Twice, since a CI service zips the archive that a job uploads.
    warnings =
        read(unpack_once(unpack_once(files, room_bytes, archives), room_bytes, archives), named);
  } catch (const HangEvidence& error) {
    throw HangEvidence(named(error.what()));
  } catch (const Error& error) {
    std::string damage;  // It may be why nothing was found.
    for (const UnpackedArchive& one : archives) {
      if (damage.empty() && !one.damage.empty())
        damage = about_file(one.archive, "is cut off or damaged. Copy it again. ");
    }
    throw Error(error.code(), damage + named(error.what()));
  }
  for (model::Warning& told : warnings) told.message = named(told.message);
  for (const UnpackedArchive& one : archives) {
    if (one.damage.empty()) continue;
    const auto text =
        fmt::format("is cut off or damaged ({}). What came before is kept", one.damage);
    model::add_warning(warnings, "broken_stream", about_file(one.archive, text));
  }
  return warnings;
}

}  // namespace weft::readers
