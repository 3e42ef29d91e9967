#include "profiler/import/wide_text.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <string>
#include <utility>

#include "profiler/import/input_error.h"
#include "profiler/import/json_scan.h"

namespace weft::readers {
namespace {

class WideSource final : public ByteSource {
 public:
  WideSource(std::unique_ptr<ByteSource> source, const char* encoding, std::size_t unit_bytes)
      : source_(std::move(source)),
        converter_(iconv_open("UTF-8", encoding)),
        unit_bytes_(unit_bytes) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
      throw BadFile(std::string("is ") + encoding + " text. Save it as UTF-8.");
    }
  }
  WideSource(const WideSource&) = delete;
  WideSource& operator=(const WideSource&) = delete;
  ~WideSource() override { iconv_close(converter_); }

 private:
  std::size_t read_some(std::span<char> out) override {
    while (ready_.empty()) {
      if (!convert_more()) return 0;
    }
    const std::size_t bytes = ready_.copy(out.data(), out.size());
    ready_.remove_prefix(bytes);
    return bytes;
  }

  bool convert_more() {
    constexpr std::size_t kReadBytes = 64 << 10;
    const std::size_t held = wide_.size();
    wide_.resize(held + kReadBytes);
    wide_.resize(held + source_->read(std::span(wide_).subspan(held)));
    if (wide_.size() == held) return false;
    narrow_.resize(2 * wide_.size());
    char* in = wide_.data();
    char* out = narrow_.data();
    std::size_t in_left = wide_.size();
    std::size_t out_left = narrow_.size();
    while (iconv(converter_, &in, &in_left, &out, &out_left) == SIZE_MAX && errno == EILSEQ) {
      *out++ = '\xFF';  // Invalid in UTF-8 too, so that the repair counts it.
      --out_left;
      in += unit_bytes_;
      in_left -= unit_bytes_;
    }
    wide_.erase(0, wide_.size() - in_left);
    ready_ = {narrow_.data(), narrow_.size() - out_left};
    return true;
  }

  std::unique_ptr<ByteSource> source_;
  iconv_t converter_;
  std::size_t unit_bytes_;
  std::string wide_;
  std::string narrow_;
  std::string_view ready_;
};

}  // namespace

std::unique_ptr<ByteSource> as_utf8(std::unique_ptr<ByteSource> source) {
  struct Encoding {
    const char* name;
    std::size_t unit_bytes;
    bool is_little_endian;
  };
  const std::string head(source->peek(4));
  if (head.size() < 4) return source;
  for (const Encoding& encoding : {Encoding{"UTF-32LE", 4, true}, Encoding{"UTF-32BE", 4, false},
                                   Encoding{"UTF-16LE", 2, true}, Encoding{"UTF-16BE", 2, false}}) {
    std::string unit = head.substr(0, encoding.unit_bytes);
    if (encoding.is_little_endian) std::reverse(unit.begin(), unit.end());
    unit.erase(0, unit.find_first_not_of('\0'));
    if (unit == "\xFE\xFF" || unit == "{" || unit == "[" ||
        (unit.size() == 1 && is_json_space(unit[0]))) {
      return std::make_unique<WideSource>(std::move(source), encoding.name, encoding.unit_bytes);
    }
  }
  return source;
}

}  // namespace weft::readers
