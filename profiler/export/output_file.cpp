#include "profiler/export/output_file.h"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>

#include "storage/model/temporary.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::writers {
namespace {

[[noreturn]] void refuse_output(ErrorCode code, const std::filesystem::path& output,
                                const std::string& reason) {
  throw Error(code, fmt::format("cannot write {}: {}. Choose another path.",
                                model::printable(output.string()), reason));
}

}  // namespace

void check_output_place(const std::filesystem::path& output) {
  std::error_code ignored;
  if (std::filesystem::is_directory(output, ignored)) {
    refuse_output(ErrorCode::kInvalidArgument, output, "it is a folder");
  }
  if (output.has_parent_path() && !std::filesystem::is_directory(output.parent_path(), ignored)) {
    refuse_output(ErrorCode::kInvalidArgument, output, "its folder does not exist");
  }
}

void write_whole_file(const std::filesystem::path& output,
                      const std::function<void(std::ostream&)>& write) {
  // Named for the thread: the viewer saves its state while an export is being written.
  const model::Temporary partial(output.parent_path() /
                                 fmt::format(".weft-{}.partial", syscall(SYS_gettid)));
  std::ofstream out(partial.path(), std::ios::binary);
  if (out) write(out);
  out.close();
  if (!out) refuse_output(ErrorCode::kSystem, output, std::generic_category().message(errno));
  std::error_code error;
  std::filesystem::rename(partial.path(), output, error);
  if (error) refuse_output(ErrorCode::kSystem, output, error.message());
}

}  // namespace weft::writers
