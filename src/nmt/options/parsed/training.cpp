#include "options/parsed/training.h"

#include <algorithm>
#include <map>

#include "options/parsed/fine_tuning.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

using optim::Period;

Period stepwise(const std::string& name, const std::string& value) {
  const Period period = Period::parse(value);
  if (period.unit == Period::Unit::epochs && period.count > 0) {
    throwError("option '{}' counts updates (u) or target labels (t), not epochs", name);
  }
  return period;
}

optim::OptimizerOptions optimizerOptions(const Options& options) {
  // Marian has these in single precision.
  optim::OptimizerOptions result{.beta1 = 0.9f,
                                 .beta2 = 0.999f,
                                 .clipNorm = options.get<float>("clip-norm"),
                                 .smoothing = options.get<float>("exponential-smoothing")};
  const auto name = options.get<std::string>("optimizer");
  std::vector<double*> slots = {&result.beta1, &result.beta2, &result.epsilon, &result.weightDecay};
  if (name == "adagrad") {
    result.algorithm = optim::Algorithm::adagrad;
    slots = {&result.epsilon};
  } else if (name == "sgd") {
    result.algorithm = optim::Algorithm::sgd;
    return result;
  }
  const auto values = options.getList<float>("optimizer-params");
  if (values.size() > slots.size()) {
    throwError("option 'optimizer-params' has {} values, but {} takes {}", values.size(), name,
               slots.size());
  }
  for (size_t i = 0; i < values.size(); ++i) *slots[i] = values[i];
  return result;
}

optim::LossScale lossScaleOf(const Options& options) {
  const auto values = options.getList<float>("cost-scaling");
  if (values.size() > 4 || (values.size() > 2 && values[2] < 1))
    throwError(
        "option 'cost-scaling' takes FACTOR [UPDATES [STEP [LEAST]]], with a STEP of at least 1");
  optim::LossScale scale;
  if (!values.empty()) scale.factor = values[0];
  if (values.size() > 1) scale.growEvery = static_cast<uint64_t>(std::min(values[1], 1e18f));
  if (values.size() > 2) scale.step = values[2];
  if (values.size() > 3) scale.least = values[3];
  return scale;
}

optim::Schedule scheduleOf(const Options& options) {
  using Strategy = optim::Schedule::Strategy;
  const std::map<std::string, Strategy> strategies = {{"epoch", Strategy::epoch},
                                                      {"epoch+batches", Strategy::epochOrUpdates},
                                                      {"epoch+stalled", Strategy::epochOrStalls},
                                                      {"batches", Strategy::updates},
                                                      {"stalled", Strategy::stalls}};
  const auto strategy = options.get<std::string>("lr-decay-strategy");
  optim::Schedule schedule{.rate = options.get<float>("learn-rate"),
                           .warmup = stepwise("lr-warmup", options.get<std::string>("lr-warmup")),
                           .warmupStartRate = options.get<float>("lr-warmup-start-rate"),
                           .decay = options.get<float>("lr-decay"),
                           .strategy = strategies.at(strategy),
                           .decayEvery = options.get<size_t>("lr-decay-freq"),
                           .decayRepeatsWarmup = options.get<bool>("lr-decay-repeat-warmup")};

  if (const auto root = options.getList<std::string>("lr-decay-inv-sqrt"); !root.empty()) {
    schedule.inverseSqrt = stepwise("lr-decay-inv-sqrt", root.front());
    schedule.inverseSqrtStart = stepwise("lr-decay-inv-sqrt", root.back());
    if (root.size() > 2 || schedule.inverseSqrt.unit != schedule.inverseSqrtStart.unit) {
      throwError("option 'lr-decay-inv-sqrt' takes one period, or two of the same unit");
    }
  }
  if (schedule.decay > 0) {
    const auto start = options.getList<size_t>("lr-decay-start");
    if (start.size() < splitAt(strategy, '+').size() || start.size() > 2) {
      throwError("option 'lr-decay-start' needs one number for each part of '{}'", strategy);
    }
    schedule.decayStart = start.front();
    schedule.decayAlsoFrom = start.back();
  }
  return schedule;
}

std::vector<Period> periodsOf(const Options& options, const std::string& name) try {
  const std::string list = replaced(options.get<std::string>(name), ",", " ");
  std::vector<Period> periods;
  for (const std::string_view period : splitAt(list, ' ')) periods.push_back(Period::parse(period));
  return periods;
} catch (const Error& error) {
  throwError("option '{}': {}", name, error.what());
}

std::vector<Period> limitsOf(const Options& options) {
  std::vector<Period> limits = periodsOf(options, "after");
  limits.push_back({options.get<size_t>("after-epochs"), Period::Unit::epochs});
  limits.push_back({options.get<size_t>("after-batches"), Period::Unit::updates});
  std::erase_if(limits, [](const Period& limit) { return limit.count == 0; });
  return limits;
}

}  // namespace

Frequency::Frequency(const Options& options, const std::string& name)
    : periods_{stepwise(name, options.get<std::string>(name))} {}

bool Frequency::dueBetween(const optim::Progress& before, const optim::Progress& after) const {
  return std::ranges::any_of(periods_, [&](const Period& period) {
    const auto [count, unit] = period;
    return count > 0 && before.done(unit) / count != after.done(unit) / count;
  });
}

