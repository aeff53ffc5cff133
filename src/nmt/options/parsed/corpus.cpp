#include "options/parsed/corpus.h"

#include <cstdlib>

#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

std::string temporaryFolderOf(const Options& options) {
  if (auto own = options.get<std::string>("tempdir"); !own.empty()) return own;
  const char* system = std::getenv("TMPDIR");
  return system && *system != '\0' ? system : "/tmp";
}

}  // namespace

BatchOptions batchOptions(const Options& options) {
  BatchOptions batches{.sentences = options.get<size_t>("mini-batch"),
                       .sourceWords = options.get<size_t>("mini-batch-words"),
                       .pool = options.get<size_t>("maxi-batch")};
  const auto sort = options.get<std::string>("maxi-batch-sort");
  if (sort == "src") batches.sort = BatchOptions::Sort::source;
  if (sort == "none") batches.sort = BatchOptions::Sort::none;

  if (options.command() != Command::train) {
    batches.maxWords = kInferenceWords;
  } else if (!options.get<bool>("no-shuffle")) {
    const auto shuffle = options.get<std::string>("shuffle");
    if (shuffle == "data") batches.shuffle = BatchOptions::Shuffle::data;
    if (shuffle == "batches") batches.shuffle = BatchOptions::Shuffle::batches;
  }
  return batches;
}

std::vector<std::string> columnsOf(const Options& options) {
  std::vector<std::string> columns;
  for (const std::string& entry : options.getList<std::string>("columns")) {
    for (const std::string_view column : splitAt(entry, ',')) columns.emplace_back(column);
  }
  return columns;
}

CorpusFiles::CorpusFiles(const Options& options, std::string name)
    : option(std::move(name)), files(options.getList<std::string>(option)) {
  const bool isMain = option == "train-sets";
  const bool readsTsv = options.get<bool>("tsv") || options.getList<std::string>("train-sets") ==
                                                        std::vector<std::string>{"stdin"};
  if (readsTsv && files.empty() && isMain) files = {"stdin"};
  isTsv = readsTsv && files.size() == 1;
  // An empty translation of an empty line gets its score, at the end of two files too.
  hasBlankEnd = options.command() == Command::score && !isTsv;
  if (isMain) fields = options.get<size_t>("tsv-fields");
  if (options.command() != Command::train) return;
  takesMemories = true;
  sourceLanguage = options.get<std::string>("source-lang");
  targetLanguage = options.get<std::string>("target-lang");
  if (targetLanguage == "none") targetLanguage.clear();
  columns = columnsOf(options);
  if (!isMain) return;
  alignment = options.get<std::string>("guided-alignment");
  weights = options.get<std::string>("data-weighting");
  for (std::string* annotation : {&alignment, &weights}) {
    if (*annotation == "none") annotation->clear();
  }
}

DataOptions::DataOptions(const Options& options)
    : corpus(options, "train-sets"),
      batches(batchOptions(options)),
      workspace(options.get<bool>("mini-batch-fit") ? options.get<size_t>("workspace") : 0),
      alphas(options.getList<float>("sentencepiece-alphas")),
      capitalsEvery(options.get<size_t>("all-caps-every")),
      titleCaseEvery(options.get<size_t>("english-title-case-every")),
      weighsWords(options.get<std::string>("data-weighting-type") == "word"),
      threads(options.get<size_t>("data-threads")),
      shuffledBytes(options.get<bool>("shuffle-in-ram")
                        ? SIZE_MAX
                        : options.get<size_t>("shuffle-memory") << 20),
      temporaryFolder(temporaryFolderOf(options)) {
  if (alphas.size() > 2) throwError("option 'sentencepiece-alphas' takes one value for each side");
  alphas.resize(2);
}

}  // namespace weft::nmt
