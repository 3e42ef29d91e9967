#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "profiler/capture/thread_log.h"

/// The capture state of the process, shared by every source of records. A process gets a spool
/// with its first event, and so does each child that it forks.
namespace weft::capture {

/// Call it before the rest. With no folder for the spool it says so, and that `what_is_lost`, and
/// returns false. Only the first call that succeeds has an effect.
bool start_recorder(const char* what_is_lost);

/// Null until the thread has recorded something.
extern constinit thread_local ThreadLog* current_thread_log;
[[gnu::noinline]] ThreadLog& make_thread_log();

inline ThreadLog& thread_log() {
  ThreadLog* log = current_thread_log;
  return log != nullptr ? *log : make_thread_log();
}

/// The id of a text, from 1. Equal texts get equal ids, which stay valid in forked children.
std::uint32_t string_id(std::string_view text);

void name_thread(std::uint32_t thread_id, std::string_view name);
void name_category(std::uint32_t domain, std::uint32_t category, std::string_view name);

}  // namespace weft::capture
