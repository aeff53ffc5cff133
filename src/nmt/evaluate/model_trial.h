#pragma once

#include <string>

#include "evaluate/comparison.h"
#include "weft/nmt/options.h"

namespace weft::nmt {

/// Has the model of those options translate the lines as `weft translate` does. Its speed leaves
/// out the loading, and its size is that of the files that it has been loaded from.
Contender tryModel(std::string name, Options options, const TextLines& source);

}  // namespace weft::nmt
