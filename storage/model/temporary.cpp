#include "storage/model/temporary.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "weft/error.h"

namespace weft::model {
namespace {

// A signal handler may neither lock nor allocate. There are at most a few for each thread.
std::array<std::atomic<const char*>, 1024> temporaries{};
std::atomic<pid_t> owner{0};  // A forked child must leave its parent's files alone.

void swap_temporary(const char* from, const char* to) {
  for (std::atomic<const char*>& slot : temporaries) {
    const char* expected = from;
    if (slot.compare_exchange_strong(expected, to)) return;
  }
}

/// remove_all() with system calls alone.
void remove_tree(int parent, const char* name) {  // NOLINT(misc-no-recursion)
  if (unlinkat(parent, name, 0) == 0) return;
  const int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (folder < 0) return;
  alignas(dirent64) std::array<char, 1024> entries{};
  for (ssize_t bytes = 0;
       (bytes = syscall(SYS_getdents64, folder, entries.data(), entries.size())) > 0;) {
    for (ssize_t at = 0; at < bytes;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      const std::string_view own = static_cast<const char*>(entry->d_name);
      if (own != "." && own != "..") remove_tree(folder, own.data());
      at += entry->d_reclen;
    }
  }
  close(folder);
  unlinkat(parent, name, AT_REMOVEDIR);
}

void clean_up_and_end(int number) {
  if (getpid() == owner) {
    for (std::atomic<const char*>& slot : temporaries) {
      if (const char* path = slot.load()) remove_tree(AT_FDCWD, path);
    }
    constexpr std::string_view kMessage =
        "\nweft: stopped by a signal. Unfinished work was discarded.\n";
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  }
  // Only now, since a second signal, as a hang-up often brings, would cut the cleaning short.
  static_cast<void>(std::signal(number, SIG_DFL));
  static_cast<void>(std::raise(number));
}

}  // namespace

Temporary::Temporary(std::filesystem::path path) : path_(std::move(path)) {
  swap_temporary(nullptr, path_.c_str());
}

Temporary::~Temporary() {
  if (is_kept_) return;
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
  keep();
}

void Temporary::keep() {
  is_kept_ = true;
  swap_temporary(path_.c_str(), nullptr);
}

std::filesystem::path make_temporary_folder() {
  std::error_code error;
  std::string name = (std::filesystem::temp_directory_path(error) / "weft-XXXXXX").string();
  if (error || mkdtemp(name.data()) == nullptr) {
    throw Error(ErrorCode::kSystem,
                "cannot make a temporary folder. Set TMPDIR to one that you can write to.");
  }
  return std::filesystem::absolute(name);
}

void clean_up_on_signals() {
  owner = getpid();
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGXFSZ}) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // As under nohup.
    // A recorded program would inherit SIG_IGN, but not a handler.
    action.sa_handler = number == SIGXFSZ ? [](int) {} : clean_up_and_end;
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

}  // namespace weft::model
