#include "translate/pivoting.h"

#include <algorithm>
#include <utility>

#include "text/tokens.h"
#include "translate/passages.h"

namespace weft::nmt {
namespace {

/// Of each last word, the source of the word in the pivot language that it translates.
std::vector<AlignedSpan> joinedSpans(std::vector<AlignedSpan> first,
                                     const std::vector<AlignedSpan>& second) {
  const auto endInPivot = [](const AlignedSpan& word) { return word.target.end; };
  std::ranges::stable_sort(first, {}, endInPivot);
  std::vector<AlignedSpan> joined;
  for (const auto& [pivot, target] : second) {
    const auto word = std::ranges::upper_bound(first, pivot.start, {}, endInPivot);
    if (word != first.end() && word->target.start < pivot.end)
      joined.push_back({word->source, target});
  }
  return joined;
}

/// A model's doubt keeps its place on the side that the user sees, and covers all of the other.
void joinDoubts(const Translation& first, size_t sourceSize, Result& last) {
  Translation& own = last.translation;
  for (Doubt& doubt : own.doubts) doubt.sentence.source = {0, sourceSize};
  for (const auto& [warning, sentence] : first.doubts)
    own.doubts.push_back({warning, {sentence.source, {0, last.restored.segment.text.size()}}});
  for (const std::string& warning : first.warnings) {
    if (std::ranges::count(own.warnings, warning) == 0) own.warnings.push_back(warning);
  }
}

}  // namespace

std::vector<std::vector<Result>> translateThrough(const Request& request,
                                                  std::vector<Passage> passages,
                                                  const Wanted& wanted, const Poll& poll) {
  if (!request.next) return translatePassages(request, std::move(passages), wanted, poll);
  std::vector<Passage> pivots(passages.size());
  std::vector<size_t> sizes(passages.size());
  for (size_t i = 0; i < passages.size(); ++i) {
    sizes[i] = passages[i].markers.size() + passages[i].segment.text.size();
    pivots[i].segment.line = passages[i].segment.line;
    pivots[i].prefix = std::exchange(passages[i].prefix, {});
    pivots[i].isLine = passages[i].isLine;
  }
  std::vector<std::vector<Result>> firsts = translatePassages(
      request, std::move(passages), {.tokens = false, .spans = wanted.spans}, poll);
  for (size_t i = 0; Passage & pivot : pivots) {
    Segment& made = firsts[i++][0].restored.segment;
    made.line = pivot.segment.line;
    pivot = pivot.isLine
                ? passageOfLine(*request.next, composed(made.text), pivot.prefix, made.line)
                : Passage{std::move(made)};
  }
  std::vector<std::vector<Result>> lasts =
      translateThrough(*request.next, std::move(pivots), wanted, poll);
  for (size_t i = 0; i < lasts.size(); ++i) {
    for (Result& last : lasts[i]) {
      last.restored.spans = joinedSpans(firsts[i][0].restored.spans, last.restored.spans);
      joinDoubts(firsts[i][0].translation, sizes[i], last);
    }
  }
  return lasts;
}

}  // namespace weft::nmt
