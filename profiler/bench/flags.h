#pragma once

#include <span>
#include <string>
#include <variant>
#include <vector>

namespace weft::bench {

/// A benchmark as the user spelled it. Empty means not given. Ranks are started with these words,
/// so that they and their launcher derive the same Settings.
struct Flags {
  std::string op;
  std::string ranks;
  std::string backend;
  std::string min_bytes;
  std::string max_bytes;
  std::string step_bytes;
  std::string step_factor;
  std::string iterations;
  std::string warmups;
  std::string dtype;
  std::string reduce_op;
  std::string shape;
  std::string link;
  std::string trace;
  std::string root;
  std::string calls_per_iteration;
  std::string cycles;
  std::string average;
  std::string blocking;
  std::string checks;
  std::string timeout;
  std::string misalignment;
  std::string registration;
  std::string algorithm;
  std::string splits;
  std::string buffers;
  std::string tokens;
  std::string heads;
  std::string kv_heads;
  std::string head_dim;
  std::string context;
  bool symmetric = false;
  bool no_check = false;
  bool no_trace = false;
};

struct FlagSpec {
  const char* names;  ///< "-n,--iters": the long one comes last.
  std::variant<std::string Flags::*, bool Flags::*> member;
  const char* value_name;
  const char* help;
};

/// Every member of Flags but `op`, in the order of the help.
std::span<const FlagSpec> flag_specs();

/// A flag of nccl-tests that means nothing here, unless it has the value that changes nothing.
struct ForeignFlag {
  const char* names;
  const char* harmless_value;
  const char* reason;

  /// Throws Error(kInvalidArgument) for any other value.
  void check(const std::string& value) const;
};

std::span<const ForeignFlag> foreign_flags();

/// The words after `weft bench`.
std::vector<std::string> to_arguments(const Flags& flags);

}  // namespace weft::bench
