// A flight-recorder dump is a dict: "pg_config" has the groups by name, "pg_status" their counters
// by the process's own number for them, and "entries" the ring buffer of calls.

#include "profiler/import/dumps/dump_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "profiler/import/dumps/records.h"
#include "profiler/import/input_error.h"
#include "profiler/import/json/scan.h"

namespace weft::readers {
namespace {

using Kind = Datum::Kind;

/// Longer than any path. A pickle can repeat a text at no cost, so longer ones are cut.
constexpr std::size_t kMostDumpTextBytes = 4096;
/// A pickle can repeat a container too. A dump may take this many steps for each of its bytes;
/// PyTorch's take about 2.
constexpr std::size_t kStepsPerDumpByte = 256;
/// The sizes of an all-to-all change with every call, so they are kept only for so many.
constexpr std::size_t kLatestCallsWithAllSizes = 16;

std::optional<std::int64_t> integer_of(Datum value) {
  if (value.kind == Kind::kInteger) return value.content.number;
  const std::string_view text =
      value.text().substr(0, std::numeric_limits<std::int64_t>::digits10 + 2);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number)
                                                                  : std::nullopt;
}

/// Not negative, and small enough to add to.
std::int64_t count_of(Datum value) {
  return std::clamp<std::int64_t>(integer_of(value).value_or(0), 0, kMostElements * 4);
}

/// Lower is more likely to be the user's own.
enum class FrameOwner : std::uint8_t { kUser, kPackage, kNative, kRuntime };

FrameOwner owner_of(std::string_view file) {
  if (file.empty() || file == "??" || file.starts_with("<frozen") || file.starts_with("torch/") ||
      mentions(file, "-packages/torch/") || mentions(file, "/torch/distributed/") ||
      mentions(file, "/torch/csrc/"))
    return FrameOwner::kRuntime;
  if (mentions(file, "-packages/")) return FrameOwner::kPackage;
  if (mentions(file, "/lib/python3")) return FrameOwner::kRuntime;
  return file.ends_with(".py") || file.starts_with('<') ? FrameOwner::kUser : FrameOwner::kNative;
}

/// The members of an entry that matter here.
struct EntryFields {
  Datum record_id, pg_id, process_group, collective_seq_id, p2p_seq_id, seq_id, is_p2p, name;
  Datum input_sizes, output_sizes, input_dtypes, output_dtypes, root, reduction, options, frames;
  Datum state, retired, created_ns, completed_ns, timeout_ms;
};

Datum EntryFields::*field_named(std::string_view key) {
  using F = EntryFields;
  static const std::unordered_map<std::string_view, Datum F::*> kFields = {
      {"record_id", &F::record_id},
      {"pg_id", &F::pg_id},
      {"process_group", &F::process_group},
      {"collective_seq_id", &F::collective_seq_id},
      {"p2p_seq_id", &F::p2p_seq_id},
      {"seq_id", &F::seq_id},
      {"is_p2p", &F::is_p2p},
      {"profiling_name", &F::name},
      {"input_sizes", &F::input_sizes},
      {"output_sizes", &F::output_sizes},
      {"input_dtypes", &F::input_dtypes},
      {"output_dtypes", &F::output_dtypes},
      {"root", &F::root},
      {"reduction", &F::reduction},
      {"options_hash", &F::options},
      {"frames", &F::frames},
      {"state", &F::state},
      {"retired", &F::retired},
      {"time_created_ns", &F::created_ns},
      {"time_discovered_completed_ns", &F::completed_ns},
      {"timeout_ms", &F::timeout_ms}};
  const auto found = kFields.find(key);
  return found == kFields.end() ? nullptr : found->second;
}

class DumpReader {
 public:
  DumpReader(const Document& document, DumpTables& tables, std::size_t bytes)
      : document_(document),
        tables_(tables),
        steps_left_(bytes * kStepsPerDumpByte),
        frames_(document.container_count()) {}

