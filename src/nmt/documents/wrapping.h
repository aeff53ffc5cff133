#pragma once

#include <span>

#include "text/segment.h"

namespace weft::nmt {

/// A line break inside a sentence, which a segment's text has as a space or as nothing.
struct LineBreak {
  /// In that text.
  size_t at;
  /// Of its markup: the break, with the indentation that follows.
  size_t id;
};

/// Whether a line break between the two stands for no space, as in Chinese and Japanese.
bool joinsWithoutSpace(std::string_view before, std::string_view after);

/// The translation with each break as a point mark, in the place of the space that lies nearest to
/// the same share of its text. `length` is that of the source's text. In a script without spaces a
/// break goes between two characters. One that finds no place is left out, so no line is empty.
Segment wrapped(const Segment& translation, std::span<const LineBreak> breaks, size_t length);

}  // namespace weft::nmt
