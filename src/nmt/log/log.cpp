#include "log/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <vector>

#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

using Sinks = std::vector<spdlog::sink_ptr>;

Sinks withFile(Sinks sinks, const std::string& file) {
  try {
    if (!file.empty()) sinks.push_back(New<spdlog::sinks::basic_file_sink_mt>(file));
  } catch (const spdlog::spdlog_ex& error) {
    throwError("cannot write the log: {}", error.what());
  }
  return sinks;
}

Ptr<spdlog::logger> loggerOf(const Sinks& sinks, const Options& options) {
  auto logger = New<spdlog::logger>("weft", sinks.begin(), sinks.end());
  logger->set_pattern("[%Y-%m-%d %T] %v");
  logger->set_level(spdlog::level::from_str(options.get<std::string>("log-level")));
  logger->flush_on(spdlog::level::trace);
  return logger;
}

}  // namespace

Log::Log(const Options& options) {
  const Sinks files = withFile({}, options.get<std::string>("log"));
  Sinks all = files;
  const bool quiet = options.get<bool>("quiet");
  if (!quiet) all.push_back(New<spdlog::sinks::stderr_sink_mt>());
  const bool terminal = isatty(STDERR_FILENO) != 0;
  const bool training = options.command() == Command::train;

  general_ = loggerOf(all, options);
  validation_ =
      loggerOf(withFile(all, training ? options.get<std::string>("valid-log") : ""), options);
  records_ = loggerOf(terminal ? files : all, options);
  wantsBar_ = terminal && !quiet && general_->should_log(spdlog::level::info);
}

Log::~Log() { hideProgress(); }

void Log::info(std::string_view line) {
  hideProgress();
  general_->info(line);
}

void Log::warn(std::string_view line) {
  hideProgress();
  general_->warn("Warning: {}", line);
}

void Log::validation(std::string_view line) {
  hideProgress();
  validation_->info("[valid] {}", line);
}

void Log::record(std::string_view line) { records_->info(line); }

void Log::recordOptions(const Options& options) {
  // Tools that follow a training log wait for a line that starts like this.
  records_->info("[marian] Marian v1.12 log format, written by weft {}", version());
  const std::string yaml = options.toYaml();
  for (const std::string_view line : splitAt(yaml, '\n')) records_->info("[config] {}", line);
}

void Log::startProgress() {
  if (wantsBar_) bar_.emplace();
}

void Log::progress(std::string_view label, std::optional<double> fraction, uint64_t words) {
  if (bar_) bar_->advance(label, fraction, words);
}

void Log::hideProgress() {
  if (bar_) bar_->hide();
}

}  // namespace weft::nmt
