#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "log/progress_bar.h"
#include "options/parsed/logging.h"
#include "weft/handles.h"

namespace spdlog {
class logger;
}

namespace weft::nmt {

/// Time-stamped lines on stderr and in the log files, and on a terminal a progress bar.
class Log {
 public:
  explicit Log(const LogOptions& options);
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  ~Log();

  void info(std::string_view line);
  void warn(std::string_view line);
  /// Also goes to `valid-log`.
  void validation(std::string_view line);
  /// For tools that read logs: left out on a terminal, where it would drown the rest.
  void record(std::string_view line);
  /// Records the version and every option.
  void recordOptions(const Options& options);

  /// Starts the clock of the progress bar, if stderr is a terminal.
  void startProgress();
  void progress(std::string_view label, std::optional<double> fraction, uint64_t words);
  void hideProgress();

 private:
  Ptr<spdlog::logger> general_;
  Ptr<spdlog::logger> validation_;
  Ptr<spdlog::logger> records_;
  bool wantsBar_ = false;
  std::optional<ProgressBar> bar_;
};

}  // namespace weft::nmt
