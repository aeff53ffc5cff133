#include "prose/masked_sentence.h"

#include <algorithm>
#include <set>

#include "prose/words.h"
#include "text/characters.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

bool isReadAsProse(const SourceWord& word) {
  return word.role == SourceWord::Role::plain || word.role == SourceWord::Role::term;
}

bool isPlainWords(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    if (const char32_t c = nextCharacter(text, at); !isLetter(c) && c != ' ') return false;
  }
  return !text.empty();
}

struct Casing {
  size_t capitals = 0;
  /// A letter of a script without spaces counts as small.
  bool hasSmall = false;
  bool hasInnerCapital = false;
};

Casing casingOf(std::string_view words) {
  Casing casing;
  for (size_t at = 0; at < words.size();) {
    const bool isInner = joinsWord(characterBefore(words, at));
    const char32_t c = nextCharacter(words, at);
    casing.capitals += isCapital(c) ? 1 : 0;
    casing.hasSmall = casing.hasSmall || isLowerCase(c) || (isLetter(c) && isUnspaced(c));
    casing.hasInnerCapital = casing.hasInnerCapital || (isInner && isCapital(c));
  }
  return casing;
}

/// Whether two words need a space between them, where the source has none right there.
bool wouldRunTogether(std::string_view before, std::string_view after) {
  return joinsWord(characterBefore(before, before.size())) && joinsWord(characterAt(after, 0));
}

}  // namespace

MaskedSentence::MaskedSentence(const Slice& sentence, const ProseSetup& setup, bool keepsAmounts)
    : slice_(sentence), setup_(&setup), words_(sourceWordsOf(sentence, setup, keepsAmounts)) {
  using enum SourceWord::Form;
  useOrdinaryCase();
  for (SourceWord& word : words_) {
    if (word.role == SourceWord::Role::sign) word.form = omitted;
    if (word.form == omitted || (isReadAsProse(word) && !word.reading.empty())) continue;
    word.form = standIn;
    if (!setup.alphabet.hasStandIns()) withoutStandIn(word);
  }
  show();
}

void MaskedSentence::useOrdinaryCase() {
  // Two capitals by themselves are more often a code than a word.
  constexpr size_t kFewestCapitals = 3;
  // A name such as iPhone keeps its case even there, but it stands beside acronyms too.
  constexpr size_t kFewestBesideName = 12;
  size_t capitals = 0;
  bool hasName = false;
  for (const SourceWord& word : words_) {
    const Casing casing = isReadAsProse(word) ? casingOf(word.reading) : Casing();
    if (casing.hasSmall && !casing.hasInnerCapital) return;
    hasName = hasName || casing.hasSmall;
    capitals += casing.hasSmall ? 0 : casing.capitals;
  }
  if (capitals < (hasName ? kFewestBesideName : kFewestCapitals)) return;
  const std::string& language = setup_->sourceLanguage;
  std::vector<SourceWord> words = words_;
  bool isFirst = true;
  for (SourceWord& word : words) {
    if (!isReadAsProse(word) || !hasLetter(word.reading)) continue;
    const bool isCode =
        word.reading == "I" || casingOf(word.reading).hasSmall || hasAsciiDigit(word.reading);
    if (!isCode) word.reading = inLowerCase(word.reading, language);
    if (std::exchange(isFirst, false)) word.reading = capitalized(word.reading, language);
    if (!setup_->alphabet.canRead(word.reading)) return;
  }
  words_ = std::move(words);
  isInCapitals_ = true;
}

void MaskedSentence::withoutStandIn(SourceWord& word) const {
  word.form = isPlainWords(word.reading) ? SourceWord::Form::spelt : SourceWord::Form::omitted;
}

void MaskedSentence::show() {
  using enum SourceWord::Form;
  std::set<std::string> taken;
  for (const SourceWord& word : words_) {
    if (word.reading.starts_with('X') || word.reading.starts_with('x'))
      taken.insert(lowerCase(word.reading));
  }
  text_.clear();
  size_t standIns = 0;
  bool passedSpace = false;
  const SourceWord* last = nullptr;
  for (SourceWord& word : words_) {
    passedSpace = passedSpace || word.followsSpace;
    word.shown = {text_.size(), text_.size()};
    if (word.form == omitted) continue;
    std::string own = word.reading;
    if (word.form == standIn) {
      while (taken.contains("x" + std::to_string(++standIns))) {
      }
      own = "X" + std::to_string(standIns);
    }
    if (last) {
      const std::string_view all = slice_.segment->text;
      const bool clings = !isWhiteSpace(characterBefore(all, word.span.start)) &&
                          std::string_view(".,;:!?)").find(own[0]) != std::string_view::npos;
      // Tags that touch, as in <b>File</b><b>Open</b>, often hold a word each.
      const bool isSeam = word.followsMark && isCapital(characterAt(own, 0)) &&
                          isLowerCase(characterBefore(text_, text_.size()));
      const bool isApart = last->span.end < word.span.start || last->form == standIn ||
                           word.form == standIn || isSeam;
      if ((passedSpace && !clings) ||
          (isApart && (setup_->alphabet.hasWholeWords() || wouldRunTogether(text_, own))))
        text_ += ' ';
    }
    word.shown = {text_.size(), text_.size() + own.size()};
    text_ += own;
    passedSpace = false;
    last = &word;
  }
}

