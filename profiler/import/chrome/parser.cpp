// The strict parser. It accepts valid JSON only.

#include <simdjson.h>

#include <bit>
#include <cstring>
#include <vector>

#include "profiler/import/chrome/event_list.h"
#include "profiler/import/input_error.h"
#include "profiler/import/json/decimal.h"
#include "profiler/import/json/scan.h"

// simdjson's on-demand parser gives the digits of a number, which its DOM does not. It checks only
// what is visited, so everything here visits every value. Failure throws simdjson_error.
namespace weft::readers {
namespace {

namespace ondemand = simdjson::ondemand;

[[noreturn]] void reject_json() { throw simdjson::simdjson_error(simdjson::TAPE_ERROR); }

// Short tokens are read and copied as whole words, which may reach this far past their ends.
constexpr std::size_t kWordCopyBytes = 32;
static_assert(kWordCopyBytes <= simdjson::SIMDJSON_PADDING);

/// Escapes are rare, so one search for the next serves thousands of strings.
class EscapeFinder {
 public:
  explicit EscapeFinder(std::string_view text) : next_(text.data()), end_(next_ + text.size()) {}

  /// Parts of the text must be asked about in order.
  bool finds_one_in(std::string_view part) {
    if (next_ >= part.data() + part.size()) return false;
    const void* found = std::memchr(part.data(), '\\', end_ - part.data());
    next_ = found == nullptr ? end_ : static_cast<const char*>(found);
    return next_ < part.data() + part.size();
  }

 private:
  const char* next_;
  const char* end_;
};

/// A value, and its first token as the file spells it: all of a scalar, or an opening bracket.
struct JsonNode {
  JsonNode(ondemand::value parsed, EscapeFinder* finder)
      : value(parsed), token(trim_space_end(value.raw_json_token())), escapes(finder) {
    if (token.empty()) reject_json();
  }
  bool is_object() const { return token[0] == '{'; }
  bool is_array() const { return token[0] == '['; }

  ondemand::value value;
  std::string_view token;
  EscapeFinder* escapes;
};

/// Whether a token is a whole number of up to eight digits, as most are. All are tested at once.
inline bool is_short_integer(std::string_view token) {
  std::uint64_t word = 0;
  if (std::endian::native != std::endian::little || token.size() > sizeof word) return false;
  std::memcpy(&word, token.data(), sizeof word);
  constexpr std::uint64_t kEachByte = 0x0101010101010101;
  const std::uint64_t digits = (word ^ kEachByte * '0') << 8 * (sizeof word - token.size());
  const std::uint64_t above_nine = (digits | (digits + kEachByte * (0x80 - 10))) & kEachByte * 0x80;
  return above_nine == 0 && (token[0] != '0' || token.size() == 1);
}

/// A string's content, nothing for null, or else the token.
[[gnu::always_inline]] inline std::string_view scalar_text(JsonNode& node) {
  if (node.token[0] == '"') {
    if (node.escapes->finds_one_in(node.token)) return node.value.get_string().value();
    node.value.get_raw_json_string().value();
    return node.token.substr(1, node.token.size() - 2);
  }
  if (is_short_integer(node.token) || is_json_number(node.token) || node.token == "true" ||
      node.token == "false") {
    return node.token;
  }
  if (node.token != "null") reject_json();
  return {};
}

/// Calls visit(key, key as spelled, node) for each member.
template <typename Visit>
void visit_members(JsonNode& object, const Visit& visit) {
  for (auto member : ondemand::object(object.value.get_object())) {
    ondemand::field field = std::move(member).take_value();
    JsonNode node(field.value(), object.escapes);
    // simdjson gives only the start of a key. Its closing quote is the last before the value.
    const char* begin = field.key().raw();
    const char* end = node.token.data() - 1;
    while (*end != '"') --end;
    const std::string_view spelled(begin, end - begin);
    const bool escaped = object.escapes->finds_one_in(spelled);
    visit(escaped ? std::string_view(field.unescaped_key().value()) : spelled, spelled, node);
  }
}

/// Copies values without their white space. The copy is never longer than the source, so the room
/// for it is checked once and not at every token.
class Minifier {
 public:
  void reserve(std::size_t source_bytes) {
    if (buffer_.size() < source_bytes) buffer_.resize(source_bytes);
    clear();
  }
  void clear() { end_ = buffer_.data(); }
  std::string_view text() const { return {buffer_.data(), std::size_t(end_ - buffer_.data())}; }

  /// Returns the text of a scalar, and nothing for a container.
  [[gnu::always_inline]] std::string_view copy(JsonNode& node, int depth) {
    if (node.is_object() || node.is_array()) {
      copy_container(node, depth);
      return {};
    }
    put(node.token);
    return scalar_text(node);
  }

  /// Calls on_member(key, what copy() returned) on the way.
  template <typename OnMember>
  void copy_object(JsonNode& object, int depth, const OnMember& on_member) {
    put('{');
    visit_members(object, [&](std::string_view key, std::string_view spelled, JsonNode& node) {
      if (end_[-1] != '{') put(',');
      put('"');
      put(spelled);
      put('"');
      put(':');
      on_member(key, copy(node, depth + 1));
    });
    put('}');
  }

