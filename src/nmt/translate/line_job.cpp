#include "translate/line_job.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "data/batching.h"
#include "system/scheduling.h"
#include "text/language_tags.h"
#include "text/output.h"
#include "text/tokens.h"

namespace weft::nmt {

LineJob::LineJob(System system)
    : system_(std::move(system)),
      options_(system_.options),
      alphabet_(system_.source, system_.target, system_.text.isPrompted),
      log_(options_.log),
      scheduler_(schedulingOf(system_, options_.hasBatchSize ? options_.batches.sentences : 0,
                              options_.batches.sourceWords)) {
  for (const std::string& warning : system_.warnings) log_.warn(warning);
}

void LineJob::warnOnce(const std::string& warning) {
  constexpr size_t kMostWarnings = 20;
  const std::lock_guard lock(logging_);
  if (warned_.size() < kMostWarnings && warned_.insert(warning).second) log_.warn(warning);
}

Sentence LineJob::encode(std::string_view text, const Vocabulary& vocabulary, const char* side,
                         size_t line, bool mayCrop) {
  if (vocabulary.lacksSegmenter() && !isBlank(text) && !vocabulary.isCut(text)) {
    warnOnce(
        fmt::format("the {0} vocabulary lists SentencePiece's pieces, but the text is not cut into "
                    "them, and there is no {0}.spm beside the vocabulary",
                    side));
  }
  bool cropped = false;
  Sentence words = vocabulary.encode(text, mayCrop ? system_.limit.tokens : SIZE_MAX, &cropped);
  if (cropped && !system_.limit.crops) {
    const std::lock_guard lock(logging_);
    log_.warn(fmt::format("{} line {} is cropped to --max-length, {} tokens", side,
                          linesBefore_ + line + 1, system_.limit.tokens));
  }
  return words;
}

Framing::Source LineJob::framed(const Framing& framing, std::string_view text, size_t line) const
    try {
  return framing.sourceOf(text);
} catch (const Error& error) {
  throwError("line {}: {}", linesBefore_ + line + 1, error.what());
}

Sentence LineJob::encodeSource(const Framing& framing, std::string_view text, size_t line,
                               bool mayCrop) {
  const Framing::Source source = framed(framing, text, line);
  const std::string_view tags =
      trimmed(std::string_view(source.text).substr(0, lengthOfTags(source.text)));
  if (!tags.empty() && system_.source.lengthOfOwnTags(tags) == 0)
    warnOnce(fmt::format("the model does not know the tag {}, and reads it as text", tags));
  // It is no error, because a line may spell out a task that the model's config does not list.
  if (const std::vector<Language> targets = framing.unchosenTargets(text); !targets.empty()) {
    warnOnce(
        fmt::format("the model has not been told to translate; give --target-lang one of {}, or "
                    "'none' if the text itself says what to do",
                    listOf(targets)));
  }
  Sentence words = encode(source.text, system_.source, "source", line, mayCrop);
  if (words.size() == 1) return words;
  words = source.around(words);
  if (const size_t context = system_.model->context(); context > 0)
    requireWithinContext(fmt::format("the prompt for line {}", linesBefore_ + line + 1),
                         words.size(), context);
  return words;
}

Sentence LineJob::encodeTarget(const Framing& framing, std::string_view text, size_t line) {
  return framing.targetOf(encode(text, system_.target, "target", line));
}

void LineJob::warnOfLine(size_t line, const std::vector<std::string>& warnings, bool logsText) {
  const std::lock_guard lock(logging_);
  std::set<std::string_view> logged;
  for (const std::string_view warning : warnings) {
    const std::string_view own = logsText ? warning : warning.substr(0, warning.find(':'));
    if (logged.insert(own).second)
      log_.warn(fmt::format("line {}: {}", linesBefore_ + line + 1, own));
  }
}

void LineJob::progress(double lines, size_t words) {
  const std::lock_guard lock(logging_);
  linesDone_ += lines;
  std::optional<double> fraction;
  if (linesInAll_) fraction = linesDone_ / static_cast<double>(*linesInAll_);
  log_.progress(fmt::format("{} lines", std::lround(linesDone_)), fraction, words);
}

void LineJob::stream(ParallelReader reader,
                     const std::function<std::string(const Block&)>& answer) {
  const auto started = std::chrono::steady_clock::now();
  linesInAll_ = reader.countLines();
  linesDone_ = 0;
  linesBefore_ = 0;
  writeLines(options_.output, [&](const Writer& write) {
    if (!reader.isTerminal()) log_.startProgress();
    for (bool more = true; more;) {
      Block block;
      more = reader.next(block, poolSize(options_.batches));
      for (std::vector<std::string>& column : block)
        std::ranges::transform(column, column.begin(), composed);
      const std::string text = answer(block);
      log_.hideProgress();
      write(text);
      linesBefore_ += block[0].size();
    }
  });
  linesBefore_ = 0;
  logTimeSince(started);
}

void LineJob::writeWhole(
    const std::function<std::string(const std::function<void(size_t)>&)>& make) {
  const auto started = std::chrono::steady_clock::now();
  requireWritable(options_.output);
  const std::string text = make([&](size_t lines) {
    linesInAll_ = lines;
    linesDone_ = 0;
    log_.startProgress();
  });
  log_.hideProgress();
  writeOutput(options_.output, text);
  logTimeSince(started);
}

void LineJob::logTimeSince(std::chrono::steady_clock::time_point start) {
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  log_.info(fmt::format("Total time: {:.5f}s wall", taken.count()));
}

}  // namespace weft::nmt
