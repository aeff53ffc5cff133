#pragma once

#include "ir/node.h"

namespace weft {

/// The elements `[i, i + offset]` of two different axes, as a last axis in place of the two.
ir::Ref diagonalOf(const ir::Ref& a, int offset, int rowAxis, int columnAxis);

}  // namespace weft