  DumpFile read(Datum root) && {
    // The earliest dumps are only the list of entries.
    const Datum entries = root.kind == Kind::kList ? root : member(root, "entries");
    const Datum config = member(root, "pg_config");
    if (entries.kind != Kind::kList && config.kind != Kind::kDict)
      throw BadFile("is not a flight-recorder dump: it has no entries and no pg_config.");
    read_groups(config);
    Records records;
    const std::span<const Datum> items = list(entries);
    records.list.reserve(items.size());
    for (const Datum& item : items) {
      if (item.kind != Kind::kDict)
        throw BadFile("is damaged: an entry is no dict. Copy it again.");
      records.list.push_back(read_entry(fields_of(item), items.size() - records.list.size()));
    }
    records.statuses = read_statuses(member(root, "pg_status"));
    records.unstated = tables_.signature("", signature_of_op(""));
    file_.dump.is_launches_only = count_of(member(root, "weft_states_unknown")) != 0;
    settle_records(records, file_);
    for (const auto& [name, group] : groups_) {
      file_.groups.push_back(group.index);
      if (group.miscounted > 0) file_.miscounted_groups.push_back(group.index);
      if (group.local_id) tables_.note_use(group.index, *group.local_id, group.has_messages);
    }
    return std::move(file_);
  }

 private:
  struct OwnGroup {
    std::uint32_t index = 0;
    std::optional<std::int64_t> local_id;
    bool has_messages = false;
    // The counters in its latest entry, and the messages that the wrong one has counted.
    std::int64_t collectives = 0;
    std::int64_t messages = 0;
    std::int64_t miscounted = 0;
  };

  struct Frame {
    std::optional<FrameOwner> owner;
    std::uint32_t source = 0;
  };

  void spend(std::size_t steps) {
    if (steps > steps_left_)
      throw BadFile("repeats its values far more than any dump does, which is past weft's limit.");
    steps_left_ -= steps;
  }

  std::span<const Datum> items(Datum value, Kind kind) {
    const std::span<const Datum> found = document_.items(value, kind);
    spend(found.size());
    return found;
  }
  std::span<const Datum> list(Datum value) { return items(value, Kind::kList); }
  static std::string_view text(Datum value) { return value.text().substr(0, kMostDumpTextBytes); }

  Datum member(Datum dict, std::string_view key) {
    const std::span<const Datum> pairs = items(dict, Kind::kDict);
    for (std::size_t at = 0; at < pairs.size(); at += 2) {
      if (pairs[at].text() == key) return pairs[at + 1];
    }
    return {};
  }

  static std::string name_of(Datum value) {
    return value.kind == Kind::kInteger ? std::to_string(value.content.number)
                                        : std::string(text(value));
  }

  void read_groups(Datum config) {
    const std::span<const Datum> pairs = items(config, Kind::kDict);
    for (std::size_t at = 0; at < pairs.size(); at += 2) {
      const Datum group = pairs[at + 1];
      const Datum ranks = group.kind == Kind::kDict ? member(group, "ranks") : group;
      std::string members(ranks.text());
      for (const Datum& rank : list(ranks))
        members += fmt::format("{}{}", members.empty() ? "" : ",", count_of(rank));
      const std::string name = name_of(pairs[at]);
      spend(members.size() + name.size());
      // Some gloo releases list one group, with no name and no members.
      if (!name.empty() || members.size() > std::string_view("[]").size())
        groups_[name].index = tables_.group(name, text(member(group, "desc")), members);
    }
  }

  OwnGroup& group_of(const EntryFields& fields) {
    const std::span<const Datum> pair = list(fields.process_group);
    const std::string name =
        name_of(!pair.empty()                              ? pair[0]
                : fields.process_group.kind == Kind::kText ? fields.process_group
                                                           : fields.pg_id);
    const auto [found, is_new] = groups_.try_emplace(name);
    if (is_new) {
      spend(name.size());
      found->second.index = tables_.group(name, pair.size() > 1 ? text(pair[1]) : "", "");
    }
    return found->second;
  }

