#include "train/training_state.h"

#include <algorithm>
#include <type_traits>

#include "options/yaml.h"

namespace weft::nmt {
namespace {

// The numbers that are both read and written.
template <class State, class Visit>
void forEachNumber(State& s, Visit visit) {
  visit("epochs", s.progress.epoch);
  visit("batches", s.progress.updates);
  visit("batches-epoch", s.batchesInEpoch);
  visit("samples", s.sentencesInEpoch);
  visit("labels-total", s.progress.labels);
  visit("prev-labels-total", s.previous.labels);
  visit("prev-batches", s.previous.updates);
  visit("prev-epochs", s.previous.epoch);
  visit("stalled", s.progress.stalled);
  visit("stalled-max", s.progress.mostStalled);
  visit("eta-factor", s.schedule.factor);
  visit("cost-sum", s.shown.cost);
  visit("cost-count", s.countShown);
  visit("disp-updates", s.updatesShown);
  visit("disp-samples", s.shown.sentences);
  visit("disp-words", s.shown.labels);
  visit("gradient-norm-avg", s.gradientNorm.mean);
  visit("gradient-norm-var", s.gradientNorm.variance);
  visit("log-gradient-norm-avg", s.logGradientNorm.mean);
  visit("log-gradient-norm-var", s.logGradientNorm.variance);
  visit("weft-loss-scale", s.lossScale.factor);
  visit("weft-loss-scale-age", s.lossScale.sinceChange);
  visit("weft-seed", s.seed);
  visit("weft-divergent", s.divergent);
  visit("weft-validated-at", s.validatedAt);
  visit("weft-best-at", s.bestAt);
  visit("weft-yardstick", s.validationKey);
  visit("weft-model", s.modelChecksum);
  visit("weft-most-words", s.mostWords);
  visit("weft-corpus", s.position.fingerprint);
  visit("weft-lines", s.position.beforePool.lines);
  visit("weft-lines-too-long", s.position.beforePool.tooLong);
  visit("weft-lines-empty", s.position.beforePool.empty);
  visit("weft-pool-done", s.position.pairsOfPool);
  visit("weft-pool-batches", s.position.pooledBy.pool);
  visit("weft-pool-sentences", s.position.pooledBy.sentences);
  visit("weft-pool-source-words", s.position.pooledBy.sourceWords);
  visit("weft-pool-max-words", s.position.pooledBy.maxWords);
  visit("weft-pool-length-cost", s.position.pooledBy.lengthCost);
}

}  // namespace

void RunningMoments::add(double value, uint64_t earlierValues) {
  constexpr uint64_t kWindow = 100;
  const double weight = 2 / static_cast<double>(std::min(kWindow, earlierValues + 1) + 1);
  const double step = value - mean;
  mean += weight * step;
  variance = (1 - weight) * (variance + weight * step * step);
}

void TrainingState::read(const std::string& yaml, const std::string& origin) {
  const YAML::Node root = parseMapping(yaml, origin);
  for (const char* key : {"epochs", "batches", "labels-total"}) {
    if (!root.IsMap() || !root[key]) throwError("{}: the key '{}' is missing", origin, key);
  }
  forEachEntry(root, origin, [&](const std::string& key, const YAML::Node& node) {
    forEachNumber(*this, [&](const char* name, auto& number) {
      if (key == name) number = node.as<std::remove_reference_t<decltype(number)>>();
    });
    if (key == "epochs" && progress.epoch == 0) throwError("epochs count from 1");
    if (key == "warmup-start") schedule.warmupOrigin = optim::Period::parse(node.Scalar()).count;
    if (key == "validator") firstMetric = node.Scalar();
    if (key != "validators") return;
    for (const auto& metric : node) {
      metrics[metric.first.as<std::string>()] = {metric.second["last-best"].as<double>(),
                                                 metric.second["stalled"].as<uint64_t>(),
                                                 metric.second["weft-first"].as<double>(NAN),
                                                 metric.second["weft-of-best"].as<double>(NAN)};
    }
  });
  if (!root["weft-pool-done"]) position.pairsOfPool = sentencesInEpoch;
}

std::string TrainingState::toYaml() const {
  YAML::Node root;
  forEachNumber(*this, [&](const char* name, const auto& number) { root[name] = number; });
  const bool byLabels = schedule.warmup.unit == optim::Period::Unit::labels;
  root["warmup-start"] = std::to_string(schedule.warmupOrigin) + (byLabels ? "t" : "u");
  root["validator"] = firstMetric;
  root["validators"] = YAML::Node(YAML::NodeType::Null);
  for (const auto& [name, history] : metrics) {
    root["validators"][name]["last-best"] = history.best;
    root["validators"][name]["stalled"] = history.stalled;
    root["validators"][name]["weft-first"] = history.first;
    root["validators"][name]["weft-of-best"] = history.ofBestModel;
  }
  // Marian needs these to resume.
  root["eta"] = schedule.rateAt(progress);
  root["reset"] = false;
  for (const char* key : {"loss-avg-slow", "loss-avg-fast", "loss-var-slow"}) root[key] = 0;
  for (const char* key : {"seed-batch", "seed-corpus"}) root[key] = "";
  return YAML::Dump(root) + '\n';
}

}  // namespace weft::nmt
