#include "train/display.h"

#include <fmt/format.h>

#include <cmath>

namespace weft::nmt {

Display::Display(const Options& options)
    : frequency_(options, "disp-freq"),
      firstUpdates_(options.get<size_t>("disp-first")),
      costType_(options.get<std::string>("cost-type")),
      labelCounts_(options.get<bool>("disp-label-counts")),
      rate_(options.get<bool>("lr-report")) {}

std::string Display::cost(const TrainingState& state) const {
  const CostTotal& shown = state.shown;
  if (costType_ != "ce-sum") return fmt::format("{:.8f}", shown.as(costType_));
  if (!labelCounts_)
    return fmt::format("{:.8f}", shown.cost / static_cast<double>(state.updatesShown));
  return fmt::format("{:.8f} * {} @ {} after {}", shown.as("ce-mean-words"),
                     fmt::group_digits(shown.labels),
                     fmt::group_digits(state.progress.labels - state.previous.labels),
                     fmt::group_digits(state.progress.labels));
}

void Display::add(const Update& update, TrainingState& state, Log& log) {
  const size_t labels = update.batch.target.words().size();
  state.shown.cost += update.cost;
  state.shown.labels += labels;
  state.shown.sentences += update.batch.size();
  ++state.updatesShown;
  labelsTimed_ += labels;
  const double norm = update.gradientNorm / static_cast<double>(labels);
  state.gradientNorm.add(norm, state.previous.updates);
  if (norm > 0) state.logGradientNorm.add(std::log(norm), state.previous.updates);

  const optim::Progress& progress = state.progress;
  if (progress.updates > firstUpdates_ && !frequency_.dueBetween(state.previous, progress)) return;
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - since_;
  std::string line = fmt::format(
      "Ep. {} : Up. {} : Sen. {} : Cost {} : Time {:.2f}s : {:.2f} words/s : gNorm {:.4f}",
      progress.epoch, progress.updates, fmt::group_digits(state.sentencesInEpoch), cost(state),
      taken.count(), static_cast<double>(labelsTimed_) / taken.count(), state.gradientNorm.mean);
  if (rate_) line += fmt::format(" : L.r. {:.4e}", state.schedule.rateAt(progress));
  log.info(line);

  state.shown = {};
  state.updatesShown = 0;
  labelsTimed_ = 0;
  startClock();
}

}  // namespace weft::nmt