 private:
  void copy_container(JsonNode& node, int depth) {
    if (depth >= kMaxJsonDepth) reject_json();
    if (node.is_array()) return copy_array(node, depth);
    copy_object(node, depth, [](std::string_view, std::string_view) {});
  }

  void copy_array(JsonNode& array, int depth) {
    put('[');
    for (auto element : ondemand::array(array.value.get_array())) {
      if (end_[-1] != '[') put(',');
      JsonNode node(element.value(), array.escapes);
      copy(node, depth + 1);
    }
    put(']');
  }

  void put(char letter) { *end_++ = letter; }
  /// `text` lies in the padded source.
  void put(std::string_view text) {
    std::memcpy(end_, text.data(), kWordCopyBytes);
    if (text.size() > kWordCopyBytes) std::memcpy(end_, text.data(), text.size());
    end_ += text.size();
  }

  std::vector<char> buffer_;
  char* end_ = nullptr;
};

std::string_view* field_named(EventFields& fields, std::string_view key) {
  if (key == "ph") return &fields.phase;
  if (key == "ts") return &fields.time_us;
  if (key == "cat") return &fields.category;
  if (key == "pid") return &fields.process;
  if (key == "tid") return &fields.thread;
  if (key == "dur") return &fields.duration_us;
  if (key == "name") return &fields.name;
  if (key == "id") return &fields.id;
  return nullptr;
}

/// One per thread, so that its buffers are allocated once.
class ListParser {
 public:
  static ListParser& of_this_thread() {
    // On the heap, or else each use within a shared library would look its address up again.
    thread_local const auto parser = std::make_unique<ListParser>();
    return *parser;
  }

  /// Calls visit(node, offset in `text`) for each of the values that `text` lists. False if it is
  /// anything but such a list.
  template <typename Visit>
  bool parse(std::string_view text, const Visit& visit) {
    padded_.assign("[").append(text).append("]").append(simdjson::SIMDJSON_PADDING, ' ');
    minifier_.reserve(padded_.size());
    EscapeFinder escapes(padded_);
    try {
      document_ = parser_.iterate(padded_.data(), text.size() + 2, padded_.size());
      for (auto element : ondemand::array(document_.get_array())) {
        minifier_.clear();
        JsonNode node(element.value(), &escapes);
        visit(node, static_cast<std::size_t>(node.token.data() - padded_.data() - 1));
      }
      // Anything left means that the list's bracket was closed from within `text`.
      return document_.current_location().error() == simdjson::OUT_OF_BOUNDS;
    } catch (const simdjson::simdjson_error& error) {
      if (error.error() == simdjson::MEMALLOC) throw std::bad_alloc();
      return false;
    }
  }

  /// Where in `text` the token after the value that was just visited lies.
  std::size_t offset_reached() { return document_.current_location().value() - padded_.data() - 1; }

  Minifier& minifier() { return minifier_; }

 private:
  ondemand::parser parser_;
  ondemand::document document_;
  std::string padded_;
  Minifier minifier_;
};

std::string_view read_event_args(JsonNode& args, Minifier& minifier, EventFields& fields) {
  const std::size_t start = minifier.text().size();
  minifier.copy_object(args, 1, [&fields](std::string_view key, std::string_view text) {
    if (key == "correlation") fields.correlation = text;
    if (key == "name") fields.arg_name = text;
    if (key == "device") fields.has_device = true;
    if (key == "stream") fields.has_stream = true;
    if (key == "labels") fields.arg_labels = text;
    if (key == "sort_index") fields.arg_sort_index = text;
  });
  const std::string_view json = minifier.text().substr(start);
  return json == "{}" ? std::string_view() : json;
}

/// False for {}, with which some writers end the list to spare a comma.
bool read_event(JsonNode& event, Minifier& minifier, EventFields& fields,
                std::string& wrapped_args) {
  bool is_empty = true;
  visit_members(event, [&](std::string_view key, std::string_view, JsonNode& node) {
    is_empty = false;
    if (std::string_view* field = field_named(fields, key)) {
      *field = scalar_text(node);
    } else if (key == "args" && node.is_object()) {
      fields.args = read_event_args(node, minifier, fields);
    } else {
      const std::size_t start = minifier.text().size();
      minifier.copy(node, 1);
      if (key != "args" || node.token == "null") return;
      fields.args = wrapped_args.assign("{\"value\":").append(minifier.text(), start).append("}");
    }
  });
  return !is_empty;
}

}  // namespace

std::size_t parse_events(std::string_view text, std::uint64_t offset, EventBatch& batch) {
  ListParser& parser = ListParser::of_this_thread();
  std::size_t taken = 0;
  std::string wrapped_args;
  parser.parse(text, [&](JsonNode& event, std::size_t at) {
    EventFields fields{.offset = offset + at};
    const bool has_fields = read_event(event, parser.minifier(), fields, wrapped_args);
    // A quote and a brace within a name look like the end of an event, but no event follows.
    const std::size_t end = parser.offset_reached();
    if (end > text.size() ||
        (end < text.size() &&
         (text[end] != ',' || !skip_space(text.substr(end + 1)).starts_with('{')))) {
      reject_json();
    }
    if (has_fields) batch.add(fields);
    taken = end;
  });
  return taken;
}

}  // namespace weft::readers
