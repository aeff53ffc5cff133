#include "prose/restoration.h"

#include <unicode/uchar.h>

#include <algorithm>

#include "prose/placement.h"
#include "prose/protection.h"
#include "prose/terms.h"
#include "prose/words.h"
#include "text/characters.h"

namespace weft::nmt {
namespace {

class Restoration {
 public:
  Restoration(const Draft& draft, bool alignsWords)
      : draft_(draft),
        sentence_(draft.sentence),
        source_(sentence_.slice().segment->text),
        alignsWords_(alignsWords) {}

  Restored run() {
    const std::vector<Insertion> insertions = placeMarks(draft_);
    const Draft::Prefix& prefix = draft_.prefix;
    text() = unclaimed_ = prefix.text;
    hasWritten_ = !prefix.text.empty();
    wantsSpace_ = hasWritten_ && prefix.length == 0;
    last_ = characterBefore(prefix.text, prefix.text.size());
    auto next = insertions.begin();
    const auto insertUpTo = [&](size_t place) {
      for (; next != insertions.end() && next->place <= place; ++next) insert(*next);
    };
    for (size_t i = 0; i < draft_.pieces.size(); ++i) {
      const Draft::Piece& piece = draft_.pieces[i];
      if (piece.span.start < prefix.length) {
        text() += Span{std::min(prefix.length, piece.span.end), piece.span.end}.of(draft_.text);
        continue;
      }
      if (i > 0 && draft_.pieces[i - 1].span.end < piece.span.start)
        space_ = Span{draft_.pieces[i - 1].span.end, piece.span.start}.of(draft_.text);
      insertUpTo(2 * i);
      if (piece.filledBy && std::ranges::count(insertions, piece.filledBy, &Insertion::word) > 0) {
        space_ = {};
      } else {
        writePiece(piece);
      }
      insertUpTo(2 * i + 1);
    }
    insertUpTo(SIZE_MAX);
    space_ = {};
    startWriting();
    return std::move(result_);
  }

 private:
  std::string& text() { return result_.segment.text; }

  void writeMark(const Mark& mark) {
    if (mark.id != kFoundMark)
      result_.segment.marks.push_back({mark.kind, text().size(), mark.length, mark.id});
    text() += source_.substr(mark.at, mark.length);
  }

  /// A space goes before the pairs that open after it, so those wait for their first text.
  void startWriting() {
    if (hasWritten_) text() += space_;
    space_ = {};
    for (const Mark* mark : std::exchange(opening_, {})) writeMark(*mark);
  }

  /// `first` is the first character of what is written next.
  void startText(char32_t first) {
    const bool clings = u_ispunct(static_cast<UChar32>(first)) != 0;
    if (space_.empty() &&
        ((wantsSpace_ && !clings && !isUnspaced(first)) || (endsWord_ && joinsWord(first))))
      space_ = " ";
    startWriting();
    hasWritten_ = true;
    wantsSpace_ = endsWord_ = false;
    carriedEnd_ = SIZE_MAX;
  }

  /// What is carried over keeps its distance from its neighbours, unless the model has spaced it.
  void startCarried(Span span, bool isWord, bool isInserted) {
    const char32_t before = characterBefore(source_, span.start);
    if (span.start == carriedEnd_) space_ = {};
    if (space_.empty() && ((isInserted && isWhiteSpace(before)) ||
                           (joinsWord(last_) && !joinsWord(before) && isWord)))
      space_ = " ";
    startText(characterAt(source_, span.start));
    const char32_t after = characterAt(source_, span.end);
    wantsSpace_ = isInserted && isWhiteSpace(after);
    endsWord_ = !joinsWord(after) && isWord;
    last_ = characterBefore(source_, span.end);
    carriedEnd_ = span.end;
  }

  /// Returns where it starts, as the next function does.
  size_t writeText(std::string_view own) {
    if (own.empty()) return text().size();
    startText(characterAt(own, 0));
    const size_t start = text().size();
    text() += sentence_.isInCapitals() ? inUpperCase(own, sentence_.setup().targetLanguage) : own;
    last_ = characterBefore(own, own.size());
    return start;
  }

  /// A term in lower case gets a capital at the start of a sentence that has one.
  std::string cased(std::string_view term) const {
    const std::string& language = sentence_.setup().targetLanguage;
    const bool isFirst = !hasWritten_ && isCapital(characterAt(sentence_.text(), 0)) &&
                         inLowerCase(term, language) == term;
    return isFirst ? capitalized(term, language) : std::string(term);
  }

