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

  /// Either may be empty.
  std::string file, validationFile;
  std::string level;
  bool isQuiet;
};

}  // namespace weft::nmt
