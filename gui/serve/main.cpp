#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <climits>
#include <csignal>

#include "gui/serve/server.h"
#include "gui/start.h"
#include "profiler/export/fonts.h"

namespace weft::serve {
namespace {

std::vector<std::string> proxy_names(const std::string& flag) {
  std::vector<std::string> names;
  if (flag.empty()) return names;
  for (const std::string_view host : split(flag, ',')) {
    if (!names.emplace_back(host_name(host)).empty()) continue;
    throw Error(ErrorCode::kInvalidArgument,
                "--allow-host " + flag + ": give host names, as in hub.example.org.");
  }
  return names;
}

/// Follows the flags once, and keeps where they lead for the pages. Returns the loads of their
/// runs.
std::vector<std::unique_ptr<gui::Loader>> open_first_view(const gui::Options& options, Site& site) {
  gui::App app(site.store, &site.runs);
  app.session.rules = site.rules;
  app.settings = site.settings;
  start_as_asked(app, options);
  site.first_link = link_to(app);
  if (app.session.lights_path) site.first_link["path"] = "1";  // The run may still be loading.
  std::vector<std::unique_ptr<gui::Loader>> loads;
  for (const std::string& source : {app.session.source(), app.session.other_source()}) {
    if (!source.empty()) loads.push_back(site.runs.load(source, app.session.ranks()));
  }
  return loads;
}

void print_directions(const Server& server, const std::string& hub_prefix) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), host.size() - 1);
  const passwd* user = getpwuid(getuid());
  fmt::print(stderr,
             "Open the URL below in a browser. From another machine, first run this there:\n"
             "  ssh -N -L {0}:127.0.0.1:{0} {1}{2}\n",
             server.port(), user != nullptr ? std::string(user->pw_name) + '@' : "", host.data());
  if (!hub_prefix.empty()) {
    fmt::print(stderr,
               "Through JupyterHub, put {}proxy/{} after its name, and then the URL's /?...\n",
               hub_prefix, server.port());
  }
  fmt::print(stderr, "Whoever has the URL can see your runs. Ctrl+C ends this.\n");
  fmt::print("http://127.0.0.1:{}{}\n", server.port(), server.path());
  std::fflush(stdout);
}

/// The server has nothing to save, so it need not wait for a load or an export.
void end_at_once(int /*signal*/) { _exit(0); }

void serve_viewer(const gui::Options& options) {
  const source::ViewerArguments& words = options.words;
  std::vector<std::string> proxies = proxy_names(words.allow_host);
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, end_at_once);
  if (words.end_with_stdin) {
    if (words.source == "-" || words.compare == "-") {
      throw Error(ErrorCode::kInvalidArgument,
                  "--end-with-stdin: the trace cannot come from there too.");
    }
    std::thread([] {
      for (char byte = 0; ::read(STDIN_FILENO, &byte, 1) > 0;) {
      }
      end_at_once(0);
    }).detach();
  }
  writers::use_bundled_fonts();
  std::vector<std::string> named = {words.source, words.compare};
  std::erase(named, "");
  const std::filesystem::path store = source::store_path(options.db);
  Site site = {.store = store,
               .rules = options.rules,
               .runs = {store, options.rules, named},
               .settings = gui::read_settings(gui::settings_path()),
               .scale = options.scale};
  if (!words.theme.empty()) site.settings.dark = words.theme == "dark";

  const char* hub_variable = std::getenv("JUPYTERHUB_SERVICE_PREFIX");
  const std::string hub_prefix = hub_variable != nullptr ? hub_variable : "";
  Server server(site, options.port, std::move(proxies), hub_prefix);
  const auto kept_open = open_first_view(options, site);
  print_directions(server, hub_prefix);
  server.run();
}

}  // namespace
}  // namespace weft::serve

int main(int argc, char** argv) {
  return weft::gui::run_program(argc, argv, weft::serve::serve_viewer);
}
