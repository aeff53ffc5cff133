#include "weft/nmt/trainer.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "options/parsed/fine_tuning.h"
#include "system/settings.h"
#include "train/batch_size.h"
#include "train/checkpoint.h"
#include "train/display.h"
#include "train/feed.h"
#include "train/leader.h"
#include "train/lora.h"
#include "train/preparation.h"
#include "train/tuning_rate.h"
#include "train/update.h"
#include "train/validator.h"

namespace weft::nmt {
namespace {

using Event = optim::Schedule::Event;
using WallClock = std::chrono::steady_clock;

TrainingState initialState(const TrainingOptions& options, Team& team) {
  TrainingState state{.schedule = options.schedule, .lossScale = options.lossScale};
  state.seed = byLeader(team, [&]() -> uint64_t {
    return options.seed != 0 ? options.seed
                             : std::chrono::system_clock::now().time_since_epoch().count();
  });
  return state;
}

Ptr<Team> teamOn(const std::vector<DeviceId>& devices, Ptr<Team> team) {
  if (!team && devices.size() > 1) throwError("a Trainer has one GPU; train() starts one for each");
  if (team && std::ranges::count(devices, team->device()) == 0)
    throwError("the team works on {}, which the options do not name", team->device());
  return team ? std::move(team) : New<Team>(devices[0]);
}

optim::OptimizerOptions optimizerFor(const TrainingOptions& options, const Lexicon& lexicon,
                                     Ptr<Team> team) {
  optim::OptimizerOptions own = options.optimizer;
  own.team = std::move(team);
  if (options.fixesSourceTable)
    own.groups.push_back({.pattern = lexicon.source.name, .frozen = true});
  if (options.fixesTargetTable)
    own.groups.push_back({.pattern = lexicon.target.name, .frozen = true});
  return own;
}

}  // namespace

struct Trainer::State {
  // Members are made in this order, the quick checks before the long work.
  const TrainingOptions options;
  Ptr<Team> team;
  TrainingState state;
  Display display;
  ProtectedFiles inputs;
  /// Rank 0 alone has these two, and the feed.
  UPtr<ModelFolder> folder;
  std::optional<CorpusSummary> corpus;
  bool isResumed;
  Log log;
  System system;
  optim::Optimizer optimizer;
  Quantizer quantizer;
  Validator validator;
  UPtr<Feed> feed;

  std::vector<optim::Period> limits = options.limits;
  std::function<bool()> stop;
  bool isStopping = false;
  bool hasRunDry = false;
  bool hasUnsavedBest = false;
  /// The parameters may have changed, but the state does not say so yet.
  bool isHalfDone = false;
  WallClock::time_point pageWritten = WallClock::now();

  State(const Options& given, Ptr<Team> workers)
      : options(given, textCount(given)),
        team(teamOn(options.devices.all(), std::move(workers))),
        state(initialState(options, *team)),
        display(options.display),
        inputs(given),
        isResumed(claimModel(given)),
        log(options.log.ofRank(team->rank())),
        system(prepare(given)),
        optimizer(system.graph, optimizerFor(options, system.lexicon, team)),
        quantizer(*system.graph, options.quantization),
        validator(system, options, corpus ? corpus->heldOut : HeldOut(), inputs, *team, quantizer,
                  [this] { checkStop(); }) {
    if (options.choosesRate) chooseRate();
    if (isResumed)
      resume(system, options.checkpoints, validator.validationKey(), optimizer, state, log);
    state.validationKey = validator.validationKey();
    // A team's optimizer sets itself up in its first pass, and would average the rounded weights.
    if (options.quantization.isOn() && team->size() > 1) optimizer.smoothedParameters();
    log.recordOptions(handedOn(system.options, *system.framing));
    if (team->size() > 1) log.info(fmt::format("Training on {} workers", team->size()));
    byLeader(*team, [&] {
      feed = std::make_unique<Feed>(system, options, team->size(), corpus, state, log,
                                    [this] { checkStop(); });
    });
    if (options.validation.share > 0 && !validator.enabled()) doWithoutValidation();
    if (isResumed) log.info(fmt::format("Resuming after update {}", state.progress.updates));
    log.info("Training started");
    display.startClock();
    log.startProgress();
  }

  /// Returns whether it is resumed.
  bool claimModel(const Options& given) {
    return byLeader(*team, [&] {
      const std::string& model = options.checkpoints.model;
      options.lora.isOn() ? requireAdapterPath(model) : requireModelPath(model);
      folder = std::make_unique<ModelFolder>(model);
      checkTrainingOutputs(options.checkpoints, given, inputs);
      corpus = checkForTraining(options, given);
      return resumes(options.checkpoints);
    });
  }

