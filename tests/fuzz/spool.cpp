#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "profiler/import/spool/spool_reader.h"
#include "profiler/spool/device_format.h"
#include "profiler/spool/format.h"
#include "tests/fuzz/targets.h"
#include "weft/error.h"
#include "weft/nvtx_payload.h"

namespace weft::fuzz {
namespace {

using spool::RecordType;

/// The input is a spool without the padding of its header, which would take most mutations.
void check_spool(std::string_view input) {
  static const std::filesystem::path path =
      "/proc/self/fd/" + std::to_string(memfd_create("spool", MFD_CLOEXEC));
  std::string bytes(input);
  if (bytes.size() > sizeof(spool::FileHeader)) {
    bytes.insert(sizeof(spool::FileHeader), spool::kHeaderBytes - sizeof(spool::FileHeader), '\0');
  }
  require(static_cast<bool>(std::ofstream(path) << bytes << std::flush),
          "the input can be written");
  model::Run run;
  try {
    run = readers::read_spools(std::array{path});
  } catch (const Error& error) {
    return require(error.code() == ErrorCode::kBadInput, "a refusal is for bad input");
  }
  for (const model::Rank& rank : run.ranks) {
    const model::Events& events = rank.events;
    model::ArgsReader args(events.args);
    for (std::size_t event = 0; event < events.size(); ++event) {
      require(events.label[event] < run.labels.size() && events.track[event] < rank.tracks.size(),
              "ids are in range");
      std::int64_t end_ns = 0;
      require(
          events.duration_ns[event] >= 0 &&
              !__builtin_add_overflow(events.start_ns[event], events.duration_ns[event], &end_ns),
          "an event ends, and not before it starts");
      require(args.at(event).empty() || args.at(event).starts_with('{'), "args are an object");
    }
  }
}

template <typename T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string record(RecordType type, std::uint32_t ticks, const std::string& body) {
  const auto size = static_cast<std::uint16_t>(sizeof(spool::Record) + body.size());
  return bytes_of(spool::Record{type, size, ticks}) + body;
}

std::string definition(RecordType type, std::uint32_t id, const std::string& text) {
  return record(type, 1,
                bytes_of(spool::Definition{id, static_cast<std::uint32_t>(text.size())}) + text);
}

std::string annotation(spool::PayloadType type, const std::string& payload) {
  return bytes_of(spool::Annotation{.name = 1, .has_details = 1}) +
         bytes_of(spool::Details{0, type, static_cast<std::uint16_t>(payload.size())}) + payload;
}

std::string spool_of(const std::string& records) {
  const auto used = static_cast<std::uint32_t>(records.size());
  const spool::ChunkHeader chunk{used + 16, used, 7, 1};
  spool::FileHeader header{.process_id = 7,
                           .rank = 0,
                           .start = {1, 1},
                           .end_offset = spool::kHeaderBytes + chunk.size_bytes};
  std::copy(spool::kMagic.begin(), spool::kMagic.end(), header.magic.begin());
  return bytes_of(header) + bytes_of(chunk) + records;
}

}  // namespace

Target spool_target() {
  const std::string id = bytes_of(std::uint64_t{1});
  const std::string names = definition(RecordType::kString, 1, "ncclAllReduce") +
                            definition(RecordType::kString, 2, "weft") +
                            definition(RecordType::kString, 3, "NCCL") +
                            definition(RecordType::kThreadName, 7, "main") +
                            record(RecordType::kClock, 900, bytes_of(std::int64_t{1000}));
  const std::string real = annotation(spool::PayloadType::kReal, bytes_of(1.5));
  const std::string host =
      record(RecordType::kPush, 10, real) + record(RecordType::kMark, 11, real) +
      record(RecordType::kStart, 12, id + real) + record(RecordType::kEnd, 13, id) +
      record(RecordType::kPop, 14, "") + bytes_of(spool::Repeat{spool::Repeat::kFlag + 5, 1}) +
      bytes_of(spool::Repeat{spool::Repeat::kFlag + 9, 1});
  const std::string device =
      record(RecordType::kApiCall, 15, bytes_of(spool::ApiCall{20, 30, 1, 5, 7})) +
      record(
          RecordType::kDeviceWork, 16,
          bytes_of(spool::DeviceWork{.start_ns = 40, .end_ns = 50, .name = 1, .correlation = 5})) +
      record(RecordType::kDeviceNote, 17, bytes_of(spool::DeviceNote{.text = 1}));
  Target target{check_spool, {spool_of(names + host), spool_of(names + device)}};
  for (const std::uint32_t domain : {2, 3}) {
    const std::string payload = bytes_of(std::uint64_t{(1 << 24) + 1}) + std::string(64, '\1');
    std::string records = names + device;
    records += record(RecordType::kContext, 0, bytes_of(spool::Context{.domain = domain}));
    records += record(RecordType::kPush, 10, annotation(spool::PayloadType::kStructured, payload));
    records += record(RecordType::kPop, 60, "");
    target.seeds.push_back(spool_of(records));
  }
  return target;
}

}  // namespace weft::fuzz
