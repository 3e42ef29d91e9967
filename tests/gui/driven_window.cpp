#include "tests/gui/driven_window.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <fstream>
#include <thread>

#include "tests/support/command.h"

namespace weft::test {
namespace {

/// Empty until the file has a whole line.
std::string whole_first_line(const std::filesystem::path& file) {
  std::ifstream in(file);
  std::string line;
  return std::getline(in, line) && !in.eof() ? line : "";
}

}  // namespace

bool DrivenWindow::is_possible() { return has_program("Xvfb") && has_program("xdotool"); }

DrivenWindow::DrivenWindow(const TempDir& folder, const std::string& arguments, int scale)
    : folder_(folder.path()), scale_(scale) {
  const auto in_folder = [&](const std::string& line) {
    return system::Command{
        .arguments = {"/bin/sh", "-c", fmt::format("cd '{}' && exec {}", folder_.string(), line)},
        .output = system::Output::kErrors,
        .own_group = true};
  };
  std::filesystem::remove(folder / "display");
  std::filesystem::remove(folder / "state.json");
  server_.emplace(
      in_folder(fmt::format("Xvfb -displayfd 1 -nolisten tcp -noreset -screen 0 {}x{}x24 >display",
                            1280 * scale, 720 * scale)));
  await([&] { return !whole_first_line(folder / "display").empty(); });
  display_ = ":" + whole_first_line(folder / "display");
  viewer_.emplace(in_folder(
      fmt::format("env -u WAYLAND_DISPLAY DISPLAY={} XDG_CONFIG_HOME=\"$PWD\" '{}' --db weft.db "
                  "--size 1280x720 --scale {} --state-file state.json {}",
                  display_, (build_dir() / "bin/weft-view").string(), scale, arguments)));
  await("busy", "false");
}

void DrivenWindow::xdotool(const std::string& commands) const {
  const auto result = run_shell(folder_, fmt::format("DISPLAY={} xdotool {}", display_, commands));
  REQUIRE_MESSAGE(result.exit_code == 0, result.err);
}

void DrivenWindow::point_at(const std::string& panel, int x, int y) const {
  xdotool(fmt::format("mousemove {} {}", scale_ * (number(panel + "_left") + x),
                      scale_ * (number(panel + "_top") + y)));
}

void DrivenWindow::click(const std::string& panel, int x, int y) const {
  point_at(panel, x, y);
  xdotool("click 1");
}

std::string DrivenWindow::text(const std::string& field) const {
  const std::string state = whole_first_line(folder_ / "state.json");
  const std::string key = '"' + field + "\":";
  std::size_t start = state.find(key);
  if (start == std::string::npos) return "";
  start += key.size();
  const bool is_quoted = state[start] == '"';
  if (is_quoted) ++start;
  return state.substr(start, state.find_first_of(is_quoted ? "\"" : ",}", start) - start);
}

std::int64_t DrivenWindow::number(const std::string& field) const {
  return std::stoll(text(field));
}

void DrivenWindow::await(const std::string& field, const std::string& value) const {
  INFO("waiting for ", field, " to be ", value);
  await([&] { return text(field) == value; });
}

void DrivenWindow::await(const std::function<bool()>& condition) const {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) {
      FAIL("The window stays at ", whole_first_line(folder_ / "state.json"), " ",
           viewer_ ? viewer_->output() : server_->output());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace weft::test