  System prepare(const Options& given) {
    const std::string& model = options.checkpoints.model;
    if (isResumed && !resumes(options.checkpoints))
      throwError("rank {} cannot see {}; all need the same files", team->rank(), model);
    const std::vector<size_t>& gpus = options.devices.gpus;
    const size_t worker = std::ranges::find(gpus, team->device().no) - gpus.begin();
    std::optional<System> made;
    const auto make = [&] {
      const ReadWatch watch = inputs.watch();
      made = prepareSystem(options, given, state.seedFor(Purpose::parameters), worker,
                           team->rank() == 0, log);
      for (const std::string& warning : made->warnings) log.warn(warning);
      if (team->rank() == 0) checkTrainingOutputs(options.checkpoints, given, inputs);
    };
    byLeader(*team, make);
    if (team->rank() > 0) make();
    System own = std::move(made.value());
    own.graph->setCheckpointing(options.updates.checkpointsGradients);
    if (gpus.empty() && options.devices.threads == 0)
      own.graph->getBackend()->setThreads(team->threads());
    return own;
  }

  void chooseRate() {
    state.schedule.rate = fineTuningRateOf(system);
    system.options.set("learn-rate", fmt::to_string(state.schedule.rate));
    log.info(fmt::format("A learning rate of {} suits this model's weights", state.schedule.rate));
  }

  // Early stopping was to end the run. A pipe ends it by itself.
  void doWithoutValidation() {
    constexpr uint64_t kEpochs = 3;
    const bool isPipe = byLeader(*team, [&] { return !corpus; });
    const bool needsLimit = limits.empty() && !isPipe;
    if (needsLimit) limits.push_back({kEpochs, optim::Period::Unit::epochs});
    log.warn(fmt::format(
        "the corpus {}, so nothing will show whether the model gets better or worse{}; give "
        "--valid-sets for that",
        isPipe ? "is a pipe, of which no share can be held out"
               : "has too few pairs to hold out a share",
        needsLimit ? fmt::format(", and training ends after {} epochs", kEpochs) : ""));
  }

  void checkStop() const {
    if (stop && stop()) throw Interrupted();
  }

  bool finished() const {
    return hasRunDry || validator.stopsEarly(state) ||
           std::ranges::any_of(limits, [&](const optim::Period& limit) {
             return state.progress.done(limit.unit) >= limit.count;
           });
  }

  void observe(Event event) {
    if (!state.schedule.observe(event, state.progress)) return;
    log.info(fmt::format("Decaying learning rate to {:g}", state.schedule.rateAt(state.progress)));
    if (options.decayResetsOptimizer) optimizer.reset();
  }

  void nextEpoch() {
    ++state.progress.epoch;
    state.batchesInEpoch = state.sentencesInEpoch = 0;
    observe(Event::epochStarted);
    validateAndSaveIfDue(false);
    if (!finished()) log.info(fmt::format("Starting epoch {}", state.progress.epoch));
  }

  /// Empty once training has finished.
  Examples nextBatch() {
    while (!finished()) {
      if (Examples batch = byLeader(*team, [&] { return feed->next(); }); batch.size() > 0)
        return batch;
      hasRunDry = byLeader(*team, [&] { return feed->hasRunDry(); });
      log.info(fmt::format("Seen {} samples", fmt::group_digits(state.sentencesInEpoch)));
      if (!hasRunDry) nextEpoch();
    }
    return {};
  }