  EntryFields fields_of(Datum entry) {
    EntryFields fields;
    const std::span<const Datum> pairs = items(entry, Kind::kDict);
    if (layout_.size() < pairs.size() / 2) layout_.resize(pairs.size() / 2);
    for (std::size_t at = 0; at < pairs.size(); at += 2) {
      auto& [key, field] = layout_[at / 2];
      const std::string_view own = text(pairs[at]);
      if (key.data() != own.data() && key != own) field = field_named(key = own);
      if (field != nullptr) fields.*field = pairs[at + 1];
    }
    return fields;
  }

  Record read_entry(const EntryFields& fields, std::size_t from_end) {
    const std::string_view whole_name = text(fields.name);
    const std::size_t colon = whole_name.find(':');
    const std::string_view name = whole_name.substr(colon + 1);
    file_.dump.is_on_host = whole_name.starts_with("gloo") || whole_name.starts_with("mpi");
    Record record;
    record.id = integer_of(fields.record_id);
    const bool has_one_counter = fields.collective_seq_id.kind == Kind::kNothing;
    if (!integer_of(has_one_counter ? fields.seq_id : fields.collective_seq_id))
      throw BadFile("is damaged: an entry has no collective_seq_id. Copy it again.");
    record.collectives = count_of(has_one_counter ? fields.seq_id : fields.collective_seq_id);
    record.messages = count_of(has_one_counter ? fields.seq_id : fields.p2p_seq_id);
    record.has_peer = mentions(name, "->") || mentions(name, "<-");
    record.entry.is_message = record.has_peer || count_of(fields.is_p2p) != 0 ||
                              name.starts_with("send") || name.starts_with("recv");
    record.ends_batch = name.ends_with("coalesced");
    record.is_retired = count_of(fields.retired) != 0;
    const std::string_view state = text(fields.state);
    record.entry.state = state == "completed" ? calls::EntryState::kFinished
                         : state == "started" ? calls::EntryState::kStarted
                                              : calls::EntryState::kQueued;
    OwnGroup& group = group_of(fields);
    group.local_id = count_of(fields.pg_id);
    group.has_messages |= record.entry.is_message || (!has_one_counter && record.messages > 0);
    record.entry.group = group.index;
    count_message(record, group, has_one_counter);
    const bool is_old =
        from_end > kLatestCallsWithAllSizes && (state == "completed" || record.is_retired);
    record.entry.signature = signature_of(fields, name, is_old && mentions(name, "all_to_all"));
    record.entry.source = source_of(fields.frames);
    read_times(fields, record);
    return record;
  }

  /// Before pytorch#135132, a batch of messages raised the number of collectives instead.
  static void count_message(Record& record, OwnGroup& group, bool has_one_counter) {
    if (record.entry.is_message && record.collectives > group.collectives &&
        (has_one_counter || record.messages == group.messages))
      ++group.miscounted;
    group.collectives = record.collectives;
    group.messages = record.messages;
    if (!has_one_counter) record.messages += group.miscounted;
  }

  void read_times(const EntryFields& fields, Record& record) {
    constexpr std::int64_t kNsPerMs = 1'000'000;
    const std::int64_t created_ns = count_of(fields.created_ns);
    const std::int64_t timeout_ns =
        std::min(count_of(fields.timeout_ms), kMostElements / kNsPerMs) * kNsPerMs;
    if (timeout_ns > 0 && created_ns > 0) {
      record.timeout_share = static_cast<double>(count_of(fields.completed_ns) - created_ns) /
                             static_cast<double>(timeout_ns);
    }
    if (file_.first_ns == 0) file_.first_ns = created_ns;
    file_.last_ns = std::max(file_.last_ns, created_ns);
    file_.timeout_ns = std::max(file_.timeout_ns, timeout_ns);
  }