UpdateOptions::UpdateOptions(const Options& options)
    : labelSmoothing(options.get<float>("label-smoothing")),
      alignmentWeight(options.get<float>("guided-alignment-weight")),
      delay(options.get<float>("optimizer-delay")),
      partBytes(options.get<bool>("mini-batch-fit") ? 0 : options.get<size_t>("workspace") << 20),
      adapts(LoraOptions(options).isOn()),
      normalizesGradient(options.get<bool>("normalize-gradient")),
      checkpointsGradients(options.get<bool>("gradient-checkpointing")) {
  const auto kind = options.get<std::string>("multi-loss-type");
  if (kind != "sum") multiLoss = kind == "scaled" ? MultiLoss::scaled : MultiLoss::mean;
}

QuantizationOptions::QuantizationOptions(const Options& options)
    : bits(options.get<int>("quantize-bits")),
      scaleSteps(options.get<size_t>("quantize-optimization-steps")),
      isLogarithmic(options.get<bool>("quantize-log-based")),
      hasBiases(options.get<bool>("quantize-biases")) {
  if (bits == 1) throwError("option 'quantize-bits' needs at least 2, since one bit is the sign");
  if (isOn() && LoraOptions(options).isOn())
    throwError("option 'quantize-bits' rounds a whole model, which 'lora-rank' leaves frozen");
}

DisplayOptions::DisplayOptions(const Options& options)
    : frequency(options, "disp-freq"),
      firstUpdates(options.get<size_t>("disp-first")),
      showsStart(!options.has("disp-freq")),
      costType(options.get<std::string>("cost-type")),
      showsLabels(options.get<bool>("disp-label-counts")),
      showsRate(options.get<bool>("lr-report")) {}

ValidationOptions::ValidationOptions(const Options& options)
    : corpus(options, "valid-sets"),
      share(corpus.files.empty() ? options.get<float>("valid-share") : 0),
      frequency(periodsOf(options, "valid-freq")),
      sentences(options.get<size_t>("valid-mini-batch")),
      maxLength(options.get<size_t>("valid-max-length")),
      patience(options.get<size_t>("early-stopping")),
      keepsBest(options.get<bool>("keep-best")),
      savesBestOnly(options.get<bool>("save-best-only")),
      splitsSentences(savesBestOnly && options.get<bool>("split-sentences")),
      output(options.get<std::string>("valid-translation-output")),
      script(options.get<std::string>("valid-script-path")),
      scriptArguments(options.getList<std::string>("valid-script-args")) {
  if (const auto which = options.get<std::string>("early-stopping-on"); which != "first")
    stalledOn = which == "all" ? StalledOn::all : StalledOn::any;
  if (corpus.files.empty() && share == 0) return;
  for (const std::string& metric : options.getList<std::string>("valid-metrics")) {
    if (!metric.empty() && std::ranges::count(metrics, metric) == 0) metrics.push_back(metric);
  }
  // Without a script, that metric only writes the translations.
  if (!metrics.empty() && metrics[0] == "translation" && script.empty()) savesBestOnly = false;
}

CheckpointOptions::CheckpointOptions(const Options& options)
    : model(trainedModelOf(options)),
      isAdapter(LoraOptions(options).isOn()),
      frequency(options, "save-freq"),
      keepsNumbered(!options.get<bool>("overwrite")),
      reloads(!options.get<bool>("no-reload")),
      reloadsOptimizer(!options.get<bool>("no-optimizer-reload")),
      restoresCorpus(!options.get<bool>("no-restore-corpus")),
      resetsStalled(options.get<bool>("valid-reset-stalled")) {}

TrainingOptions::TrainingOptions(const Options& options, size_t texts)
    : devices(options),
      log(options),
      seed(options.get<size_t>("seed")),
      pretrained(options.get<std::string>("pretrained-model")),
      lora(options),
      vocabularies(options, texts),
      newVocabularies{.maxLines = options.get<size_t>("sentencepiece-max-lines"),
                      .sentencePieceFlags = options.get<std::string>("sentencepiece-options")},
      data(options),
      updates(options),
      quantization(options),
      optimizer(optimizerOptions(options)),
      fixesSourceTable(options.get<bool>("embedding-fix-src")),
      fixesTargetTable(options.get<bool>("embedding-fix-trg")),
      schedule(scheduleOf(options)),
      choosesRate(isFineTuning(options) && !options.has("learn-rate")),
      choosesDropout(isFineTuning(options) && !lora.isOn() && !options.has("transformer-dropout")),
      decayResetsOptimizer(options.get<bool>("lr-decay-reset-optimizer")),
      lossScale(lossScaleOf(options)),
      limits(limitsOf(options)),
      display(options),
      validation(options),
      checkpoints(options),
      unconfirmed(options.unconfirmed()) {
  updates.scalesLoss = devices.arithmetic == "float16";
  optimizer.omitsFrozen = lora.isOn();
  if (lora.isOn() && pretrained.empty())
    throwError("option 'lora-rank' needs a 'pretrained-model' to adapt");
}

}  // namespace weft::nmt