  size_t writeWord(const SourceWord& word, bool isInserted) {
    const bool isBare = isInserted || word.form == SourceWord::Form::standIn;
    if (!word.translation.empty()) {
      endsWord_ = endsWord_ || isInserted || (isBare && joinsWord(last_));
      const size_t start = writeText(cased(word.translation));
      endsWord_ = isBare && joinsWord(last_);
      return start;
    }
    startCarried(word.span, word.role != SourceWord::Role::sign, isInserted);
    const size_t start = text().size();
    if (word.marks.empty()) text() += sentence_.sourceOf(word);
    for (const Mark& mark : word.marks) writeMark(mark);
    return start;
  }

  void align(const SourceWord& word, size_t start, bool isInWord) {
    if (!alignsWords_) return;
    if (isInWord && !result_.spans.empty() && result_.spans.back().source == word.span) {
      result_.spans.back().target.end = text().size();
    } else {
      result_.spans.push_back({word.span, {start, text().size()}});
    }
  }

  void writePiece(const Draft::Piece& piece) {
    if (piece.filledBy) {
      writeText(piece.before);
      const size_t start = writeWord(*piece.filledBy, false);
      writeText(piece.after);
      return align(*piece.filledBy, start, false);
    }
    // The rest of a compound starts with a capital, if the term before its hyphen does.
    const Draft::Piece* previous = piece.isInWord ? &piece - 1 : nullptr;
    const bool startsPart = previous && previous->after == "-" &&
                            isCapital(characterAt(previous->filledBy->translation, 0));
    const std::string_view own = draft_.textOf(piece);
    const size_t start =
        writeText(startsPart ? capitalized(own, sentence_.setup().targetLanguage) : own);
    if (alignsWords_) align(sentence_.words()[draft_.bestSourceOf(piece)], start, piece.isInWord);
  }

  /// Whether the prefix has it. The user's own word for a term counts too.
  bool isInPrefix(const Insertion& insertion) {
    if (draft_.prefix.text.empty()) return false;
    const SourceWord* word = insertion.word;
    const std::string_view own = word ? sentence_.sourceOf(*word)
                                      : source_.substr(insertion.mark->at, insertion.mark->length);
    const size_t at = unclaimed_.find(own);
    if (at != std::string::npos) unclaimed_.erase(at, own.size());
    return at != std::string::npos ||
           (word && !word->translation.empty() && insertion.place / 2 < draft_.pieces.size() &&
            draft_.pieces[insertion.place / 2].span.start < draft_.prefix.length);
  }

  void insert(const Insertion& insertion) {
    if (isInPrefix(insertion)) return;
    if (insertion.word) return align(*insertion.word, writeWord(*insertion.word, true), false);
    const Mark& mark = *insertion.mark;
    if (mark.kind == Mark::Kind::open) return opening_.push_back(&mark);
    if (mark.kind == Mark::Kind::point && mark.length > 0) {
      startCarried({mark.at, mark.end()}, false, true);
    } else if (!opening_.empty() || insertion.place % 2 == 0) {
      startWriting();
    }
    writeMark(mark);
  }

  const Draft& draft_;
  const MaskedSentence& sentence_;
  std::string_view source_;
  bool alignsWords_;
  Restored result_;

  std::string_view space_;
  std::vector<const Mark*> opening_;
  bool hasWritten_ = false;
  /// Whether what was last written needs a space before anything but punctuation, or before a word.
  bool wantsSpace_ = false;
  bool endsWord_ = false;
  char32_t last_ = 0;
  /// Where it ends in the source, if it was carried over.
  size_t carriedEnd_ = SIZE_MAX;
  /// What is left of the prefix to stand for words and tags of the source.
  std::string unclaimed_;
};

}  // namespace

void Restored::copy(const Slice& slice, bool alignsWords) {
  const size_t shift = segment.text.size() - slice.span.start;
  for (const Mark& mark : slice.marks()) {
    if (mark.id != kFoundMark)
      segment.marks.push_back({mark.kind, mark.at + shift, mark.length, mark.id});
  }
  for (const Span word : alignsWords ? wordsIn(slice.text()) : std::vector<Span>()) {
    const Span source{slice.span.start + word.start, slice.span.start + word.end};
    spans.push_back({source, {source.start + shift, source.end + shift}});
  }
  segment.text += slice.text();
}

void Restored::append(const Restored& next) {
  const size_t shift = segment.text.size();
  for (const Mark& mark : next.segment.marks) segment.marks.emplace_back(mark).at += shift;
  for (const auto& [source, target] : next.spans)
    spans.push_back({source, {target.start + shift, target.end + shift}});
  segment.text += next.segment.text;
}

Restored restore(const Draft& draft, bool alignsWords) {
  return Restoration(draft, alignsWords).run();
}

}  // namespace weft::nmt
