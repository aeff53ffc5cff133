#include "prose/word_alignment.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace weft::nmt {
namespace {

using Shares = std::vector<float>;

void normalizeShares(Shares& row) {
  const float sum = std::accumulate(row.begin(), row.end(), 1e-12F);
  for (float& share : row) share /= sum;
}

Shares sumsOfColumns(std::span<const Shares> rows, size_t columns) {
  Shares sums(columns);
  for (const Shares& row : rows) std::ranges::transform(sums, row, sums.begin(), std::plus<>());
  return sums;
}

/// The words that each token overlaps. A token of a script without spaces may have several.
std::vector<std::vector<size_t>> wordsOfTokens(const std::vector<Span>& tokens,
                                               std::span<const Span> words) {
  std::vector<std::vector<size_t>> all(tokens.size());
  for (size_t s = 0; s < tokens.size(); ++s) {
    for (size_t w = 0; w < words.size(); ++w) {
      if (std::max(tokens[s].start, words[w].start) < std::min(tokens[s].end, words[w].end))
        all[s].push_back(w);
    }
  }
  return all;
}

/// Attention that rests on `</s>` or on a task says nothing, and is left out.
Alignment overWords(const Alignment& layer, const std::vector<std::vector<size_t>>& wordsOfToken,
                    size_t words) {
  Alignment rows(layer.size(), Shares(words));
  for (size_t t = 0; t < layer.size(); ++t) {
    for (size_t s = 0; s < wordsOfToken.size(); ++s) {
      for (const size_t w : wordsOfToken[s])
        rows[t][w] += layer[t][s] / static_cast<float>(wordsOfToken[s].size());
    }
    normalizeShares(rows[t]);
  }
  return rows;
}

/// The mean of the upper layers, less what all its rows have in common.
Alignment consensusOf(const std::vector<Alignment>& layers, size_t tokens, size_t words) {
  Alignment consensus(tokens, Shares(words));
  for (const Alignment& layer : std::span(layers).subspan(layers.size() / 2)) {
    for (size_t t = 0; t < tokens; ++t)
      std::ranges::transform(consensus[t], layer[t], consensus[t].begin(), std::plus<>());
  }
  const Shares sums = sumsOfColumns(consensus, words);
  for (Shares& row : consensus) {
    for (size_t w = 0; w < words; ++w) row[w] -= sums[w] / static_cast<float>(tokens);
  }
  return consensus;
}

float agreementOf(std::span<const Shares> rows, const Alignment& consensus) {
  float sum = 0;
  for (size_t t = 0; t < consensus.size(); ++t)
    sum = std::inner_product(rows[t].begin(), rows[t].end(), consensus[t].begin(), sum);
  return sum;
}

}  // namespace

// A layer attends either to the word that it is about to translate or, as lower layers often do, to
// the one whose translation it has just read. The upper layers tell which, and how well.
Alignment alignTokensToWords(const Attention& attention, std::span<const Span> words) {
  const size_t tokens = attention.targetTokens.size();
  const auto wordsOfToken = wordsOfTokens(attention.sourceTokens, words);
  std::vector<Alignment> layers;
  layers.reserve(attention.layers.size());
  for (const Alignment& layer : attention.layers)
    layers.push_back(overWords(layer, wordsOfToken, words.size()));
  const Alignment consensus = consensusOf(layers, tokens, words.size());

  Alignment links(tokens, Shares(words.size()));
  for (const std::span<const Shares> layer : layers) {
    const float ahead = agreementOf(layer, consensus);
    const float behind = agreementOf(layer.subspan(1), consensus);
    // Looking back is the surer, as the layer then knows the word.
    const float weight = std::sqrt(std::max({ahead, behind, 1e-6F})) * (behind > ahead ? 2 : 1);
    const std::span<const Shares> rows = layer.subspan(behind > ahead ? 1 : 0);
    for (size_t t = 0; t < tokens; ++t) {
      for (size_t w = 0; w < words.size(); ++w) links[t][w] += weight * rows[t][w] * rows[t][w];
    }
  }
  // Between equals, the word at the same share of its sentence wins.
  const auto placeOf = [](Span span, size_t length) {
    return static_cast<float>(span.start) / static_cast<float>(length + 1);
  };
  const size_t length =
      tokens == 0 ? 0 : std::ranges::max(attention.targetTokens, {}, &Span::end).end;
  for (size_t t = 0; t < tokens; ++t) {
    for (size_t w = 0; w < words.size(); ++w)
      links[t][w] *= std::exp(-std::abs(placeOf(attention.targetTokens[t], length) -
                                        placeOf(words[w], words.back().end)));
  }
  return links;
}

}  // namespace weft::nmt
