#include "train/validator.h"

#include <fmt/format.h>

#include <algorithm>

#include "data/batching.h"
#include "train/checkpoint.h"

namespace weft::nmt {

Validator::Validator(const System& system)
    : system_(system),
      stalledOn_(system.options.get<std::string>("early-stopping-on")),
      patience_(system.options.get<size_t>("early-stopping")) {
  const Options& options = system.options;
  for (const std::string& metric : options.getList<std::string>("valid-metrics")) {
    if (!metric.empty() && std::ranges::count(metrics_, metric) == 0) metrics_.push_back(metric);
  }
  if (metrics_.empty() || options.getList<std::string>("valid-sets").empty()) return;

  const std::vector<std::string> files = filePair(options, "valid-sets");
  corpus_ = readCorpus(files[0], files[1], system.source, system.target,
                       {.maxLength = options.get<size_t>("valid-max-length"), .crop = true});
  if (corpus_.size() == 0) throwError("there is nothing to validate on: {} is empty", files[0]);
  graph_ = createGraph(options, true);
  graph_->reuseWorkspace(system.graph);
}

void Validator::validate(const std::vector<io::Item>& parameters, TrainingState& state, Log& log) {
  const Options& options = system_.options;
  graph_->clear();
  graph_->load(parameters);
  const BatchOptions batches{.sentences = options.get<size_t>("valid-mini-batch"),
                             .maxWords = kInferenceWords};
  const CostTotal total = crossEntropy(*system_.model, graph_, corpus_, batches);

  optim::Progress& progress = state.progress;
  for (const std::string& metric : metrics_) {
    const double value = total.as(metric);
    MetricHistory& history = state.metrics[metric];
    const bool isBest = value < history.best;
    history = isBest ? MetricHistory{value, 0} : MetricHistory{history.best, history.stalled + 1};
    const std::string verdict =
        isBest ? "new best"
               : fmt::format("stalled {} times (last best: {:g})", history.stalled, history.best);
    log.validation(fmt::format("Ep. {} : Up. {} : {} : {:g} : {}", progress.epoch, progress.updates,
                               metric, value, verdict));
    if (isBest && options.get<bool>("keep-best")) saveBest(system_, parameters, metric, log);
  }
  state.firstMetric = metrics_.front();
  progress.stalled = stalled(state);
  progress.mostStalled = std::max(progress.mostStalled, progress.stalled);
}

uint64_t Validator::stalled(const TrainingState& state) const {
  std::vector<uint64_t> counts;
  for (const std::string& metric : metrics_) {
    const auto history = state.metrics.find(metric);
    counts.push_back(history == state.metrics.end() ? 0 : history->second.stalled);
  }
  if (stalledOn_ == "first") return counts.front();
  return stalledOn_ == "all" ? std::ranges::min(counts) : std::ranges::max(counts);
}

bool Validator::stopsEarly(const TrainingState& state) const {
  return enabled() && patience_ > 0 && stalled(state) >= patience_;
}

}  // namespace weft::nmt
