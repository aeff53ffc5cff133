#include "train/preparation.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "data/example_encoder.h"
#include "import/package.h"
#include "options/flags.h"
#include "text/files.h"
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

/// The new model must not depend on a download's folder, let alone a temporary one.
Files adoptVocabularies(const Options& published, const fs::path& folder, bool writes) {
  Files own = filePair(published, "vocabs");
  const auto copy = [&](const std::string& file, const fs::path& name) {
    if (writes) fs::create_directory(folder);
    if (writes && !file.empty()) io::writeFile(folder / name, readBytes(file));
    return (folder / name).string();
  };
  for (const std::string& file : tokenizerFilesBeside(own[0]))
    copy(file, fs::path(file).filename());
  copy(segmenterBeside(own[0], true), "source.spm");
  copy(segmenterBeside(own[1], false), "target.spm");
  const bool clash = own[0] != own[1] && fs::path(own[0]).filename() == fs::path(own[1]).filename();
  return {copy(own[0], fs::path(own[0]).filename()),
          copy(own[1], (clash ? "target." : "") + fs::path(own[1]).filename().string())};
}

System fineTuningSystem(Options options, uint64_t seed, size_t worker, bool writes, Log& log) {
  const auto origin = options.get<std::string>("pretrained-model");
  Unpacker unpacker;
  try {
    const Options published = publishedOptions(origin, options, unpacker);
    const ModelFile pretrained(published.getList<std::string>("models")[0]);
    for (const char* name : {"beam-size", "normalize", "max-length-factor", "source-prefix"}) {
      if (published.has(name) && !options.has(name))
        options.set(name, published.get<std::string>(name));
    }
    if (!namesVocabularies(options))
      options.set("vocabs", adoptVocabularies(
                                published, options.get<std::string>("model") + ".vocabs", writes));
    if (writes) createVocabularies(options, log);
    System system = System::create(options, seed, worker, &pretrained);
    const auto& stored = pretrained.stored().parameters;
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
  if (!resumes(options)) {
    for (const std::string& file :
         pretrained.empty() || namesVocabularies(options) ? filePair(options, "vocabs") : Files()) {
      if (!fileExists(file)) requireWritable(file);
    }
    if (pretrained.empty()) createModel(Options(options).set("dim-vocabs", {"1", "1"}));
    if (!pretrained.empty() && !fileExists(pretrained)) requireReadable(pretrained);
  }
  const optim::Optimizer trial(createGraph(options, false), optimizerOptions(options));
  const Columns corpus(options, "train-sets");
  checkAnnotations(options, corpus);
  ValidationSet::check(options);
  return checkCorpus(corpus);
}

System prepareSystem(const Options& given, uint64_t seed, size_t worker, bool writes, Log& log) {
  Options options = given;
  const auto model = options.get<std::string>("model");
  if (resumes(options)) {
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
