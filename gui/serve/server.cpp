#include "gui/serve/server.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <libwebsockets.h>
#include <netinet/in.h>
#include <unistd.h>

namespace weft::serve {
namespace {

constexpr std::string_view kPageHtml =
#include "page.inc"
    ;

// Not "token", which Jupyter would take for its own on the way through its proxy.
constexpr const char* kTokenArgument = "weft_token=";

/// Each has its own fonts and frames, which take some tens of megabytes.
constexpr std::ptrdiff_t kMostConnectedTabs = 16;
/// They wait for their browsers to come back, and may each keep a run in memory.
constexpr int kMostWaitingTabs = 4;
/// Beyond this the oldest is closed, so that other users' idle connections cannot keep the owner
/// out.
constexpr std::size_t kMostStrangers = 64;
/// Several times what a pointer and the replies to frames come to on a 240 Hz screen.
constexpr int kMostMessagesPerSecond = 2000;
/// With room for a hub's cookies.
constexpr int kLongestHeadBytes = 16 << 10;
constexpr int kMostPortTries = 8;
constexpr int kBusyPeriodUs = 50'000;

std::string random_token() {
  std::array<unsigned char, 16> bytes{};
  if (getentropy(bytes.data(), bytes.size()) != 0) {
    throw Error(ErrorCode::kSystem, "the system gives no random numbers for a token.");
  }
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

/// `copy` fills a buffer with a C string, and returns false if it cannot.
std::string copied_text(const auto& copy) {
  std::string text(kLongestHeadBytes, '\0');
  return copy(text.data(), kLongestHeadBytes) ? text.c_str() : "";
}

std::string header_of(lws* socket, lws_token_indexes name) {
  return copied_text([&](char* to, int room) { return lws_hdr_copy(socket, to, room, name) > 0; });
}

/// `name` ends in "=".
std::string argument_of(lws* socket, const std::string& name) {
  for (int index = 0;; ++index) {
    int length = 0;
    const std::string argument = copied_text([&](char* to, int room) {
      length = lws_hdr_copy_fragment(socket, to, room, WSI_TOKEN_HTTP_URI_ARGS, index);
      return length > 0;
    });
    if (length < 0) return "";
    if (argument.starts_with(name)) return argument.substr(name.size());
  }
}

Credentials credentials_of(lws* socket) {
  return {.token = argument_of(socket, kTokenArgument),
          .host = header_of(socket, WSI_TOKEN_HOST),
          .origin = header_of(socket, WSI_TOKEN_ORIGIN),
          .proxy_path = copied_text([&](char* to, int room) {
            constexpr std::string_view kName = "x-forwarded-context:";
            return lws_hdr_custom_copy(socket, to, room, kName.data(), kName.size()) > 0;
          })};
}

/// libwebsockets needs room before the bytes, and keeps what the socket cannot take at once.
bool send_bytes(lws* socket, std::string_view bytes, lws_write_protocol kind) {
  std::vector<unsigned char> padded(LWS_PRE);
  padded.insert(padded.end(), bytes.begin(), bytes.end());
  return lws_write(socket, padded.data() + LWS_PRE, bytes.size(), kind) >= 0;
}

void respond(lws* socket, unsigned status, const char* type, std::string_view body) {
  const std::string head = fmt::format(
      "HTTP/1.1 {} {}\r\n"
      "Content-Type: {}; charset=utf-8\r\n"
      "Content-Length: {}\r\n"
      "Content-Security-Policy: default-src 'none'; script-src 'unsafe-inline'; "
      "style-src 'unsafe-inline'; img-src data:; connect-src 'self'\r\n"
      "Referrer-Policy: no-referrer\r\n"
      "X-Content-Type-Options: nosniff\r\n"
      "Cache-Control: no-store\r\n"
      "Connection: close\r\n\r\n",
      status, status == HTTP_STATUS_OK ? "OK" : "Refused", type, body.size());
  send_bytes(socket, head + std::string(body), LWS_WRITE_HTTP_FINAL);
}

void close_soon(lws* socket) {
  lws_set_timeout(socket, PENDING_TIMEOUT_USER_OK, LWS_TO_KILL_ASYNC);
}

int pass_to_server(lws* socket, lws_callback_reasons reason, void* /*user*/, void* data,
                   std::size_t bytes) {
  if (socket == nullptr) return 0;
  auto* server = static_cast<Server*>(lws_context_user(lws_get_context(socket)));
  const bool has_text = reason == LWS_CALLBACK_RECEIVE;
  std::string_view text = has_text ? std::string_view(static_cast<char*>(data), bytes) : "";
  if (reason == LWS_CALLBACK_HTTP_CONFIRM_UPGRADE) text = static_cast<char*>(data);
  return server->on_event(socket, reason, text);
}

/// A proxy or a browser that is given "localhost" tries ::1 first, where another user could listen
/// on the same port and be handed the token. So that port is bound for good, and never listened on.
/// Returns false if someone has it already.
bool reserve_on_ipv6(int port) {
  const int holder = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (holder < 0) return true;
  const sockaddr_in6 address = {.sin6_family = AF_INET6,
                                .sin6_port = htons(static_cast<std::uint16_t>(port)),
                                .sin6_addr = in6addr_loopback};
  if (bind(holder, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return true;
  const bool is_taken = errno == EADDRINUSE;
  close(holder);
  return !is_taken;
}

// One call to the kernel takes a whole frame. The default is 4 KiB for each turn of the loop.
constexpr std::size_t kLongestWriteBytes = 1 << 20;
constexpr std::array<lws_protocols, 2> kProtocols = {
    {{.name = "weft", .callback = pass_to_server, .tx_packet_size = kLongestWriteBytes}, {}}};

}  // namespace

Server::Server(Site& site, int port, std::vector<std::string> proxy_names,
               const std::string& hub_prefix)
    : site_(&site), token_(random_token()), context_(nullptr, lws_context_destroy) {
  lws_set_log_level(0, nullptr);
  lws_context_creation_info info = {};
  info.port = port;
  info.iface = "127.0.0.1";
  info.protocols = kProtocols.data();
  info.user = this;
  info.uid = info.gid = -1;
  info.max_http_header_data = kLongestHeadBytes;
  info.fd_limit_per_thread = 4 * kMostStrangers;  // Those that are being closed count too.
  info.options = LWS_SERVER_OPTION_DISABLE_IPV6 | LWS_SERVER_OPTION_EXPLICIT_VHOSTS |
                 LWS_SERVER_OPTION_FAIL_UPON_UNABLE_TO_BIND;
  for (int tries = port == 0 ? kMostPortTries : 1; tries > 0 && port_ == 0; --tries) {
    context_.reset(lws_create_context(&info));
    lws_vhost* listener = context_ ? lws_create_vhost(context_.get(), &info) : nullptr;
    if (listener != nullptr && reserve_on_ipv6(lws_get_vhost_listen_port(listener)))
      port_ = lws_get_vhost_listen_port(listener);
  }
  if (port_ == 0) {
    throw Error(ErrorCode::kUnavailable,
                fmt::format("cannot listen on localhost:{}. If the port is taken, choose another "
                            "--port, or leave that out.",
                            port));
  }
  gate_.emplace(token_, std::move(proxy_names),
                hub_prefix.empty() ? "" : fmt::format("{}proxy/{}", hub_prefix, port_));
}

std::string Server::path() const { return fmt::format("/?{}{}", kTokenArgument, token_); }

void Server::run() {
  while (lws_service(context_.get(), 0) >= 0) forget_old_tabs();
  throw Error(ErrorCode::kSystem, "the server cannot wait for its connections any more.");
}

Server::Tab* Server::tab_of(const lws* socket) {
  const auto tab = std::ranges::find(tabs_, socket, &Tab::socket);
  return tab != tabs_.end() ? &*tab : nullptr;
}

void Server::admit(lws* socket) {
  strangers_.push_back(socket);
  if (strangers_.size() <= kMostStrangers) return;
  close_soon(strangers_.front());
  strangers_.pop_front();
}

bool Server::answer(lws* socket, bool is_upgrade) {
  std::optional<Refusal> refusal = gate_->check(credentials_of(socket));
  if (!refusal && header_of(socket, WSI_TOKEN_GET_URI) != "/") {
    refusal = {HTTP_STATUS_NOT_FOUND, "There is only one page here, at /."};
  }
  const std::string id = is_upgrade ? argument_of(socket, "tab=") : "";
  const auto is_other = [&](const Tab& tab) {
    return tab.socket != nullptr && (id.empty() || tab.id != id);
  };
  if (!refusal && std::ranges::count_if(tabs_, is_other) >= kMostConnectedTabs) {
    refusal = {HTTP_STATUS_SERVICE_UNAVAILABLE,
               "Too many pages are open on this server. Close one."};
  }
  if (refusal) {
    respond(socket, refusal->status, "text/plain", std::string(refusal->reason) + '\n');
  } else if (!is_upgrade) {
    respond(socket, HTTP_STATUS_OK, "text/html", kPageHtml);
  }
  return refusal || !is_upgrade;
}

void Server::connect(lws* socket) {
  strangers_.remove(socket);
  const std::string id = argument_of(socket, "tab=");
  const auto known = id.empty() ? tabs_.end() : std::ranges::find(tabs_, id, &Tab::id);
  if (known == tabs_.end()) {
    tabs_.emplace_front(id, *site_);
  } else {
    // The browser may know of a broken connection long before this end does.
    if (known->socket != nullptr) close_soon(known->socket);
    drop(*known);
    tabs_.splice(tabs_.begin(), tabs_, known);
  }
  tabs_.front().socket = socket;
}

bool Server::read(Tab& tab, std::string_view data) {
  const auto close_with = [&](lws_close_status status) {
    lws_close_reason(tab.socket, status, nullptr, 0);
    return false;
  };
  if (const auto now = SendWindow::Clock::now(); now - tab.second_start > std::chrono::seconds(1)) {
    tab.second_start = now;
    tab.messages_this_second = 0;
  }
  if (++tab.messages_this_second > kMostMessagesPerSecond) {
    return close_with(LWS_CLOSE_STATUS_POLICY_VIOLATION);
  }
  tab.incoming += data;
  if (tab.incoming.size() > kLongestMessageBytes) {
    return close_with(LWS_CLOSE_STATUS_MESSAGE_TOO_LARGE);
  }
  if (lws_is_final_fragment(tab.socket) == 0) return true;
  const std::optional<PageMessage> message = parse_message(std::exchange(tab.incoming, ""));
  if (!message) return close_with(LWS_CLOSE_STATUS_INVALID_PAYLOAD);
  if (message->kind == PageMessage::Kind::kBye) {
    tab.id.clear();
    return close_with(LWS_CLOSE_STATUS_NORMAL);
  }
  if (!tab.page.receive(*message)) return close_with(LWS_CLOSE_STATUS_POLICY_VIOLATION);
  lws_callback_on_writable(tab.socket);
  return true;
}

bool Server::write(Tab& tab) {
  const std::optional<std::string> message = tab.page.next_message();
  if (tab.page.is_busy() && !std::exchange(tab.has_timer, true)) {
    lws_set_timer_usecs(tab.socket, kBusyPeriodUs);
  }
  if (!message) return true;
  lws_callback_on_writable(tab.socket);
  return send_bytes(tab.socket, *message, LWS_WRITE_BINARY);
}

void Server::drop(Tab& tab) {
  tab.socket = nullptr;
  tab.has_timer = false;
  tab.incoming.clear();
  tab.page.disconnect();
}

void Server::forget_old_tabs() {
  int waiting = 0;
  tabs_.remove_if([&](Tab& tab) {
    if (tab.socket != nullptr || (!tab.id.empty() && ++waiting <= kMostWaitingTabs)) return false;
    return tab.page.has_ended_export();
  });
}

int Server::on_event(lws* socket, int reason, std::string_view data) {
  Tab* tab = tab_of(socket);
  try {
    switch (reason) {
      case LWS_CALLBACK_SERVER_NEW_CLIENT_INSTANTIATED:
        admit(socket);
        return 0;
      case LWS_CALLBACK_HTTP:
      case LWS_CALLBACK_HTTP_CONFIRM_UPGRADE:
        return answer(socket, strcasecmp(std::string(data).c_str(), "websocket") == 0) ? -1 : 0;
      case LWS_CALLBACK_RAW_ADOPT:  // What a CONNECT request becomes.
        return -1;
      case LWS_CALLBACK_ESTABLISHED:
        connect(socket);
        return 0;
      case LWS_CALLBACK_RECEIVE:
        return tab != nullptr && read(*tab, data) ? 0 : -1;
      case LWS_CALLBACK_TIMER:
        if (tab == nullptr) return -1;
        tab->has_timer = false;
        tab->page.poll();
        lws_callback_on_writable(socket);
        return 0;
      case LWS_CALLBACK_SERVER_WRITEABLE:
        return tab != nullptr && write(*tab) ? 0 : -1;
      case LWS_CALLBACK_CLOSED:
      case LWS_CALLBACK_WSI_DESTROY:
        strangers_.remove(socket);
        if (tab != nullptr) drop(*tab);
        return 0;
      default:
        return 0;
    }
  } catch (const std::exception& error) {
    fmt::print(stderr, "weft: a page failed, and starts anew: {}\n",
               model::printable(error.what()));
    if (tab != nullptr) tab->id.clear();
    return -1;
  }
}

}  // namespace weft::serve
