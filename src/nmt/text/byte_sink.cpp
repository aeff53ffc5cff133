#include "text/byte_sink.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include <array>
#include <filesystem>
#include <optional>

#include "text/files.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {

/// As it is, it passes the bytes on.
class ByteSink::Packing {
 public:
  virtual ~Packing() = default;
  virtual std::string pack(std::string_view bytes, bool /*ends*/) { return std::string(bytes); }
};

namespace {

namespace fs = std::filesystem;

using PackedChunk = std::array<char, size_t{64} << 10>;

class Gzipping final : public ByteSink::Packing {
 public:
  Gzipping() {
    constexpr int kGzipHeader = 16;
    constexpr int kUsualMemory = 8;
    if (deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + kGzipHeader,
                     kUsualMemory, Z_DEFAULT_STRATEGY) != Z_OK)
      throw std::bad_alloc();
  }
  ~Gzipping() override { deflateEnd(&stream_); }

  std::string pack(std::string_view bytes, bool ends) override {
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
    stream_.avail_in = bytes.size();
    std::string packed;
    PackedChunk chunk;
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(chunk.data());
      stream_.avail_out = chunk.size();
      deflate(&stream_, ends ? Z_FINISH : Z_SYNC_FLUSH);
      packed.append(chunk.data(), chunk.size() - stream_.avail_out);
    } while (stream_.avail_out == 0);
    if (ends) deflateReset(&stream_);
    return packed;
  }

 private:
  z_stream stream_{};
};

class Zstding final : public ByteSink::Packing {
 public:
  std::string pack(std::string_view bytes, bool ends) override {
    ZSTD_inBuffer from{bytes.data(), bytes.size(), 0};
    std::string packed;
    PackedChunk chunk;
    for (size_t left = 1; left > 0;) {
      ZSTD_outBuffer to{chunk.data(), chunk.size(), 0};
      left = ZSTD_compressStream2(stream_.get(), &to, &from, ends ? ZSTD_e_end : ZSTD_e_flush);
      if (ZSTD_isError(left) != 0) throwError("cannot compress: {}", ZSTD_getErrorName(left));
      packed.append(chunk.data(), to.pos);
    }
    return packed;
  }

 private:
  std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> stream_{ZSTD_createCCtx(), ZSTD_freeCCtx};
};

std::unique_ptr<ByteSink::Packing> packingFor(const std::string& name) {
  if (lowerCase(name).ends_with(".gz")) return std::make_unique<Gzipping>();
  if (lowerCase(name).ends_with(".zst")) return std::make_unique<Zstding>();
  return std::make_unique<ByteSink::Packing>();
}

/// The descriptor of this process that a name such as /dev/stdout leads to.
std::optional<int> descriptorNamed(const std::string& file) {
  if (file == "stdout") return STDOUT_FILENO;
  constexpr int kMostLinks = 40;
  std::error_code error;
  fs::path path = fs::absolute(file, error);
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, error); ++links) {
    if (fs::equivalent(path.parent_path(), "/proc/self/fd", error))
      return std::stoi(path.filename());
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return std::nullopt;
}

}  // namespace

ByteSink::ByteSink(std::string name, const std::string& path)
    : name_(std::move(name)), packing_(packingFor(name_)) {
  // Opening its name anew would give a position of its own, and others would write over the text.
  const std::optional<int> inherited = descriptorNamed(path);
  descriptor_ = inherited ? fcntl(*inherited, F_DUPFD_CLOEXEC, 0)
                          : open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0) throwSystemError("cannot write", name_);
}

ByteSink::~ByteSink() { close(descriptor_); }

void ByteSink::write(std::string_view bytes, bool ends) {
  constexpr size_t kMostAtOnce = size_t{16} << 20;
  for (; bytes.size() > kMostAtOnce; bytes.remove_prefix(kMostAtOnce))
    writeAll(packing_->pack(bytes.substr(0, kMostAtOnce), false));
  writeAll(packing_->pack(bytes, ends));
}

void ByteSink::writeAll(std::string_view rest) const {
  while (!rest.empty()) {
    const ssize_t count = ::write(descriptor_, rest.data(), rest.size());
    if (count < 0 && errno != EINTR) throwSystemError("cannot write", name_);
    if (count > 0) rest.remove_prefix(static_cast<size_t>(count));
  }
}

bool isStream(const std::string& file) {
  std::error_code ignored;
  return descriptorNamed(file) || fs::is_other(file, ignored);
}

}  // namespace weft::nmt
