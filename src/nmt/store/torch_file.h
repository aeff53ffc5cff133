#pragma once

#include <string>
#include <vector>

#include "weft/io.h"

namespace weft::nmt {

/// The tensors of a dictionary that `torch.save` wrote, in its zip format or the one before.
/// Nothing in the file is executed.
std::vector<io::LazyItem> openTorchFile(const std::string& file);

}  // namespace weft::nmt
