#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <memory>

#include "profiler/import/cuda/events.h"
#include "profiler/import/spool/process.h"
#include "storage/model/text.h"

namespace weft::readers {
namespace {

using spool::RecordType;

/// An Annotation with all that follows it.
struct SpoolAnnotation {
  explicit SpoolAnnotation(ByteCursor body) : fields(body.take<spool::Annotation>()) {
    if (fields.has_details != 0) details = body.take<spool::Details>();
    payload = body.take_bytes(details.payload_bytes);
    text = body.take_bytes(fields.text_bytes);
    is_whole = !body.overrun();
  }

  void write_payload(std::string_view domain, EventArgs& args) const {
    using Type = spool::PayloadType;
    ByteCursor bytes(payload);
    if (details.payload_type == Type::kUnsigned) args.field("payload", bytes.take<std::uint64_t>());
    if (details.payload_type == Type::kSigned) args.field("payload", bytes.take<std::int64_t>());
    if (details.payload_type == Type::kReal) args.field("payload", bytes.take<double>());
    if (details.payload_type != Type::kStructured) return;
    const auto schema = bytes.take<std::uint64_t>();
    write_nvtx_payload(domain, schema, bytes.rest(), args);
  }

  spool::Annotation fields;
  spool::Details details;
  std::string_view payload;
  std::string_view text;
  bool is_whole = false;
};

struct RangeEnd {
  RangeEnd() = default;
  RangeEnd(std::int64_t end_ns, std::string_view body)
      : ns(end_ns), annotation(body.empty() ? nullptr : std::make_unique<std::string>(body)) {}

  std::int64_t ns = -1;                     ///< Negative while it is open.
  std::unique_ptr<std::string> annotation;  ///< A range may get its payload as it ends.
};

/// Calls visit(record, time, body) for each record that stands for a moment in a range's life.
template <typename Visit>
void for_each_nvtx_record(const SpooledProcess& process, const Visit& visit) {
  process.contents.for_each_record([&](const SpoolRecord& record, ByteCursor body) {
    if (record.type < RecordType::kPush || record.type > RecordType::kMark) return;
    visit(record, process.epoch_ns(record.ticks), body);
  });
}

/// The end of each push and start, in their order.
std::deque<RangeEnd> pair_ranges(SpoolDecoder& spool) {
  std::deque<RangeEnd> ends;
  // By writer and domain.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<RangeEnd*>> stacks;
  std::unordered_map<std::uint64_t, RangeEnd*> started;
  std::vector<std::pair<std::uint64_t, RangeEnd>> ended;
  const auto unmatched = [&] {
    spool.warn("unmatched_end", "ended a range that it had not begun");
  };
  for_each_nvtx_record(spool.process, [&](const SpoolRecord& record, auto ns, ByteCursor body) {
    if (!ns) return spool.warn_of_damage();
    if (record.type == RecordType::kPush) {
      stacks[{record.writer, record.domain}].push_back(&ends.emplace_back());
    } else if (record.type == RecordType::kPop) {
      std::vector<RangeEnd*>& stack = stacks[{record.writer, record.domain}];
      if (stack.empty()) return unmatched();
      *stack.back() = {*ns, body.rest()};
      stack.pop_back();
    } else if (record.type == RecordType::kStart) {
      started[body.take<std::uint64_t>()] = &ends.emplace_back();
    } else if (record.type == RecordType::kEnd) {
      const auto range = body.take<std::uint64_t>();
      ended.emplace_back(range, RangeEnd(*ns, body.rest()));
    }
  });
  // Another thread may have ended a range, so its start can come later in the file.
  for (auto& [range, end] : ended) {
    if (const auto start = started.extract(range)) {
      *start.mapped() = std::move(end);
    } else {
      unmatched();
    }
  }
  return ends;
}

model::LabelId label_of_range(SpoolDecoder& spool, const SpoolRecord& record, ByteCursor body,
                              const RangeEnd& end, model::Phase phase, EventArgs& args) {
  const SpoolAnnotation opening(body);
  if (!opening.is_whole) spool.warn_of_damage();
  if (opening.fields.shortened != 0) {
    spool.warn("shortened", "has a name or payload too long to keep whole");
  }
  const std::string text = model::valid_utf8(opening.text);
  const std::string_view domain = record.domain != 0 ? spool.string(record.domain) : "";
  const std::string_view name = opening.fields.name != 0 ? spool.string(opening.fields.name) : text;
  const std::uint32_t category = opening.details.category;
  const EventLabel label = label_nvtx_event(
      {name, domain, category, spool.find(RecordType::kCategoryName, record.domain, category)},
      phase, args);
  opening.write_payload(domain, args);
  if (opening.payload.empty() && end.annotation)
    SpoolAnnotation(ByteCursor(*end.annotation)).write_payload(domain, args);
  return spool.run.labels.intern(label.name, label.category, phase);
}

}  // namespace

void read_nvtx_records(SpoolDecoder& spool, std::int64_t end_ns) {
  std::deque<RangeEnd> ends = pair_ranges(spool);
  std::vector<model::LabelId> open;
  for_each_nvtx_record(spool.process, [&](const SpoolRecord& record, auto ns, ByteCursor body) {
    if (!ns || record.type == RecordType::kPop || record.type == RecordType::kEnd) return;
    if (record.type == RecordType::kStart) body.take<std::uint64_t>();
    RangeEnd end(*ns, {});
    model::Phase phase = model::Phase::kInstant;
    if (record.type != RecordType::kMark) {
      end = std::move(ends.front());
      ends.pop_front();
      phase = end.ns < 0 ? model::Phase::kUnfinishedSlice : model::Phase::kSlice;
    }
    EventArgs args;
    const model::LabelId label = label_of_range(spool, record, body, end, phase, args);
    if (end.ns < 0) open.push_back(label);
    const std::int64_t duration_ns = std::max(end.ns < 0 ? end_ns : end.ns, *ns) - *ns;
    spool.rank.events.append({label, spool.track(record.thread_id), *ns, duration_ns},
                             args.finish());
  });
  if (open.empty()) return;
  const std::string innermost = model::printable(spool.run.labels[open.back()].name);
  spool.warn("unfinished_range",
             fmt::format("was still in \"{}\" when its capture ended", innermost), open.size());
}

}  // namespace weft::readers
