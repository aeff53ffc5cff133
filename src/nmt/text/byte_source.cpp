#include "text/byte_source.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include <cerrno>
#include <span>

#include "text/files.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {

/// As it is, it passes plain bytes on.
class ByteSource::Unpacking {
 public:
  virtual ~Unpacking() = default;
  /// Takes from the front of `in`, and returns how much of `out` it has filled.
  virtual size_t unpack(std::string& in, std::span<char> out) {
    const size_t count = in.copy(out.data(), out.size());
    in.erase(0, count);
    return count;
  }

  bool mayEnd = true;
};

namespace {

constexpr size_t kBytesAtOnce = size_t{64} << 10;

class Gunzipping final : public ByteSource::Unpacking {
 public:
  Gunzipping() {
    constexpr int kGzipHeader = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kGzipHeader) != Z_OK) throw std::bad_alloc();
  }
  ~Gunzipping() override { inflateEnd(&stream_); }

  size_t unpack(std::string& in, std::span<char> out) override {
    if (mayEnd) inflateReset(&stream_);  // joined files are one file
    stream_.next_in = reinterpret_cast<Bytef*>(in.data());
    stream_.avail_in = in.size();
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = out.size();
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
      throwError("{}", stream_.msg ? stream_.msg : zError(status));
    mayEnd = status == Z_STREAM_END;
    in.erase(0, in.size() - stream_.avail_in);
    return out.size() - stream_.avail_out;
  }

 private:
  z_stream stream_{};
};

class Unzstding final : public ByteSource::Unpacking {
 public:
  size_t unpack(std::string& in, std::span<char> out) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const size_t status = ZSTD_decompressStream(stream_.get(), &to, &from);
    if (ZSTD_isError(status) != 0) throwError("{}", ZSTD_getErrorName(status));
    mayEnd = status == 0;
    in.erase(0, from.pos);
    return to.pos;
  }

 private:
  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> stream_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

std::unique_ptr<ByteSource::Unpacking> unpackingOf(std::string_view start) {
  if (start.starts_with("\x1F\x8B")) return std::make_unique<Gunzipping>();
  // The second is the frame that pzstd puts first.
  if (start.starts_with("\x28\xB5\x2F\xFD") || start.starts_with("\x50\x2A\x4D\x18"))
    return std::make_unique<Unzstding>();
  return std::make_unique<ByteSource::Unpacking>();
}

}  // namespace

ByteSource::ByteSource(const std::string& file) : name_(file) {
  if (file != "stdin") requireReadable(file);
  descriptor_ = file == "stdin" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                : open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) throwSystemError("cannot read", file);
  struct stat status{};
  if (fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode))
    origin_ = lseek(descriptor_, 0, SEEK_CUR);
}

ByteSource::~ByteSource() { close(descriptor_); }

bool ByteSource::isTerminal() const { return isatty(descriptor_) != 0; }

void ByteSource::readRaw() {
  const size_t kept = raw_.size();
  raw_.resize(kept + kBytesAtOnce);
  ssize_t count = 0;
  do {
    count = read(descriptor_, &raw_[kept], kBytesAtOnce);
  } while (count < 0 && errno == EINTR);
  if (count < 0) throwSystemError("cannot read", name_);
  raw_.resize(kept + static_cast<size_t>(count));
  rawEnded_ = count == 0;
}

bool ByteSource::ready(std::chrono::milliseconds patience) const {
  pollfd request{descriptor_, POLLIN, 0};
  return mayHoldMore_ || rawEnded_ || poll(&request, 1, static_cast<int>(patience.count())) > 0;
}

bool ByteSource::appendTo(std::string& bytes) {
  if (!mayHoldMore_ && !rawEnded_) readRaw();
  if (!unpacking_) {
    if (raw_.size() < 4 && !rawEnded_ && raw_.find('\n') == std::string::npos) return true;
    unpacking_ = unpackingOf(raw_);
  }
  if (raw_.empty() && !mayHoldMore_) {
    if (!unpacking_->mayEnd) throwError("{} is truncated or damaged: it ends too soon", name_);
    return false;
  }
  const size_t kept = bytes.size();
  bytes.resize(kept + kBytesAtOnce);
  try {
    bytes.resize(kept + unpacking_->unpack(raw_, std::span(bytes).subspan(kept)));
  } catch (const Error& cause) {
    throwError("{} is truncated or damaged: {}", name_, cause.what());
  }
  mayHoldMore_ = !raw_.empty() || (bytes.size() == kept + kBytesAtOnce && !unpacking_->mayEnd);
  return true;
}

void ByteSource::rewind() {
  if (lseek(descriptor_, origin_, SEEK_SET) < 0) throwSystemError("cannot rewind", name_);
  raw_.clear();
  unpacking_.reset();
  rawEnded_ = mayHoldMore_ = false;
}

std::string unpackedName(const std::string& file) {
  const std::string name = lowerCase(file);
  return name.ends_with(".gz") || name.ends_with(".zst") ? file.substr(0, file.rfind('.')) : file;
}

}  // namespace weft::nmt
