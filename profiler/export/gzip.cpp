#include "profiler/export/gzip.h"

#include <isa-l/igzip_lib.h>

#include <memory>
#include <ostream>
#include <vector>

namespace weft::writers {
namespace {

class GzipBuffer : public std::streambuf {
 public:
  explicit GzipBuffer(std::ostream& out) : out_(&out) {
    isal_deflate_init(stream_.get());
    stream_->gzip_flag = IGZIP_GZIP;
    stream_->level = 2;
    stream_->level_buf = bytes_of(scratch_);
    stream_->level_buf_size = scratch_.size();
    setp(plain_.data(), plain_.data() + plain_.size());
  }

  void finish() {
    stream_->end_of_stream = 1;
    compress();
  }

 protected:
  int_type overflow(int_type letter) override {
    compress();
    if (!*out_) return traits_type::eof();
    return letter == traits_type::eof() ? 0 : sputc(traits_type::to_char_type(letter));
  }

 private:
  static constexpr std::size_t kBufferBytes = 256 << 10;

  static std::uint8_t* bytes_of(std::vector<char>& buffer) {
    return reinterpret_cast<std::uint8_t*>(buffer.data());
  }

  void compress() {
    stream_->next_in = bytes_of(plain_);
    stream_->avail_in = pptr() - pbase();
    do {
      stream_->next_out = bytes_of(packed_);
      stream_->avail_out = packed_.size();
      if (isal_deflate(stream_.get()) != COMP_OK) out_->setstate(std::ios::badbit);
      out_->write(packed_.data(), std::ssize(packed_) - stream_->avail_out);
    } while (*out_ && (stream_->end_of_stream != 0 ? stream_->internal_state.state != ZSTATE_END
                                                   : stream_->avail_in > 0));
    setp(plain_.data(), plain_.data() + plain_.size());
  }

  std::ostream* out_;
  std::unique_ptr<isal_zstream> stream_ = std::make_unique<isal_zstream>();
  std::vector<char> scratch_ = std::vector<char>(ISAL_DEF_LVL2_DEFAULT);
  std::vector<char> plain_ = std::vector<char>(kBufferBytes);
  std::vector<char> packed_ = std::vector<char>(kBufferBytes);
};

}  // namespace

void write_gzipped(std::ostream& out, const std::function<void(std::ostream&)>& write) {
  GzipBuffer buffer(out);
  std::ostream plain(&buffer);
  write(plain);
  buffer.finish();
}

}  // namespace weft::writers
