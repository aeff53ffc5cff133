#pragma once

#include <string>
#include <vector>

#include "weft/nmt/language_pairs.h"
#include "weft/nmt/options.h"
#include "weft/nmt/scorer.h"
#include "weft/nmt/search.h"
#include "weft/nmt/span.h"
#include "weft/nmt/term.h"

namespace weft::nmt {

/// A warning, with the sentence of the line that it is about and that sentence's translation.
struct Doubt {
  std::string warning;
  AlignedSpan sentence;
};

/// The words and scores of a line's sentences are joined and added up. They are the model's own, so
/// they have stand-ins where `text` has addresses and the like.
struct Translation : Hypothesis {
  /// `spans`, counted in characters instead of bytes. `line` is what was translated.
  std::vector<AlignedSpan> spansInCharacters(std::string_view line) const;
  std::vector<Doubt> doubtsInCharacters(std::string_view line) const;

  std::string text;
  /// What the model saw of the line.
  Sentence source;
  /// What is doubtful: it is cut short, repeats itself, or has changed a number.
  std::vector<std::string> warnings;
  /// Of a line, the same with their places. A warning recurs here for each of its sentences.
  std::vector<Doubt> doubts;
  /// With `alignment`, each word of `text` and the word of the line that it translates.
  std::vector<AlignedSpan> spans;
};

/// Lines that are translated while their caller goes on. It keeps its model alive, and destroying
/// it cancels what is left. One thread uses it at a time.
class TranslationStream {
 public:
  TranslationStream(TranslationStream&&) noexcept;
  TranslationStream& operator=(TranslationStream&&) noexcept;
  ~TranslationStream();

  void add(const std::string& line);
  /// The lines whose translations have not been taken, and whether the first of those is there.
  size_t pending() const;
  bool isReady() const;
  /// Waits for the first. If its translation fails, that throws, and the later lines go on.
  Translation next(const Poll& poll = {});

 private:
  friend class Translator;
  struct State;
  explicit TranslationStream(UPtr<State> state);

  UPtr<State> state_;
};

/// A loaded model with the options of `weft translate`. Any number of threads may translate and
/// score with it at once. Their sentences share batches, on up to `cpu-threads` in all.
class Translator {
 public:
  explicit Translator(const Options& options);
  Translator(Translator&&) noexcept;
  Translator& operator=(Translator&&) noexcept;
  ~Translator();

  /// Another one with other options of search, text and output, which shares the weights and the
  /// batches.
  Translator with(const Options& changes = Options(Command::translate)) const;
  /// Likewise, with these terms in the place of its glossary.
  Translator withGlossary(std::vector<Term> terms) const;
  /// Likewise, with these terms added to its glossary, whose own they outrank.
  Translator withTerms(std::vector<Term> terms) const;
  /// One that pivots: `next` translates what this one has made of each line or segment. Tokens and
  /// scores are then those of `next`. It can neither stream nor score.
  Translator then(const Translator& next) const;

  /// With all that the model brings.
  const Options& options() const;
  /// What loading the model has logged as warnings.
  const std::vector<std::string>& warnings() const;
  /// What `source-lang` and `target-lang` can still choose, or have chosen.
  std::vector<LanguagePairs> languages() const;
  const Vocabulary& sourceVocabulary() const;
  const Vocabulary& targetVocabulary() const;

  /// The best translation of each line, which starts with its prefix if there are any. With a
  /// document's `format`, each string is a whole file, and its warnings start with their line.
  std::vector<Translation> translate(const std::vector<std::string>& lines,
                                     const std::vector<std::string>& prefixes = {},
                                     const Poll& poll = {});
  /// For translations as they are made, in the order of their lines.
  TranslationStream stream() const;
  /// For each line, the best combinations of its sentences' hypotheses, up to the beam's size.
  std::vector<std::vector<Translation>> translateNBest(const std::vector<std::string>& lines,
                                                       const Poll& poll = {});
  /// Writes the translation of a file, whose suffix picks its format unless the options do. Returns
  /// the warnings.
  std::vector<std::string> translateFile(const std::string& input, const std::string& output,
                                         const Poll& poll = {});
  /// The same for a file's bytes, which are not compressed. No file of that name is opened.
  Translation translateDocument(const std::string& name, std::string bytes, const Poll& poll = {});
  /// As a Scorer does. The word scores of an ensemble are weighted sums.
  std::vector<Score> score(const std::vector<std::string>& sources,
                           const std::vector<std::string>& targets, const Poll& poll = {});

  /// `weft translate`: streams `input` to `output`.
  void run();
  /// The lines that `run` finds in such an input, and all that it writes for them. Errors call the
  /// input by that name.
  std::vector<std::string> linesOf(const std::string& name, std::string input) const;
  std::string outputFor(const std::string& name, std::string input, const Poll& poll = {});

 private:
  struct State;
  explicit Translator(Ptr<State> state);

  Ptr<State> state_;
};

}  // namespace weft::nmt