  std::uint32_t signature_of(const EntryFields& fields, std::string_view name, bool omits_sizes) {
    key_.assign(name);
    const auto add_number = [&](std::int64_t number) {
      key_.append(reinterpret_cast<const char*>(&number), sizeof number);
    };
    for (const Datum sizes : {fields.input_sizes, fields.output_sizes}) {
      add_number(-1);
      for (const Datum& shape : list(omits_sizes ? Datum() : sizes)) {
        add_number(-2);
        for (const Datum& size : list(shape)) add_number(count_of(size));
      }
    }
    add_number(integer_of(fields.root).value_or(-1));
    key_.append(dtype_of(fields))
        .append(" ")
        .append(text(fields.reduction))
        .append(text(fields.options));
    spend(key_.size() / sizeof(std::int64_t));
    const auto [found, is_new] = signatures_.try_emplace(key_);
    if (is_new) {
      spend(key_.size());
      found->second = tables_.signature(key_, make_signature(fields, name, omits_sizes));
    }
    return found->second;
  }

  std::string_view dtype_of(const EntryFields& fields) {
    std::span<const Datum> types = list(fields.input_dtypes);
    if (types.empty()) types = list(fields.output_dtypes);
    return types.empty() ? "" : text(types[0]);
  }

  /// As "[8, 2]", or "[8, 2] and 3 more", and how many elements all have.
  std::pair<std::string, std::int64_t> describe_tensors(Datum sizes) {
    std::string first;
    std::int64_t total = 0;
    const std::span<const Datum> shapes = list(sizes);
    for (const Datum& shape : shapes) {
      std::int64_t elements = 1;
      for (const Datum& size : list(shape)) {
        const std::int64_t count = count_of(size);
        elements = count > 0 && elements > kMostElements / count ? kMostElements : elements * count;
        if (&shape == shapes.data()) first += fmt::format("{}{}", first.empty() ? "" : ", ", count);
      }
      total = std::min(total + elements, kMostElements);
    }
    if (shapes.size() > 1)
      return {fmt::format("[{}] and {} more", first, shapes.size() - 1), total};
    return {shapes.empty() ? "" : '[' + first + ']', total};
  }

  calls::Signature make_signature(const EntryFields& fields, std::string_view name,
                                  bool omits_sizes) {
    calls::Signature signature = signature_of_op(name.substr(0, name.find(' ')));
    signature.arguments.peer = integer_of(fields.root);
    signature.arguments.reduction.append(text(fields.reduction)).append(text(fields.options));
    read_peer(name, signature);
    const auto [input, in_elems] = describe_tensors(omits_sizes ? Datum() : fields.input_sizes);
    const auto [output, out_elems] = describe_tensors(omits_sizes ? Datum() : fields.output_sizes);
    const auto type = model::element_type(dtype_of(fields));
    const std::string_view dtype = type ? type->name : dtype_of(fields);
    set_sizes(signature, dtype, in_elems, out_elems);
    signature.tensors = std::string(dtype) + (input.empty() ? output : input);
    if (!input.empty() && !output.empty() && output != input) signature.tensors += " -> " + output;
    return signature;
  }

  /// "send 1->2" and "recv 3<-0" have the rank's own position first.
  static void read_peer(std::string_view name, calls::Signature& signature) {
    const bool sends = mentions(name, "->");
    const std::size_t arrow = name.find(sends ? "->" : "<-");
    if (arrow == std::string_view::npos) return;
    const std::size_t start = name.rfind(' ', arrow) + 1;
    signature.own_position = integer_of(Datum::of(name.substr(start, arrow - start)));
    signature.arguments = {.op = sends ? model::Op::kSend : model::Op::kRecv,
                           .peer = integer_of(Datum::of(name.substr(arrow + 2)))};
    if (!mentions(name, "signal")) signature.op = op_name(signature.arguments.op);
  }

