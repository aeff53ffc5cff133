#include "log/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <filesystem>
#include <mutex>
#include <vector>

#include "text/byte_sink.h"
#include "text/files.h"
#include "text/tokens.h"
#include "weft/error.h"
#include "weft/io.h"

namespace weft::nmt {
namespace {

using Sinks = std::vector<spdlog::sink_ptr>;

class FileSink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  explicit FileSink(const std::string& file) : bytes_(file, file) {}

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    bytes_.write({line.data(), line.size()}, true);  // so that a killed run's log is whole
  }
  void flush_() override {}

  ByteSink bytes_;
};

Sinks withFile(Sinks sinks, const std::string& file) {
  if (file.empty()) return sinks;
  if (isRegularFile(file) && !isStream(file) && io::isReadOnly(file))
    throwError("cannot write the log {}: it is read-only", file);
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(file).parent_path(), ignored);
  sinks.push_back(New<FileSink>(file));
  return sinks;
}

Ptr<spdlog::logger> loggerOf(const Sinks& sinks, const std::string& level) {
  auto logger = New<spdlog::logger>("weft", sinks.begin(), sinks.end());
  logger->set_pattern("[%Y-%m-%d %T] %v");
  logger->set_level(spdlog::level::from_str(level));
  logger->flush_on(spdlog::level::trace);
  return logger;
}

}  // namespace

Log::Log(const LogOptions& options) {
  const Sinks files = withFile({}, options.file);
  Sinks all = files;
  if (!options.isQuiet) all.push_back(New<spdlog::sinks::stderr_sink_mt>());
  const bool terminal = isatty(STDERR_FILENO) != 0;

  general_ = loggerOf(all, options.level);
  validation_ = loggerOf(withFile(all, options.validationFile), options.level);
  records_ = loggerOf(terminal ? files : all, options.level);
  wantsBar_ = terminal && !options.isQuiet && general_->should_log(spdlog::level::info);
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
