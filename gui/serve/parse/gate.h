#pragma once

#include <optional>
#include <string>
#include <vector>

namespace weft::serve {

/// The parts of a request that decide whether it is answered. One that is absent is empty.
struct Credentials {
  std::string token;
  std::string host;
  std::string origin;
  std::string proxy_path;  ///< X-Forwarded-Context, which jupyter-server-proxy adds.
};

struct Refusal {
  unsigned status;
  const char* reason;
};

/// Lets in a request that has the token, names this machine's loopback or a known proxy as its
/// Host, and comes from no other site's page. The Host's port is free, since tunnels change it.
class Gate {
 public:
  /// `proxy_names` are host names with no port. Under JupyterHub the hub's public name is unknown:
  /// a request with the token and with `hub_path`, if that is set, makes its Host known.
  Gate(std::string token, std::vector<std::string> proxy_names, std::string hub_path);

  std::optional<Refusal> check(const Credentials& request);

 private:
  bool is_proxy(const std::string& name) const;

  std::string token_;
  std::vector<std::string> proxy_names_;
  std::string hub_path_;
  std::string hub_name_;
};

/// Of "name" or "name:port", in lower case. Empty if it is neither.
std::string host_name(std::string_view host);

}  // namespace weft::serve
