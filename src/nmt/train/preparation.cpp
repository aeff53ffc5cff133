#include "train/preparation.h"

#include <fmt/format.h>

#include <algorithm>

#include "text/files.h"
#include "text/parallel_reader.h"
#include "train/settings.h"

namespace weft::nmt {
namespace {

void checkCorpus(const Options& options, const std::string& name) {
  const std::vector<std::string> files = filePair(options, name);
  // Opening a pipe only to look at it could make its writer give up.
  if (std::ranges::all_of(files, isRegularFile)) {
    if (ParallelReader(files).lines() == 0U) throwError("{} is empty", files[0]);
    return;
  }
  for (const std::string& file : files) {
    if (file != "stdin") requireReadable(file);
  }
}

void createVocabularies(const Options& options, Log& log) {
  const std::vector<std::string> files = filePair(options, "vocabs");
  const std::vector<std::string> corpus = filePair(options, "train-sets");
  const std::vector<size_t> sizes = tableRows(options);
  const bool shared = files[0] == files[1];
  for (size_t side = 0; side < files.size(); ++side) {
    if (fileExists(files[side])) continue;
    const std::vector<std::string> texts =
        shared && corpus[0] != corpus[1] ? corpus : std::vector{corpus[side]};
    if (!std::ranges::all_of(texts, isRegularFile)) {
      throwError("cannot create {} from a pipe, which can be read only once", files[side]);
    }
    log.info(
        fmt::format("Creating the vocabulary {} from {}", files[side], fmt::join(texts, " and ")));
    createVocabulary(files[side], texts,
                     {.size = shared ? std::ranges::max(sizes) : sizes[side],
                      .maxLines = options.get<size_t>("sentencepiece-max-lines"),
                      .sentencePieceFlags = options.get<std::string>("sentencepiece-options")});
  }
}

}  // namespace

bool resumes(const Options& options) {
  return !options.get<bool>("no-reload") && fileExists(options.get<std::string>("model"));
}

void checkForTraining(const Options& options) {
  requireCommand(options, Command::train);
  requireModelPath(options.get<std::string>("model"));
  for (const std::string& file : filePair(options, "vocabs")) {
    if (!fileExists(file) && !resumes(options)) requireWritable(file);
  }
  if (!resumes(options)) {
    const auto pretrained = options.get<std::string>("pretrained-model");
    if (!pretrained.empty()) requireReadable(pretrained);
    createModel(Options(options).set("dim-vocabs", {"1", "1"}));
  }
  const optim::Optimizer trial(createGraph(options, false), optimizerOptions(options));
  checkCorpus(options, "train-sets");
  if (!options.getList<std::string>("valid-sets").empty()) checkCorpus(options, "valid-sets");
}

System prepareSystem(const Options& options, uint64_t seed, Log& log) {
  if (resumes(options)) return System::load(options, {options.get<std::string>("model")});
  createVocabularies(options, log);
  return System::create(options, seed);
}

}  // namespace weft::nmt
