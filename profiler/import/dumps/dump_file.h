#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "profiler/calls/evidence.h"
#include "profiler/import/dumps/document.h"

namespace weft::readers {

/// Whether a file's first bytes look like a flight-recorder dump, as pickle or JSON.
bool is_dump(std::string_view head);

/// The groups, signatures and sources that dumps share, each held once. Any thread may add to it.
class DumpTables {
 public:
  /// `members` is as in a dump: "[0, 2]". Groups can share a name, so it is part of the key.
  std::uint32_t group(std::string_view name, std::string_view description,
                      std::string_view members);
  void note_use(std::uint32_t group, std::int64_t local_id, bool has_messages);
  std::uint32_t signature(const std::string& key, calls::Signature signature);
  std::uint32_t source(const std::string& line);

  /// Without dumps. Once all threads are done.
  calls::Evidence take() && { return std::move(evidence_); }

 private:
  std::mutex mutex_;
  calls::Evidence evidence_;
  std::map<std::pair<std::string, std::string>, std::uint32_t> groups_;
  std::unordered_map<std::string, std::uint32_t> signatures_;
  std::unordered_map<std::string, std::uint32_t> sources_{{"", 0}};
};

/// A dump does not hold its rank, so that is yet to be set.
struct DumpFile {
  calls::Dump dump;
  std::vector<std::uint32_t> groups;  ///< All that it names.
  /// Those in which it counts messages as collectives, so that the members' numbers drift apart.
  std::vector<std::uint32_t> miscounted_groups;
  // The host's clock at its oldest and its newest call, or 0.
  std::int64_t first_ns = 0;
  std::int64_t last_ns = 0;
  std::int64_t timeout_ns = 0;  ///< The longest.
  std::int64_t unplaced = 0;    ///< Entries left out, since they lack a number or a peer.
};

/// `document` lends its memory. Throws BadFile.
DumpFile read_dump(std::string_view bytes, Document& document, DumpTables& tables);

/// An op as any back end or log spells it. The tensors are yet to be added.
calls::Signature signature_of_op(std::string_view name);

/// Sets what the ranks of a call must agree on.
void set_sizes(calls::Signature& signature, std::string_view dtype, std::int64_t in_elems,
               std::int64_t out_elems);

/// Sums and products of sizes stop here, far above any real one, so that they cannot overflow.
inline constexpr std::int64_t kMostElements = std::int64_t{1} << 60;

}  // namespace weft::readers
