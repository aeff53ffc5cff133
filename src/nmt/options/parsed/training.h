// The options of `train` that no model changes, and which are therefore checked before any work.
#pragma once

#include <string>
#include <vector>

#include "options/flags.h"
#include "options/parsed/adapter.h"
#include "options/parsed/corpus.h"
#include "options/parsed/devices.h"
#include "options/parsed/logging.h"
#include "options/parsed/tokens.h"
#include "weft/optim.h"

namespace weft::nmt {

/// Something that happens every so many updates or labels.
class Frequency {
 public:
  Frequency(const Options& options, const std::string& name);
  /// For each of several, which may count epochs too.
  explicit Frequency(std::vector<optim::Period> periods) : periods_(std::move(periods)) {}
  bool dueBetween(const optim::Progress& before, const optim::Progress& after) const;

 private:
  std::vector<optim::Period> periods_;
};

/// How a batch becomes an update.
struct UpdateOptions {
  enum class MultiLoss { sum, scaled, mean };

  explicit UpdateOptions(const Options& options);

  float labelSmoothing;
  float alignmentWeight;
  MultiLoss multiLoss = MultiLoss::sum;
  /// Each worker takes its share of a batch in this many parts, rounded up.
  float delay;
  /// The bytes that a part should keep to, where weft may choose more parts; 0 if batches are
  /// fitted instead.
  size_t partBytes;
  bool adapts;
  bool normalizesGradient;
  bool checkpointsGradients;
  bool scalesLoss = false;
};

struct QuantizationOptions {
  explicit QuantizationOptions(const Options& options);

  bool isOn() const { return bits > 0; }

  int bits;
  /// How often a matrix's scale is fitted again.
  size_t scaleSteps;
  bool isLogarithmic, hasBiases;
};

struct DisplayOptions {
  explicit DisplayOptions(const Options& options);

  Frequency frequency;
  size_t firstUpdates;
  /// Whether the frequency is the default, which would leave a short run without a line.
  bool showsStart;
  std::string costType;
  bool showsLabels, showsRate;
};

struct ValidationOptions {
  enum class StalledOn { first, all, any };

  explicit ValidationOptions(const Options& options);

  CorpusFiles corpus;
  /// Of the training corpus, which is held out in its place; 0 if there is one.
  float share;
  /// Each once. There are none without either.
  std::vector<std::string> metrics;
  Frequency frequency;
  size_t sentences, maxLength;
  /// The stalled validations that end training; 0 is off.
  size_t patience;
  StalledOn stalledOn = StalledOn::first;
  bool keepsBest;
  /// The model is replaced only by a better one, by the first metric.
  bool savesBestOnly;
  /// As `weft translate` does. A model that had only learnt to finish a paragraph would otherwise
  /// seem to have gained.
  bool splitsSentences;
  /// With its marks, such as {U}. It may be empty, as may the script.
  std::string output, script;
  std::vector<std::string> scriptArguments;
};

/// What is saved, and what of it a resumed run takes up.
struct CheckpointOptions {
  explicit CheckpointOptions(const Options& options);

  /// A file, or the folder of an adapter.
  std::string model;
  bool isAdapter;
  Frequency frequency;
  bool keepsNumbered;
  bool reloads, reloadsOptimizer, restoresCorpus, resetsStalled;
};

struct TrainingOptions {
  /// `texts` is that of the architecture which the options name.
  TrainingOptions(const Options& options, size_t texts);

  DeviceOptions devices;
  LogOptions log;
  /// 0 if the user has given none.
  uint64_t seed;
  std::string pretrained;
  LoraOptions lora;
  /// The user's own, and how those of them that are missing are created.
  VocabularyFiles vocabularies;
  NewVocabularyOptions newVocabularies;
  DataOptions data;
  UpdateOptions updates;
  QuantizationOptions quantization;
  optim::OptimizerOptions optimizer;
  bool fixesSourceTable, fixesTargetTable;
  optim::Schedule schedule;
  /// Whether the schedule's rate and the dropout are still to be chosen, to suit the pretrained
  /// model.
  bool choosesRate, choosesDropout;
  bool decayResetsOptimizer;
  optim::LossScale lossScale;
  /// Training stops at the first of these.
  std::vector<optim::Period> limits;
  DisplayOptions display;
  ValidationOptions validation;
  CheckpointOptions checkpoints;
  /// What a saved config asks for but may not choose.
  Settings unconfirmed;
};

}  // namespace weft::nmt
