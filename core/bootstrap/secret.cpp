#include "core/bootstrap/secret.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sodium.h>
#include <sys/stat.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "core/bootstrap/descriptor.h"

namespace weft::core {
namespace {

constexpr const char* kSecretVariable = "WEFT_SECRET";
constexpr std::size_t kNewSecretBytes = 32;  // 256 bits cannot be guessed.
constexpr std::size_t kLongestSecretBytes = 4096;

std::string trimmed_text(const char* text, std::size_t bytes) {
  constexpr std::string_view kSpace = " \t\r\n";
  std::string_view view(text, bytes);
  view.remove_prefix(std::min(view.find_first_not_of(kSpace), view.size()));
  return std::string(view.substr(0, view.find_last_not_of(kSpace) + 1));
}

std::string trimmed_variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? trimmed_text(value, std::strlen(value)) : "";
}

std::filesystem::path secret_path(const CallInfo& call) {
  // The XDG specification says to ignore a relative path.
  const std::filesystem::path chosen = trimmed_variable("XDG_CONFIG_HOME");
  if (chosen.is_absolute()) return chosen / "weft/secret";
  const std::filesystem::path home = trimmed_variable("HOME");
  if (home.is_absolute()) return home / ".config/weft/secret";
  throw call_error(call, ErrorCode::kSystem,
                   "there is no HOME to keep the job's secret in. Set WEFT_SECRET to the same long "
                   "random text on all ranks.");
}

class SecretFile {
 public:
  explicit SecretFile(const CallInfo& call) : call_(call), path_(secret_path(call)) {}

  Secret read() const {
    if (access(path_.c_str(), F_OK) != 0) make();
    const Descriptor file(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat facts {};
    std::array<char, kLongestSecretBytes> text{};
    const ssize_t bytes = file ? ::read(file.get(), text.data(), text.size()) : -1;
    if (bytes < 0 || fstat(file.get(), &facts) != 0) fail_to("read");
    if ((facts.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
      fail(
          fmt::format("other users can open the secret in {}. Run `chmod 600` on it, or delete it "
                      "to get a new one.",
                      path_.string()));
    }
    Secret secret{trimmed_text(text.data(), bytes), path_.string()};
    if (secret.text.empty()) {
      fail(fmt::format("{} holds no secret. Delete it to get a new one.", path_.string()));
    }
    return secret;
  }

 private:
  [[noreturn]] void fail(const std::string& problem) const {
    throw call_error(call_, ErrorCode::kSystem, problem);
  }

  [[noreturn]] void fail_to(const char* action) const {
    fail(
        fmt::format("cannot {} the job's secret {}: {}. Set WEFT_SECRET to the same long random "
                    "text on all ranks.",
                    action, path_.string(), std::strerror(errno)));
  }

  // The file appears whole or not at all, and only the first rank's link succeeds, on NFS too.
  void make() const {
    std::filesystem::path folder;
    for (const auto& part : path_.parent_path()) mkdir((folder /= part).c_str(), S_IRWXU);
    std::array<unsigned char, kNewSecretBytes> random{};
    randombytes_buf(random.data(), random.size());
    const std::string line = fmt::format("{:02x}\n", fmt::join(random, ""));

    std::string draft = path_.string() + ".XXXXXX";
    const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
    if (!file) fail_to("make");
    const bool exists = write(file.get(), line.data(), line.size()) == std::ssize(line) &&
                        fsync(file.get()) == 0 &&
                        (link(draft.c_str(), path_.c_str()) == 0 || errno == EEXIST);
    const int error = errno;
    unlink(draft.c_str());
    errno = error;
    if (!exists) fail_to("make");
  }

  const CallInfo& call_;
  std::filesystem::path path_;
};

}  // namespace

Secret find_secret(const CallInfo& call) {
  if (sodium_init() < 0) {
    throw call_error(call, ErrorCode::kSystem, "libsodium cannot start, so no rank can be proven.");
  }
  std::string text = trimmed_variable(kSecretVariable);
  if (!text.empty()) return {std::move(text), kSecretVariable};
  return SecretFile(call).read();
}

}  // namespace weft::core
