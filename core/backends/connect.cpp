#include "core/backends/connect.h"

#include <fmt/format.h>

#include <numeric>
#include <set>

#include "core/backends/gpu_choice.h"
#include "core/backends/messages/message_backend.h"
#include "core/backends/messages/wires/mpi/plugin.h"
#include "core/backends/messages/wires/tcp/tcp_wire.h"
#include "core/backends/shm/shm_backend.h"
#include "core/bootstrap/launcher.h"
#include "core/runtime/arguments.h"
#include "core/runtime/gather_plain.h"
#include "core/runtime/range.h"

namespace weft::core {
namespace {

void check_options(const Options& options) {
  if (options.timeout.count() <= 0 || options.timeout > std::chrono::years(1)) {
    refuse(Op::kConnect, fmt::format("the timeout is {} ms, but must be from 1 ms to a year.",
                                     options.timeout.count()));
  }
  const double rate = options.paced_link_bytes_per_s;
  if (rate != 0 && !(rate >= 1)) {
    refuse(Op::kConnect,
           fmt::format("the paced link is {} bytes/s, but must be 0 (off), or 1 or more.", rate));
  }
  if (options.gpu < -1) {
    refuse(Op::kConnect,
           fmt::format("`gpu` is {}, but must be a device number, or -1.", options.gpu));
  }
}

// `name` is shm, mpi or tcp.
void check_pace(std::string_view name, const Options& options) {
  if (name == "shm" || options.paced_link_bytes_per_s == 0) return;
  refuse(Op::kConnect, fmt::format("only shm can pace its link; {} uses the real one. Drop the "
                                   "pace, or choose shm.",
                                   name));
}

bool needs_one_host(const Options& options) {
  return options.backend == "shm" || options.backend == "cuda";
}

Connection connect_through_store(const Options& options) {
  Membership membership = membership_of(options);
  const StoreRendezvous met(options, membership);
  if (options.backend != "tcp" && met.is_on_one_host()) {
    membership.job = met.name();
    return shm::connect(membership, options);
  }
  if (needs_one_host(options)) {
    refuse(Op::kConnect, fmt::format("the ranks are on several hosts, but {} joins only one. Use "
                                     "the back end tcp, nccl or auto.",
                                     options.backend));
  }
  check_pace("tcp", options);
  return tcp::connect(options, met);
}

std::string_view choose_host_backend(const Options& options) {
  if (options.backend == "mpi" || options.backend == "tcp") return options.backend;
  if (needs_one_host(options) || options.membership || !launcher_may_span_hosts()) return "shm";
  return launcher_is_mpi() && mpi::plugin_file() ? "mpi" : "tcp";
}

Connection connect_host(const Options& options) {
  if (options.store && options.backend != "mpi") return connect_through_store(options);
  const std::string_view name = choose_host_backend(options);
  check_pace(name, options);
  if (name == "shm") return shm::connect(membership_on_one_host(options), options);
  if (name == "tcp") return tcp::connect(options);
  return messages::connect_over(mpi::open_wire(options.timeout), "mpi", options);
}

// Collective.
GroupPlace find_place(const Connection& host, const Options& options) {
  const CallInfo call = connect_call(host.identity);
  GroupPlace place{options.name, options.global_ranks, nullptr};
  if (place.name.empty()) place.name = place.global_ranks.empty() ? "world" : "group";
  if (place.global_ranks.empty()) {
    place.global_ranks.resize(call.ranks);
    std::iota(place.global_ranks.begin(), place.global_ranks.end(), 0);
  }
  const std::set<int> distinct(place.global_ranks.begin(), place.global_ranks.end());
  if (std::ssize(place.global_ranks) != call.ranks || std::ssize(distinct) != call.ranks ||
      *distinct.begin() < 0) {
    refuse(Op::kConnect,
           fmt::format("`global_ranks` must be empty, or {} different ranks.", call.ranks));
  }
  const std::string name = options.membership && !options.store ? options.membership->job : "";
  const int global_rank = place.global_ranks[call.rank];
  const JobId own =
      RankDump::find_job(name, global_rank).value_or(JobId{std::time(nullptr), call.communicator});
  place.dump = RankDump::join(name, global_rank, gather_plain(*host.backend, call, own).front());
  return place;
}

std::shared_ptr<Group> connect_with_gpus(const Options& options) {
  const GpuSurvey survey = survey_gpus();
  if (options.backend != "auto" && survey.gpus.empty()) {
    throw Error(ErrorCode::kUnavailable, fmt::format("connect: cannot use the back end {}: {}",
                                                     options.backend, survey.problem));
  }
  Connection host = connect_host(options);
  const CallInfo call = connect_call(host.identity);
  try {
    GroupPlace place = find_place(host, options);
    Verdict verdict = agree_on_gpus(*host.backend, call, options, survey);
    std::unique_ptr<GpuDispatcher> gpu;
    if (verdict.gpu) {
      std::vector<int> everyone(call.ranks);
      std::iota(everyone.begin(), everyone.end(), 0);
      gpu = connect_gpus(call, *verdict.gpu, host.backend->split(call, everyone));
    }
    return std::make_shared<Group>(host.identity, std::move(place), options.timeout,
                                   std::move(host.backend), std::move(gpu),
                                   std::move(verdict.reason));
  } catch (const Error& error) {
    // All ranks find the same thing unavailable, and each should get to say so.
    if (host.backend && error.code() != ErrorCode::kUnavailable) host.backend->abort(error);
    throw;
  }
}

}  // namespace

std::shared_ptr<Group> connect(const Options& options) try {
  check_options(options);
  const Range range({.op = Op::kConnect}, nvtx::Category::kCall);
  const std::string& name = options.backend;
  if (name == "cuda" || name == "nccl" || name == "auto") return connect_with_gpus(options);
  if (name != "shm" && name != "mpi" && name != "tcp" && name != "host") {
    refuse(Op::kConnect,
           fmt::format("there is no back end '{}'. Choose shm, mpi, tcp, host, cuda, nccl or auto.",
                       name));
  }
  Connection host = connect_host(options);
  const char* reason = "as asked";
  if (name == "host") {
    const bool is_shm = std::string_view(host.backend->name()) == "shm";
    reason = is_shm ? "the ranks are on one host" : "the ranks span hosts";
  }
  GroupPlace place = find_place(host, options);
  return std::make_shared<Group>(host.identity, std::move(place), options.timeout,
                                 std::move(host.backend), nullptr, reason);
} catch (const Error& error) {
  const std::string name = options.name.empty() ? "group" : options.name;
  const std::string note = global_ranks_note(error.what(), name, options.global_ranks);
  if (note.empty()) throw;
  throw Error(error.code(), error.what() + note);
}

}  // namespace weft::core
