#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

/// Quantities on the command line. The parsers throw Error(kInvalidArgument), naming `flag`.
namespace weft::bench {

std::int64_t parse_count(std::string_view flag, std::string_view text, std::int64_t least,
                         std::int64_t most);

/// "8", "4K", "1.5M", "2GiB": every suffix is a power of 1024, as in nccl-tests.
std::int64_t parse_size(std::string_view flag, std::string_view text);

/// "500MB/s", "1.5GiB/s" or "10Gbit/s", in bytes per second.
double parse_rate(std::string_view flag, std::string_view text);

/// "500 MB/s", which parse_rate() reads.
std::string format_rate(double bytes_per_s);

/// At least one item, each a view of `text`.
std::vector<std::string_view> split_at(char separator, std::string_view text);

[[noreturn]] void refuse_flags(const std::string& message);
[[noreturn]] void refuse_value(std::string_view flag, std::string_view text,
                               std::string_view expected);

}  // namespace weft::bench
