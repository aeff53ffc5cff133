#pragma once

#include <vector>

#include "prose/draft.h"

namespace weft::nmt {

/// A mark, or a source word that does not take the place of a piece, with its place in a draft.
struct Insertion {
  /// Twice the number of the piece that it goes before, or one more to go after that piece.
  size_t place;
  /// One of the two is null.
  const Mark* mark;
  const SourceWord* word;
};

/// In their order. Pairs keep their parents, and go around the pieces that translate their words.
std::vector<Insertion> placeMarks(const Draft& draft);

}  // namespace weft::nmt
