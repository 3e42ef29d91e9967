#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// A job's command line. What reads a value throws Error(kInvalidArgument), naming the flag.
namespace weft::job {

struct Flag {
  std::string names;       ///< "-n,--iters". The code knows it by the first.
  std::string value_name;  ///< Empty for a switch.
  std::string help;        ///< Empty to hide it.
  std::string text{};      ///< Empty if it was not given.
  bool is_on = false;      ///< Of a switch.
};

/// A job as the user spelled it. Ranks are started with these words, so that they and their
/// starter derive the same settings.
struct Flags {
  std::string verb;
  std::string operand;
  std::vector<Flag> all;

  bool has(std::string_view name) const;
  std::string text(std::string_view name, std::string_view fallback = "") const;
  std::optional<std::int64_t> count(std::string_view name, std::int64_t least,
                                    std::int64_t most) const;
  /// "8", "4K", "1.5M", "2GiB": every suffix is a power of 1024, as in nccl-tests.
  std::optional<std::int64_t> size(std::string_view name) const;
  void set(std::string_view name, std::string text);
  /// What follows `weft`.
  std::vector<std::string> words() const;
};

std::int64_t parse_count(std::string_view flag, std::string_view text, std::int64_t least,
                         std::int64_t most);

/// "500MB/s", "1.5GiB/s" or "10Gbit/s", in bytes per second.
double parse_rate(std::string_view flag, std::string_view text);

/// "500 MB/s", which parse_rate() reads.
std::string format_rate(double bytes_per_s);

/// At least one item, each a view of `text`.
std::vector<std::string_view> split_at(char separator, std::string_view text);

[[noreturn]] void refuse_flags(const std::string& message);
[[noreturn]] void refuse_value(std::string_view flag, std::string_view text,
                               std::string_view expected);

}  // namespace weft::job
