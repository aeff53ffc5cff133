#include "prose/placement.h"

#include <unicode/uchar.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "prose/words.h"
#include "text/characters.h"

namespace weft::nmt {
namespace {

/// A pair with what it holds, or else a point or a word to insert.
struct Element {
  /// A pair lacks the mark that lies in another sentence, and then reaches to this one's edge.
  const Mark* open = nullptr;
  const Mark* close = nullptr;
  const SourceWord* word = nullptr;
  bool isPair = false;
  /// In the source's text.
  Span span;
  std::vector<Element> children;

  /// The pieces that it goes around. Without any, it is at `place`.
  Span range;
  size_t place = 0;
  float fit = 0;
};

/// The number of the piece that stands for it, or that of all pieces.
size_t pieceOf(const Draft& draft, const SourceWord* word) {
  return std::ranges::find(draft.pieces, word, &Draft::Piece::filledBy) - draft.pieces.begin();
}

/// The sentence as a pair without marks.
Element elementsOf(const Draft& draft) {
  const MaskedSentence& sentence = draft.sentence;
  const Span whole = sentence.slice().span;
  std::vector<Element> open{{.isPair = true, .span = whole}};
  const auto closeLast = [&] {
    Element last = std::move(open.back());
    open.pop_back();
    if (open.empty()) open.push_back({.isPair = true, .span = whole});
    open.back().children.push_back(std::move(last));
  };
  auto word = sentence.words().begin();
  const auto addWordsBefore = [&](size_t end) {
    for (; word != sentence.words().end() && word->span.start < end; ++word) {
      if (word->role != SourceWord::Role::plain &&
          (word->marks.size() > 1 || pieceOf(draft, &*word) == draft.pieces.size()))
        open.back().children.push_back({.word = &*word, .span = word->span});
    }
  };
  const std::span<const Mark> marks = sentence.slice().marks();
  std::vector<bool> isInWord(marks.size());
  for (const SourceWord& own : sentence.words()) {
    for (const Mark& mark : own.marks) isInWord[&mark - marks.data()] = true;
  }
  for (const Mark& mark : marks) {
    if (isInWord[&mark - marks.data()]) continue;
    addWordsBefore(mark.at);
    if (mark.kind == Mark::Kind::open) {
      open.push_back({.open = &mark, .isPair = true, .span = {mark.at, whole.end}});
    } else if (mark.kind == Mark::Kind::close) {
      open.back().close = &mark;
      open.back().span.end = mark.end();
      closeLast();
    } else if (mark.kind != Mark::Kind::kept) {
      open.back().children.push_back({.open = &mark, .span = {mark.at, mark.end()}});
    }
  }
  addWordsBefore(whole.end);
  while (open.size() > 1) closeLast();
  return std::move(open[0]);
}

class Placement {
 public:
  explicit Placement(const Draft& draft)
      : draft_(draft), pieces_(draft.pieces), words_(draft.sentence.words()) {}

  std::vector<Insertion> run() {
    Element whole = elementsOf(draft_);
    whole.range = {0, pieces_.size()};
    write(whole);
    return std::move(insertions_);
  }

 private:
  /// The source words that it touches. Without any, both ends are the first word after it.
  Span wordsOf(const Element& element) const {
    const auto indexOf = [&](const auto& isBefore) -> size_t {
      return std::ranges::partition_point(words_, isBefore) - words_.begin();
    };
    const size_t first =
        indexOf([&](const SourceWord& w) { return w.span.end <= element.span.start; });
    return {first, std::max(first, indexOf([&](const SourceWord& w) {
                              return w.span.start < element.span.end;
                            }))};
  }

  bool holdsShownWords(const Element& element) const {
    const Span own = wordsOf(element);
    return element.isPair && element.span.size() > 0 &&
           std::ranges::any_of(std::span(words_).subspan(own.start, own.size()),
                               [](const SourceWord& w) { return w.shown.size() > 0; });
  }

  float costOfCut(size_t boundary) const {
    constexpr float kInWord = 0.4F;
    return boundary < pieces_.size() && pieces_[boundary].isInWord ? kInWord : 0;
  }

  /// Gives a pair the free run of pieces that translates most of its words and least of the others.
  void findRange(Element& pair, Span within, const std::vector<bool>& isTaken) const {
    constexpr float kLeastShare = 0.4F;
    const Span own = wordsOf(pair);
    const size_t edge = pair.open ? within.end : within.start;
    pair.range = {edge, edge};
    pair.fit = -INFINITY;
    size_t first = within.start;
    float sum = -INFINITY;
    for (size_t i = within.start; i < within.end; ++i) {
      if ((pair.open || i == within.start) && -costOfCut(i) >= sum)
        std::tie(first, sum) = std::pair(i, -costOfCut(i));
      sum += isTaken[i]
                 ? -INFINITY
                 : pieces_[i].weight *
                       (pieces_[i].support * pieces_[i].shareOf(own.start, own.end) - kLeastShare);
      if (const float fit = sum - costOfCut(i + 1);
          fit > pair.fit && (pair.close || i + 1 == within.end))
        std::tie(pair.range, pair.fit) = std::pair(Span{first, i + 1}, fit);
    }
  }

