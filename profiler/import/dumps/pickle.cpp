// Python's pickle is a stack machine. This has its opcodes for plain data, from protocols 2 to 5:
// PyTorch writes 2, and a dump that Python saved again has a later one.

#include <fmt/format.h>

#include <bit>
#include <cstring>

#include "profiler/import/dumps/document.h"
#include "profiler/import/input_error.h"

namespace weft::readers {
namespace {

enum Opcode : std::uint8_t {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kBinBytes = 'B',
  kShortBinBytes = 'C',
  kBinFloat = 'G',
  kBinInt = 'J',
  kBinInt1 = 'K',
  kBinInt2 = 'M',
  kNone = 'N',
  kBinUnicode = 'X',
  kEmptyList = ']',
  kAppend = 'a',
  kAppends = 'e',
  kBinGet = 'h',
  kLongBinGet = 'j',
  kBinPut = 'q',
  kLongBinPut = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyDict = '}',
  kProto = 0x80,
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kNewTrue = 0x88,
  kNewFalse = 0x89,
  kLong1 = 0x8A,
  kShortBinUnicode = 0x8C,
  kMemoize = 0x94,
  kFrame = 0x95,
};

/// GLOBAL, INST, OBJ, REDUCE, BUILD, PERSID, BINPERSID, NEWOBJ, EXT1, 2 and 4, NEWOBJ_EX and
/// STACK_GLOBAL.
constexpr std::string_view kOpcodesThatRun = "cioRbPQ\x81\x82\x83\x84\x92\x93";

static_assert(std::endian::native == std::endian::little,
              "A pickle's integers are copied as they are");

class Unpickler {
 public:
  Unpickler(Document& document, std::string_view bytes) : document_(document), bytes_(bytes) {}

  Datum read() {
    while (true) {
      opcode_at_ = at_;
      const auto opcode = take<std::uint8_t>();
      if (opcode == kStop) return stack_[last(1)];
      step(opcode);
    }
  }

 private:
  using Kind = Datum::Kind;

  void step(std::uint8_t opcode) {
    switch (opcode) {
      case kBinGet:
        return recall(take<std::uint8_t>());
      case kLongBinGet:
        return recall(take<std::uint32_t>());
      case kBinPut:
        return remember(take<std::uint8_t>());
      case kLongBinPut:
        return remember(take<std::uint32_t>());
      case kMemoize:
        return remember(memo_.size());
      case kBinInt1:
        return push(Datum::of(take<std::uint8_t>()));
      case kBinInt2:
        return push(Datum::of(take<std::uint16_t>()));
      case kBinInt:
        return push(Datum::of(take<std::int32_t>()));
      case kLong1:
        return push(long_integer(take_bytes(take<std::uint8_t>())));
      case kNewTrue:
      case kNewFalse:
        return push(Datum::of(opcode == kNewTrue ? 1 : 0));
      case kBinFloat:
        take<double>();
        [[fallthrough]];
      case kNone:
        return push({});
      case kBinUnicode:
      case kBinBytes:
        return push(Datum::of(take_bytes(take<std::uint32_t>())));
      case kShortBinUnicode:
      case kShortBinBytes:
        return push(Datum::of(take_bytes(take<std::uint8_t>())));
      case kEmptyDict:
        return push(document_.make(Kind::kDict));
      case kEmptyList:
      case kEmptyTuple:
        return push(document_.make(Kind::kList));
      case kMark:
        if (marks_.size() == kMaxDumpDepth) throw_dump_limit("levels of nesting", kMaxDumpDepth);
        return marks_.push_back(stack_.size());
      case kAppend:
        return fill(Kind::kList, last(1));
      case kAppends:
        return fill(Kind::kList, pop_mark());
      case kSetItem:
        return fill(Kind::kDict, last(2));
      case kSetItems:
        return fill(Kind::kDict, pop_mark());
      case kTuple:
        return make_tuple(pop_mark());
      case kTuple1:
      case kTuple2:
      case kTuple3:
        return make_tuple(last(opcode - kTuple1 + 1));
      case kProto:
        take<std::uint8_t>();
        return;
      case kFrame:
        take<std::uint64_t>();
        return;
      default:
        refuse(opcode);
    }
  }

