#include "weft/nmt/trainer.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <random>

#include "data/batching.h"
#include "train/checkpoint.h"
#include "train/display.h"
#include "train/preparation.h"
#include "train/validator.h"
#include "weft/operators.h"

namespace weft::nmt {
namespace {

using Event = optim::Schedule::Event;

// Unrelated seeds for the parameters (stream 0) and for each epoch's order.
uint64_t seedOf(uint64_t seed, uint64_t stream) {
  std::seed_seq sequence{seed, seed >> 32, stream};
  return std::mt19937_64(sequence)();
}

TrainingState initialState(const Options& options) {
  TrainingState state{.schedule = scheduleOf(options),
                      .lossScale = lossScaleOf(options),
                      .seed = options.get<size_t>("seed")};
  if (state.seed == 0) state.seed = std::chrono::system_clock::now().time_since_epoch().count();
  return state;
}

}  // namespace

struct Trainer::State {
  // Members are made in this order, the quick checks before the long work.
  TrainingState state;
  std::vector<optim::Period> limits;
  Frequency validating;
  Frequency saving;
  Display display;
  Log log;
  System system;
  optim::Optimizer optimizer;
  Validator validator;
  SentencePairs corpus;
  std::vector<std::vector<size_t>> batches;
  bool validated = true;

  explicit State(const Options& options)
      : state(initialState(options)),
        limits(limitsOf(options)),
        validating(options, "valid-freq"),
        saving(options, "save-freq"),
        display(options),
        log(options),
        system(prepareSystem(options, seedOf(state.seed, 0), log)),
        optimizer(system.graph, optimizerOptions(options)),
        validator(system) {
    if (resumes(options)) {
      state.randomState = seedOf(state.seed, 0);  // for a checkpoint of Marian's, which has none
      resume(options, optimizer, state);
      system.graph->getBackend()->getRandomGenerator()->setState(state.randomState);
    }
    readTrainingCorpus();
    planEpoch();
    if (resumes(options)) log.info(fmt::format("Resuming after update {}", state.progress.updates));
    log.info("Training started");
    display.startClock();
    log.startProgress();
  }

  void readTrainingCorpus() {
    const Options& options = system.options;
    const std::vector<std::string> files = filePair(options, "train-sets");
    const CorpusOptions lengths{options.get<size_t>("max-length"),
                                options.get<bool>("max-length-crop")};
    size_t tooLong = 0;
    corpus = readCorpus(files[0], files[1], system.source, system.target, lengths, &tooLong);
    if (corpus.size() == 0) {
      throwError("there is nothing to train on: no pair in {} and {} is within --max-length {}",
                 files[0], files[1], lengths.maxLength);
    }
    log.recordOptions(options);
    log.info(fmt::format("Training on {} pairs; {} of more than {} tokens were {}",
                         fmt::group_digits(corpus.size()), fmt::group_digits(tooLong),
                         lengths.maxLength, lengths.crop ? "cropped" : "left out"));
  }

  void planEpoch() {
    batches =
        planBatches(corpus, batchOptions(system.options), seedOf(state.seed, state.progress.epoch));
  }

  bool finished() const {
    return validator.stopsEarly(state) ||
           std::ranges::any_of(limits, [&](const optim::Period& limit) {
             return state.progress.done(limit.unit) >= limit.count;
           });
  }

  void observe(Event event) {
    if (!state.schedule.observe(event, state.progress)) return;
    log.info(fmt::format("Decaying learning rate to {:g}", state.schedule.rateAt(state.progress)));
    if (system.options.get<bool>("lr-decay-reset-optimizer")) optimizer.reset();
  }

  void nextEpoch() {
    log.info(fmt::format("Seen {} samples", fmt::group_digits(state.sentencesInEpoch)));
    ++state.progress.epoch;
    state.batchesInEpoch = state.sentencesInEpoch = 0;
    if (!finished()) log.info(fmt::format("Starting epoch {}", state.progress.epoch));
    observe(Event::epochStarted);
    planEpoch();
  }

