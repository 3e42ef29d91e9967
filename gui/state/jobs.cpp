#include "gui/state/jobs.h"

#include "storage/model/text.h"

namespace weft::gui {

void Jobs::start_command(std::string title, std::vector<std::string> words) {
  if (is_served_) throw Error(ErrorCode::kUnavailable, kOnlyShowsRuns);
  if (process_) throw Error(ErrorCode::kUnavailable, title_ + " still. Wait, or stop it.");
  runs_.refresh();
  newest_id_before_ = runs_.all.empty() ? 0 : runs_.all.front().id;
  is_benchmark_ = words.front() == "bench";
  title_ = std::move(title);
  words.insert(words.begin(), weft_program.string());
  words.insert(words.end(), {"--db", runs_.store.string()});
  process_.emplace(system::Command{.arguments = std::move(words),
                                   .output = system::Output::kErrors,
                                   .own_group = true,
                                   .cure = "Keep weft in the same folder as weft-view."});
  message_ = {};
}

void Jobs::start_writing(const std::string& activity, const std::function<std::string()>& work) {
  if (is_served_) throw Error(ErrorCode::kUnavailable, kOnlyShowsRuns);
  start_task(activity, work);
}

void Jobs::start_download(const std::string& name,
                          const std::function<void(std::ostream&)>& write) {
  const auto download = std::make_shared<Download>(name);
  start_task("Downloading " + name, [download, write] {
    download->fill(write);
    return "Downloaded " + download->name;
  });
  download_ = download;
}

void Jobs::cancel_download() {
  if (download_) download_->cancel();
}

void Jobs::start_task(const std::string& activity, const std::function<std::string()>& work) {
  if (writing_)
    throw Error(ErrorCode::kUnavailable, "An export or a removal is under way. Wait for it.");
  writing_.emplace([work](const auto& /*stop*/, const auto& /*progress*/) { return work(); });
  message_ = {model::printable(activity) + "…"};
}

void Jobs::run_demo() {
  const std::filesystem::path pictures = runs_.store.parent_path() / "weft-demo";
  message_.catch_error([&] {
    start_command("Running the demo", {"demo", "--no-view", "--output", pictures.string()});
  });
}

void Jobs::stop_command() {
  process_.reset();
  runs_.refresh();
  message_ = {"Stopped"};
}

std::string Jobs::last_line() const {
  constexpr std::size_t kTailBytes = 2048;  // It is read for each frame, and one line is enough.
  std::string tail = process_ ? process_->output(kTailBytes) : "";
  tail.erase(tail.find_last_not_of('\n') + 1);
  tail.erase(0, tail.rfind('\n') + 1);
  return model::printable(tail.starts_with("weft: ") ? tail.substr(6) : tail);
}

Jobs::Outcome Jobs::poll() {
  if (writing_ && writing_->is_done()) {
    message_.catch_error([&] { message_ = {model::printable(writing_->result())}; });
    writing_.reset();
    download_.reset();
    runs_.refresh();
  }
  const std::optional<system::Exit> exit = process_ ? process_->poll() : std::nullopt;
  if (!exit) return {};
  runs_.refresh();
  Outcome outcome = {.is_benchmark = is_benchmark_};
  if (!runs_.all.empty() && runs_.all.front().id > newest_id_before_)
    outcome.saved_run = runs_.all.front().name;
  if (exit->code != 0) {
    constexpr int kHighestOwnCode = 128;  // Those above stand for signals, which leave no message.
    outcome.failure = exit->code == 1 ? "Some results were wrong." : last_line();
    if (outcome.failure.empty() || exit->code > kHighestOwnCode) {
      outcome.failure = "weft ended with code " + std::to_string(exit->code) + ".";
    }
  }
  process_.reset();
  return outcome;
}

}  // namespace weft::gui
