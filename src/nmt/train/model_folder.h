#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace weft::nmt {

/// The right to write a model and the files beside it, which one run has at a time.
class ModelFolder {
 public:
  /// Completes, or drops, a set of files that an earlier run was writing as it ended.
  explicit ModelFolder(const std::string& model);
  ModelFolder(const ModelFolder&) = delete;
  ModelFolder& operator=(const ModelFolder&) = delete;
  ~ModelFolder();

  /// Has `write` fill an empty folder, whose files then replace those beside the model: all of
  /// them or none, whenever the run is killed.
  void replaceFiles(const std::function<void(const std::filesystem::path&)>& write) const;

 private:
  void lock();
  void moveIntoPlace() const;

  std::string model_;
  std::filesystem::path folder_;
  /// Where a set is written, and the name that it gets once it is whole.
  std::filesystem::path draft_, whole_;
  std::string lockFile_;
  int lock_ = -1;
};

}  // namespace weft::nmt
