#include "train/model_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <set>

#include "text/files.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

namespace fs = std::filesystem;

// Best effort: some file systems cannot sync a folder.
void syncFolder(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

}  // namespace

ModelFolder::ModelFolder(const std::string& model)
    : model_(model),
      folder_(fs::absolute(model).parent_path()),
      draft_(fs::absolute(model + ".saving")),
      whole_(fs::absolute(model + ".saved")),
      lockFile_(fs::absolute(model + ".lock")) {
  lock();
  try {
    fs::remove_all(draft_);
    if (fs::is_directory(whole_)) moveIntoPlace();
  } catch (const fs::filesystem_error& error) {
    close(lock_);
    throwError("cannot complete the last checkpoint of {}: {}", model, error.code().message());
  }
}

ModelFolder::~ModelFolder() {
  unlink(lockFile_.c_str());
  close(lock_);
}

// The system lets go of the lock however the process ends. A file that its last holder has just
// removed no longer counts.
void ModelFolder::lock() {
  for (struct stat status{}; status.st_nlink == 0; fstat(lock_, &status)) {
    if (lock_ >= 0) close(lock_);
    lock_ = open(lockFile_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock_ < 0) throwSystemError("cannot write", model_);
    // On a file system without locks, training matters more.
    if (flock(lock_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) continue;
    close(lock_);
    throwError("another run is training {}; stop it, or choose another --model", model_);
  }
}

void ModelFolder::moveIntoPlace() const {
  for (const fs::path& file : std::set<fs::path>(fs::directory_iterator(whole_), {})) {
    const fs::path place = folder_ / file.filename();
    std::error_code ignored;
    if (fs::exists(place)) fs::permissions(file, fs::status(place).permissions(), ignored);
    fs::rename(file, place);
  }
  syncFolder(folder_);
  fs::remove(whole_);
}

void ModelFolder::replaceFiles(const std::function<void(const fs::path&)>& write) const {
  const auto fail = [&](const std::string& cause) {
    std::error_code ignored;
    fs::remove_all(draft_, ignored);
    throwError("cannot save {}: {}", model_, replaced(cause, (draft_ / "").string(), ""));
  };
  try {
    fs::create_directory(draft_);
    write(draft_);
    fs::rename(draft_, whole_);
    syncFolder(folder_);
    moveIntoPlace();
  } catch (const fs::filesystem_error& error) {
    fail(error.code().message());
  } catch (const Error& error) {
    fail(error.what());
  }
}

}  // namespace weft::nmt
