#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>
#include <tuple>
#include <utility>

#include "weft/nmt/search.h"
#include "weft/operators.h"

namespace weft::nmt {
namespace {

/// A word of some hypotheses, which share it and all words before it.
struct Link {
  static constexpr size_t kNone = SIZE_MAX;
  size_t previous = kNone;
  Word word = 0;
  float wordScore = 0;
};

struct Live {
  size_t sentence = 0;
  size_t link = Link::kNone;
  float sum = 0;
};

struct Candidate {
  float sum = 0;
  IndexType parent = 0;
  Word word = 0;
  float wordScore = 0;
};

bool isControlByte(std::string_view token) {
  return token.size() == 6 && (token.starts_with("<0x0") || token.starts_with("<0x1")) &&
         token.ends_with('>');
}

// To be added to each row of scores, after the softmax.
Expr bans(const Ptr<ExpressionGraph>& graph, int words, const Vocabulary& target,
          const SearchOptions& options) {
  std::vector<float> row(words);
  for (Word word = 0; word < row.size(); ++word) {
    const std::string& token = target.token(word);
    if (token.empty() || (word == target.unknown() && !options.allowUnknown) ||
        (!options.allowSpecial && isControlByte(token))) {
      row[word] = -std::numeric_limits<float>::infinity();
    }
  }
  return graph->constant({1, words}, inits::fromVector(std::move(row)));
}

/// The hypotheses of all sentences. Those of one sentence are neighbours.
class Beams {
 public:
  Beams(const Sentences& sources, Word end, const SearchOptions& options)
      : sources_(sources), end_(end), options_(options), finished_(sources.size()) {
    for (size_t i = 0; i < sources.size(); ++i) {
      if (sources[i].size() > 1) {
        live_.push_back({.sentence = i});
      } else {
        finished_[i].resize(options.beamSize);
      }
    }
  }

  const std::vector<Live>& live() const { return live_; }
  const std::vector<IndexType>& parents() const { return parents_; }
  const std::vector<Word>& words() const { return words_; }

  /// Goes on from the best few words of each live hypothesis, one row of them after another.
  void advance(const std::vector<float>& scores, const std::vector<Word>& words) {
    const std::vector<Live> before = std::exchange(live_, {});
    const size_t perRow = scores.size() / before.size();
    parents_.clear();
    words_.clear();
    ++length_;
    std::vector<Candidate> candidates;
    for (IndexType row = 0; row < before.size(); ++row) {
      for (size_t i = row * perRow; i < (row + 1) * perRow; ++i) {
        const float sum = before[row].sum + scores[i];
        if (std::isfinite(sum)) candidates.push_back({sum, row, words[i], scores[i]});
      }
      const size_t sentence = before[row].sentence;
      if (row + 1 == before.size() || before[row + 1].sentence != sentence) {
        keepBest(sentence, candidates, before);
        candidates.clear();
      }
    }
  }

  std::vector<std::vector<Hypothesis>> ranked() && {
    for (std::vector<Hypothesis>& beam : finished_) {
      if (beam.empty()) throwError("the model gives no word a finite score; is it damaged?");
      std::ranges::stable_sort(beam, std::greater<>(), &Hypothesis::score);
    }
    return std::move(finished_);
  }

 private:
  // A beam is not refilled: each finished hypothesis narrows it.
  void keepBest(size_t sentence, std::vector<Candidate>& candidates,
                const std::vector<Live>& before) {
    const size_t width =
        std::min(options_.beamSize - finished_[sentence].size(), candidates.size());
    std::ranges::partial_sort(candidates, candidates.begin() + static_cast<std::ptrdiff_t>(width),
                              [](const Candidate& a, const Candidate& b) {
                                return std::tie(b.sum, a.parent, a.word) <
                                       std::tie(a.sum, b.parent, b.word);
                              });
    const float limit = options_.maxLengthFactor * static_cast<float>(sources_[sentence].size());
    for (const Candidate& best : std::span(candidates).first(width)) {
      links_.push_back({before[best.parent].link, best.word, best.wordScore});
      const Live grown{sentence, links_.size() - 1, best.sum};
      if (best.word == end_ || static_cast<float>(length_) >= limit) {
        finished_[sentence].push_back(trace(grown));
      } else {
        live_.push_back(grown);
        parents_.push_back(best.parent);
        words_.push_back(best.word);
      }
    }
  }

  Hypothesis trace(const Live& last) const {
    const auto length = static_cast<float>(length_);
    Hypothesis hypothesis{
        Sentence(length_), std::vector<float>(length_), last.sum,
        (last.sum - options_.wordPenalty * length) / std::pow(length, options_.normalize)};
    size_t link = last.link;
    for (size_t i = length_; i-- > 0; link = links_[link].previous) {
      hypothesis.words[i] = links_[link].word;
      hypothesis.wordScores[i] = links_[link].wordScore;
    }
    return hypothesis;
  }

  const Sentences& sources_;
  Word end_;
  const SearchOptions& options_;
  size_t length_ = 0;
  std::vector<Link> links_;
  std::vector<Live> live_;
  std::vector<IndexType> parents_;
  std::vector<Word> words_;
  std::vector<std::vector<Hypothesis>> finished_;
};

}  // namespace

std::vector<std::vector<Hypothesis>> beamSearch(const Model& model,
                                                const Ptr<ExpressionGraph>& graph,
                                                const Sentences& sources, const Vocabulary& target,
                                                const SearchOptions& options) {
  if (options.beamSize == 0) throwError("beamSearch: the beam size is 0");
  if (!std::isfinite(options.maxLengthFactor)) throwError("beamSearch: the length has no limit");
  Beams beams(sources, target.endOfSentence(), options);
  Sentences worded;
  for (const Live& start : beams.live()) worded.add(sources[start.sentence]);
  if (worded.size() == 0) return std::move(beams).ranked();

  graph->clear();
  const UPtr<Decoder> decoder = model.startDecoding(graph, worded);
  Expr logits = decoder->first();
  const int vocabulary = logits->shape()[-1];
  const int perRow = static_cast<int>(std::min<size_t>(options.beamSize, vocabulary));
  const Expr banned = bans(graph, vocabulary, target, options);
  std::vector<float> scores;
  std::vector<Word> words;
  while (true) {
    const auto [best, where] =
        topk((options.skipSoftmax ? logits : logsoftmax(logits)) + banned, perRow, -1);
    logits = nullptr;  // so that they may be overwritten
    graph->forward();
    best->val()->get(scores);
    where->val()->get(words);
    beams.advance(scores, words);
    if (beams.live().empty()) break;
    logits = decoder->next(beams.parents(), beams.words());
  }
  graph->clear();
  return std::move(beams).ranked();
}

}  // namespace weft::nmt
