#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "prose/sentence_rules.h"
#include "text/segment.h"
#include "weft/nmt/span.h"

namespace weft::nmt {

/// A part of a segment: some of its text, and the marks that go with that.
struct Slice {
  std::string_view text() const { return span.of(segment->text); }
  std::span<const Mark> marks() const {
    return std::span(segment->marks).subspan(firstMark, endMark - firstMark);
  }

  const Segment* segment;
  Span span;
  size_t firstMark = 0;
  size_t endMark = 0;
};

/// Finds a segment's sentences, one at a time. What lies between them is layout: white space,
/// bullets, the numbers of a list, emoji, and tags that enclose whole sentences.
class SentenceCutter {
 public:
  struct Setup {
    /// Null if only layout ends a sentence.
    const SentenceRules* rules = nullptr;
    /// A sentence is cut in parts until each has fewer tokens than this.
    size_t longest = SIZE_MAX;
    std::function<size_t(std::string_view)> countTokens;
  };

  /// Both must outlast it.
  SentenceCutter(const Segment& segment, const Setup& setup);

  std::optional<Slice> next();

 private:
  std::string_view outline() const { return outline_.empty() ? segment_.text : outline_; }
  /// The next sentence that no divider crosses, which may be empty.
  Span nextWhole();
  bool isTooLong(Span sentence) const;
  Slice withMarks(Span sentence);

  const Segment& segment_;
  const Setup& setup_;
  /// Empty if it is the text itself.
  std::string outline_;
  size_t done_ = 0;
  size_t nextDivider_ = 0;
  size_t marksDone_ = 0;
  /// Of a long sentence, the first last.
  std::vector<Span> parts_;
};

}  // namespace weft::nmt
