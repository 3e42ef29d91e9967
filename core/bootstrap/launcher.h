#pragma once

#include <functional>

#include "weft/communicator.h"

namespace weft::core {

/// The options' membership, or else the launcher's. Throws Error(kInvalidArgument) if there is
/// none, if it makes no sense, or if the launcher says that the job spans hosts.
Membership membership_on_one_host(const Options& options);

/// The same, wherever the ranks are.
Membership membership_of(const Options& options);

/// The job's name, or empty if all that names it is a parent process, which no two hosts share.
std::string job_across_hosts(const Membership& membership);

std::string host_name();
/// The same for the processes of one host.
std::uint64_t identify_host();

bool launcher_spans_hosts();
/// Also where PyTorch's variables name a host to meet at, and do not count this host's ranks.
bool launcher_may_span_hosts();
bool names_loopback(std::string_view host);
bool launcher_is_mpi();

/// Where rank 0 listens when the ranks meet over TCP.
struct Endpoint {
  std::string host;
  int port = 0;
  /// On rank 0, if `port` is 0: told which free port it has taken.
  std::function<void(int port)> on_listening{};
};

/// Throws Error(kInvalidArgument) if the environment names none.
Endpoint meeting_point();

/// "gpu07" for Slurm's "gpu[07-09,12],login1".
std::string first_host_in(std::string_view node_list);

}  // namespace weft::core
