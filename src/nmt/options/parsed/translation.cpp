#include "options/parsed/translation.h"

#include <algorithm>

#include "options/parsed/search.h"
#include "options/values.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

// A model's own `ssplit-mode` says what its maker's lines were like, not what the user's are.
bool splitsSentencesBy(const Options& options) {
  const auto isChosen = [&](const char* name) {
    return options.has(name) && !options.isInherited(name);
  };
  if (isChosen("ssplit-mode") && !isChosen("split-sentences"))
    return options.get<std::string>("ssplit-mode") != "sentence";
  return options.get<bool>("split-sentences");
}

std::string formatOf(const Options& options) {
  const auto format = options.get<std::string>("format");
  const bool isTable = options.get<bool>("tsv") && !options.get<bool>("force-decode");
  if (!columnsOf(options).empty() && !(isTable && format.empty()) && format != "tsv")
    throwError("option 'columns' needs --tsv, with no other format and no force-decode");
  return isTable && !columnsOf(options).empty() ? "tsv" : format;
}

}  // namespace

JobOptions::JobOptions(const Options& options)
    : log(options),
      batches(batchOptions(options)),
      hasBatchSize(options.has("mini-batch")),
      output(options.get<std::string>("output")) {}

ExtraFields::ExtraFields(const Options& options)
    : wantsWordScores(options.get<bool>("word-scores")) {
  const auto kind = options.get<std::string>("alignment");
  isSoft = kind == "soft";
  if (isSoft || kind.empty() || kind == "false" || kind == "none") return;
  threshold = kind == "hard" ? 1 : parseNumber(kind);
  if (!threshold || *threshold < 0 || *threshold > 1)
    throwError("option 'alignment' takes hard, soft or a threshold from 0 to 1, not '{}'", kind);
}

TranslationOptions::TranslationOptions(const Options& options, const SearchOptions& rules)
    : languages(options),
      fields(options),
      search(New<const SearchOptions>(searchOptionsOf(options, rules, fields.wantsAlignment()))),
      hasOwnLengthFactor(options.has("max-length-factor") &&
                         !options.isInherited("max-length-factor")),
      isNBest(options.get<bool>("n-best")),
      printsJson(options.get<std::string>("output-format") == "jsonl"),
      forcesPrefixes(options.get<bool>("force-decode")),
      format(formatOf(options)),
      columns(columnsOf(options)),
      protectedPatterns(options.getList<std::string>("protect")),
      glossary(options.get<std::string>("glossary")),
      splitsSentences(splitsSentencesBy(options)),
      longestSentence(options.get<size_t>("max-length-break")),
      seed(options.get<size_t>("seed")),
      logsTranslations(!options.get<bool>("quiet-translation")),
      input(options.getList<std::string>("input")),
      isTsv(forcesPrefixes && options.get<bool>("tsv")),
      isWrapped(!forcesPrefixes && options.get<std::string>("ssplit-mode") == "wrapped_text") {}

bool mayChangeAfterLoading(const Flag& flag) {
  return (flag.section == Section::search || flag.section == Section::text ||
          flag.section == Section::output) &&
         flag.name != "weights" && flag.name != "shortlist" && flag.name != "no-spm-decode";
}

Options withChanges(Options options, const Options& changes) {
  for (const Flag& flag : allFlags()) {
    const std::string name(flag.name);
    if ((flag.commands & kTranslate) == 0 || !changes.has(name)) continue;
    if (!mayChangeAfterLoading(flag))
      throwError("option '{}' cannot change once the model is loaded", name);
    options.set(name, changes.getList<std::string>(name));
  }
  return options;
}

bool namesGlossary(const Options& options) { return options.has("glossary"); }

ScoringOptions::ScoringOptions(const Options& options)
    : corpus(options, "train-sets"),
      fields(options),
      normalizes(options.get<bool>("normalize")),
      summary(options.get<std::string>("summary")),
      isNBest(options.get<bool>("n-best")),
      feature(options.get<std::string>("n-best-feature")) {}

std::vector<float> ensembleWeights(const Options& options, size_t models) {
  std::vector<float> weights;
  if (options.command() == Command::translate) weights = options.getList<float>("weights");
  if (weights.empty()) weights.assign(models, 1);
  if (weights.size() != models)
    throwError("option 'weights' has {} entries for {} models", weights.size(), models);
  return weights;
}

}  // namespace weft::nmt
