// Which values `forward()` keeps for `backward()`. Any other that is needed is computed again.
#pragma once

#include <vector>

#include "exec/notes.h"

namespace weft::exec {

/// Pins the values among and before `nodes` that `backward()` will read. With `checkpointing`, only
/// checkpoints and what follows the last of them.
void pinForBackward(const std::vector<ir::Ref>& nodes, bool checkpointing);

/// Unpins the values that take less time to compute again than to write and read back.
void unpinCheapValues(const std::vector<ir::Ref>& nodes, Notes& notes);

/// Unpins the values of the `history` that `backward()` is about to differentiate, but for those
/// that cannot be computed again, and those that the nodes which it leaves `unreached` have saved.
/// From then on the gradient nodes' own reads keep what they need.
void unpinAfterBackward(const std::vector<ir::Ref>& history,
                        const std::vector<ir::Node*>& unreached);

}  // namespace weft::exec
