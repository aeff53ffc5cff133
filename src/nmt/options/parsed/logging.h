#pragma once

#include <string>

#include "weft/nmt/options.h"

namespace weft::nmt {

struct LogOptions {
  explicit LogOptions(const Options& options)
      : file(options.get<std::string>("log")),
        validationFile(options.command() == Command::train ? options.get<std::string>("valid-log")
                                                           : ""),
        level(options.get<std::string>("log-level")),
        isQuiet(options.get<bool>("quiet")) {}

  /// In a team, only rank 0 logs.
  LogOptions ofRank(size_t rank) const {
    LogOptions own = *this;
    if (rank == 0) return own;
    own.file = own.validationFile = "";
    own.isQuiet = true;
    return own;
  }

  /// Either may be empty.
  std::string file, validationFile;
  std::string level;
  bool isQuiet;
};

}  // namespace weft::nmt
