#include "decode/line_job.h"

#include <fmt/format.h>

#include <chrono>

#include "data/batching.h"
#include "text/files.h"

namespace weft::nmt {

LineJob::LineJob(const Options& options, const std::string& model)
    : system_(System::load(options, model)), log_(options), batches_(batchOptions(options)) {}

Sentences LineJob::encode(const std::vector<std::string>& lines, const Vocabulary& vocabulary,
                          const char* side) {
  const auto maxLength = system_.options.get<size_t>("max-length");
  Sentences sentences;
  for (const std::string& line : lines) {
    bool cropped = false;
    sentences.add(vocabulary.encode(line, maxLength, &cropped));
    if (cropped && !system_.options.get<bool>("max-length-crop")) {
      log_.warn(fmt::format("{} line {} is cropped to --max-length, {} tokens", side,
                            linesBefore_ + sentences.size(), maxLength));
    }
  }
  return sentences;
}

void LineJob::forEachBatch(const Block& block, const BatchWork& work) {
  SentencePairs pairs{encode(block[0], system_.source, "source"), {}};
  if (block.size() > 1) pairs.target = encode(block[1], system_.target, "target");

  size_t linesDone = linesBefore_;
  size_t wordsDone = 0;
  for (const std::vector<size_t>& lines : planBatches(pairs, batches_)) {
    const SentencePairs batch = pairs.select(lines);
    const size_t targetWords = work(batch, lines);
    linesDone += lines.size();
    wordsDone += batch.source.words().size();
    // The long lines of a block come first, so words tell better than lines how far it is.
    const double share =
        static_cast<double>(wordsDone) / static_cast<double>(pairs.source.words().size());
    std::optional<double> fraction;
    if (linesInAll_) {
      fraction = (static_cast<double>(linesBefore_) + share * static_cast<double>(pairs.size())) /
                 static_cast<double>(*linesInAll_);
    }
    log_.progress(fmt::format("{} lines", linesDone), fraction, targetWords);
  }
}

void LineJob::stream(const std::vector<std::string>& files,
                     const std::function<std::string(const Block&)>& answer) {
  const auto started = std::chrono::steady_clock::now();
  ParallelReader reader(files);
  linesInAll_ = reader.lines();
  linesBefore_ = 0;
  writeOutput(system_.options.get<std::string>("output"), [&](const Writer& write) {
    log_.recordOptions(system_.options);
    if (!reader.isTerminal()) log_.startProgress();
    for (bool more = true; more;) {
      Block block;
      more = reader.next(block, poolSize(batches_));
      const std::string text = answer(block);
      log_.hideProgress();
      write(text);
      linesBefore_ += block[0].size();
    }
  });
  linesBefore_ = 0;
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - started;
  log_.info(fmt::format("Total time: {:.5f}s wall", taken.count()));
}

std::string wordScoresField(const std::vector<float>& scores) {
  std::string field = " ||| WordScores=";
  for (const float score : scores) field += fmt::format(" {:.5f}", score);
  return field;
}

}  // namespace weft::nmt
