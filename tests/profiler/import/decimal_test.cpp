#include "profiler/import/json/decimal.h"

#include <doctest/doctest.h>

using weft::readers::is_json_number;
using weft::readers::scaled_integer;

TEST_CASE("microseconds become nanoseconds exactly, with halves rounded away from zero") {
  CHECK(scaled_integer("1712195498123456.789", 3) == 1712195498123456789);
  CHECK(scaled_integer("12", 3) == 12000);
  CHECK(scaled_integer("0.5", 3) == 500);
  CHECK(scaled_integer("1.0005", 3) == 1001);
  CHECK(scaled_integer("1.00049999999999999999999", 3) == 1000);
  CHECK(scaled_integer("-1.0005", 3) == -1001);
  CHECK(scaled_integer("0.9995", 3) == 1000);
  CHECK(scaled_integer("1.712195498123456E+15", 3) == 1712195498123456000);
  CHECK(scaled_integer("5e-4", 3) == 1);
  CHECK(scaled_integer("5e-5", 3) == 0);
  CHECK(scaled_integer("0e99999999999999999999", 3) == 0);
}

TEST_CASE("a number that does not fit is refused") {
  CHECK(scaled_integer("9223372036854775807") == 9223372036854775807);
  for (const char* text :
       {"9223372036854775808", "9223372036854775807.5", "18446744073709551617", "1e400"}) {
    CAPTURE(text);
    CHECK(is_json_number(text));
    CHECK_FALSE(scaled_integer(text));
  }
}

TEST_CASE("only JSON's grammar makes a number") {
  for (const char* text : {"", "-", "+1", "01", "1.", ".5", "1e", "1e+", "1 2", "0x1f", "NaN"}) {
    CAPTURE(text);
    CHECK_FALSE(is_json_number(text));
    CHECK_FALSE(scaled_integer(text));
  }
}
