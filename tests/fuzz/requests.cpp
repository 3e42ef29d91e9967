// What `weft view --serve` reads from a browser itself: headers, messages and links.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "gui/serve/parse/fields.h"
#include "gui/serve/parse/gate.h"
#include "gui/serve/parse/messages.h"
#include "tests/fuzz/targets.h"

namespace weft::fuzz {
namespace {

void check_link(std::string_view text) {
  const serve::Fields fields = serve::parse_fields(text);
  const std::string written = serve::fields_text(fields);
  require(serve::parse_fields(written) == fields, "a link reads back as it was written");
  require(written.find_first_of("\"<> #\n") == std::string::npos, "a link needs no more escaping");
}

void check_message(std::string_view text) {
  const std::optional<serve::PageMessage> message = serve::parse_message(text);
  if (!message || message->numbers.empty()) return;
  require(std::ssize(message->numbers) == std::ranges::count(text, ' '), "each number is read");
  for (const std::int64_t number : message->numbers) {
    require(number >= -0x10FFFF && number <= 0x10FFFF, "a number is exact as a float");
  }
  const std::string word(text.substr(0, text.find(' ')));
  const auto again =
      serve::parse_message(fmt::format("{} {}", word, fmt::join(message->numbers, " ")));
  require(again && again->numbers == message->numbers, "a message reads back as it was written");
}

/// Its lines are the token, Host and Origin.
void check_gate(std::string_view text) {
  std::vector<std::string_view> lines = serve::split(text, '\n');
  lines.resize(3);
  const serve::Credentials request = {std::string(lines[0]), std::string(lines[1]),
                                      std::string(lines[2])};
  if (serve::Gate("secret", {"hub.test"}, "/proxy/1").check(request)) return;
  const auto names = [](std::string host, std::initializer_list<std::string> known) {
    for (char& letter : host) letter = letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
    return std::ranges::any_of(known, [&](const std::string& name) {
      const bool has_port =
          host.starts_with(name + ':') &&
          host.find_first_not_of("0123456789", name.size() + 1) == std::string::npos;
      return host == name || has_port;
    });
  };
  require(request.token == "secret", "only the token gets in");
  require(names(request.host, {"127.0.0.1", "localhost", "[::1]", "hub.test"}),
          "only a known host gets in");
  require(request.origin.empty() || request.origin == "http://" + request.host ||
              request.origin == "https://" + request.host ||
              names(request.origin, {"http://hub.test", "https://hub.test"}),
          "no other site's page gets in");
}

void check_request(std::string_view input) {
  check_link(input);
  check_message(input);
  check_gate(input);
}

}  // namespace

Target requests_target() {
  return {check_request,
          {"secret\n127.0.0.1:8700\nhttp://127.0.0.1:8700", "secret\n[::1]:9\n",
           "secret\nLocalhost\nhttps://hub.test:8443", "pointer 100 -20 1 2", "size 1440 860 2000",
           "key 65 65 1", "type 233", "start run=a%20b/%C3%A9&window=-5:2000&event=1:20"}};
}

}  // namespace weft::fuzz
