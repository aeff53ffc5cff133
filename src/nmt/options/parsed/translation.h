// The options of `translate` and `score`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "options/flags.h"
#include "options/parsed/corpus.h"
#include "options/parsed/logging.h"
#include "options/parsed/tokens.h"
#include "weft/nmt/search.h"

namespace weft::nmt {

/// What holds for as long as a model is loaded.
struct JobOptions {
  explicit JobOptions(const Options& options);

  LogOptions log;
  BatchOptions batches;
  /// Whether the user has chosen the sentences of a batch.
  bool hasBatchSize;
  std::string output;
};

/// What `alignment` and `word-scores` ask for after a line's text or score.
struct ExtraFields {
  explicit ExtraFields(const Options& options);
  bool wantsAlignment() const { return isSoft || threshold.has_value(); }

  bool wantsWordScores;
  bool isSoft = false;
  /// 1 stands for each target word's best source word.
  std::optional<double> threshold;
};

/// What a request may have for itself.
struct TranslationOptions {
  /// `rules` are the model's own for the search.
  TranslationOptions(const Options& options, const SearchOptions& rules);

  LanguageOptions languages;
  ExtraFields fields;
  Ptr<const SearchOptions> search;
  /// Whether the user has chosen `max-length-factor`.
  bool hasOwnLengthFactor;
  bool isNBest, printsJson, forcesPrefixes;
  /// Empty if that is up to the input's suffix.
  std::string format;
  std::vector<std::string> columns, protectedPatterns;
  /// The file, if any.
  std::string glossary;
  bool splitsSentences;
  /// In tokens. One that has so many is translated in parts.
  size_t longestSentence;
  /// 0 if the user has given none.
  uint64_t seed;
  bool logsTranslations;
  std::vector<std::string> input;
  /// Whether the input has its prefixes in a second field, or its paragraphs over several lines.
  bool isTsv, isWrapped;
};

bool mayChangeAfterLoading(const Flag& flag);
/// The options of `translate` with a request's changes, or an Error for one that loading has fixed.
Options withChanges(Options options, const Options& changes);
bool namesGlossary(const Options& options);

struct ScoringOptions {
  explicit ScoringOptions(const Options& options);

  CorpusFiles corpus;
  ExtraFields fields;
  bool normalizes;
  /// The cost type that is printed for the whole text, if any.
  std::string summary;
  bool isNBest;
  /// The name under which an n-best list gets the scores.
  std::string feature;
};

/// For each of so many models.
std::vector<float> ensembleWeights(const Options& options, size_t models);

}  // namespace weft::nmt
