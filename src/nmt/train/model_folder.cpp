#include "train/model_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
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

std::vector<std::string> checkpointFiles(const std::string& model) {
  std::vector<std::string> files{model};
  for (const char* suffix : {kConfigSuffix, kDecoderSuffix, kOptimizerSuffix, kProgressSuffix,
                             kCurvesSuffix, kPageSuffix})
    files.push_back(model + suffix);
  return files;
}

ModelFolder::ModelFolder(const std::string& model)
    : model_(model),
      folder_(fs::absolute(model).parent_path()),
      draft_(fs::absolute(model + ".saving")),
      whole_(fs::absolute(model + ".saved")),
      lockFile_(fs::absolute(model + ".lock")) {
  lock();
  lockRemover_.emplace(lockFile_);
  try {
    fs::remove_all(draft_);
    if (fs::is_symlink(whole_)) fs::remove(whole_);
    if (fs::is_directory(whole_)) moveIntoPlace();
  } catch (const std::runtime_error& error) {
    lockRemover_.reset();
    close(lock_);
    throwError("cannot complete the last checkpoint of {}: {}", model, error.what());
  }
}

ModelFolder::~ModelFolder() {
  lockRemover_.reset();
  close(lock_);
}

// The system lets go of the lock however the process ends. A file that its last holder has just
// removed no longer counts.
void ModelFolder::lock() {
  if (std::error_code ignored; fs::is_symlink(lockFile_, ignored)) fs::remove(lockFile_, ignored);
  for (struct stat status{}; status.st_nlink == 0; fstat(lock_, &status)) {
    if (lock_ >= 0) close(lock_);
    lock_ = open(lockFile_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (lock_ < 0) throwSystemError("cannot write", model_);
    // On a file system without locks, training matters more.
    if (flock(lock_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) continue;
    close(lock_);
    throwError("another run is training {}; stop it, or choose another --model", model_);
  }
}

bool ModelFolder::isOwn(const std::string& name) const {
  const fs::path model = fs::path(model_).filename();
  const std::string stem = model.stem();
  const std::string suffix = model.extension();
  const auto has = [&](const std::string& start, const std::string& end) {
    return name.starts_with(start) && name.ends_with(end);
  };
  const std::string best = model.string() + ".best-";
  return has(stem + ".iter", suffix) || has(best, suffix) || has(best, suffix + kDecoderSuffix) ||
         std::ranges::count(checkpointFiles(model), name) > 0;
}

// The set may have come with a download, so it is looked at before anything moves.
void ModelFolder::moveIntoPlace() const {
  const std::set<fs::path> files(fs::directory_iterator(whole_), {});
  const auto isModel = [&](const fs::path& file) {
    return file.filename() == fs::path(model_).filename();
  };
  for (const fs::path& file : files) {
    const fs::path place = folder_ / file.filename();
    if (!fs::is_regular_file(fs::symlink_status(file)) || !isOwn(file.filename()))
      throwError("{} is no file of a checkpoint; remove it", file.string());
    if ((isModel(file) || !fs::is_symlink(place)) && io::isReadOnly(place))
      throwError("{} is read-only; the checkpoint waits in {}", place.string(), whole_.string());
  }
  for (const fs::path& file : files) {
    const fs::path place = folder_ / file.filename();
    if (isModel(file) && fs::is_symlink(place)) {
      // The user has named this link, and it may lead to another disk.
      io::replaceFile(model_, [&](const std::string& draft) {
        const fs::perms permissions = fs::status(draft).permissions();
        fs::copy_file(file, draft, fs::copy_options::overwrite_existing);
        fs::permissions(draft, permissions);
      });
      fs::remove(file);
      continue;
    }
    std::error_code ignored;
    if (const fs::file_status old = fs::symlink_status(place); fs::is_regular_file(old))
      fs::permissions(file, old.permissions(), ignored);
    fs::rename(file, place);
  }
  syncFolder(folder_);
  fs::remove(whole_);
}

void ModelFolder::replaceFiles(const std::function<void(const fs::path&)>& write) const {
  const auto fail = [&](const std::string& cause) {
    throwError("cannot save {}: {}", model_, replaced(cause, (draft_ / "").string(), ""));
  };
  try {
    const io::Temporary remover(draft_);
    if (mkdir(draft_.c_str(), S_IRWXU) != 0) throwSystemError("cannot make", draft_);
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
