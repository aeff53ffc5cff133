#include <algorithm>
#include <cmath>

#include "tokens/json/subword_model.h"
#include "tokens/token_trie.h"

namespace weft::nmt::json_tokens {
namespace {

class UnigramModel : public SubwordModel {
 public:
  UnigramModel(const Setting& model, const TokenTable& table, std::vector<double> scores)
      : table_(table),
        scores_(std::move(scores)),
        trie_(scores_.size()),
        unknownScore_(std::ranges::min(scores_) - kUnknownPenalty),
        fallsBackOnBytes_(model["byte_fallback"].flag(false)) {
    if (const Setting id = model["unk_id"]; !id.isNull()) {
      unknown_ = id.count();
      if (unknown_ >= scores_.size()) id.refuse("is not the id of a token");
    }
    for (Word id = 0; id < scores_.size(); ++id) {
      if (!table.isReserved(id)) trie_.add(table.tokens()[id], id);
    }
  }

  Word unknown() const override { return unknown_; }

  void cut(const Chunks& chunks, Sampling sampling, std::vector<Word>& words) const override {
    std::vector<Arrival> lattice;
    for (const Span span : chunks.spans) {
      const std::string_view chunk = span.of(chunks.text);
      if (sampling.random) {
        fill(lattice, chunk, sampling.alpha,
             [&](double& sum, double score) { return drawsNewWay(sum, score, sampling); });
      } else {
        fill(lattice, chunk, 1, [](double& best, double score) {
          return score > std::exchange(best, std::max(best, score));
        });
      }
      appendPath(lattice, chunk, words);
    }
  }

 private:
  static constexpr double kUnknownPenalty = 10;

  /// The last piece of the chosen way to a place in the chunk.
  struct Arrival {
    double score = 0;
    uint32_t length = 0;
    Word id = kNoWord;
  };

  /// Each way in replaces the chosen one by its share of the weight so far. That draws a path from
  /// the whole lattice without keeping its edges.
  static bool drawsNewWay(double& logSum, double score, Sampling sampling) {
    logSum = std::max(logSum, score) + std::log1p(std::exp(-std::abs(logSum - score)));
    return sampling.draw() < std::exp(score - logSum);
  }

  /// `prefers(score, new)` updates the score of a place and says whether the new way wins.
  template <class Prefers>
  void fill(std::vector<Arrival>& lattice, std::string_view chunk, double scale,
            const Prefers& prefers) const {
    lattice.assign(chunk.size() + 1, {});
    for (size_t start = 0, next = 0; start < chunk.size(); start = next) {
      nextCharacter(chunk, next);
      const double before = lattice[start].score;
      const auto offer = [&](size_t end, Word id, double score) {
        Arrival& arrival = lattice[end];
        score = before + scale * score;
        if (arrival.length == 0) {
          arrival.score = score;
        } else if (!prefers(arrival.score, score)) {
          return;
        }
        arrival.length = end - start;
        arrival.id = id;
      };
      bool isKnown = false;
      trie_.forEachAt(chunk, start, [&](size_t end, Word id) {
        isKnown |= end == next;
        offer(end, id, scores_[id]);
      });
      if (!isKnown) offer(next, unknown_, unknownScore_);
    }
  }

  void appendPath(const std::vector<Arrival>& lattice, std::string_view chunk,
                  std::vector<Word>& words) const {
    const size_t first = words.size();
    for (size_t at = chunk.size(); at > 0;) {
      const size_t end = at;
      while (at > 0 && lattice[at].id == unknown_) at -= lattice[at].length;
      if (at < end) {
        const size_t run = words.size();
        appendUnknown(chunk.substr(at, end - at), words);
        std::reverse(words.begin() + run, words.end());
      } else {
        words.push_back(lattice[at].id);
        at -= lattice[at].length;
      }
    }
    std::reverse(words.begin() + first, words.end());
  }

  void appendUnknown(std::string_view run, std::vector<Word>& words) const {
    const Word id = table_.findUnreserved(run);
    if (id == kNoWord && fallsBackOnBytes_ && table_.appendBytes(run, words)) return;
    if (id == kNoWord && unknown_ == kNoWord)
      throwError("the model has no token for '{}' and no unk_id", excerpt(run));
    words.push_back(id == kNoWord ? unknown_ : id);
  }

  const TokenTable& table_;
  std::vector<double> scores_;
  TokenTrie trie_;
  double unknownScore_;
  bool fallsBackOnBytes_;
  Word unknown_ = kNoWord;
};

}  // namespace

std::unique_ptr<SubwordModel> makeUnigram(const Setting& model, const TokenTable& table,
                                          std::vector<double> scores) {
  if (scores.empty()) model["vocab"].refuse("must list pairs of a token and a score");
  return std::make_unique<UnigramModel>(model, table, std::move(scores));
}

}  // namespace weft::nmt::json_tokens
