#include "profiler/capture/recorder.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>
#include <unordered_map>

#include "profiler/capture/gate.h"

namespace weft::capture {

constinit thread_local ThreadLog* current_thread_log = nullptr;

namespace {

using spool::RecordType;

/// What belongs to one process, and is abandoned in a forked child.
struct Output {
  Output(const std::string& folder, const TickClock& clock) : file(folder, clock) {}

  SpoolFile file;
  ChunkWriter definitions{file, 0};
};

struct Recorder {
  using DefinitionKey = std::tuple<RecordType, std::uint32_t, std::uint32_t>;  // Domain, id.

  std::string folder;
  TickClock clock;
  pthread_key_t thread_exit_key{};

  std::mutex mutex;  // Guards what follows.
  std::unordered_map<std::string, std::uint32_t> string_ids;
  std::map<DefinitionKey, std::string> definitions;  // Kept for the spools of children.
  Output* output = nullptr;
  const ThreadLog* forking_thread = nullptr;  // In a child: the log of the thread that made it.
  std::vector<const void*> abandoned;         // A parent's state, kept from leak checkers.
};

Recorder* recorder = nullptr;  // Never destroyed: threads may record while the process exits.

void write_definition(const Recorder::DefinitionKey& key, std::string_view text) {
  const auto [type, domain, id] = key;
  recorder->output->definitions.write(
      type, domain, 0,
      spool::Definition{.id = id, .text_bytes = static_cast<std::uint32_t>(text.size())}, text);
}

/// Needs the mutex.
void define(const Recorder::DefinitionKey& key, std::string_view text) {
  text = text.substr(0, spool::kMaxTextBytes);
  recorder->definitions[key] = text;
  if (recorder->output != nullptr) write_definition(key, text);
}

/// Needs the mutex.
SpoolFile& open_spool() {
  if (recorder->output == nullptr) {
    const int callers_errno = errno;
    recorder->output = new Output(recorder->folder, recorder->clock);
    for (const auto& [key, text] : recorder->definitions) write_definition(key, text);
    errno = callers_errno;
  }
  return recorder->output->file;
}

void end_thread(void* log) {
  current_thread_log = nullptr;
  delete static_cast<ThreadLog*>(log);
}

/// The child shares the parent's mappings, and must not write to them.
void start_over_in_child() {
  recorder->abandoned.push_back(recorder->output);
  recorder->abandoned.push_back(current_thread_log);
  if (current_thread_log != nullptr) recorder->forking_thread = current_thread_log;
  recorder->output = nullptr;
  current_thread_log = nullptr;
  pthread_setspecific(recorder->thread_exit_key, nullptr);
  std::erase_if(recorder->definitions, [](const auto& definition) {
    return std::get<RecordType>(definition.first) == RecordType::kThreadName;
  });
  recorder->mutex.unlock();
}

void end_process() {
  const std::lock_guard lock(recorder->mutex);
  if (recorder->output != nullptr) recorder->output->file.mark_exit();
}

}  // namespace

bool start_recorder(const char* what_is_lost) {
  const char* variable = std::getenv(spool::kFolderVariable);
  // Absolute, since the program may change its working folder.
  const std::unique_ptr<char, void (*)(void*)> folder(
      variable != nullptr ? realpath(variable, nullptr) : nullptr, std::free);
  if (!folder) {
    std::fprintf(stderr, "weft: %s: set %s to a folder that exists.\n", what_is_lost,
                 spool::kFolderVariable);
    return false;
  }
  static std::once_flag started;
  std::call_once(started, [&] {
    recorder = new Recorder{.folder = folder.get()};
    start_gate(recorder->folder);
    pthread_key_create(&recorder->thread_exit_key, end_thread);
    pthread_atfork([] { recorder->mutex.lock(); }, [] { recorder->mutex.unlock(); },
                   start_over_in_child);
    std::atexit(end_process);
  });
  return true;
}

ThreadLog& make_thread_log() {
  const std::lock_guard lock(recorder->mutex);
  current_thread_log = new ThreadLog(open_spool(), recorder->clock);
  if (recorder->forking_thread != nullptr && syscall(SYS_gettid) == getpid()) {
    current_thread_log->inherit_ranges(*recorder->forking_thread);
  }
  pthread_setspecific(recorder->thread_exit_key, current_thread_log);
  return *current_thread_log;
}

std::uint32_t string_id(std::string_view text) {
  const std::lock_guard lock(recorder->mutex);
  const auto next_id = static_cast<std::uint32_t>(recorder->string_ids.size() + 1);
  const auto [entry, is_new] = recorder->string_ids.try_emplace(std::string(text), next_id);
  if (is_new) define({RecordType::kString, 0, next_id}, text);
  return entry->second;
}

void name_thread(std::uint32_t thread_id, std::string_view name) {
  const std::lock_guard lock(recorder->mutex);
  define({RecordType::kThreadName, 0, thread_id}, name);
}

void name_category(std::uint32_t domain, std::uint32_t category, std::string_view name) {
  const std::lock_guard lock(recorder->mutex);
  define({RecordType::kCategoryName, domain, category}, name);
}

}  // namespace weft::capture
