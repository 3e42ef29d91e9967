#include "gui/serve/parse/gate.h"

#include <algorithm>
#include <cctype>

#include "gui/serve/parse/fields.h"

namespace weft::serve {
namespace {

/// Its time does not tell how much of a guess was right.
bool is_same_secret(std::string_view guess, std::string_view secret) {
  if (guess.size() != secret.size()) return false;
  volatile int difference = 0;
  for (std::size_t i = 0; i < secret.size(); ++i) difference = difference | (guess[i] ^ secret[i]);
  return difference == 0;
}

/// Empty for "null" and for other schemes.
std::string_view host_of_origin(std::string_view origin) {
  for (const std::string_view scheme : {"http://", "https://"}) {
    if (origin.starts_with(scheme)) return origin.substr(scheme.size());
  }
  return {};
}

}  // namespace

std::string host_name(std::string_view host) {
  constexpr std::int64_t kHighestPort = 65535;
  if (const std::size_t colon = host.rfind(':'); colon != std::string::npos && host.back() != ']') {
    if (parse_numbers(host.substr(colon + 1), ':', 1, 1, kHighestPort).empty()) return "";
    host = host.substr(0, colon);
  }
  const std::string_view signs = host.starts_with('[') && host.ends_with(']') ? "[:]" : "-._";
  std::string name;
  for (const char letter : host) {
    const auto byte = static_cast<unsigned char>(letter);
    if (std::isalnum(byte) == 0 && signs.find(letter) == std::string::npos) return "";
    name += static_cast<char>(std::tolower(byte));
  }
  return name;
}

Gate::Gate(std::string token, std::vector<std::string> proxy_names, std::string hub_path)
    : token_(std::move(token)),
      proxy_names_(std::move(proxy_names)),
      hub_path_(std::move(hub_path)) {}

bool Gate::is_proxy(const std::string& name) const {
  return !name.empty() && (name == hub_name_ || std::ranges::count(proxy_names_, name) > 0);
}

std::optional<Refusal> Gate::check(const Credentials& request) {
  if (!is_same_secret(request.token, token_)) {
    return Refusal{401,
                   "The token is missing or wrong. Open the whole URL that `weft view` printed."};
  }
  const std::string name = host_name(request.host);
  const std::string_view origin = host_of_origin(request.origin);
  const bool is_own_page =
      (!origin.empty() && origin == request.host) || is_proxy(host_name(origin));
  if (!request.origin.empty() && !is_own_page) {
    return Refusal{403,
                   "The request came from another site's page. If that is your proxy, start "
                   "`weft view` with --allow-host and its name."};
  }
  const bool is_loopback = name == "127.0.0.1" || name == "localhost" || name == "[::1]";
  if (is_loopback || is_proxy(name)) return std::nullopt;
  if (name.empty() || hub_path_.empty() || request.proxy_path != hub_path_) {
    return Refusal{403,
                   "The request names another host. If that is your proxy, start `weft view` "
                   "with --allow-host and its name."};
  }
  hub_name_ = name;
  return std::nullopt;
}

}  // namespace weft::serve
