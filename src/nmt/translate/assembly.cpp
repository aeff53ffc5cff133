#include "translate/assembly.h"

#include <algorithm>
#include <tuple>

#include "prose/words.h"
#include "text/characters.h"

namespace weft::nmt {
namespace {

/// Chinese and Japanese put no space between sentences. Thai does.
bool isFullWidth(char32_t c) {
  constexpr char32_t kFirstRadical = 0x2E80;
  return c >= kFirstRadical && isUnspaced(c);
}

bool endsFullWidth(std::string_view text) {
  size_t end = text.size();
  while (std::u32string_view(U"”’\"").find(characterBefore(text, end)) != std::u32string_view::npos)
    previousCharacter(text, end);
  return isFullWidth(characterBefore(text, end));
}

template <class T>
void extend(std::vector<T>& all, const std::vector<T>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

/// Rows are filled up to the whole source when the passage is finished.
void appendAlignment(Translation& whole, const Translation& next, size_t line) {
  constexpr size_t kMostWeights = size_t{1} << 26;
  if (next.alignment.empty()) return;
  if ((whole.words.size() + next.words.size()) * (whole.source.size() + next.source.size()) >
      kMostWeights)
    throwError(
        "line {} is too long for an alignment of its tokens; break it up, or use --output-format "
        "jsonl",
        line);
  for (const std::vector<float>& row : next.alignment)
    extend(whole.alignment.emplace_back(whole.source.size()), row);
}

}  // namespace

Restored Assembly::gapBefore(const Slice& sentence, std::string_view translation) const {
  const Slice between{
      &passage_.segment, {last_.span.end, sentence.span.start}, last_.endMark, sentence.firstMark};
  Restored gap;
  gap.copy(between);
  if (last_.span.size() == 0 || translation.empty()) return gap;
  const std::string_view written = best_[0].restored.segment.text;
  if (between.text() == " " && endsFullWidth(written) && !endsFullWidth(last_.text())) {
    gap.segment.text.clear();
    for (Mark& mark : gap.segment.marks) mark.at = 0;
  }
  const bool isAsInSource = written.ends_with(last_.text()) && translation == sentence.text();
  if (between.text().empty() && !isAsInSource && !endsFullWidth(written) &&
      !isFullWidth(characterAt(translation, 0)) &&
      std::ranges::count(between.marks(), Mark::Kind::divider, &Mark::kind) == 0)
    gap.segment.text += ' ';
  return gap;
}

void Assembly::append(Result& whole, const Restored& gap, const Result& sentence) const {
  whole.restored.append(gap);
  const size_t start = whole.restored.segment.text.size();
  whole.restored.append(sentence.restored);
  Translation& all = whole.translation;
  const Translation& next = sentence.translation;
  all.logProbability += next.logProbability;
  all.score += next.score;
  all.modelScores.resize(std::max(all.modelScores.size(), next.modelScores.size()));
  std::ranges::transform(next.modelScores, all.modelScores, all.modelScores.begin(), std::plus<>());
  constexpr size_t kMostWarnings = 100;
  for (const std::string& warning : next.warnings) {
    if (all.warnings.size() < kMostWarnings && std::ranges::count(all.warnings, warning) == 0)
      all.warnings.push_back(warning);
    if (all.doubts.size() < kMostWarnings)
      all.doubts.push_back({warning, {last_.span, {start, whole.restored.segment.text.size()}}});
  }
  if (!wanted_.tokens) return;
  appendAlignment(all, next, passage_.segment.line);
  extend(all.source, next.source);
  extend(all.words, next.words);
  extend(all.wordScores, next.wordScores);
}

void Assembly::add(SentenceJob sentence) {
  const std::vector<Result>& own = sentence.results;
  const Restored gap = gapBefore(sentence.slice, own[0].restored.segment.text);
  last_ = sentence.slice;
  std::vector<std::pair<size_t, size_t>> pairs;
  for (size_t i = 0; i < best_.size(); ++i) {
    // Any other has enough better ones before it.
    for (size_t j = 0; j < own.size() && (i + 1) * (j + 1) <= wanted_.translations; ++j)
      pairs.emplace_back(i, j);
  }
  std::ranges::stable_sort(pairs, std::greater<>(), [&](const auto& pair) {
    return best_[pair.first].translation.score + own[pair.second].translation.score;
  });
  pairs.resize(std::min(pairs.size(), wanted_.translations));
  std::vector<size_t> uses(best_.size());
  for (const auto& pair : pairs) ++uses[pair.first];
  std::vector<Result> next;
  next.reserve(pairs.size());
  for (const auto& [i, j] : pairs) {
    // Copies become rare as a line grows, so that time stays in proportion to its length.
    Result& whole =
        --uses[i] == 0 ? next.emplace_back(std::move(best_[i])) : next.emplace_back(best_[i]);
    append(whole, gap, own[j]);
  }
  best_ = std::move(next);
}

std::vector<Result> Assembly::finish() {
  const Segment& segment = passage_.segment;
  const size_t end = segment.text.size();
  const Restored gap =
      gapBefore({&segment, {end, end}, segment.marks.size(), segment.marks.size()}, {});
  for (Result& result : best_) {
    result.restored.append(gap);
    for (std::vector<float>& row : result.translation.alignment)
      row.resize(result.translation.source.size());
  }
  return std::move(best_);
}

}  // namespace weft::nmt