bool MaskedSentence::needsModel() const {
  return std::ranges::any_of(words_, [&](const SourceWord& word) {
    return word.role == SourceWord::Role::plain ? hasLetter(word.reading)
                                                : !word.translation.empty();
  });
}

bool MaskedSentence::needsRestoring() const {
  return isInCapitals_ || !slice_.marks().empty() ||
         std::ranges::any_of(
             words_, [](const SourceWord& word) { return word.role != SourceWord::Role::plain; });
}

bool MaskedSentence::needsAlignment() const {
  return std::ranges::any_of(slice_.marks(),
                             [](const Mark& mark) { return mark.kind != Mark::Kind::kept; }) ||
         std::ranges::any_of(words_, [](const SourceWord& word) {
           return word.role != SourceWord::Role::plain && word.form != SourceWord::Form::standIn;
         });
}

bool MaskedSentence::isCopiedBy(std::string_view output) const {
  if (!std::ranges::all_of(words_, [](const SourceWord& word) { return word.translation.empty(); }))
    return false;
  return output == text_ || (!isAscii(text_) && output == setup_->alphabet.normalized(text_));
}

std::string MaskedSentence::masked(std::string prefix) const {
  const auto replaceFirst = [&](Span span, std::string_view by) {
    const size_t at = prefix.find(span.of(slice_.segment->text));
    if (at != std::string::npos) prefix.replace(at, span.size(), by);
  };
  for (const SourceWord& word : words_) {
    if (word.form != SourceWord::Form::spelt) replaceFirst(word.span, word.shown.of(text_));
  }
  for (const Mark& mark : slice_.marks()) {
    if (mark.kind != Mark::Kind::kept) replaceFirst({mark.at, mark.end()}, {});
  }
  return std::string(trimmed(prefix));
}

std::vector<size_t> MaskedSentence::lostStandIns(std::string_view output) const {
  std::vector<size_t> all, lost;
  std::vector<Span> written;
  for (size_t i = 0; i < words_.size(); ++i) {
    if (words_[i].form != SourceWord::Form::standIn) continue;
    if (written.empty()) written = wordsIn(output);
    all.push_back(i);
    if (std::ranges::count(written, words_[i].shown.of(text_),
                           [&](Span word) { return word.of(output); }) != 1)
      lost.push_back(i);
  }
  // A model that has read X1 and X2 may count on.
  const auto isInvented = [&](Span span) {
    const std::string_view word = span.of(output);
    return word.size() > 1 && word[0] == 'X' &&
           word.find_first_not_of("0123456789", 1) == std::string_view::npos &&
           lowerCase(text_).find(lowerCase(std::string(word))) == std::string::npos;
  };
  return std::ranges::any_of(written, isInvented) ? all : lost;
}

void MaskedSentence::dropStandIns(const std::vector<size_t>& words, bool all) {
  for (size_t i = 0; i < words_.size(); ++i) {
    if (words_[i].form == SourceWord::Form::standIn &&
        (all || std::ranges::binary_search(words, i)))
      withoutStandIn(words_[i]);
  }
  show();
}

bool MaskedSentence::showTranslations(const std::vector<size_t>& terms) {
  // The sentence was cut to fit the model, and long translations could make it a hundred times
  // that.
  constexpr size_t kMostBytes = 1024;
  size_t bytes = 0;
  for (const size_t i : terms) bytes += words_[i].translation.size();
  if (bytes > kMostBytes) return false;
  const std::string before = text_;
  for (const size_t i : terms) {
    SourceWord& term = words_[i];
    if (term.translation.empty() || !setup_->alphabet.canRead(term.translation)) continue;
    const bool isFirst = i == 0 && isCapital(characterAt(term.reading, 0));
    term.reading =
        isFirst ? capitalized(term.translation, setup_->targetLanguage) : term.translation;
  }
  show();
  return text_ != before;
}

}  // namespace weft::nmt