  void observeGradient(bool isFinite) {
    constexpr uint64_t kMostSkipped = 10;
    const bool isScaled = options.updates.scalesLoss;
    const bool isExpected = isScaled ? state.lossScale.observe(isFinite) : isFinite;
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
        isScaled ? fmt::format("; the loss is now scaled by {:g}", state.lossScale.factor) : ""));
  }

  Update train(Examples batch) {
    UpdateOutcome own;
    try {
      own =
          runUpdate(system, options.updates, *team, optimizer, quantizer, batch, state, isHalfDone);
    } catch (...) {
      if (feed) feed->takeBack(batch);
      throw;
    }
    std::vector<double> sums{own.cost, stop && stop() ? 1. : 0.};
    team->sum(sums);
    isStopping = sums[1] > 0;
    Update update{std::move(batch.pairs), sums[0], own.gradientNorm,
                  state.schedule.rateAt(state.progress)};
    observeGradient(std::isfinite(update.gradientNorm));
    state.previous = state.progress;
    ++state.progress.updates;
    state.progress.labels += update.batch.target.words().size();
    ++state.batchesInEpoch;
    state.sentencesInEpoch += update.batch.size();
    state.mostWords = std::max(state.mostWords, own.mostWords);
    isHalfDone = false;
    observe(Event::updateDone);
    if (std::isfinite(update.gradientNorm)) display.add(update, own.count, state, log);
    return update;
  }

  /// Returns the metrics whose best model is to be kept.
  std::vector<std::string> validate() {
    const bool isBaseline = validator.lacksBaseline(state);
    const bool isDone = state.validatedAt == state.progress.updates && !isBaseline;
    if (!validator.enabled() || isDone || state.divergent > 0) return {};
    if (isBaseline) log.info("Measuring the model before training");
    const uint64_t stalled = state.progress.stalled;
    const std::vector<std::string> bestBy = validator.validate(optimizer, state, log);
    if (isBaseline) display.startClock();
    if (state.progress.stalled > stalled) observe(Event::validationStalled);
    hasUnsavedBest = state.validationKey != 0 && state.bestAt == state.progress.updates;
    return options.validation.keepsBest ? bestBy : std::vector<std::string>();
  }

  // A best model goes with a checkpoint, or a resumed run could take a worse one for better.
  void validateAndSaveIfDue(bool isUpdateNew) {
    using namespace std::chrono_literals;
    const bool saves = isUpdateNew &&
                       options.checkpoints.frequency.dueBetween(state.previous, state.progress) &&
                       state.divergent == 0;
    ModelCopies copies{saves && options.checkpoints.keepsNumbered};
    if (options.validation.frequency.dueBetween(state.previous, state.progress) ||
        validator.lacksBaseline(state))
      copies.bestBy = validate();
    if (saves || hasUnsavedBest || !copies.bestBy.empty()) save(copies);
    if (folder && WallClock::now() - pageWritten > 1min) {
      refreshCurves(*folder, state, log);
      pageWritten = WallClock::now();
    }
  }

  // One gradient that is not finite may be the batch's fault, but two mean ruined parameters.
  void save(const ModelCopies& copies = {}) {
    if (state.divergent > 1)
      return log.warn("the last gradients are not finite, so the checkpoint stays as it is");
    saveCheckpoint(folder.get(), inputs, system, options, optimizer, quantizer, state, copies, log);
    hasUnsavedBest = false;
  }

  // The first error is the one to report.
  void saveAfterError() {
    try {
      renewWorkspace(system.graph);  // the error may be a lack of memory
      system.graph->params()->freeBackward();
      save();
    } catch (const std::exception& error) {
      log.warn(error.what());
    }
  }

  // Of the way to the nearest limit, or without one of the epoch.
  double fractionDone() const {
    const double ofEpoch = feed->fractionOfEpoch();
    double fraction = limits.empty() ? ofEpoch : 0;
    for (const auto& [count, unit] : limits) {
      const double part = unit == optim::Period::Unit::epochs ? ofEpoch : 0;
      fraction = std::max(fraction, (static_cast<double>(state.progress.done(unit)) + part) /
                                        static_cast<double>(count));
    }
    return fraction;
  }
};

Trainer::Trainer(const Options& options, Ptr<Team> team) {
  requireCommand(options, Command::train);
  state_ = std::make_unique<State>(withFineTuningDefaults(options), std::move(team));
}

Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

std::optional<Update> Trainer::step() {
  State& s = *state_;
  s.validateAndSaveIfDue(false);  // what an interrupted run left undone
  Examples batch = s.nextBatch();
  if (batch.size() == 0) return std::nullopt;
  Update update = s.train(std::move(batch));
  s.validateAndSaveIfDue(true);
  if (s.feed) {
    s.log.progress(s.display.label(s.state.progress), s.fractionDone(),
                   update.batch.target.words().size());
  }
  return update;
}

// Only a validation can tell whether the parameters replace a best model.
void Trainer::save() {
  State& s = *state_;
  s.save({.bestBy = s.state.validationKey != 0 ? s.validate() : std::vector<std::string>()});
}

bool Trainer::run(const std::function<bool()>& stop) {
  State& s = *state_;
  s.stop = stop;
  const uint64_t updatesBefore = s.state.progress.updates;
  try {
    while (step()) {
      if (s.isStopping) throw Interrupted();
    }
    if (s.state.divergent > 1)
      throwError("training diverged: it ended on {} updates whose gradients are not finite",
                 s.state.divergent);
    if (s.feed) s.feed->reportCounts();
    s.display.finish(s.state, s.log);
    s.log.info("Training finished");
    s.save({.bestBy = s.validate()});
    s.validator.reportGain(s.state, s.options.checkpoints.model, s.log);
    return true;
  } catch (const Interrupted&) {
    s.log.info(fmt::format("Stopping after update {}", s.state.progress.updates));
    s.save();
    s.log.info("The same command resumes the training");
    s.validator.reportGain(s.state, s.options.checkpoints.model, s.log);
    return false;
  } catch (const std::exception& error) {
    // A team can save only together.
    const bool isMetByAll = s.team->size() == 1 || dynamic_cast<const SharedError*>(&error);
    if (isMetByAll && !s.isHalfDone && s.state.divergent <= 1 &&
        s.state.progress.updates > updatesBefore)
      s.saveAfterError();
    throw;
  }
}

const optim::Progress& Trainer::progress() const { return state_->state.progress; }
Ptr<ExpressionGraph> Trainer::graph() const { return state_->system.graph; }

bool train(const Options& options, const std::function<bool()>& stop) {
  requireCommand(options, Command::train);
  std::atomic<bool> hasFinished = true;
  Team::run(DeviceOptions(options).all(),
            [&](const Ptr<Team>& team) { hasFinished = Trainer(options, team).run(stop); });
  return hasFinished;
}

}  // namespace weft::nmt
