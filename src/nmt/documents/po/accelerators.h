// The marks of access keys in the labels of menus and buttons: `&File` and `Save _As`.
#pragma once

#include <string>
#include <string_view>

#include "text/segment.h"

namespace weft::nmt {

/// The place of the mark in a label, or npos. `R&D` and `file_name` have none.
size_t acceleratorIn(std::string_view label);

/// The translation with the mark before the same letter as `key`, or else before its first one.
/// Chinese and Japanese get `(&F)` at the end.
Segment withAccelerator(Segment translation, char mark, char key);

}  // namespace weft::nmt
