#include "data/examples.h"

namespace weft::nmt {

void Examples::add(const Examples& others, size_t position) {
  pairs.source.add(others.pairs.source[position]);
  pairs.target.add(others.pairs.target[position]);
  if (others.pairs.prompts.size() > 0) pairs.prompts.add(others.pairs.prompts[position]);
  if (!others.alignments.empty()) alignments.push_back(others.alignments[position]);
  if (!others.weights.empty()) weights.push_back(others.weights[position]);
}

Examples Examples::select(const std::vector<size_t>& positions) const {
  Examples selected;
  for (const size_t position : positions) selected.add(*this, position);
  return selected;
}

}  // namespace weft::nmt