  /// The innermost of the frames that are most likely the user's.
  std::uint32_t source_of(Datum frames) {
    Datum best;
    FrameOwner best_owner = FrameOwner::kRuntime;
    for (const Datum& frame : list(frames)) {
      if (frame.kind != Kind::kDict) continue;
      std::optional<FrameOwner>& known = frames_[frame.content.number].owner;
      const FrameOwner owner =
          known ? *known : known.emplace(owner_of(text(member(frame, "filename"))));
      if (owner < best_owner) std::tie(best, best_owner) = std::pair(frame, owner);
      if (owner == FrameOwner::kUser) break;
    }
    if (best.kind != Kind::kDict) return 0;
    std::uint32_t& source = frames_[best.content.number].source;
    if (source == 0) {
      const std::string line =
          fmt::format("{}:{} in {}", text(member(best, "filename")), count_of(member(best, "line")),
                      text(member(best, "name")));
      spend(line.size());
      source = tables_.source(line);
    }
    return source;
  }

  /// Only entries tell which group has which number. But both names and numbers rise as groups are
  /// made, so where there are as many of each, they pair up in order.
  std::map<std::int64_t, std::uint32_t> groups_by_local_id(
      const std::set<std::int64_t>& ids) const {
    std::map<std::int64_t, std::uint32_t> known;
    std::map<std::int64_t, std::uint32_t> by_name;
    for (const auto& [name, group] : groups_) {
      if (group.local_id) known[*group.local_id] = group.index;
      if (const auto number = integer_of(Datum::of(name))) by_name[*number] = group.index;
    }
    if (const auto first = by_name.find(0); first != by_name.end()) known.insert(*first);
    if (by_name.size() != groups_.size() || by_name.size() != ids.size()) return known;
    std::map<std::int64_t, std::uint32_t> paired;
    auto next = by_name.begin();
    for (const std::int64_t id : ids) paired[id] = next++->second;
    return std::ranges::includes(paired, known) ? paired : known;
  }

  std::map<std::uint32_t, GroupStatus> read_statuses(Datum statuses) {
    const std::span<const Datum> pairs = items(statuses, Kind::kDict);
    std::set<std::int64_t> ids;
    for (std::size_t at = 0; at < pairs.size(); at += 2) ids.insert(count_of(pairs[at]));
    file_.dump.is_filtered = !ids.empty();  // Until its entries show otherwise.
    const auto groups = groups_by_local_id(ids);
    std::map<std::uint32_t, GroupStatus> found;
    for (std::size_t at = 0; at < pairs.size(); at += 2) {
      const auto group = groups.find(count_of(pairs[at]));
      if (group == groups.end()) continue;
      found[group->second] = {count_of(member(pairs[at + 1], "last_enqueued_collective")),
                              count_of(member(pairs[at + 1], "last_completed_collective"))};
    }
    return found;
  }

  const Document& document_;
  DumpTables& tables_;
  std::size_t steps_left_;
  DumpFile file_;
  std::map<std::string, OwnGroup> groups_;
  std::unordered_map<std::string, std::uint32_t> signatures_;
  std::vector<Frame> frames_;  // By container, since a pickle shares them among its entries.
  // The keys of the last entry, which the next mostly repeats.
  std::vector<std::pair<std::string_view, Datum EntryFields::*>> layout_;
  std::string key_;
};

}  // namespace

bool is_dump(std::string_view head) {
  if (head.starts_with('\x80'))
    return mentions(head, "pg_config") || mentions(head, "profiling_name");
  const std::string_view json = json_start(head);
  // A profiler's trace has a pg_config too, but as a list.
  const std::size_t config = json.find("\"pg_config\":");
  const bool has_config =
      config != std::string_view::npos &&
      skip_space(json.substr(config + std::string_view("\"pg_config\":").size())).starts_with('{');
  return json.starts_with('{') && !mentions(json, "\"traceEvents\"") &&
         (has_config || mentions(json, "\"profiling_name\""));
}

DumpFile read_dump(std::string_view bytes, Document& document, DumpTables& tables) {
  const Datum root =
      bytes.starts_with('\x80') ? document.parse_pickle(bytes) : document.parse_json(bytes);
  return DumpReader(document, tables, bytes.size()).read(root);
}

}  // namespace weft::readers
