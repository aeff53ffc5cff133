#include "prose/glossary.h"

#include <algorithm>

#include "prose/words.h"
#include "text/characters.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

/// A space counts only between two words that it keeps apart.
void extendKey(std::string& key, std::string_view text, Span word) {
  if (joinsWord(characterBefore(key, key.size())) && joinsWord(characterAt(text, word.start)) &&
      isWhiteSpace(characterBefore(text, word.start)))
    key += ' ';
  key += caseFolded(word.of(text));
}

bool isWordBoundary(std::string_view text, size_t at) {
  return !joinsWord(characterBefore(text, at)) || !joinsWord(characterAt(text, at));
}

/// On one line, with single spaces, as it will stand in a translation.
std::string tidiedTerm(std::string_view text) {
  std::string result;
  size_t done = 0;
  for (const Span word : wordsIn(text)) {
    if (done > 0 && word.start > done) result += ' ';
    result += word.of(text);
    done = word.end;
  }
  return composed(result);
}

}  // namespace

Glossary::Glossary(std::vector<Term> terms, std::shared_ptr<const Glossary> base)
    : terms_(std::move(terms)), base_(std::move(base)) {
  constexpr size_t kLongest = 1024;
  for (size_t i = 0; i < terms_.size(); ++i) {
    auto& [source, target] = terms_[i];
    if (!isUtf8(source) || !isUtf8(target))
      throwError("entry {} of the glossary is not UTF-8", i + 1);
    if (std::max(source.size(), target.size()) > kLongest)
      throwError("entry {} of the glossary has more than {} bytes", i + 1, kLongest);
    source = tidiedTerm(source);
    target = tidiedTerm(target);
    if (source.empty()) throwError("entry {} of the glossary has no term", i + 1);
    std::string key;
    for (const Span word : wordsIn(source)) {
      extendKey(key, source, word);
      byKey_[key];
    }
    byKey_[key].push_back(i);
  }
}

void Glossary::addMatches(std::string_view text, std::span<const Span> words,
                          std::vector<Match>& found) const {
  for (size_t first = 0; first < words.size(); ++first) {
    std::string key;
    for (size_t last = first; last < words.size(); ++last) {
      if (last > first && afterWhiteSpace(text, words[last - 1].end) != words[last].start) break;
      extendKey(key, text, words[last]);
      const auto entry = byKey_.find(key);
      if (entry == byKey_.end()) break;
      const Span span{words[first].start, words[last].end};
      const std::vector<size_t>& own = entry->second;
      if (own.empty() || !isWordBoundary(text, span.start) || !isWordBoundary(text, span.end))
        continue;
      // Of entries that differ only in case, the one that is spelt as in the text wins.
      const auto same = std::ranges::find(
          own, span.of(text), [&](size_t i) -> std::string_view { return terms_[i].source; });
      found.push_back({span, &terms_[same == own.end() ? own[0] : *same]});
    }
  }
}

std::vector<Glossary::Match> Glossary::find(std::string_view text,
                                            std::span<const Span> words) const {
  std::vector<Match> found;
  for (const Glossary* own = this; own != nullptr; own = own->base_.get())
    own->addMatches(text, words, found);
  std::ranges::stable_sort(found, std::greater<>(), [](const Match& m) { return m.span.size(); });
  std::vector<Match> chosen;
  for (const Match& match : found) {
    const auto next = std::ranges::upper_bound(chosen, match.span.start, {},
                                               [](const Match& m) { return m.span.end; });
    if (next == chosen.end() || next->span.start >= match.span.end) chosen.insert(next, match);
  }
  return chosen;
}

}  // namespace weft::nmt
