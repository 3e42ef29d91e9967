#include "core/bootstrap/store_rendezvous.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <sstream>
#include <thread>

#include "core/bootstrap/launcher.h"
#include "core/runtime/interrupt.h"

namespace weft::core {
namespace {

constexpr const char* kMeetingKey = "weft/meeting";
// The pause between two questions grows, so that many waiting ranks do not swamp the store.
constexpr std::chrono::microseconds kFirstPause{100};
constexpr std::chrono::microseconds kLongestPause{50'000};

std::string random_name() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

// An abstract socket is seen in one network namespace, and weft's serve one user.
std::uint64_t identify_local_sockets() {
  struct stat network {};
  stat("/proc/self/ns/net", &network);
  return hash_combine(hash_combine(identify_host(), network.st_ino), geteuid());
}

struct StoreAnswer {
  explicit StoreAnswer(const std::string& text) {
    std::istringstream(text) >> nonce >> host >> options;
  }

  std::string nonce;
  std::string host;
  std::string options;
};

std::vector<std::string> lines_in(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

}  // namespace

template <typename IsDone>
bool StoreRendezvous::poll(std::chrono::milliseconds patience, const IsDone& is_done) const {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (auto pause = kFirstPause; !is_done(); pause = std::min(pause * 5 / 4, kLongestPause)) {
    check_interrupt(call_);
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

StoreRendezvous::StoreRendezvous(const Options& options, const Membership& membership)
    : options_(options),
      call_{.op = Op::kConnect, .rank = membership.rank, .ranks = membership.ranks} {
  const std::string own = fmt::format("{} {:x} {}/{}", random_name(), identify_local_sockets(),
                                      call_.ranks, options.backend);
  check(call_.rank == 0 ? lead(own) : follow(own));
}

std::string StoreRendezvous::key(std::string_view last) const {
  return fmt::format("weft/{}/{}", name_, last);
}

void StoreRendezvous::read_missing(Answers& answers) const {
  for (int rank = 0; rank < call_.ranks; ++rank) {
    if (answers[rank].empty())
      answers[rank] = options_.store->get(key(std::to_string(rank))).value_or("");
  }
}

StoreRendezvous::Answers StoreRendezvous::lead(const std::string& own) {
  name_ = random_name();
  options_.store->set(key("0"), own);
  options_.store->set(kMeetingKey, name_);
  Answers answers(call_.ranks);
  poll(options_.timeout, [&] {
    read_missing(answers);
    return std::ranges::none_of(answers, &std::string::empty);
  });
  options_.store->set(key("all"), fmt::format("{}\n", fmt::join(answers, "\n")));
  return answers;
}

StoreRendezvous::Answers StoreRendezvous::follow(const std::string& own) {
  Answers answers;
  bool is_over = false;  // Rank 0 has closed the meeting of this name.
  const auto is_listed = [&] {
    if (!name_.empty() && !is_over) {
      answers = lines_in(options_.store->get(key("all")).value_or(""));
      is_over = !answers.empty();
      if (call_.rank < std::ssize(answers) && answers[call_.rank] == own) return true;
    }
    if (const auto name = options_.store->get(kMeetingKey); name && *name != name_) {
      name_ = *name;
      is_over = false;
      options_.store->set(key(std::to_string(call_.rank)), own);
    }
    return false;
  };
  if (poll(options_.timeout, is_listed)) return answers;
  if (name_.empty() || is_over) {
    // The others cannot answer before rank 0 asks, so nothing is known of them.
    answers.assign(call_.ranks, own);
    answers[0].clear();
    return answers;
  }
  answers.assign(call_.ranks, "");
  read_missing(answers);
  if (std::ranges::none_of(answers, &std::string::empty)) answers[0].clear();
  return answers;
}

void StoreRendezvous::check(const Answers& answers) {
  const StoreAnswer own(answers[call_.rank]);
  std::vector<int> absent;
  for (int rank = 0; rank < std::ssize(answers); ++rank) {
    if (answers[rank].empty()) {
      absent.push_back(rank);
      continue;
    }
    const StoreAnswer theirs(answers[rank]);
    is_on_one_host_ = is_on_one_host_ && theirs.host == own.host;
    if (theirs.options == own.options) continue;
    throw call_error(call_, ErrorCode::kMismatch,
                     fmt::format("rank {} has another world size or back end. All ranks must have "
                                 "the same.",
                                 rank));
  }
  if (absent.empty()) return;
  constexpr std::size_t kMostNamed = 8;  // The message must stay one line.
  absent.resize(std::min(absent.size(), kMostNamed));
  throw call_error(call_, ErrorCode::kTimeout,
                   fmt::format("rank {} did not arrive within {:g} s. Check that all members make "
                               "the group, with the same store, or raise the timeout.",
                               fmt::join(absent, ", rank "),
                               std::chrono::duration<double>(options_.timeout).count()));
}

void StoreRendezvous::tell(const std::string& text) const {
  options_.store->set(key("told"), text);
}

std::string StoreRendezvous::hear() const {
  std::optional<std::string> text;
  if (poll(options_.timeout, [&] { return (text = options_.store->get(key("told"))).has_value(); }))
    return *text;
  throw timeout_error(call_, 0, std::chrono::duration<double>(options_.timeout).count(), "");
}

}  // namespace weft::core
