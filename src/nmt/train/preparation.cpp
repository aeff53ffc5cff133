#include "train/preparation.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "data/example_encoder.h"
#include "options/flags.h"
#include "options/values.h"
#include "options/yaml.h"
#include "store/package.h"
#include "system/settings.h"
#include "text/files.h"
#include "text/output.h"
#include "train/model_folder.h"
#include "train/settings.h"
#include "train/validation_set.h"

namespace weft::nmt {
namespace {

namespace fs = std::filesystem;
using Files = std::vector<std::string>;

bool namesVocabularies(const Options& options) {
  return !options.getList<std::string>("vocabs").empty();
}

void createVocabularies(const Options& options, Log& log) {
  const Files files = filePair(options, "vocabs");
  const Columns corpus(options, "train-sets");
  const std::vector<size_t> sizes = tableRows(options);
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
    createVocabulary(files[side], texts,
                     {.size = shared ? std::ranges::max(sizes) : sizes[side],
                      .maxLines = options.get<size_t>("sentencepiece-max-lines"),
                      .sentencePieceFlags = options.get<std::string>("sentencepiece-options"),
                      .textFields = corpus.fields > 1 ? columns : std::vector<size_t>(),
                      .tsvFields = corpus.fields});
  }
}

/// The options of translating with that model: its files, as plain ones, and its search.
Options publishedOptions(const std::string& model, const Options& training, Unpacker& unpacker) {
  Options published(Command::translate);
  published.set("models", model).set("shortlist", Files());
  if (namesVocabularies(training)) published.set("vocabs", Files());
  published = resolveModels(published, unpacker);
  if (published.getList<std::string>("models").size() > 1)
    throwError("{} is an ensemble; name one of its models", model);
  if (!namesVocabularies(training) && !namesVocabularies(published))
    throwError("no vocabularies were found beside {}; name them with --vocabs", model);
  return published;
}

/// What the run that is resumed had for an option, if it has left a config.
std::optional<std::string> storedOption(const Options& options, const char* name) {
  const std::string file = options.get<std::string>("model") + kConfigSuffix;
  if (!fileExists(file)) return std::nullopt;
  const YAML::Node config = readMapping(file);
  return config.IsMap() && config[name] ? std::optional(config[name].Scalar()) : std::nullopt;
}

void requireSameOrigin(const Options& options) {
  const auto given = options.get<std::string>("pretrained-model");
  const auto model = options.get<std::string>("model");
  // A checkpoint that has lost its config is a run all the same, and cannot say where it started.
  if (!fileExists(model + kConfigSuffix) && fileExists(model + kOptimizerSuffix)) return;
  const std::string stored = storedOption(options, "pretrained-model").value_or("");
  std::error_code ignored;
  if (given.empty() || given == stored || fs::equivalent(given, stored, ignored)) return;
  throwError(
      "{} exists and was not started from the pretrained model {}; leave out --pretrained-model to "
      "resume it, or choose another --model or add --no-reload to start anew",
      model, given);
}

System fineTuningSystem(Options options, uint64_t seed, size_t worker, bool writes, Log& log) {
  const auto origin = options.get<std::string>("pretrained-model");
  Unpacker unpacker;
  try {
    const Options published = publishedOptions(origin, options, unpacker);
    for (const auto& [name, values] : carriedSettings(published)) options.inherit(name, values);
    // The new model must not depend on a download's folder, let alone a temporary one.
    const auto isCopied = [&](const std::string& file) {
      return isPartOfModel(file, origin, unpacker);
    };
    if (!namesVocabularies(options))
      options.set("vocabs",
                  copyVocabularies(filePair(published, "vocabs"), isCopied,
                                   options.get<std::string>("model") + ".vocabs", writes));
    if (writes) createVocabularies(options, log);
    const ModelFile pretrained(published.getList<std::string>("models")[0], options);
    System system = System::create(options, seed, worker, &pretrained);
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

bool resumes(const Options& options) {
  return !options.get<bool>("no-reload") && fileExists(options.get<std::string>("model"));
}

std::optional<CorpusSummary> checkForTraining(const Options& options) {
  const auto pretrained = options.get<std::string>("pretrained-model");
  if (const auto unconfirmed = options.unconfirmed(); unconfirmed.contains("vocabs")) {
    throwError(
        "{}.yml asks for vocabularies to be created, but a model's own files cannot choose where "
        "weft writes; confirm that with {}",
        options.get<std::string>("model"), asFlag("vocabs", unconfirmed.at("vocabs")));
  }
  if (resumes(options)) {
    requireSameOrigin(options);
  } else {
    for (const std::string& file :
         pretrained.empty() || namesVocabularies(options) ? filePair(options, "vocabs") : Files()) {
      if (!fileExists(file)) requireWritable(file);
    }
    if (pretrained.empty()) createModel(Options(options).set("dim-vocabs", {"1", "1"}));
    if (!pretrained.empty()) requireModel(pretrained);
  }
  const optim::Optimizer trial(createGraph(options, false), optimizerOptions(options));
  const Columns corpus(options, "train-sets");
  checkAnnotations(options, corpus);
  ValidationSet::check(options);
  return checkCorpus(corpus);
}

void checkTrainingOutputs(const Options& options, ProtectedFiles& inputs) {
  Files files = checkpointFiles(options.get<std::string>("model"));
  for (const std::string& file : files) {
    if (file == files[0] || !fs::is_symlink(file)) inputs.release(file);
  }
  // Those may stand for the config and the pretrained model, but for no text.
  Options texts = options;
  inputs.add(texts.set("config", Files()).set("pretrained-model", ""));
  files.front() += kTranslationSuffix;  // the model is among the options' outputs
  for (const std::string& file : files) inputs.requireSideFile(file);
  inputs.requireOutputs(options, files);
}

System prepareSystem(const Options& given, uint64_t seed, size_t worker, bool writes, Log& log) {
  Options options = given;
  const auto model = options.get<std::string>("model");
  for (const auto& [name, values] : options.unconfirmed()) {
    log.warn(
        fmt::format("{}.yml cannot choose scripts or where weft writes, so its {} is not used; "
                    "confirm it with {}",
                    model, name, asFlag(name, values)));
  }
  if (resumes(options)) {
    if (const auto origin = options.get<std::string>("pretrained-model"); !origin.empty())
      log.info(fmt::format(
          "{} has been trained and goes on from where it is, not from the pretrained model {}",
          model, origin));
    // Another limit would change the batches of the epoch under way.
    if (const auto limit = storedOption(options, "max-length"); limit && !options.has("max-length"))
      options.set("max-length", *limit);
    if (Unpacker unpacker; !namesVocabularies(options))
      options.set("vocabs",
                  publishedOptions(model, options, unpacker).getList<std::string>("vocabs"));
    return System::load(options, {model}, worker);
  }
  if (!options.get<std::string>("pretrained-model").empty())
    return fineTuningSystem(options, seed, worker, writes, log);
  if (writes) createVocabularies(options, log);
  return System::create(options, seed, worker);
}

}  // namespace weft::nmt
