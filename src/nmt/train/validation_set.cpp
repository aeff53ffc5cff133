#include "train/validation_set.h"

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "data/row_stream.h"
#include "options/parsed/search.h"
#include "options/values.h"
#include "prose/sentence_cutter.h"
#include "text/byte_sink.h"
#include "text/files.h"
#include "text/output.h"
#include "text/tokens.h"
#include "tokens/languages.h"
#include "train/model_folder.h"
#include "train/script.h"
#include "weft/nmt/metrics.h"

namespace weft::nmt {
namespace {

bool needsScript(const std::string& metric) {
  return metric == "translation" || metric == "valid-script";
}

void requireSourceForMetrics(const ValidationOptions& options, size_t texts) {
  if (texts == 1 && std::ranges::any_of(options.metrics, scoresTranslations))
    throwError("option 'valid-metrics': a language model translates nothing");
}

std::string translationFile(std::string file, const TrainingState& state) {
  for (const auto& [mark, number] : {std::pair("{U}", state.progress.updates),
                                     {"{E}", state.progress.epoch},
                                     {"{B}", state.batchesInEpoch},
                                     {"{T}", state.progress.labels}})
    file = replaced(std::move(file), mark, std::to_string(number));
  return file;
}

/// At least one. A bullet stays with the sentence before it, or with the first.
std::vector<std::string> sentencesOfLine(const std::string& line, const std::string& language) {
  const Segment segment{line};
  const SentenceCutter::Setup setup{&SentenceRules::of(withoutSubtags(language)), SIZE_MAX,
                                    [](std::string_view /*text*/) { return size_t{0}; }};
  SentenceCutter cutter(segment, setup);
  cutter.next();
  std::vector<std::string> sentences;
  size_t start = 0;
  while (const std::optional<Slice> next = cutter.next()) {
    sentences.emplace_back(trimmed(line.substr(start, next->span.start - start)));
    start = next->span.start;
  }
  sentences.push_back(line.substr(start));
  return sentences;
}

}  // namespace

bool scoresTranslations(const std::string& metric) {
  return metric.starts_with("bleu") || metric == "chrf" || needsScript(metric);
}

void ValidationSet::check(const TrainingOptions& options) {
  const ValidationOptions& own = options.validation;
  if (own.metrics.empty()) return;
  if (!own.corpus.files.empty()) checkCorpus(Columns(own.corpus, options.vocabularies.texts));
  const std::vector<std::string>& metrics = own.metrics;
  if (std::ranges::none_of(metrics, scoresTranslations)) return;
  requireSourceForMetrics(own, options.vocabularies.texts);
  const std::string output = translationFile(own.output, {});
  if (!output.empty()) requireWritable(output);
  if (std::ranges::none_of(metrics, needsScript)) return;
  const std::string& script = own.script;
  std::string flags;
  for (const auto& [name, values] : options.unconfirmed) {
    if (name.starts_with("valid-script") || (name == "valid-translation-output" && script.empty()))
      flags += ' ' + asFlag(name, values);
  }
  if (!flags.empty()) {
    const std::string saved = options.checkpoints.model + kConfigSuffix;
    throwError(
        "{} asks for a script or an output in validation, but a model's own files cannot choose "
        "those; confirm them with{}, or trust the whole file with -c {}",
        saved, flags, saved);
  }
  if (!script.empty()) {
    requireRunnable(script);
  } else if (output.empty() || std::ranges::count(metrics, "valid-script") > 0) {
    throwError(
        "option 'valid-metrics' asks for a script's score, but there is no 'valid-script-path'");
  }
}

ValidationSet::ValidationSet(const System& system, const TrainingOptions& options,
                             const HeldOut& heldOut, const ProtectedFiles& inputs,
                             std::function<void()> checkStop)
    : system_(system),
      options_(options.validation),
      search_(searchOptionsOf(system.options, system.rules)),
      scriptInput_(options.checkpoints.model + kTranslationSuffix),
      inputs_(inputs),
      checkStop_(std::move(checkStop)),
      fingerprint_(withRow(options_.splitsSentences ? 1 : 0, {options_.metrics.front()})) {
  requireSourceForMetrics(options_, system.files.texts);  // a model may have brought its type
  for (const ParallelReader::Row& row : heldOut.rows()) add(row[0], row[1]);
  if (options_.corpus.files.empty()) return;
  const Columns columns(options_.corpus, system.files.texts);
  ParallelReader reader = columns.open();
  for (ParallelReader::Row row; reader.next(row);) add(row[columns.source], row[columns.target]);
  if (references_.empty())
    throwError("there is nothing to validate on: {} is empty", columns.files[0]);
}

void ValidationSet::add(const std::string& source, const std::string& target) {
  const Framing& framing = *system_.framing;
  const std::string line = composed(source);
  const Framing::Source framed = framing.sourceOf(line);
  const std::string& reference = references_.emplace_back(composed(target));
  pairs_.source.add(framed.around(system_.source.encode(framed.text, options_.maxLength)));
  pairs_.target.add(framing.targetOf(system_.target.encode(reference, options_.maxLength)));
  if (!framing.prompt().empty()) pairs_.prompts.add(framing.prompt());
  fingerprint_ = withRow(fingerprint_, {source, target});

  const std::string markers = line.substr(0, framing.lengthOfMarkers(line));
  const std::string text = line.substr(markers.size());
  for (const std::string& sentence :
       options_.splitsSentences ? sentencesOfLine(text, framing.sourceTag()) : std::vector{text}) {
    const Framing::Source own = framing.sourceOf(markers + sentence);
    sentences_.add(own.around(system_.source.encode(own.text, options_.maxLength)));
    lineOfSentence_.push_back(references_.size() - 1);
  }
}

CostTotal ValidationSet::cost(size_t batchWords) const {
  const BatchOptions batches{.sentences = options_.sentences, .maxWords = batchWords};
  CostTotal total{.labels = pairs_.target.words().size(), .sentences = pairs_.size()};
  for (const std::vector<size_t>& positions : planBatches(pairs_, batches)) {
    checkStop_();
    total.cost +=
        crossEntropy(*system_.model, system_.graph, pairs_.select(positions), batches).cost;
  }
  return total;
}

std::vector<Sentence> ValidationSet::translate(size_t batchWords) const {
  std::vector<size_t> waiting(sentences_.size());
  std::iota(waiting.begin(), waiting.end(), 0);
  std::ranges::stable_sort(waiting, {}, [&](size_t i) { return sentences_[i].size(); });
  std::vector<Sentence> translations(sentences_.size());
  const auto feed = [&]() -> std::optional<SearchTask> {
    if (waiting.empty()) return std::nullopt;
    const size_t i = waiting.back();
    waiting.pop_back();
    return SearchTask{
        {sentences_[i].begin(), sentences_[i].end()},
        {.prefix = system_.framing->forcedStart(), .prompt = system_.framing->prompt()},
        [&translations, i](std::vector<Hypothesis> beam) {
          translations[i] = std::move(beam[0].words);
        }};
  };
  // A source word brings several rows of cache, each far smaller than a word in training.
  // A word of a prompt brings only one.
  const size_t wordsPerSourceWord = system_.text.isPrompted ? 1 : 4;
  constexpr size_t kRowsPerWord = 4;
  constexpr size_t kRowsOfUsualBeam = 4096;
  const SearchCapacity capacity{
      std::clamp<size_t>(batchWords / search_.beamSize, 1, options_.sentences),
      std::max<size_t>(batchWords / wordsPerSourceWord, 1),
      std::max(batchWords * kRowsPerWord, kRowsOfUsualBeam)};
  BeamSearch({Member{system_.model}}, system_.graph, system_.target, search_)
      .run(feed, capacity, checkStop_);
  return translations;
}

std::vector<std::string> ValidationSet::textsOf(const std::vector<Sentence>& sentences,
                                                bool asPieces) const {
  std::vector<std::string> texts;
  texts.reserve(sentences.size());
  for (const Sentence& words : sentences) {
    const std::string text = replaced(system_.target.decode(words, asPieces), "\n", " ");
    texts.push_back(composed(system_.text.isPrompted ? trimmed(text) : text));
  }
  return texts;
}

std::vector<std::string> ValidationSet::linesOf(const std::vector<Sentence>& translations,
                                                bool asPieces) const {
  const std::vector<std::string> texts = textsOf(translations, asPieces);
  std::vector<std::string> lines(size());
  for (size_t i = 0; i < texts.size(); ++i) {
    std::string& line = lines[lineOfSentence_[i]];
    line.append(line.empty() ? "" : " ").append(texts[i]);
  }
  return lines;
}

double ValidationSet::scriptScore(const std::string& file, const std::string& text) const {
  if (options_.script.empty()) return 0;
  std::vector<std::string> arguments = options_.scriptArguments;
  arguments.push_back(isRegularFile(file) && !isStream(file) ? file : scriptInput_);
  if (arguments.back() != file) writeSideFile(arguments.back(), text);
  return runScoringScript(options_.script, arguments);
}

std::vector<double> ValidationSet::measure(const TrainingState& state) const {
  const std::vector<std::string>& metrics = options_.metrics;
  const size_t batchWords = std::clamp<size_t>(state.mostWords, 1, kInferenceWords);
  const CostTotal total =
      std::ranges::all_of(metrics, scoresTranslations) ? CostTotal() : cost(batchWords);
  const bool translates = std::ranges::any_of(metrics, scoresTranslations);
  const std::vector<Sentence> translations =
      translates ? translate(batchWords) : std::vector<Sentence>();
  const std::vector<std::string> lines = linesOf(translations, false);
  std::string text;
  for (const std::string& line : lines) text += line + '\n';
  const std::string file = translationFile(options_.output, state);
  if (translates && !file.empty()) {
    inputs_.requireUnread(file);
    writeOutput(file, text);
  }

  const auto valueOf = [&](const std::string& metric) {
    if (!scoresTranslations(metric)) return total.as(metric);
    if (needsScript(metric)) return scriptScore(file, text);
    if (metric == "chrf") return chrf(lines, references_);
    if (metric != "bleu-segmented") return bleu(lines, references_);
    std::vector<Sentence> targets;
    targets.reserve(pairs_.size());
    for (size_t i = 0; i < pairs_.size(); ++i)
      targets.emplace_back(pairs_.target[i].begin(), pairs_.target[i].end());
    return bleu(linesOf(translations, true), textsOf(targets, true), false);
  };
  std::vector<double> values(metrics.size());
  std::ranges::transform(metrics, values.begin(), valueOf);
  return values;
}

}  // namespace weft::nmt
