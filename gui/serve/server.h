#pragma once

#include <list>

#include "gui/serve/page.h"
#include "gui/serve/parse/gate.h"

struct lws;
struct lws_context;

namespace weft::serve {

/// HTTP and WebSocket on the loopback, through libwebsockets, on the calling thread. "/" is the
/// page, and an upgrade there is its socket. Every request passes the Gate first.
class Server {
 public:
  /// Listens on `port`, or on a free one for 0. `hub_prefix` is JupyterHub's path for this user, or
  /// empty. The site must outlive it.
  Server(Site& site, int port, std::vector<std::string> proxy_names, const std::string& hub_prefix);

  int port() const { return port_; }
  /// What follows the host in a URL that gets in.
  std::string path() const;
  [[noreturn]] void run();

  /// libwebsockets' callback. Not 0 closes the connection.
  int on_event(lws* socket, int reason, std::string_view data);

 private:
  /// A browser tab, which keeps its id when it connects again.
  struct Tab {
    Tab(std::string name, Site& site) : id(std::move(name)), page(site) {}

    std::string id;  ///< Empty once it will not come back.
    Page page;
    lws* socket = nullptr;
    bool has_timer = false;
    std::string incoming;
    SendWindow::Clock::time_point second_start;
    int messages_this_second = 0;
  };

  Tab* tab_of(const lws* socket);
  void admit(lws* socket);
  /// Answers, unless it lets an upgrade go on. Returns whether it did.
  bool answer(lws* socket, bool is_upgrade);
  void connect(lws* socket);
  bool read(Tab& tab, std::string_view data);
  bool write(Tab& tab);
  void drop(Tab& tab);
  void forget_old_tabs();

  Site* site_;
  std::string token_;
  std::optional<Gate> gate_;
  std::list<lws*> strangers_;  ///< Connections that are no tab's socket yet, the oldest first.
  std::list<Tab> tabs_;        ///< The one that connected last is first.
  int port_ = 0;
  std::unique_ptr<lws_context, void (*)(lws_context*)> context_;  // Last: it ends with callbacks.
};

}  // namespace weft::serve