  /// The place that best divides what came before it in the source from what came after.
  size_t findPlace(const Element& element, Span within, const std::vector<bool>& isInPair) const {
    const bool reachesEdge = element.isPair && (!element.open || !element.close);
    if (reachesEdge && !element.open) return 2 * within.start;
    if (reachesEdge) return 2 * within.end - 1;
    const std::string_view source = draft_.sentence.slice().segment->text;
    const bool leadsWord = !joinsWord(characterBefore(source, element.span.start)) &&
                           joinsWord(characterAt(source, element.span.end));
    const Span own = wordsOf(element);
    // It belongs to one neighbour more than to the other.
    const Span previous{own.start - std::min<size_t>(own.start, 1), own.start};
    const Span next{own.end, std::min(own.end + 1, words_.size())};
    size_t best = within.start;
    float bestFit = -INFINITY;
    float divided = 0;
    for (size_t b = within.start; b <= within.end; ++b) {
      float fit = 0;
      if (b > within.start) {
        const Draft::Piece& passed = pieces_[b - 1];
        divided += std::min(passed.weight, 1.F) * (passed.shareOf(0, own.start) - 0.5F);
        fit += (leadsWord ? 1 : 3) * passed.shareOf(previous.start, previous.end);
      }
      if (b < within.end) fit += (leadsWord ? 3 : 1) * pieces_[b].shareOf(next.start, next.end);
      const bool isInside =
          b > within.start && (isInPair[b] || (b < within.end && pieces_[b].isInWord));
      const bool followsEnd =
          element.word && element.word->role != SourceWord::Role::sign && b == pieces_.size() &&
          b > within.start &&
          u_hasBinaryProperty(characterAt(draft_.text, pieces_.back().span.start), UCHAR_S_TERM) !=
              0;
      if (!isInside && !followsEnd && divided + fit > bestFit)
        std::tie(best, bestFit) = std::pair(b, divided + fit);
    }
    return best == within.start || (leadsWord && best < within.end) ? 2 * best : 2 * best - 1;
  }

  // Pairs that reach an edge choose first, and then those that are surest of their words.
  void placeChildren(Element& parent) const {
    std::vector<bool> isTaken(pieces_.size());
    std::vector<bool> isInPair(pieces_.size() + 1);
    std::vector<Element*> pairs;
    for (Element& child : parent.children) {
      if (!holdsShownWords(child)) continue;
      findRange(*pairs.emplace_back(&child), parent.range, isTaken);
      child.fit =
          child.open && child.close ? child.fit / static_cast<float>(child.range.size()) : INFINITY;
    }
    std::ranges::stable_sort(pairs, std::greater<>(), &Element::fit);
    for (Element* pair : pairs) {
      findRange(*pair, parent.range, isTaken);
      for (size_t i = pair->range.start; i < pair->range.end; ++i) {
        isTaken[i] = true;
        isInPair[i] = i > pair->range.start;
      }
      if (!pair->close && pair->range.size() > 0) isInPair[pair->range.end] = true;
    }
    // A word with pairs inside it leaves its piece only if those would get another parent there.
    std::erase_if(parent.children, [&](const Element& child) {
      const size_t own = child.word ? pieceOf(draft_, child.word) : SIZE_MAX;
      return own >= parent.range.start && own < parent.range.end && !isTaken[own];
    });
    for (Element& child : parent.children)
      child.place =
          child.range.size() > 0 ? 2 * child.range.start : findPlace(child, parent.range, isInPair);
    std::ranges::stable_sort(parent.children, {}, [](const Element& e) {
      const int edge = !e.isPair || (e.open && e.close) ? 0 : e.close ? -1 : 1;
      return std::tuple(edge, e.place, e.range.size() > 0);
    });
  }

  void write(Element& element) {
    const bool hasRange = element.range.size() > 0;
    if (element.open || element.word)
      insertions_.push_back({element.place, element.open, element.word});
    if (hasRange && !element.children.empty()) placeChildren(element);
    for (Element& child : element.children) {
      if (!hasRange) child.place = element.place;
      write(child);
    }
    if (element.close)
      insertions_.push_back({hasRange ? 2 * element.range.end - 1 : element.place, element.close});
  }

  const Draft& draft_;
  const std::vector<Draft::Piece>& pieces_;
  const std::vector<SourceWord>& words_;
  std::vector<Insertion> insertions_;
};

}  // namespace

std::vector<Insertion> placeMarks(const Draft& draft) { return Placement(draft).run(); }

}  // namespace weft::nmt
