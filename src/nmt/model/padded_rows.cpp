#include "model/padded_rows.h"

#include <algorithm>
#include <numeric>

#include "weft/operators.h"

namespace weft::nmt {

std::vector<IndexType> firstRows(size_t count) {
  std::vector<IndexType> all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

PaddedRows PaddedRows::ofSentences(const std::vector<IndexType>& lengths,
                                   const std::vector<IndexType>& chosen) {
  std::vector<IndexType> starts(lengths.size());
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0U);
  PaddedRows result;
  for (const IndexType s : chosen) {
    std::vector<IndexType>& own = result.sentences.emplace_back(lengths[s]);
    std::iota(own.begin(), own.end(), starts[s]);
  }
  return result;
}

size_t PaddedRows::longest() const {
  return std::ranges::max_element(sentences, {}, &std::vector<IndexType>::size)->size();
}

Expr PaddedRows::of(const Expr& matrix) const {
  const size_t length = longest();
  std::vector<IndexType> chosen;
  for (const std::vector<IndexType>& own : sentences) {
    chosen.insert(chosen.end(), own.begin(), own.end());
    chosen.insert(chosen.end(), length - own.size(), own.back());
  }
  return reshape(rows(matrix, chosen), {static_cast<int>(sentences.size()),
                                        static_cast<int>(length), matrix->shape()[-1]});
}

Expr PaddedRows::mask(const Ptr<ExpressionGraph>& graph, float real, float filler) const {
  const size_t length = longest();
  std::vector<float> values(sentences.size() * length, filler);
  for (size_t s = 0; s < sentences.size(); ++s)
    std::fill_n(&values[s * length], sentences[s].size(), real);
  return graph->constant({static_cast<int>(sentences.size()), static_cast<int>(length)},
                         inits::fromVector(std::move(values)));
}

Expr stackedWithFiller(std::vector<Expr> parts, float filler) {
  int longest = 0;
  for (const Expr& part : parts) longest = std::max(longest, part->shape()[1]);
  for (Expr& part : parts) {
    if (part->shape()[1] < longest) part = pad(part, 1, 0, longest - part->shape()[1], filler);
  }
  return parts.size() == 1 ? parts[0] : concatenate(parts, 0);
}

}  // namespace weft::nmt
