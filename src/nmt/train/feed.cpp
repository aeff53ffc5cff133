#include "train/feed.h"

#include <fmt/format.h>

#include <utility>

#include "data/seeds.h"
#include "train/batch_size.h"

namespace weft::nmt {

Feed::Feed(const System& system, const TrainingOptions& options, size_t workers,
           std::optional<CorpusSummary> corpus, TrainingState& state, Log& log,
           std::function<void()> whileWaiting)
    : system_(system),
      data_(options.data),
      corpus_(std::move(corpus)),
      state_(state),
      log_(log),
      whileWaiting_(std::move(whileWaiting)) {
  data_.batches = teamBatchOptions(system, options, workers, log);
  if (!corpus_) {
    log.info("The corpus is a pipe, so it is read once, in its own order");
    return;
  }
  for (const std::string& summary : corpus_->memories) log.info(summary);
  const uint64_t heldOut = corpus_->heldOut.lines();
  log.info(fmt::format("The corpus has {} lines{}", fmt::group_digits(corpus_->lines + heldOut),
                       heldOut == 0 ? ""
                                    : fmt::format(", of which {} are held out to validate on",
                                                  fmt::group_digits(heldOut))));
}

bool Feed::start() {
  // Every pass over a pipe is the same one, whatever its number.
  if (!epoch_) {
    epoch_ = std::make_unique<Epoch>(
        system_, data_, corpus_ ? corpus_->heldOut : HeldOut(),
        seedOf(state_.seedFor(Purpose::corpus), corpus_ ? state_.progress.epoch : 0),
        whileWaiting_);
  }
  CorpusPosition& position = state_.position;
  const uint64_t fingerprint = corpus_ ? corpus_->fingerprint : epoch_->fingerprintOfStart();
  if (position.fingerprint != 0 && position.fingerprint != fingerprint) {
    log_.warn("the corpus has changed since the checkpoint, so a new epoch starts");
    if (!position.isAtStart()) return false;
  }
  position.fingerprint = fingerprint;
  epoch_->startAt(position);
  return hasStarted_ = true;
}

Examples Feed::next() try {
  const bool isFirst = !hasStarted_;
  if (isFirst && !start()) {
    state_.position = {};
    if (corpus_) closeEpoch();
    return {};
  }
  Examples batch = epoch_->next();
  if (batch.size() == 0 || (isFirst && linesReported_ == 0)) reportCounts();
  if (batch.size() > 0) return batch;

  if (const LineCounts counts = epoch_->counts(); state_.sentencesInEpoch == 0) {
    throwError(
        "there is nothing to train on: of {} lines, {} pass --max-length and {} have an empty side",
        counts.lines, counts.tooLong, counts.empty);
  }
  hasRunDry_ = !corpus_;
  if (hasRunDry_) {
    log_.info("The pipe has ended; with --no-restore-corpus, another run takes it from its start");
  } else {
    closeEpoch();
    state_.position = {.fingerprint = corpus_ ? corpus_->fingerprint : 0};
  }
  return {};
} catch (...) {
  closeEpoch();  // another call starts again from the position
  throw;
}

void Feed::takeBack(const Examples& batch) {
  state_.position.pairsOfPool -= batch.size();
  closeEpoch();
}

void Feed::closeEpoch() {
  epoch_.reset();
  hasStarted_ = false;
}

void Feed::reportCounts() {
  const LineCounts counts = hasStarted_ ? epoch_->counts() : LineCounts();
  if (counts.lines == 0 || std::exchange(linesReported_, counts.lines) == counts.lines) return;
  if (counts.tooLong > 0) {
    log_.info(fmt::format("{} of {} pairs had more than {} tokens, and were {}",
                          fmt::group_digits(counts.tooLong), fmt::group_digits(counts.lines),
                          system_.limit.tokens, system_.limit.crops ? "cropped" : "left out"));
  }
  if (counts.empty > 0) {
    log_.info(fmt::format("{} of {} pairs had an empty side, and were left out",
                          fmt::group_digits(counts.empty), fmt::group_digits(counts.lines)));
  }
}

double Feed::fractionOfEpoch() const {
  return corpus_ && hasStarted_ ? epoch_->linesDone() / static_cast<double>(corpus_->lines) : 0;
}

}  // namespace weft::nmt
