// A parameter that is loaded from 16 bits stays in them until it is trained or handed to the
// program. Until then each pass widens it for as long as its readers take.
#pragma once

#include "ir/node.h"

namespace weft::detail {

struct NarrowForm {
  MemoryPiece::PtrType memory;
  Type type;
};

/// Makes `form` the value of a parameter that has no memory of its own.
void keepNarrow(ir::Node& parameter, NarrowForm form);
const NarrowForm& narrowFormOf(const ir::Node& parameter);
/// Writes the value to the memory that the parameter has been given, and drops the narrow form.
void finishWidening(ir::Node& parameter);

}  // namespace weft::detail
