// The operating system's side of model files: mapping them, and replacing them atomically.
#include "io/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "weft/error.h"
#include "weft/io.h"

namespace weft::io {
namespace {

namespace fs = std::filesystem;

std::string lastSystemError() { return std::generic_category().message(errno); }

class Descriptor {
 public:
  Descriptor(const fs::path& path, int flags)
      : number_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (isOpen()) ::close(number_);
  }

  bool isOpen() const { return number_ >= 0; }
  int number() const { return number_; }

 private:
  int number_;
};

/// An empty file beside the one it is to replace. It is removed unless it is committed.
class Replacement {
 public:
  explicit Replacement(const std::string& file) : file_(file) {
    // Write through a symbolic link, as opening the file would.
    std::error_code error;
    target_ = fs::weakly_canonical(fs::absolute(file, error), error);
    if (error) fail(error.message());
    old_ = fs::status(target_, error);
    if (file.empty() || (fs::exists(old_) && !fs::is_regular_file(old_))) {
      fail("it is not a regular file");
    }
    static std::atomic<unsigned> counter = 0;
    for (;;) {
      // The suffix is kept for writers that pick a format by it.
      path_ = target_.parent_path() / formatMessage(".weft-{}-{}{}", ::getpid(), counter++,
                                                    fs::path(file).extension().string());
      if (Descriptor(path_, O_WRONLY | O_CREAT | O_EXCL).isOpen()) break;
      if (errno != EEXIST) fail(lastSystemError());
    }
  }
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() {
    if (!committed_) ::unlink(path_.c_str());
  }

  std::string path() const { return path_.string(); }

  void commit() {
    const Descriptor written(path_, O_RDONLY);
    if (!written.isOpen() || ::fsync(written.number()) != 0) fail(lastSystemError());
    // Best effort, like the sync below: some file systems have neither.
    if (fs::exists(old_)) ::fchmod(written.number(), static_cast<mode_t>(old_.permissions()));
    if (::rename(path_.c_str(), target_.c_str()) != 0) fail(lastSystemError());
    committed_ = true;
    const Descriptor folder(target_.parent_path(), O_RDONLY | O_DIRECTORY);
    if (folder.isOpen()) ::fsync(folder.number());
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throwError("cannot write {}: {}", file_, cause);
  }

  std::string file_;
  fs::path target_, path_;
  fs::file_status old_;
  bool committed_ = false;
};

}  // namespace

MappedFile::MappedFile(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const Descriptor file(path, O_RDONLY | O_NONBLOCK);
  struct stat status{};
  if (!file.isOpen() || ::fstat(file.number(), &status) != 0) throw Error(lastSystemError());
  if (!S_ISREG(status.st_mode)) throwError("it is not a regular file");
  if (status.st_size == 0) throwError("the file is empty");
  size_ = static_cast<size_t>(status.st_size);
  data_ = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (data_ == MAP_FAILED) throw Error(lastSystemError());
}

void MappedFile::letGo() const {
  if (size_ > 0) ::madvise(data_, size_, MADV_DONTNEED);
}

MappedFile::~MappedFile() { ::munmap(data_, size_); }

void writePieces(const std::string& path, const std::vector<std::string_view>& pieces) {
  const Descriptor file(path, O_WRONLY | O_TRUNC);
  if (!file.isOpen()) throw Error(lastSystemError());
  for (std::string_view rest : pieces) {
    while (!rest.empty()) {
      const ssize_t written = ::write(file.number(), rest.data(), rest.size());
      if (written < 0 && errno != EINTR) throw Error(lastSystemError());
      if (written > 0) rest.remove_prefix(static_cast<size_t>(written));
    }
  }
}

void replaceFile(const std::string& file, const std::function<void(const std::string&)>& write) {
  Replacement replacement(file);
  write(replacement.path());
  replacement.commit();
}

void writeFile(const std::string& file, std::string_view contents) {
  replaceFile(file, [&](const std::string& temporary) {
    try {
      writePieces(temporary, {contents});
    } catch (const Error& cause) {
      throwError("cannot write {}: {}", file, cause.what());
    }
  });
}

}  // namespace weft::io