  [[noreturn]] void refuse(std::uint8_t opcode) const {
    if (kOpcodesThatRun.find(static_cast<char>(opcode)) == std::string_view::npos)
      fail(fmt::format("no dump has the opcode {:#04x}", opcode));
    throw BadFile(
        fmt::format("is a pickle that would import or run code, at byte {}. No dump does, and weft "
                    "ran nothing. "
                    "Do not load it with Python.",
                    opcode_at_));
  }

  [[noreturn]] void fail(std::string_view problem) const {
    throw BadFile(fmt::format("is damaged at byte {}: {}. Copy it again.", opcode_at_, problem));
  }

  [[noreturn]] void fail_at_end() const {
    throw BadFile(fmt::format(
        "is cut off at byte {}. Copy it again, if the rank lived to finish it.", bytes_.size()));
  }

  std::string_view take_bytes(std::size_t count) {
    if (count > bytes_.size() - at_) fail_at_end();
    at_ += count;
    return {bytes_.data() + at_ - count, count};
  }

  template <typename Number>
  Number take() {
    Number number{};
    std::memcpy(&number, take_bytes(sizeof number).data(), sizeof number);
    return number;
  }

  static Datum long_integer(std::string_view bytes) {
    if (bytes.size() > sizeof(std::int64_t)) return {};
    std::int64_t number = !bytes.empty() && (bytes.back() & 0x80) != 0 ? -1 : 0;
    std::memcpy(&number, bytes.data(), bytes.size());
    return Datum::of(number);
  }

  void push(Datum value) {
    if (stack_.size() == kMaxDumpValues) throw_dump_limit("values", kMaxDumpValues);
    stack_.push_back(value);
  }

  /// Where the top `count` values begin.
  std::size_t last(std::size_t count) const {
    if (stack_.size() < count + (marks_.empty() ? 0 : marks_.back())) fail("a value is missing");
    return stack_.size() - count;
  }

  std::size_t pop_mark() {
    if (marks_.empty()) fail("a mark is missing");
    const std::size_t first = marks_.back();
    marks_.pop_back();
    return first;
  }

  /// Moves the values from `first` on into the container below them.
  void fill(Kind kind, std::size_t first) {
    const std::size_t count = stack_.size() - first;
    const Datum container = stack_[last(count + 1)];
    if (container.kind != kind) fail("items are added to what cannot hold them");
    if (kind == Kind::kDict && count % 2 != 0) fail("a key has no value");
    document_.append(container, std::span(stack_).subspan(first));
    stack_.resize(first);
  }

  void make_tuple(std::size_t first) {
    const Datum tuple = document_.make(Kind::kList);
    document_.append(tuple, std::span(stack_).subspan(first));
    stack_.resize(first);
    push(tuple);
  }

  void remember(std::size_t slot) {
    // Slots are numbered in turn, and each takes a byte at least.
    if (slot > at_) fail("its memo skips more slots than there are bytes");
    if (slot >= kMaxDumpValues) throw_dump_limit("memo slots", kMaxDumpValues);
    if (slot >= memo_.size()) memo_.resize(slot + 1);
    memo_[slot] = stack_[last(1)];
  }

  void recall(std::size_t slot) {
    if (slot >= memo_.size()) fail("it recalls a value that was never stored");
    push(memo_[slot]);
  }

  Document& document_;
  std::string_view bytes_;
  std::size_t at_ = 0;
  std::size_t opcode_at_ = 0;
  std::vector<Datum> stack_;
  std::vector<std::size_t> marks_;
  std::vector<Datum> memo_;
};

}  // namespace

Datum Document::parse_pickle(std::string_view bytes) {
  clear();
  return Unpickler(*this, bytes).read();
}

}  // namespace weft::readers
