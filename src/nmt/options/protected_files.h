#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "text/files.h"
#include "weft/nmt/options.h"

namespace weft::nmt {

/// The files that a command reads, which nothing that it writes may replace, by any path to them.
class ProtectedFiles {
 public:
  /// Starts with the inputs that the options name.
  explicit ProtectedFiles(const Options& options) { add(options); }

  void add(const Options& options);
  void add(const std::string& file);
  /// Adds all that this thread reads while the result lives, such as the files of a model's folder.
  ReadWatch watch();
  /// For those that training rewrites on purpose.
  void release(const std::string& file);

  /// Throws if the file is one of them.
  void requireUnread(const std::string& file) const;
  /// Also if it is read-only. For one that `writeSideFile` writes, so a link is no obstacle.
  void requireSideFile(const std::string& file) const;
  /// `requireUnread` for the outputs that the options name. They must differ from each other, and
  /// from the `others` that the command writes.
  void requireOutputs(const Options& options, const std::vector<std::string>& others = {}) const;

 private:
  /// By device and inode.
  std::map<std::pair<dev_t, ino_t>, std::string> files_;
};

}  // namespace weft::nmt
