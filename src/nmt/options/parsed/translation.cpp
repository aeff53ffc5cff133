#include "options/parsed/translation.h"

#include <algorithm>

#include "options/parsed/search.h"
#include "options/values.h"

namespace weft::nmt {
namespace {

std::optional<bool> chosenSplitting(const Options& options) {
  const auto mode = options.get<std::string>("ssplit-mode");
  const bool isChosen = options.has("split-sentences");
  if (!mode.empty() && (!isChosen || (options.isInherited("split-sentences") &&
                                      !options.isInherited("ssplit-mode"))))
    return mode != "sentence";
  const bool splits = options.get<bool>("split-sentences");
  return isChosen || splits ? std::optional(splits) : std::nullopt;
}

bool isFixedByLoading(const std::string& option) {
  return option == "weights" || option == "shortlist" || option == "no-spm-decode";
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

TranslationOptions::TranslationOptions(const Options& options, const Options& given,
                                       const SearchOptions& rules)
    : languages(options),
      fields(options),
      search(New<const SearchOptions>(searchOptionsOf(options, rules, fields.wantsAlignment()))),
      isNBest(options.get<bool>("n-best")),
      forcesPrefixes(options.get<bool>("force-decode")),
      splitsSentences(chosenSplitting(options)),
      longestSentence(options.get<size_t>("max-length-break")),
      seed(options.get<size_t>("seed")),
      logsTranslations(!options.get<bool>("quiet-translation")),
      input(options.getList<std::string>("input")),
      isTsv(forcesPrefixes && options.get<bool>("tsv")),
      isWrapped(!forcesPrefixes && options.get<std::string>("ssplit-mode") == "wrapped_text") {
  // N-best lists, alignments and prefixes are about one sentence.
  if (!isNBest && !search->alignment && !forcesPrefixes) return;
  if (given.has("split-sentences") && given.get<bool>("split-sentences"))
    throwError("option 'split-sentences' cannot go with n-best, alignment or force-decode");
  splitsSentences = false;
}

Options withChanges(Options options, const Options& changes) {
  for (const Flag& flag : allFlags()) {
    const std::string name(flag.name);
    if ((flag.commands & kTranslate) == 0 || !changes.has(name)) continue;
    if ((flag.section != "Search" && flag.section != "Output") || isFixedByLoading(name))
      throwError("option '{}' cannot change once the model is loaded", name);
    options.set(name, changes.getList<std::string>(name));
  }
  return options;
}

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
