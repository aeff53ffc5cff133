// Which values `forward()` keeps for `backward()`. Any other that is needed is computed again.
#pragma once

#include <vector>

#include "ir/node.h"

namespace weft::exec {

/// Pins the values among and before `nodes` that `backward()` will read. With `checkpointing`, only
/// checkpoints and what follows the last of them.
void pinForBackward(const std::vector<ir::Ref>& nodes, bool checkpointing);

/// Unpins the values that take less time to compute again than to write and read back.
void unpinCheapValues(const std::vector<ir::Ref>& nodes);

}  // namespace weft::exec
