#include "train/display.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace weft::nmt {

double Display::cost(const TrainingState& state) const {
  const double perWord = state.shown.cost / state.countShown;
  if (options_.costType == "perplexity") return std::exp(perWord);
  if (options_.costType == "ce-sum" && !options_.showsLabels)
    return state.shown.cost / static_cast<double>(state.updatesShown);
  return options_.costType == "ce-sum" || options_.costType == "ce-mean-words"
             ? perWord
             : state.shown.as(options_.costType);
}

void Display::add(const Update& update, double count, TrainingState& state, Log& log) {
  const size_t labels = update.batch.target.words().size();
  state.shown.cost += update.cost;
  state.shown.labels += labels;
  state.shown.sentences += update.batch.size();
  state.countShown += count;
  ++state.updatesShown;
  labelsTimed_ += labels;
  const double norm = update.gradientNorm / static_cast<double>(labels);
  state.gradientNorm.add(norm, state.previous.updates);
  if (norm > 0) state.logGradientNorm.add(std::log(norm), state.previous.updates);
  constexpr double kRetained = 0.9;
  recentCost_ = kRetained * recentCost_ + update.cost;
  recentCount_ = kRetained * recentCount_ + count;
  lastLabels_ = labels;
  lastSentences_ = state.sentencesInEpoch;

  if (!isDue(state)) return;
  show(state, log);
  state.shown = {};
  state.countShown = 0;
  state.updatesShown = 0;
  labelsTimed_ = 0;
  startClock();
}

bool Display::isDue(const TrainingState& state) const {
  constexpr uint64_t kEarlyUpdates[] = {1, 2, 5, 10, 20, 50, 100, 200, 500};
  const uint64_t updates = state.progress.updates;
  return updates <= options_.firstUpdates ||
         options_.frequency.dueBetween(state.previous, state.progress) ||
         (options_.showsStart && std::ranges::count(kEarlyUpdates, updates) > 0);
}

// The sums stay, so that a run which goes on from here logs what an unbroken one would.
void Display::finish(TrainingState& state, Log& log) const {
  if (labelsTimed_ > 0 && (options_.showsStart || state.updatesShown == state.progress.updates))
    show(state, log);
}

std::string Display::label(const optim::Progress& progress) const {
  const std::string place = fmt::format("Ep. {} : Up. {}", progress.epoch, progress.updates);
  return recentCount_ > 0 ? fmt::format("{}  loss {:.2f}", place, recentCost_ / recentCount_)
                          : place;
}

void Display::show(TrainingState& state, Log& log) const {
  const optim::Progress& progress = state.progress;
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - since_;
  const double speed = static_cast<double>(labelsTimed_) / taken.count();
  const double rate = state.schedule.rateAt(progress);
  std::string line = fmt::format("Ep. {} : Up. {} : Sen. {} : Cost {:.8f}", state.previous.epoch,
                                 progress.updates, fmt::group_digits(lastSentences_), cost(state));
  if (options_.costType == "ce-sum" && options_.showsLabels) {
    line += fmt::format(" * {} @ {} after {}",
                        fmt::group_digits(static_cast<uint64_t>(state.countShown)),
                        fmt::group_digits(lastLabels_), fmt::group_digits(progress.labels));
  }
  line += fmt::format(" : Time {:.2f}s : {:.2f} words/s : gNorm {:.4f}", taken.count(), speed,
                      state.gradientNorm.mean);
  if (options_.showsRate) line += fmt::format(" : L.r. {:.4e}", rate);
  log.info(line);
  for (const auto& [name, value] : {std::pair("Training cost", cost(state)),
                                    {"Gradient norm", state.gradientNorm.mean},
                                    {"Learning rate", rate},
                                    {"Words a second", speed}})
    state.curves.add(name, progress.updates, value);
}

}  // namespace weft::nmt
