#include "train/preparation.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "options/values.h"
#include "store/adapter.h"
#include "store/merging.h"
#include "store/package.h"
#include "system/settings.h"
#include "text/files.h"
#include "text/output.h"
#include "text/tokens.h"
#include "tokens/create.h"
#include "train/lora.h"
#include "train/model_folder.h"
#include "train/validation_set.h"

namespace weft::nmt {
namespace {

namespace fs = std::filesystem;
using Files = std::vector<std::string>;

void createVocabularies(const TrainingOptions& options, Log& log) {
  const Files files = options.vocabularies.pair();
  const Columns corpus(options.data.corpus, options.vocabularies.texts);
  const std::vector<size_t>& sizes = options.vocabularies.rows;
  const bool shared = files[0] == files[1];
  for (size_t side = 0; side < files.size(); ++side) {
    if (fileExists(files[side])) continue;
    if (!corpus.canBeReadAgain())
      throwError("cannot create {} from a pipe, which can be read only once", files[side]);
    std::vector<size_t> columns{side == 0 ? corpus.source : corpus.target};
    if (shared && corpus.source != corpus.target) columns = {corpus.source, corpus.target};
    Files texts;
    for (const size_t column : columns) {
      if (texts.empty() || corpus.fields == 1) texts.push_back(corpus.fileOf(column));
    }
    log.info(
        fmt::format("Creating the vocabulary {} from {}", files[side], fmt::join(texts, " and ")));
    NewVocabularyOptions own = options.newVocabularies;
    own.size = shared ? std::ranges::max(sizes) : sizes[side];
    const auto lines = [&](const LineUse& use) {
      for (const size_t column : columns) {
        ParallelReader reader = corpus.open();
        for (ParallelReader::Row row; reader.next(row);) use(composed(row[column]));
      }
    };
    createVocabularyFrom(files[side], lines, own);
  }
}

/// A model as `translate` would find it.
struct PublishedModel {
  std::string file;
  /// Empty unless the user has named an adapter, whose base the file is.
  std::string adapter;
  /// What its folder's config chooses.
  Settings settings;
  /// Empty if the user has named others.
  Files vocabularies;
};

PublishedModel findPublished(const std::string& model, const TrainingOptions& training,
                             Unpacker& unpacker) {
  const bool needsVocabularies = training.vocabularies.named.empty();
  Options translating(Command::translate);
  translating.set("models", model);
  if (!needsVocabularies) translating.set("vocabs", Files());
  const auto [files, options] = resolveModels(translating, unpacker);
  if (files.size() > 1) throwError("{} is an ensemble; name one of its models", model);
  Files vocabularies = VocabularyFiles(options, textCount(options)).named;
  if (needsVocabularies && vocabularies.empty())
    throwError("no vocabularies were found beside {}; name them with --vocabs", model);
  return {files[0], adapterOf(options), carriedSettings(options), std::move(vocabularies)};
}

void requireSameOrigin(const TrainingOptions& options) {
  const std::string& given = options.pretrained;
  const std::string& model = options.checkpoints.model;
  // A checkpoint that has lost its config is a run all the same, and cannot say where it started.
  // An adapter may have come from anywhere.
  if (!fileExists(model + kConfigSuffix) &&
      (fileExists(model + kOptimizerSuffix) || options.lora.isOn()))
    return;
  const std::string stored = savedOption(model + kConfigSuffix, "pretrained-model").value_or("");
  std::error_code ignored;
  if (given.empty() || given == stored || fs::equivalent(given, stored, ignored)) return;
  throwError(
      "{} exists and was not started from the pretrained model {}; leave out --pretrained-model to "
      "resume it, or choose another --model or add --no-reload to start anew",
      model, given);
}

/// Resuming would otherwise train the stored model, where the user has asked for another.
void requireSameArchitecture(const Options& given, const Options& stored,
                             const std::string& model) {
  if (const std::optional<std::string> difference = architectureDifference(given, stored)) {
    throwError(
        "{} exists and has another architecture, with {}; leave that option out to resume the "
        "model, or choose another --model or add --no-reload to start anew",
        model, *difference);
  }
}

System adaptingSystem(const TrainingOptions& options, const ModelFile& base, uint64_t seed,
                      size_t worker, Log& log) {
  System system = System::frozen(base, worker);
  log.info(addAdapters(system, options.lora, seed));
  if (resumes(options.checkpoints)) loadAdapters(system, options.lora, options.checkpoints.model);
  return system;
}

System fineTuningSystem(const TrainingOptions& options, Options given, uint64_t seed, size_t worker,
                        bool writes, Log& log) {
  const std::string& origin = options.pretrained;
  Unpacker unpacker;
  try {
    const PublishedModel published = findPublished(origin, options, unpacker);
    if (options.lora.isOn() && !published.adapter.empty())
      throwError(
          "{} is an adapter itself; go on training it with --model {} and its base as "
          "--pretrained-model, or merge it with weft convert",
          origin, origin);
    for (const auto& [name, values] : published.settings) given.inherit(name, values);
    // The new model must not depend on a download's folder, let alone a temporary one.
    const auto isCopied = [&](const std::string& file) {
      return isPartOfModel(file, published.adapter.empty() ? origin : published.file, unpacker);
    };
    if (!published.vocabularies.empty()) {
      const Files own = filePair(published.vocabularies, "vocabs", options.vocabularies.texts);
      given.set("vocabs",
                copyVocabularies(own, isCopied, options.checkpoints.model + ".vocabs", writes));
    } else if (writes) {
      createVocabularies(options, log);
    }
    const StoredModel file = openWithAdapter(published.file, published.adapter);
    // Translation models have learnt with this, and forget more without it. Language models have
    // not.
    if (options.choosesDropout && !ModelFile(file, given).description.text.isPrompted)
      given.set("transformer-dropout", "0.1");
    const ModelFile pretrained(file, given);
    if (options.lora.isOn()) return adaptingSystem(options, pretrained, seed, worker, log);
    System system = System::create(given, seed, worker, &pretrained);
    const auto& stored = pretrained.description.parameters;
    const auto taken = std::ranges::count_if(
        stored, [&](const io::LazyItem& item) { return system.graph->get(item.name) != nullptr; });
    log.info(fmt::format("Starting from {}: {} of its {} tensors are among this model's {}", origin,
                         taken, stored.size(), system.graph->params()->size()));
    return system;
  } catch (const std::runtime_error& error) {
    throw Error(unpacker.withOrigins(error.what()));
  }
}

}  // namespace

bool resumes(const CheckpointOptions& options) {
  return options.reloads &&
         (options.isAdapter ? isAdapterFolder(options.model) : fileExists(options.model));
}

std::optional<CorpusSummary> checkForTraining(const TrainingOptions& options,
                                              const Options& given) {
  if (options.unconfirmed.contains("vocabs")) {
    throwError(
        "{}.yml asks for vocabularies to be created, but a model's own files cannot choose where "
        "weft writes; confirm that with {}",
        options.checkpoints.model, asFlag("vocabs", options.unconfirmed.at("vocabs")));
  }
  if (resumes(options.checkpoints)) {
    requireSameOrigin(options);
  } else {
    const bool isNew = options.pretrained.empty();
    const VocabularyFiles& vocabularies = options.vocabularies;
    for (const std::string& file :
         isNew || !vocabularies.named.empty() ? vocabularies.pair() : Files()) {
      if (!fileExists(file)) requireWritable(file);
    }
    if (isNew) createModel(Options(given).set("dim-vocabs", {"1", "1"}));
    if (!isNew) requireModel(options.pretrained);
  }
  const optim::Optimizer trial(createGraph(options.devices), options.optimizer);
  const Columns corpus(options.data.corpus, options.vocabularies.texts);
  ValidationSet::check(options);
  return checkCorpus(corpus, options.validation.share);
}

void checkTrainingOutputs(const CheckpointOptions& options, const Options& given,
                          ProtectedFiles& inputs) {
  Files files = checkpointFiles(options.model);
  if (options.isAdapter && fileExists(options.model)) {
    for (const char* name : kAdapterFiles) files.push_back(fs::path(options.model) / name);
  }
  for (const std::string& file : files) {
    if (file == files[0] || !fs::is_symlink(file)) inputs.release(file);
  }
  // Those may stand for the config and the pretrained model, but for no text.
  inputs.add(Options(given).set("config", Files()).set("pretrained-model", ""));
  files.front() += kTranslationSuffix;  // the model is among the options' outputs
  for (const std::string& file : files) inputs.requireSideFile(file);
  inputs.requireOutputs(given, files);
}

System prepareSystem(const TrainingOptions& options, const Options& given, uint64_t seed,
                     size_t worker, bool writes, Log& log) {
  const std::string& model = options.checkpoints.model;
  for (const auto& [name, values] : options.unconfirmed) {
    log.warn(
        fmt::format("{}.yml cannot choose scripts or where weft writes, so its {} is not used; "
                    "confirm it with {}",
                    model, name, asFlag(name, values)));
  }
  // An adapter's checkpoint lacks the base, so that is loaded in every run.
  if (resumes(options.checkpoints) && !options.lora.isOn()) {
    if (!options.pretrained.empty())
      log.info(fmt::format(
          "{} has been trained and goes on from where it is, not from the pretrained model {}",
          model, options.pretrained));
    Options ofRun = withLimitOfRun(given, model + kConfigSuffix);
    if (Unpacker unpacker; options.vocabularies.named.empty())
      ofRun.set("vocabs", findPublished(model, options, unpacker).vocabularies);
    System system = System::load(ofRun, {model}, worker);
    if (options.pretrained.empty()) requireSameArchitecture(given, system.options, model);
    return system;
  }
  if (!options.pretrained.empty())
    return fineTuningSystem(options, given, seed, worker, writes, log);
  if (writes) createVocabularies(options, log);
  return System::create(given, seed, worker);
}

}  // namespace weft::nmt
