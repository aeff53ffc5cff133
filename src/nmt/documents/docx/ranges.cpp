#include "documents/docx/ranges.h"

#include <algorithm>
#include <map>
#include <utility>

#include "text/tokens.h"

namespace weft::nmt {
namespace {

/// By a range's name, the index of an item.
using WordRangePlaces = std::map<std::string, std::ptrdiff_t>;

WordRangePlaces lastEdgesAmong(const std::vector<WordItem>& items) {
  WordRangePlaces lasts;
  for (std::ptrdiff_t i = 0; i < std::ssize(items); ++i) {
    if (items[i].isRangeEdge()) lasts[items[i].rangeName] = i;
  }
  return lasts;
}

/// Word writes edges that touch in any order. This one nests, with each reference after its end.
void nestWordRangeEdges(std::vector<WordItem>& items) {
  const WordRangePlaces lasts = lastEdgesAmong(items);
  WordRangePlaces starts;
  for (auto first = items.begin(); first != items.end();) {
    first = std::find_if(first, items.end(), [](const WordItem& i) { return i.isRangeEdge(); });
    const auto end = std::ranges::find_if_not(first, items.end(), &WordItem::isRangeEdge);
    std::ranges::stable_sort(first, end, {}, [&](const WordItem& edge) {
      if (const auto start = starts.find(edge.rangeName); start != starts.end())
        return std::pair(0, -start->second);
      const std::ptrdiff_t last = lasts.at(edge.rangeName);
      return last < end - items.begin() ? std::pair(1, std::ptrdiff_t{0}) : std::pair(2, -last);
    });
    for (; first != end; ++first) starts.try_emplace(first->rangeName, first - items.begin());
  }
}

bool showsWords(const WordItem& item) {
  return item.kind ? item.kind == Mark::Kind::kept : !trimmed(item.text).empty();
}

}  // namespace

void pairWordRanges(std::vector<WordItem>& items) {
  nestWordRangeEdges(items);
  const WordRangePlaces lasts = lastEdgesAmong(items);
  size_t allWords = 0;
  for (size_t i = 0; i < items.size(); i += items[i].extent) allWords += showsWords(items[i]);
  struct Start {
    size_t item, wordsBefore;
  };
  // For the paragraph and each link or the like that is open in it, the ranges that start there.
  std::vector<std::vector<Start>> levels(1);
  for (size_t i = 0, words = 0; i < items.size(); i += items[i].extent) {
    WordItem& item = items[i];
    words += showsWords(item);
    if (item.kind == Mark::Kind::open) levels.emplace_back();
    if (item.kind == Mark::Kind::close && levels.size() > 1) levels.pop_back();
    std::vector<Start>& open = levels.back();
    if (item.role == WordItem::Role::rangeStart &&
        open.size() * levels.size() < kMaxDocumentNesting)
      open.push_back({i, words});
    if (item.role != WordItem::Role::rangeEnd) continue;
    const auto start = std::ranges::find(
        open, item.rangeName,
        [&](const Start& own) -> const auto& { return items[own.item].rangeName; });
    if (start == open.end()) continue;
    const size_t held = words - start->wordsBefore;
    // A reference can go with the end only if nothing stands between them.
    const size_t extent = lasts.at(item.rangeName) - i + 1;
    const bool isPair = held > 0 && held < allWords && extent <= 2;
    if (isPair) {
      items[start->item].kind = Mark::Kind::open;
      item.kind = Mark::Kind::close;
      item.extent = extent;
    }
    open.erase(start, isPair ? open.end() : start + 1);
  }
}

}  // namespace weft::nmt
