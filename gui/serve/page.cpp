#include "gui/serve/page.h"

#include <cmath>
#include <sstream>

#include "gui/draw/imgui_compat.h"
#include "gui/state/snapshot.h"
#include "profiler/export/gzip.h"
#include "storage/model/json_writer.h"

namespace weft::serve {
namespace {

using gui::InputQueue;

std::string packed_message(model::JsonWriter& head, std::string_view body) {
  std::ostringstream out;
  writers::write_gzipped(out, [&](std::ostream& plain) {
    plain << head.end_object().text() << '\n' << body;
  });
  return std::move(out).str();
}

struct Atlas {
  unsigned char* coverage = nullptr;
  int width = 0;
  int height = 0;
};

Atlas current_atlas() {
  Atlas atlas;
  ImGui::GetIO().Fonts->GetTexDataAsAlpha8(&atlas.coverage, &atlas.width, &atlas.height);
  return atlas;
}

const char* css_cursor() {
  switch (ImGui::GetMouseCursor()) {
    case ImGuiMouseCursor_TextInput:
      return "text";
    case ImGuiMouseCursor_ResizeEW:
      return "ew-resize";
    case ImGuiMouseCursor_ResizeNS:
      return "ns-resize";
    case ImGuiMouseCursor_Hand:
      return "pointer";
    default:
      return "default";
  }
}

float from_thousandths(std::int64_t number) { return static_cast<float>(number) / 1000; }

}  // namespace

Page::Page(Site& site) : site_(&site), app_(site.store, &site.runs) {
  app_.session.rules = site.rules;
  app_.settings = site.settings;
  app_.set_dark(site.settings.dark);
}

void Page::disconnect() {
  connection_ = {};
  app_.jobs.cancel_download();
}

void Page::resize(std::int64_t width, std::int64_t height, float density) {
  const auto side = [](std::int64_t pixels) {
    return static_cast<int>(std::clamp<std::int64_t>(pixels, 1, gui::kLongestSide));
  };
  connection_.pixels = {side(width), side(height)};
  const ImVec2 pixels = {static_cast<float>(side(width)), static_cast<float>(side(height))};
  const ImVec2 least = {gui::kSmallestSize.width, gui::kSmallestSize.height};
  // A small page on a dense screen is drawn smaller, in quarters, since fonts are made for each.
  const float fitting = std::floor(4 * std::min(pixels.x / least.x, pixels.y / least.y)) / 4;
  const float scale = std::clamp(std::min(site_->scale.value_or(density), fitting), 1.0F, 4.0F);
  if (std::exchange(scale_, scale) != scale) {
    context_.emplace(scale);
    ImGui::GetIO().BackendFlags |= ImGuiBackendFlags_RendererHasVtxOffset;
    gui::compat::build_whole_atlas();
    connection_.has_atlas = false;
    buttons_ = modifiers_ = 0;
  }
  context_->use();
  ImGui::GetIO().DisplaySize = {std::max(pixels.x / scale, least.x),
                                std::max(pixels.y / scale, least.y)};
}

void Page::go_to(const std::string& fields) {
  Fields link = parse_fields(fields);
  if (link.empty()) link = site_->first_link;
  if (const auto run = site_->first_link.find("run"); run != site_->first_link.end()) {
    link.insert(*run);
  }
  follower_.emplace(app_, std::move(link));
  // A run that is open already is then in the first picture, in place of a progress bar.
  constexpr std::chrono::milliseconds kWaitForOpenRun(30);
  if (const gui::Loader* loader = app_.session.loader()) loader->is_done(kWaitForOpenRun);
}

void Page::set_modifiers(std::int64_t bits) {
  if (std::exchange(modifiers_, bits) == bits) return;
  input_.push(InputQueue::Modifiers{(bits & 1) != 0, (bits & 2) != 0});
}

void Page::move_pointer(const std::vector<std::int64_t>& numbers) {
  set_modifiers(numbers[3]);
  input_.push(InputQueue::Move{static_cast<float>(numbers[0]) / scale_,
                               static_cast<float>(numbers[1]) / scale_});
  const std::int64_t before = std::exchange(buttons_, numbers[2]);
  for (const int button :
       {ImGuiMouseButton_Left, ImGuiMouseButton_Right, ImGuiMouseButton_Middle}) {
    const bool is_down = (buttons_ >> button & 1) != 0;
    if (is_down != ((before >> button & 1) != 0)) input_.push(InputQueue::Button{button, is_down});
  }
}

bool Page::receive(const PageMessage& message) {
  // Each takes a few frames to play. A key that repeats through half a minute's stall makes this
  // many.
  constexpr std::size_t kMostWaitingInputs = 2000;
  using Kind = PageMessage::Kind;
  const std::vector<std::int64_t>& numbers = message.numbers;
  if (message.kind == Kind::kGot) {
    connection_.window.note_received(SendWindow::Clock::now());
    return true;
  }
  if (message.kind == Kind::kSize) resize(numbers[0], numbers[1], from_thousandths(numbers[2]));
  if (connection_.pixels.width == 0) return false;  // The size comes first.
  if (input_.size() >= kMostWaitingInputs) {
    input_ = {};
    return false;
  }
  ++connection_.inputs;
  needs_frame_ = true;
  if (message.kind == Kind::kGo ||
      (message.kind == Kind::kStart && !std::exchange(has_started_, true))) {
    go_to(message.text);
  } else if (message.kind == Kind::kPointer) {
    move_pointer(numbers);
  } else if (message.kind == Kind::kLeave) {
    input_.push(InputQueue::kLeave);
  } else if (message.kind == Kind::kWheel) {
    set_modifiers(numbers[2]);
    input_.push(InputQueue::Wheel{from_thousandths(numbers[0]), from_thousandths(numbers[1])});
  } else if (message.kind == Kind::kKey) {
    set_modifiers(numbers[2]);
    input_.push(gui::KeyPress{static_cast<gui::Key>(numbers[0]), static_cast<gui::Key>(numbers[1]),
                              (numbers[2] & 1) != 0, (numbers[2] & 2) != 0});
  } else if (message.kind == Kind::kType) {
    set_modifiers(modifiers_ & 2);  // ImGui drops what is typed with Ctrl, which AltGr may hold.
    input_.push(static_cast<char32_t>(numbers[0]));
  } else if (message.kind == Kind::kPaste) {
    clipboard_ = message.text;
    set_modifiers(1);
    input_.push(gui::KeyPress{gui::letter_key('V'), gui::Key::kNone, true, false});
  }
  return true;
}

void Page::poll() {
  app_.poll();
  needs_frame_ = true;
}

bool Page::has_ended_export() {
  app_.jobs.poll();
  return !app_.jobs.is_busy();
}

void Page::play() {
  gui::compat::set_clipboard([this] { return clipboard_.c_str(); },
                             [this](const char* text) { copied_ = clipboard_ = text; });
  input_.play(app_);
  if (follower_ && follower_->advance()) {
    follower_.reset();
    app_.poll();
    input_.play(app_);
  }
}

std::string Page::atlas_message() {
  const Atlas atlas = current_atlas();
  connection_.has_atlas = true;
  connection_.encoder = {};
  model::JsonWriter head;
  head.begin_object().field("kind", "atlas").field("width", atlas.width);
  return packed_message(head, {reinterpret_cast<const char*>(atlas.coverage),
                               static_cast<std::size_t>(atlas.width) * atlas.height});
}

std::optional<std::string> Page::frame_message() {
  // Work that ends while this frame is built is drawn by one more.
  app_.poll();
  was_busy_ = app_.is_busy();
  play();
  const Atlas atlas = current_atlas();
  const std::optional<std::string> picture =
      connection_.encoder.encode(*ImGui::GetDrawData(), atlas.width, atlas.height);
  const ImVec2 size = ImGui::GetIO().DisplaySize;
  model::JsonWriter head;
  head.begin_object()
      .field("kind", "frame")
      .field("width", connection_.pixels.width)
      .field("height", connection_.pixels.height)
      .field("cursor", css_cursor())
      .field("link", fields_text(follower_ ? follower_->link() : link_to(app_)))
      .field("settled", !is_busy())
      .key("state")
      .raw(snapshot(app_, place_panels(app_, size.x, size.y), 0));
  const bool is_same_state = std::exchange(connection_.last_state, head.text()) == head.text();
  if (!picture && !copied_ && is_same_state) return std::nullopt;
  head.field("inputs", connection_.inputs).field("copied", std::exchange(copied_, std::nullopt));
  return packed_message(head, picture.value_or(""));
}

std::optional<std::string> Page::piece_message() {
  gui::Download* download = app_.jobs.download();
  const auto piece = download != nullptr ? download->take() : std::nullopt;
  if (!piece) return std::nullopt;
  model::JsonWriter head;
  head.begin_object()
      .field("kind", "piece")
      .field("name", download->name)
      .field("first", piece->is_first)
      .field("last", piece->is_last);
  return packed_message(head, piece->bytes);
}

std::optional<std::string> Page::next_message() {
  if (connection_.pixels.width == 0 || !has_started_ || !connection_.window.has_room()) return {};
  context_->use();
  std::optional<std::string> message;
  if (!connection_.has_atlas) {
    message = atlas_message();
  } else if (std::exchange(needs_frame_, false)) {
    message = frame_message();
  }
  if (!message) message = piece_message();
  if (message) connection_.window.note_sent(SendWindow::Clock::now());
  return message;
}

}  // namespace weft::serve
