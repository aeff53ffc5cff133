#include "train/validator.h"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "train/batch_size.h"
#include "train/leader.h"

namespace weft::nmt {

Validator::Validator(const System& system, const TrainingOptions& options, const HeldOut& heldOut,
                     const ProtectedFiles& inputs, Team& team, Quantizer& quantizer,
                     const std::function<void()>& checkStop)
    : system_(system), team_(team), quantizer_(quantizer), options_(options.validation) {
  if (options_.metrics.empty()) return;
  pairs_ = byLeader(team, [&] {
    set_ = std::make_unique<ValidationSet>(system, options, heldOut, inputs, checkStop);
    return set_->size();
  });
  if (enabled()) fingerprint_ = byLeader(team, [&] { return set_->fingerprint(); });
}

// It works on the training graph, in the memory that the gradients and the workspace give up.
std::vector<double> Validator::measure(optim::Optimizer& optimizer, const TrainingState& state) {
  const Ptr<ExpressionGraph>& graph = system_.graph;
  const auto turn = [&](bool toInference) {
    renewWorkspace(graph);
    graph->params()->freeBackward();
    optimizer.swapSmoothed();
    graph->setInference(toInference);
  };
  turn(true);
  try {
    const auto values = byLeader(team_, [&] {
      std::vector<double> own;
      quantizer_.whileRounded([&] { own = set_->measure(state); });
      return own;
    });
    turn(false);
    return values;
  } catch (...) {
    turn(false);
    throw;
  }
}

std::vector<std::string> Validator::validate(optim::Optimizer& optimizer, TrainingState& state,
                                             Log& log) {
  const std::vector<double> values = measure(optimizer, state);
  optim::Progress& progress = state.progress;
  std::vector<std::string> bestBy;
  for (size_t i = 0; i < values.size(); ++i) {
    const std::string& metric = options_.metrics[i];
    const double sign = scoresTranslations(metric) ? -1 : 1;
    MetricHistory& history =
        state.metrics.try_emplace(metric, MetricHistory{.best = sign * FLT_MAX, .first = values[i]})
            .first->second;
    const bool isBest = sign * values[i] < sign * history.best;
    history.stalled = isBest ? 0 : history.stalled + 1;
    if (isBest) history.best = values[i];
    if (isBest && i == 0) state.bestAt = progress.updates;
    if (state.bestAt == progress.updates) history.ofBestModel = values[i];
    const std::string verdict =
        isBest ? "new best"
               : fmt::format("stalled {} times (last best: {:g})", history.stalled, history.best);
    // At the end of an epoch, `progress` is in the next epoch already.
    log.validation(fmt::format("Ep. {} : Up. {} : {} : {:g} : {}", state.previous.epoch,
                               progress.updates, metric, values[i], verdict));
    state.curves.add("Validation " + metric, progress.updates, values[i]);
    if (isBest) bestBy.push_back(metric);
  }
  state.validatedAt = progress.updates;
  state.firstMetric = options_.metrics.front();
  progress.stalled = stalled(state);
  progress.mostStalled = std::max(progress.mostStalled, progress.stalled);
  return bestBy;
}

uint64_t Validator::stalled(const TrainingState& state) const {
  std::vector<uint64_t> counts;
  for (const std::string& metric : options_.metrics) {
    const auto history = state.metrics.find(metric);
    counts.push_back(history == state.metrics.end() ? 0 : history->second.stalled);
  }
  using enum ValidationOptions::StalledOn;
  if (options_.stalledOn == first) return counts.front();
  return options_.stalledOn == all ? std::ranges::min(counts) : std::ranges::max(counts);
}

bool Validator::stopsEarly(const TrainingState& state) const {
  return enabled() && options_.patience > 0 && stalled(state) >= options_.patience;
}

void Validator::reportGain(const TrainingState& state, const std::string& model, Log& log) const {
  if (validationKey() == 0 || lacksBaseline(state)) return;
  const std::string pairs = fmt::format("{} {} pairs", fmt::group_digits(pairs_),
                                        options_.share > 0 ? "held-out" : "validation");
  const std::string& first = options_.metrics.front();
  if (const MetricHistory& history = state.metrics.at(first); history.best == history.first) {
    return log.warn(fmt::format(
        "training has not improved on {} {:.4g} on the {}, so {} holds the weights that it "
        "started from; more pairs, more updates or a lower --learn-rate may help",
        first, history.first, pairs, model));
  }
  std::vector<std::string> changes;
  for (const std::string& metric : options_.metrics) {
    const auto own = state.metrics.find(metric);
    if (own == state.metrics.end() || std::isnan(own->second.ofBestModel)) continue;
    changes.push_back(
        fmt::format("{} {:.2f} -> {:.2f}", metric, own->second.first, own->second.ofBestModel));
  }
  log.info(
      fmt::format("Before and after training, on the {}: {}", pairs, fmt::join(changes, ", ")));
  log.info(fmt::format("{} holds the best model, that of update {}", model, state.bestAt));
}

}  // namespace weft::nmt
