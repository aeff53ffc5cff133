#include "data/examples.h"

#include "data/packing.h"

namespace weft::nmt {

void Examples::add(const Examples& others, size_t position) {
  pairs.source.add(others.pairs.source[position]);
  pairs.target.add(others.pairs.target[position]);
  if (!others.alignments.empty()) alignments.push_back(others.alignments[position]);
  if (!others.weights.empty()) weights.push_back(others.weights[position]);
}

Examples Examples::select(const std::vector<size_t>& positions) const {
  Examples selected;
  for (const size_t position : positions) selected.add(*this, position);
  return selected;
}

std::string Examples::packed() const {
  std::string bytes;
  for (const Sentences* side : {&pairs.source, &pairs.target}) {
    pack(bytes, side->words());
    pack(bytes, side->lengths());
  }
  pack(bytes, alignments);
  pack(bytes, weights);
  return bytes;
}

Examples Examples::unpacked(std::string_view bytes) {
  Examples examples;
  for (Sentences* side : {&examples.pairs.source, &examples.pairs.target}) {
    const auto words = unpack<std::vector<Word>>(bytes);
    for (const IndexType length : unpack<std::vector<IndexType>>(bytes))
      side->add(std::span(words).subspan(side->words().size(), length));
  }
  examples.alignments = unpack<decltype(alignments)>(bytes);
  examples.weights = unpack<decltype(weights)>(bytes);
  return examples;
}

}  // namespace weft::nmt
