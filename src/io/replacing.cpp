// Replacing a file whole or not at all, and leaving nothing behind.
#include <sys/stat.h>

#include <cstdlib>
#include <mutex>
#include <set>

#include "io/descriptor.h"
#include "io/files.h"
#include "weft/error.h"
#include "weft/io.h"

namespace weft::io {
namespace {

namespace fs = std::filesystem;

struct Temporaries {
  std::recursive_mutex mutex;
  std::multiset<std::string> paths;
};

// It is never destroyed, since a signal may come while the program exits.
Temporaries& temporaries() {
  static auto* const all = new Temporaries;
  return *all;
}

[[noreturn]] void cannotWrite(const std::string& file, const std::string& cause) {
  throwError("cannot write {}: {}", file, cause);
}

/// A private folder beside what `file` leads to.
UPtr<Temporary> draftFolderFor(const std::string& file, const fs::path& target) {
  std::error_code ignored;
  const fs::file_status old = fs::status(target, ignored);
  if (fs::is_directory(old)) cannotWrite(file, "it is a folder, not a regular file");
  if (file.empty() || (fs::exists(old) && !fs::is_regular_file(old)))
    cannotWrite(file, "it is not a regular file");
  if (isReadOnly(target)) cannotWrite(file, "it is read-only");  // which renaming would get past
  try {
    return Temporary::privateFolder(target.parent_path() / ".weft-");
  } catch (const Error& cause) {
    cannotWrite(file, cause.what());
  }
}

}  // namespace

Temporary::Temporary(std::string path) : path_(std::move(path)) {
  const std::lock_guard lock(temporaries().mutex);
  temporaries().paths.insert(path_);
}

UPtr<Temporary> Temporary::privateFolder(const std::string& prefix) {
  std::string name = fs::absolute(prefix + "XXXXXX");
  const std::lock_guard lock(temporaries().mutex);
  if (!::mkdtemp(name.data()))
    throwError("cannot make a folder in {}: {}", fs::path(name).parent_path().string(),
               lastSystemError());
  return std::make_unique<Temporary>(name);
}

Temporary::~Temporary() {
  const std::lock_guard lock(temporaries().mutex);
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  temporaries().paths.erase(temporaries().paths.find(path_));
}

void removeTemporaries() {
  temporaries().mutex.lock();
  for (const std::string& path : temporaries().paths) {
    // Another thread may be adding files to the folder.
    constexpr int kTries = 10;
    std::error_code error;
    for (int i = 0; i < kTries && (i == 0 || error); ++i) fs::remove_all(path, error);
  }
}

std::string linkTarget(const std::string& file) {
  constexpr int kMostLinks = 40;  // as in Linux
  std::error_code error;
  fs::path path = fs::absolute(file, error);
  for (int links = 0; fs::is_symlink(path, error); ++links) {
    if (links == kMostLinks) cannotWrite(file, std::generic_category().message(ELOOP));
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  const fs::path plain = fs::weakly_canonical(path, error);
  return error ? path : plain;
}

bool isReadOnly(const std::string& file) {
  struct stat status{};
  return ::stat(file.c_str(), &status) == 0 &&
         ((status.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0 ||
          ::access(file.c_str(), W_OK) != 0);
}

void requireReplaceable(const std::string& file) { draftFolderFor(file, linkTarget(file)); }

void replaceFile(const std::string& file, const std::function<void(const std::string&)>& write) {
  const fs::path target = linkTarget(file);
  const UPtr<Temporary> folder = draftFolderFor(file, target);
  // The suffix is kept for writers that pick a format by it.
  const fs::path draft = folder->path() + "/draft" + fs::path(file).extension().string();
  if (!Descriptor(draft, O_WRONLY | O_CREAT | O_EXCL).isOpen())
    cannotWrite(file, lastSystemError());
  // Best effort, like the folder's sync below: some file systems have neither.
  if (struct stat old{}; ::stat(target.c_str(), &old) == 0)
    ::chmod(draft.c_str(), old.st_mode & ALLPERMS);

  write(draft);

  const Descriptor written(draft, O_RDONLY);
  if (!written.isOpen() || ::fsync(written.number()) != 0 ||
      ::rename(draft.c_str(), target.c_str()) != 0)
    cannotWrite(file, lastSystemError());
  const Descriptor parent(target.parent_path(), O_RDONLY | O_DIRECTORY);
  if (parent.isOpen()) ::fsync(parent.number());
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