  void observeGradient(bool isFinite, bool scalesLoss) {
    constexpr uint64_t kMostSkipped = 10;
    const bool isExpected = scalesLoss ? state.lossScale.observe(isFinite) : isFinite;
    state.divergent = isExpected ? 0 : state.divergent + 1;
    if (isFinite) return;
    const uint64_t number = state.progress.updates + 1;
    if (state.divergent >= kMostSkipped) {
      throwError(
          "training diverged: the gradients of updates {} to {} are not finite; try a lower "
          "--learn-rate or a longer --lr-warmup",
          number - kMostSkipped + 1, number);
    }
    log.info(fmt::format(
        "Skipping update {}, whose gradient is not finite{}", number,
        scalesLoss ? fmt::format("; the loss is now scaled by {:g}", state.lossScale.factor) : ""));
  }

  Update train() {
    const Options& options = system.options;
    const Ptr<ExpressionGraph>& graph = system.graph;
    Update update{.batch = corpus.select(batches[state.batchesInEpoch]),
                  .rate = state.schedule.rateAt(state.progress)};
    graph->clear();
    const Expr costs =
        system.model->costs(graph, update.batch, options.get<float>("label-smoothing"));
    const bool scalesLoss = productType(options) == "float16";
    const float factor = scalesLoss ? state.lossScale.factor : 1;
    graph->backward(scalesLoss ? costs * factor : costs);

    const size_t labels = update.batch.target.words().size();
    const auto divisor = static_cast<float>(options.get<bool>("normalize-gradient") ? labels : 1);
    update.gradientNorm = optimizer.update(update.rate, 1 / (divisor * factor)) / factor;
    // Only now, so that a GPU gets the whole step before it is waited for.
    std::vector<float> values;
    costs->val()->get(values);
    update.cost = std::accumulate(values.begin(), values.end(), 0.0);
    observeGradient(std::isfinite(update.gradientNorm), scalesLoss);
    state.previous = state.progress;
    ++state.progress.updates;
    state.progress.labels += labels;
    ++state.batchesInEpoch;
    state.sentencesInEpoch += update.batch.size();
    validated = false;
    return update;
  }

  void validate() {
    if (validated || !validator.enabled()) return;
    const uint64_t stalled = state.progress.stalled;
    validator.validate(optimizer.smoothedParameters(), state, log);
    validated = true;
    if (state.progress.stalled > stalled) observe(Event::validationStalled);
  }

  void save(bool numbered) {
    state.randomState = system.graph->getBackend()->getRandomGenerator()->getState();
    saveCheckpoint(system, optimizer, state, numbered, log);
  }

  // Of the way to the nearest limit, or without one of the epoch.
  double fractionDone() const {
    const double ofEpoch =
        static_cast<double>(state.batchesInEpoch) / static_cast<double>(batches.size());
    double fraction = limits.empty() ? ofEpoch : 0;
    for (const auto& [count, unit] : limits) {
      const double part = unit == optim::Period::Unit::epochs ? ofEpoch : 0;
      fraction = std::max(fraction, (static_cast<double>(state.progress.done(unit)) + part) /
                                        static_cast<double>(count));
    }
    return fraction;
  }
};

Trainer::Trainer(const Options& options) {
  checkForTraining(options);
  state_ = std::make_unique<State>(options);
}

Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

std::optional<Update> Trainer::step() {
  State& s = *state_;
  TrainingState& state = s.state;
  if (!s.finished() && state.batchesInEpoch >= s.batches.size()) s.nextEpoch();
  if (s.finished()) return std::nullopt;

  Update update = s.train();
  s.observe(Event::updateDone);
  if (std::isfinite(update.gradientNorm)) s.display.add(update, state, s.log);
  if (s.validating.dueBetween(state.previous, state.progress)) s.validate();
  if (s.saving.dueBetween(state.previous, state.progress) && state.divergent == 0) {
    s.save(!s.system.options.get<bool>("overwrite"));
  }
  s.log.progress(fmt::format("Ep. {} : Up. {}", state.progress.epoch, state.progress.updates),
                 s.fractionDone(), update.batch.target.words().size());
  return update;
}

void Trainer::save() { state_->save(false); }

void Trainer::run() {
  while (step()) {
  }
  state_->log.info("Training finished");
  state_->validate();
  save();
}

const optim::Progress& Trainer::progress() const { return state_->state.progress; }
Ptr<ExpressionGraph> Trainer::graph() const { return state_->system.graph; }

}  // namespace weft::nmt
