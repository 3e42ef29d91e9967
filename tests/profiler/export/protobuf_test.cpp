#include "profiler/export/protobuf.h"

#include <doctest/doctest.h>

namespace weft::writers::proto {

using namespace std::string_literals;

// The bytes follow the "Encoding" page of Protocol Buffers' documentation.
TEST_CASE("protobuf fields have the bytes of the wire format") {
  std::string bytes;
  Message message(bytes);
  SUBCASE("an integer") {
    message.add_varint(1, 150);
    CHECK(bytes == "\x08\x96\x01");
  }
  SUBCASE("a negative int32 takes ten bytes") {
    message.add_varint(1, std::int32_t{-2});
    CHECK(bytes == "\x08\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01");
  }
  SUBCASE("a string") {
    message.add_string(2, "testing");
    CHECK(bytes == "\x12\x07testing");
  }
  SUBCASE("a double, in a field whose key takes two bytes") {
    message.add_double(16, 1.5);
    CHECK(bytes == "\x81\x01\0\0\0\0\0\0\xf8\x3f"s);
  }
}

TEST_CASE("a nested protobuf message gets its length, from none to several bytes") {
  const std::string text(300, 'x');
  std::string bytes;
  Message root(bytes);
  {
    Message outer(root, 3);
    { const Message empty(outer, 1); }
    Message inner(outer, 4);
    inner.add_string(2, text);
  }
  root.add_varint(1, true);
  CHECK(bytes == "\x1a\xb4\x02\x0a\x00\x22\xaf\x02\x12\xac\x02"s + text + "\x08\x01");
}

}  // namespace weft::writers::proto
