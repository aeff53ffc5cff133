// The operating system's side of model files: mapping and writing them.
#include "io/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "weft/error.h"

namespace weft::io {

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
MappedFile::MappedFile(const std::string& path) : file_(path, O_RDONLY | O_NONBLOCK) {
  struct stat status{};
  if (!file_.isOpen() || ::fstat(file_.number(), &status) != 0) throw Error(lastSystemError());
  if (!S_ISREG(status.st_mode)) throwError("it is not a regular file");
  if (status.st_size == 0) throwError("the file is empty");
  modified_ = status.st_mtim;
  size_ = static_cast<size_t>(status.st_size);
  data_ = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file_.number(), 0);
  if (data_ == MAP_FAILED) throw Error(lastSystemError());
}

void MappedFile::requireUnchanged() const {
  struct stat status{};
  if (::fstat(file_.number(), &status) != 0) throw Error(lastSystemError());
  if (static_cast<size_t>(status.st_size) != size_ || status.st_mtim.tv_sec != modified_.tv_sec ||
      status.st_mtim.tv_nsec != modified_.tv_nsec)
    throwError("it has been overwritten since it was opened");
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

}  // namespace weft::io
